"""The throughput tables: every figure, then the ratios that have targets."""

from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.tables import Target, at_least, at_most, table


class Figures(NamedTuple):
    per_cpu_second: float
    per_second: float
    peak_mb: float
    accuracy: float | None  # shows that a contender really classifies


Results = dict[tuple[str, str, str], Figures]  # by mode, workload and contender


class Ratio(NamedTuple):
    """`first`'s figure over `second`'s. The target holds on `workloads`, or on all if none are named."""

    title: str
    mode: str
    first: str
    second: str
    target: Target | None = None
    workloads: tuple[str, ...] = ()
    figure: str = "per_cpu_second"

    def on(self, workload: str, results: Results) -> str:
        first, second = (results.get((self.mode, workload, it)) for it in (self.first, self.second))
        if not first or not second:
            return ""
        ratio = getattr(first, self.figure) / getattr(second, self.figure)
        is_judged = self.target and (not self.workloads or workload in self.workloads)
        return self.target.judge(ratio) if is_judged else f"{ratio:.2f}×"

    def aim(self) -> str:
        return f"{self.target or ''}" + (f" on {' and '.join(self.workloads)}" if self.workloads else "")


_TABULAR = ("adult", "mushroom")
_TITLES = {"score": "Scoring", "train": "Training (test, then train)", "both": "Scoring and training, one to one"}
_RATIOS = (
    Ratio("cost of scoring, over 0.1.0's", "score", "0.1.0", "nbstream", at_most(2 / 3)),
    Ratio("cost of training, over 0.1.0's", "train", "0.1.0", "nbstream"),
    Ratio("scoring, against Quix Streams", "score", "nbstream", "quix", at_least(10)),
    Ratio("with kafka-python, against Quix Streams", "score", "kafka-python", "quix", at_least(2)),
    Ratio("cost of scoring, over the floor", "score", "floor", "nbstream", at_most(2), _TABULAR),
    Ratio("with no pairs, cost over the floor", "score", "floor", "no-pairs", at_most(1.5), _TABULAR),
    Ratio("scoring, against Kafka Streams", "score", "nbstream", "kafka-streams", at_least(2)),
    Ratio("with `bayes`, against Kafka Streams", "score", "bayes", "kafka-streams", at_least(2)),
    Ratio("memory, over Kafka Streams'", "score", "nbstream", "kafka-streams", at_most(0.33), figure="peak_mb"),
    Ratio("exactly-once, per second", "score", "exactly-once", "nbstream", at_least(0.8), figure="per_second"),
    Ratio("training, against Quix Streams", "train", "nbstream", "quix", at_least(10)),
    Ratio("training, against Kafka Streams", "train", "nbstream", "kafka-streams"),
    Ratio("training with `bayes`, against Kafka Streams", "train", "bayes", "kafka-streams"),
    Ratio("both, against Quix Streams", "both", "nbstream", "quix"),
    Ratio("both, against Kafka Streams", "both", "nbstream", "kafka-streams"),
)


def cells(figures: Figures) -> list[str]:
    accuracy = "" if figures.accuracy is None else f"{100 * figures.accuracy:.1f}"
    return [f"{figures.per_cpu_second:,.0f}", f"{figures.per_second:,.0f}", f"{figures.peak_mb:.0f}", accuracy]


def show(results: Results, workloads: Sequence[str]) -> None:
    header = ("workload", "contender", "events per CPU-second", "per second", "peak MB", "labels right, %")
    for mode, title in _TITLES.items():
        table(title, header, [[*key[1:], *cells(it)] for key, it in results.items() if key[0] == mode])
    ratios = {it: [it.on(workload, results) for workload in workloads] for it in _RATIOS}
    table(
        "Ratios, per CPU-second unless stated",
        ("", *workloads, "target"),
        [[ratio.title, *found, ratio.aim()] for ratio, found in ratios.items() if any(found)],
    )
