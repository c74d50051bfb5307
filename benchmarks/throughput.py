"""Events per CPU-second and per second, against what users would otherwise build, on one broker and the same topics."""

import time
from argparse import Namespace
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import median

from benchmarks.contenders import CONTENDERS, MODES, Contender
from benchmarks.heats import WINDOW_SECONDS, Heat, rates
from benchmarks.kafka import Topics, add_broker_option, broker, broker_version
from benchmarks.options import parser_for, say
from benchmarks.standings import Figures, Results, cells, show
from benchmarks.tables import environment
from benchmarks.usage import peak_mb
from benchmarks.workloads import WORKLOADS, Workload


def run_heat(
    contender: Contender, mode: str, workload: Workload, filled: Topics, layout: Path, options: Namespace
) -> Figures:
    warm_up = contender.warm_up_seconds * options.warm_up
    with Topics(filled.bootstrap, {} if mode == "both" else {mode: filled.topics[mode]}) as site:
        worker = contender.start(site, layout)
        heat = Heat(site, worker, workload)
        windows = (
            heat.bursts(warm_up, options.windows) if mode == "both" else heat.drain(mode, warm_up, options.windows)
        )
        peak = peak_mb(worker.process.pid)
        accuracy = None if mode == "train" else heat.checked_accuracy()
        if site.end("dead_letter"):
            raise RuntimeError(f"some events were refused:\n{worker.log}")
        return Figures(*rates(windows), peak, accuracy if contender.classifies else None)


def run_workload(bootstrap: str, workload: Workload, options: Namespace) -> Iterator[tuple[str, str, Figures]]:
    with Topics(bootstrap) as filled:
        layout = workload.lay_out(filled.folder / workload.name)
        for stream in {"score", "train"}.intersection(options.modes):
            filled.fill(stream, workload.values(stream), options.events)
        for _, mode, name in product(range(options.rounds), options.modes, options.contenders):
            contender, began = CONTENDERS[name], time.monotonic()
            if ((options.every_mode and contender.classifies) or mode in contender.modes) and contender.suits(
                workload.schema
            ):
                figures = run_heat(contender, mode, workload, filled, layout, options)
                say(f"{workload.name}, {mode}, {name}: {' | '.join(cells(figures))} ({time.monotonic() - began:.0f} s)")
                yield mode, name, figures


def main() -> None:
    parser = parser_for(__doc__, workloads=WORKLOADS, modes=MODES, contenders=CONTENDERS)
    add_broker_option(parser)
    parser.add_argument("--rounds", type=int, default=1, help="runs of each contender, of which the median is shown")
    parser.add_argument("--windows", type=int, default=5, help=f"windows of {WINDOW_SECONDS} s in a run")
    parser.add_argument("--events", type=int, default=3_000_000, help="in each filled topic")
    parser.add_argument("--warm-up", type=float, default=1, metavar="FACTOR", help="lengthens every warm-up")
    parser.add_argument("--every-mode", action="store_true", help="run nbstream's variants in every mode")
    options = parser.parse_args()
    versions = [version for name in options.contenders for version in CONTENDERS[name].versions()]
    environment("confluent-kafka", "kafka-python", others=[broker_version(options.bootstrap), *versions])
    rounds: dict[tuple[str, str, str], list[Figures]] = {}
    try:
        with broker(options.bootstrap) as bootstrap:
            for workload in options.workloads:
                for mode, name, figures in run_workload(bootstrap, Workload(options.data, workload), options):
                    rounds.setdefault((mode, workload, name), []).append(figures)
    finally:  # a late failure should not cost the figures so far
        results: Results = {key: _median(found) for key, found in rounds.items()}
        show(results, options.workloads)


def _median(rounds: list[Figures]) -> Figures:
    return Figures(*(None if None in column else median(column) for column in zip(*rounds, strict=True)))


if __name__ == "__main__":
    main()
