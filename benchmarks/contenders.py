"""Who takes part in the throughput comparison, and how each is started.

All start from the same seed events, read the worker's NBSTREAM_* settings, and report what they have learned as
nbstream_model_events on /metrics.
"""

import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from benchmarks.commands import run
from benchmarks.data import Schema
from benchmarks.kafka import Topics, maven_versions
from tests.support.apache_kafka import CACHE
from tests.support.processes import WorkerProcess
from tests.support.release import released_nbstream

MODES = ("score", "train", "both")
_QUIX_PYTHON = Path(__file__).parents[1] / ".venv-quix/bin/python"
_JAVA_PROJECT = Path(__file__).parent / "peers/kafka-streams"


@dataclass(frozen=True)
class Contender:
    modes: tuple[str, ...] = MODES
    warm_up_seconds: float = 0.7
    classifies: bool = True

    def enters(self, mode: str, schema: Schema) -> bool:
        return mode in self.modes

    def start(self, site: Topics, layout: Path) -> WorkerProcess:
        return site.worker(self.command(layout))

    def command(self, layout: Path) -> list[object]:
        raise NotImplementedError

    def versions(self) -> Iterable[str]:
        return ()


@dataclass(frozen=True)
class Nbstream(Contender):
    settings: dict[str, object] = field(default_factory=dict)

    def enters(self, mode: str, schema: Schema) -> bool:
        return mode in self.modes and not (schema.texts and "model__pairs" in self.settings)  # text has no pairs

    def start(self, site: Topics, layout: Path) -> WorkerProcess:
        model = {key: it for key, it in self.settings.items() if key.startswith("model__")}
        if model.get("model__method") == "bayes":  # it takes undeclared values as categories, so tell it as the peers
            model["model__fields"] = _declared(Schema.read(layout))
        seed = layout / f"seed{model.get('model__method', '')}{model.get('model__pairs', '')}.nbs"
        if not seed.exists():
            run("train", layout / "seed.jsonl", "--model", seed, **model)
        return site.worker(**{"kafka__client": "librdkafka", "snapshots__seed": seed} | self.settings | model)


def _declared(schema: Schema) -> dict[str, str]:
    kinds = {"category": schema.categories, "number": schema.numbers, "text": schema.texts}
    return {"*": "ignore"} | {name: kind for kind, names in kinds.items() for name in names}


class Released(Contender):
    def command(self, layout: Path) -> list[object]:
        if not (nbstream := released_nbstream(CACHE / "0.1.0")):
            raise RuntimeError("this checkout lacks the history of 0.1.0")
        return nbstream

    def start(self, site: Topics, layout: Path) -> WorkerProcess:
        nbstream, seed = self.command(layout), layout / "seed-0.1.0.nbs"
        if not seed.exists():
            subprocess.run(
                [*nbstream, "train", layout / "seed.jsonl", "--model", seed], check=True, capture_output=True
            )
        return site.worker([*nbstream, "run"], kafka__client="librdkafka", snapshots__seed=seed)


class Floor(Contender):
    def command(self, layout: Path) -> list[object]:
        return [sys.executable, "-m", "benchmarks.peers.floor"]


class Quix(Contender):
    def command(self, layout: Path) -> list[object]:
        return [_QUIX_PYTHON, "-m", "benchmarks.peers.quix", layout]

    def versions(self) -> Iterable[str]:
        script = (
            "from importlib.metadata import version as v; print(v('quixstreams'), v('confluent-kafka'), v('river'))"
        )
        quix, client, river = subprocess.check_output([_QUIX_PYTHON, "-c", script], text=True).split()
        return [f"Quix Streams {quix} (confluent-kafka {client}, River {river})"]


class KafkaStreams(Contender):
    def command(self, layout: Path) -> list[object]:
        # For one stream thread, the serial collector and a small heap cost the least CPU and memory.
        return ["java", "-XX:+UseSerialGC", "-Xmx256m", "-cp", _class_path(), "Service", layout]

    def versions(self) -> Iterable[str]:
        found = maven_versions(_JAVA_PROJECT / "pom.xml")
        java = subprocess.check_output(["java", "--version"], text=True).splitlines()[0]
        return [java, *(f"{name} {found[name]}" for name in ("kafka-streams", "moa", "jackson-databind"))]


@cache
def _class_path() -> str:
    build = ["mvn", "-q", "-B", "compile", "dependency:copy-dependencies"]
    subprocess.run(build, cwd=_JAVA_PROJECT, check=True, stdout=sys.stderr)  # stdout is for the tables
    return f"{_JAVA_PROJECT}/target/classes:{_JAVA_PROJECT}/target/dependency/*"


_SCORING = ("score",)
CONTENDERS: dict[str, Contender] = {
    "nbstream": Nbstream(),
    "0.1.0": Released(("score", "train")),
    "no-pairs": Nbstream(_SCORING, settings={"model__pairs": 0}),
    "bayes": Nbstream(("score", "train"), settings={"model__method": "bayes"}),
    "exactly-once": Nbstream(_SCORING, settings={"kafka__guarantee": "exactly-once"}),
    "kafka-python": Nbstream(_SCORING, settings={"kafka__client": "kafka-python"}),
    "quix": Quix(),
    "kafka-streams": KafkaStreams(warm_up_seconds=10),  # for the JIT compiler to settle
    "floor": Floor(_SCORING, classifies=False),
}
