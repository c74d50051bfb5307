"""From produce to result at 1,000 events a second, in calm and under strain, and what an idle worker costs."""

import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks.commands import run
from benchmarks.kafka import Topics, add_broker_option, broker, broker_version
from benchmarks.options import parser_for, say
from benchmarks.pacing import EVENTS_PER_SECOND, Pacer
from benchmarks.tables import at_most, environment, table, verdicts
from benchmarks.usage import cpu_seconds, paused
from benchmarks.vocabulary import save_million_values
from benchmarks.workloads import SEED_EVENTS, Workload
from tests.support.processes import WorkerProcess

CLIENTS = ("librdkafka", "kafka-python")
_WARM_UP_SECONDS = 2
_MEDIAN, _P99, _IDLE = at_most(10, "{:.1f} ms"), at_most(50, "{:.1f} ms"), at_most(2, "{:.2f}%")


class Rig(NamedTuple):
    """Each scenario returns the waits, and evidence of the strain that they were measured under."""

    bootstrap: str
    client: str
    workload: Workload
    folder: Path
    options: Namespace

    def calm(self) -> tuple[list[float], str]:
        with self._warm_worker(_small_model(self.workload, self.folder)) as (_, _, pacer):
            return pacer.milliseconds(self.options.seconds), ""

    def saving(self) -> tuple[list[float], str]:
        often = {"snapshots__interval": "1s", "snapshots__keep": 1000}
        with self._warm_worker(_large_model(self.workload, self.folder), **often) as (site, worker, pacer):
            before = set(site.snapshots.glob("*.nbs"))
            waits = pacer.milliseconds(self.options.seconds, label_every=100)  # only a changed model is saved
            if not (written := set(site.snapshots.glob("*.nbs")) - before):
                raise RuntimeError("no snapshot was written meanwhile: raise --seconds")
            return waits, f"{len(written)} snapshots of {worker.metric('model_values'):,.0f} values"

    def backlog(self) -> tuple[list[float], str]:
        with self._warm_worker(_small_model(self.workload, self.folder)) as (site, worker, pacer):
            with paused(worker.process):
                site.fill("train", self.workload.values("train"), self.options.backlog)
            waits = pacer.milliseconds(self.options.seconds)
            if not 0 < (learned := worker.metric("model_events") - SEED_EVENTS) < self.options.backlog:
                raise RuntimeError(
                    f"{learned:,.0f} events of the backlog were learned; if that is all, raise --backlog"
                )
            return waits, f"learning {learned / self.options.seconds:,.0f} events a second"

    def idle_percent(self) -> float:
        with self._warm_worker(_small_model(self.workload, self.folder)) as (_, worker, _):
            time.sleep(_WARM_UP_SECONDS)
            before = cpu_seconds(worker.process.pid)
            time.sleep(self.options.seconds)
            return 100 * (cpu_seconds(worker.process.pid) - before) / self.options.seconds

    @contextmanager
    def _warm_worker(self, seed: Path, **settings: object) -> Iterator[tuple[Topics, WorkerProcess, Pacer]]:
        with Topics(self.bootstrap) as site, closing(Pacer(site, self.workload)) as pacer:
            worker = site.worker(kafka__client=self.client, snapshots__seed=seed, **settings).ready()
            pacer.milliseconds(_WARM_UP_SECONDS)
            yield site, worker, pacer


@cache
def _small_model(workload: Workload, folder: Path) -> Path:
    run("train", workload.write(folder / "seed.jsonl", SEED_EVENTS), "--model", path := folder / "small.nbs")
    return path


@cache
def _large_model(workload: Workload, folder: Path) -> Path:
    save_million_values(workload.events, path := folder / "large.nbs")
    return path


SCENARIOS = {"calm": Rig.calm, "saving": Rig.saving, "backlog": Rig.backlog}


def main() -> None:
    parser = parser_for(__doc__, scenarios=[*SCENARIOS, "idle"], clients=CLIENTS)
    add_broker_option(parser)
    parser.add_argument("--seconds", type=float, default=6, help="of measuring in each scenario")
    parser.add_argument("--backlog", type=int, default=2_000_000, help="training events to drain")
    options = parser.parse_args()
    environment("confluent-kafka", "kafka-python", others=[broker_version(options.bootstrap)])
    workload, rows, idling = Workload(options.data, "adult"), [], []
    with broker(options.bootstrap) as bootstrap, TemporaryDirectory() as folder:
        for client in options.clients:
            rig = Rig(bootstrap, client, workload, Path(folder), options)
            for name in options.scenarios:
                say(f"{client}, {name}")
                if name == "idle":
                    idling.append(_IDLE.row(client, rig.idle_percent()))
                    continue
                waits, evidence = SCENARIOS[name](rig)
                median, p99, longest = np.percentile(waits, (50, 99, 100))
                rows.append([client, name, _MEDIAN.judge(median), _P99.judge(p99), f"{longest:.0f} ms", evidence])
    header = ("client", "scenario", f"median ({_MEDIAN})", f"99th percentile ({_P99})", "longest", "meanwhile")
    table(f"From produce to result, at {EVENTS_PER_SECOND:,} events a second", header, rows)
    verdicts("An idle worker's share of a core", idling)


if __name__ == "__main__":
    main()
