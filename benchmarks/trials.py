"""Test-then-train, by the same rules for nbstream and for its peers."""

import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, Self

from benchmarks.commands import run
from benchmarks.data import Event, best
from benchmarks.peers.learners import Learner

_MIN_TRUE_SCORE = 1e-6  # as in `nbstream evaluate`


class Quality(NamedTuple):
    percent: float
    log_loss: float

    def __str__(self) -> str:
        return f"{self.percent:.1f} / {self.log_loss:.3f}"

    @classmethod
    def mean(cls, qualities: Iterable[Self]) -> Self:
        return cls(*map(fmean, zip(*qualities, strict=True)))


def try_nbstream(file: Path, delay: int = 0, **settings: object) -> Quality:
    summary = json.loads(run("evaluate", file, "--json", "--delay", delay, **settings).output)
    return Quality(100 * summary["accuracy"], summary["log_loss"])


def try_peer(learner: Learner, events: Sequence[Event], delay: int = 0) -> Quality:
    """An event is learned once `delay` later ones have been scored. A class's first event is a miss."""
    hits, loss = 0, 0.0
    for at, (item, label) in enumerate(events):
        scores = learner.predict_proba_one(item)
        hits += best(scores) == label
        loss -= math.log(max(scores.get(label, 0.0), _MIN_TRUE_SCORE))
        if at >= delay:
            learner.learn_one(*events[at - delay])
    return Quality(100 * hits / len(events), loss / len(events))
