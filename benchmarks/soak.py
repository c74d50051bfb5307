"""A worker's memory over minutes of scoring and training on values that never stop changing."""

import time
from statistics import median

from benchmarks.contenders import Nbstream
from benchmarks.kafka import Topics, add_broker_option, broker, broker_version
from benchmarks.latency import CLIENTS
from benchmarks.options import parser_for, say
from benchmarks.runs import Run
from benchmarks.tables import at_most, environment, table, verdicts
from benchmarks.usage import resident_mb
from benchmarks.workloads import CHANGING, Workload

_EVENTS_PER_SECOND = {"score": 10_000, "train": 5000}
_SPELLS = 10


def main() -> None:
    parser = parser_for(__doc__)
    add_broker_option(parser)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--client", choices=CLIENTS, default=CLIENTS[0])
    parser.add_argument("--memory-limit", default="64MB", help="low enough for the model to reach it early")
    options = parser.parse_args()
    environment("confluent-kafka", "kafka-python", others=[broker_version(options.bootstrap)])
    workload, spell_seconds = Workload(options.data, CHANGING), max(1, round(60 * options.minutes / _SPELLS))
    contender = Nbstream(settings={"kafka__client": options.client, "model__memory_limit": options.memory_limit})
    values, rows, resident = {it: workload.values(it) for it in _EVENTS_PER_SECOND}, [], []
    with broker(options.bootstrap) as bootstrap, Topics(bootstrap) as site:
        worker = contender.start(site, workload.lay_out(site.folder / "start")).ready()
        run, began = Run(site, worker, workload), time.monotonic()
        for spell in range(_SPELLS):
            samples = []
            for second in range(spell * spell_seconds, (spell + 1) * spell_seconds):
                for stream, events in _EVENTS_PER_SECOND.items():
                    site.fill(stream, values[stream], events)
                time.sleep(max(0, began + second + 1 - time.monotonic()))
                samples.append(resident_mb(worker.process.pid))
            resident.append(median(samples))
            model = worker.metric("model_memory_bytes") / 1e6, worker.metric("model_evicted_values")
            figures = (time.monotonic() - began, run.scored(), run.learned(), resident[-1], *model)
            rows.append([f"{it:,.0f}" for it in figures])
            say(" | ".join(rows[-1]))
        run.caught_up()
        run.checked_accuracy()
    header = ("seconds", "scored", "learned", "resident MB, median", "model MB", "values evicted")
    table(f"Soak with {options.client} and a memory limit of {options.memory_limit}", header, rows)
    growth = 100 * (resident[-1] / resident[_SPELLS // 2 - 1] - 1)
    verdicts("Flat memory", [at_most(5, "{:+.1f}%").row("growth over the second half", growth)])


if __name__ == "__main__":
    main()
