"""How good test-then-train guesses were: accuracy, log loss, and precision and recall by class."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from nbstream.model.examples import Lesson

MIN_TRUE_SCORE = 1e-6  # caps one event's loss, as for the first event of a class


@dataclass
class Quality:
    confusion: Counter[tuple[str, str | None]] = field(default_factory=Counter)  # (label, guess) to events
    loss: float = 0.0

    @classmethod
    def of(cls, lessons: Iterable[Lesson]) -> "Quality":
        quality = cls()
        for lesson in lessons:
            quality.add(lesson)
        return quality

    def add(self, lesson: Lesson) -> None:
        self.confusion.update(zip(lesson.labels, lesson.guesses, strict=True))
        self.loss -= float(np.log(np.clip(lesson.truths, MIN_TRUE_SCORE, 1)).sum())

    @property
    def events(self) -> int:
        return self.confusion.total()

    @property
    def accuracy(self) -> float:
        return _share(sum(count for (label, guess), count in self.confusion.items() if label == guess), self.events)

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
        guessed: Counter[str | None] = Counter()
        for (label, guess), count in self.confusion.items():
            labelled[label] += count
            guessed[guess] += count
        return {
            name: {
                "events": events,
                "precision": _share(self.confusion[name, name], guessed[name]),
                "recall": _share(self.confusion[name, name], events),
            }
            for name, events in labelled.most_common()
        }


def _share(part: float, whole: float) -> float:
    return part / whole if whole else float("nan")
