"""How good test-then-train predictions were: accuracy, log loss, and precision and recall by class."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from nbstream.events.predictions import LearningResult

MIN_TRUE_SCORE = 1e-6  # caps one event's loss, as for the first event of a class


@dataclass
class Quality:
    confusion: Counter[tuple[str, str | None]] = field(default_factory=Counter)  # (label, prediction) to events
    loss: float = 0.0

    @classmethod
    def of(cls, results: Iterable[LearningResult]) -> "Quality":
        quality = cls()
        for result in results:
            quality.add(result)
        return quality

    def add(self, result: LearningResult) -> None:
        self.confusion.update(zip(result.labels, result.predictions, strict=True))
        self.loss -= float(np.log(np.clip(result.true_scores, MIN_TRUE_SCORE, 1)).sum())

    @property
    def events(self) -> int:
        return self.confusion.total()

    @property
    def accuracy(self) -> float:
        return _share(
            sum(count for (label, prediction), count in self.confusion.items() if label == prediction), self.events
        )

    @property
    def log_loss(self) -> float:
        return _share(self.loss, self.events)

    @property
    def majority_accuracy(self) -> float:
        """What always naming the commonest class would score."""
        return _share(max((it["events"] for it in self.by_class().values()), default=0), self.events)

    def by_class(self) -> dict[str, dict[str, float]]:
        """Events, precision and recall of each class, commonest first. A share of nothing is NaN."""
        labelled: Counter[str] = Counter()
        predicted: Counter[str | None] = Counter()
        for (label, prediction), count in self.confusion.items():
            labelled[label] += count
            predicted[prediction] += count
        return {
            name: {
                "events": events,
                "precision": _share(self.confusion[name, name], predicted[name]),
                "recall": _share(self.confusion[name, name], events),
            }
            for name, events in labelled.most_common()
        }


def _share(part: float, whole: float) -> float:
    return part / whole if whole else float("nan")
