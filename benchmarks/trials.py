"""Test-then-train, by the same rules for nbstream and for its peers."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple, Self

from sklearn.metrics import average_precision_score

from benchmarks.data import Event, Item, best
from benchmarks.peers.learners import Learner
from nbstream import Classifier

_MIN_TRUE_SCORE = 1e-6  # as in `nbstream evaluate`
_RARE_SHARE = 0.1


class Quality(NamedTuple):
    percent: float
    log_loss: float
    average_precision: float | None = None  # of the rare class, where one of two is

    def __str__(self) -> str:
        precision = "" if self.average_precision is None else f" / {self.average_precision:.3f}"
        return f"{self.percent:.1f} / {self.log_loss:.3f}{precision}"

    @classmethod
    def mean(cls, qualities: Iterable[Self]) -> Self:
        percents, losses, _ = zip(*qualities, strict=True)
        return cls(fmean(percents), fmean(losses))


class Nbstream(Classifier):
    """With River's interface."""

    def learn_one(self, item: Item, label: str) -> None:
        self.train(item, label)

    def predict_proba_one(self, item: Item) -> dict[str, float]:
        return self.score(item)


def try_learner(learner: Learner, events: Sequence[Event], delay: int = 0) -> Quality:
    """An event is learned once `delay` later ones have been scored, and the first `delay` are not judged."""
    labels, scores = [it.label for it in events[delay:]], []
    for (item, _), earlier in zip(events[delay:], events, strict=False):
        scores.append(learner.predict_proba_one(item))
        learner.learn_one(*earlier)
    judged, (*others, (rarest, count)) = list(zip(labels, scores, strict=True)), Counter(labels).most_common()
    is_rare = len(others) == 1 and count < _RARE_SHARE * len(labels)
    return Quality(
        100 * fmean(best(it) == label for label, it in judged),
        -fmean(math.log(max(it.get(label, 0.0), _MIN_TRUE_SCORE)) for label, it in judged),
        average_precision_score([it == rarest for it in labels], [it.get(rarest, 0) for it in scores])
        if is_rare
        else None,
    )
