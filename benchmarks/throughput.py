"""Events per CPU-second and per second, against what users would otherwise build, on one broker and the same topics."""

import sys
import time
from argparse import Namespace
from itertools import product
from pathlib import Path
from statistics import median

from benchmarks.contenders import CONTENDERS, MODES, Contender
from benchmarks.kafka import Topics, add_broker_option, broker, broker_version
from benchmarks.options import parser_for, say
from benchmarks.report import Figures, cells, show
from benchmarks.runs import WINDOW_SECONDS, Run, rates
from benchmarks.tables import environment
from benchmarks.usage import peak_mb
from benchmarks.workloads import SPELLINGS, WORKLOADS, Workload


class Comparison:
    """A run that fails is reported and has no figures, but does not cost the others theirs."""

    def __init__(self, options: Namespace) -> None:
        self._options = options
        self.rounds: dict[tuple[str, str, str], list[Figures]] = {}
        self.failed: list[str] = []

    def run(self, bootstrap: str, workload: Workload) -> None:
        options = self._options
        with Topics(bootstrap) as filled:
            layout = workload.lay_out(filled.folder / workload.name)
            for stream in {"score", "train"}.intersection(options.modes):
                filled.fill(stream, workload.values(stream), options.events)
            for _, mode, name in product(range(options.rounds), options.modes, options.contenders):
                if not CONTENDERS[name].enters(mode, workload.schema):
                    continue
                title, began = f"{workload.name}, {mode}, {name}", time.monotonic()
                try:
                    figures = self._measure(CONTENDERS[name], mode, workload, filled, layout)
                except (RuntimeError, AssertionError) as error:
                    self.failed.append(title)
                    say(f"{title} FAILED: {error}")
                else:
                    self.rounds.setdefault((mode, workload.name, name), []).append(figures)
                    say(f"{title}: {' | '.join(cells(figures))} ({time.monotonic() - began:.0f} s)")

    def _measure(self, contender: Contender, mode: str, workload: Workload, filled: Topics, layout: Path) -> Figures:
        lengths = contender.warm_up_seconds * self._options.warm_up, self._options.windows
        with Topics(filled.bootstrap, {} if mode == "both" else {mode: filled.topics[mode]}) as site:
            worker = contender.start(site, layout)
            run = Run(site, worker, workload)
            windows = run.bursts(*lengths) if mode == "both" else run.drain(mode, *lengths)
            peak = peak_mb(worker.process.pid)
            accuracy = None if mode == "train" else run.checked_accuracy()
            if site.end("dead_letter"):
                raise RuntimeError(f"some events were refused:\n{worker.log}")
            return Figures(*rates(windows), peak, accuracy if contender.classifies else None)


def main() -> None:
    parser = parser_for(__doc__, workloads=WORKLOADS, modes=MODES, contenders=CONTENDERS)
    add_broker_option(parser)
    parser.add_argument("--spelling", choices=SPELLINGS, default="orjson", help="who wrote the events' JSON")
    parser.add_argument("--rounds", type=int, default=1, help="runs of each contender, of which the median is shown")
    parser.add_argument("--windows", type=int, default=5, help=f"windows of {WINDOW_SECONDS} s in a run")
    parser.add_argument("--events", type=int, default=3_000_000, help="in each filled topic")
    parser.add_argument("--warm-up", type=float, default=1, metavar="FACTOR", help="scales every warm-up")
    options = parser.parse_args()
    versions = [version for name in options.contenders for version in CONTENDERS[name].versions()]
    environment("confluent-kafka", "kafka-python", others=[broker_version(options.bootstrap), *versions])
    comparison = Comparison(options)
    try:
        with broker(options.bootstrap) as bootstrap:
            for workload in options.workloads:
                comparison.run(bootstrap, Workload(options.data, workload, options.spelling))
    finally:  # also after Ctrl-C
        show({key: _median(found) for key, found in comparison.rounds.items()}, options.workloads)
    if comparison.failed:
        sys.exit(f"failed: {'; '.join(comparison.failed)}")


def _median(rounds: list[Figures]) -> Figures:
    return Figures(*(None if None in column else median(column) for column in zip(*rounds, strict=True)))


if __name__ == "__main__":
    main()
