"""The figures of a trial, kept in bounded memory."""

from operator import eq
from typing import Any

import numpy as np

from nbstream.model.describing import describe_fields
from nbstream.model.examples import Lesson
from nbstream.model.kernels.state import ABSENT, CATEGORY, CLASS_ROW, EXACT, NUMBER, Array
from nbstream.model.kernels.terms import NUMBER_LEVELS
from nbstream.model.model import Model
from nbstream.model.quality import Quality

_BINS = 100  # of confidence
_THRESHOLDS_PERCENT = (0, 50, 60, 70, 80, 90, 95, 99)
_MAX_CURVE_POINTS = 100
_MIN_EVENTS_TO_WARN, _MIN_EVENTS_OF_A_VALUE = 50, 3


class Report:
    def __init__(self) -> None:
        self.quality = Quality()
        self.bins = np.zeros((3, _BINS))  # events, hits and summed confidence, by confidence
        self.curve = np.zeros((2, _MAX_CURVE_POINTS))  # events and hits, by stretch of the file
        self._stretch = 1
        self._previous: str | None = None
        self._repeats = 0

    def add(self, lesson: Lesson) -> None:
        if not lesson.labels:
            return
        hits, confidences = (
            np.fromiter(map(eq, lesson.labels, lesson.guesses), float),
            np.array(lesson.confidences),
        )
        self.bins += _tallies(np.minimum(confidences * _BINS, _BINS - 1).astype(int), _BINS, None, hits, confidences)
        positions = self.quality.events + np.arange(len(hits))
        while positions[-1] >= self._stretch * _MAX_CURVE_POINTS:
            self._stretch *= 2
            self.curve = np.pad(self.curve[:, ::2] + self.curve[:, 1::2], ((0, 0), (0, _MAX_CURVE_POINTS // 2)))
        self.curve += _tallies(positions // self._stretch, _MAX_CURVE_POINTS, None, hits)
        self._repeats += sum(map(eq, lesson.labels, [self._previous, *lesson.labels]))
        self._previous = lesson.labels[-1]
        self.quality.add(lesson)

    def summary(self, model: Model) -> dict[str, Any]:
        quality = self.quality
        return {
            "events": quality.events,
            "accuracy": quality.accuracy,
            "log_loss": quality.log_loss,
            "baselines": {
                "majority": quality.majority_accuracy,
                "previous_label": self._repeats / quality.events,
            },
            "classes": quality.by_class(),
            "coverage": [
                {
                    "min_confidence": percent / 100,
                    "coverage": float(events / quality.events),
                    "accuracy": float(hits / events),
                }
                for percent in _THRESHOLDS_PERCENT
                for events, hits, _ in [self.bins[:, percent:].sum(axis=1)]
                if events
            ],
            "warnings": self._warnings(model),
        }

    def _warnings(self, model: Model) -> list[str]:
        events, warnings = self.quality.events, []
        shares = np.array([it["events"] for it in self.quality.by_class().values()]) / events
        changes, changes_if_shuffled = events - self._repeats, events * (1 - (shares**2).sum())
        if len(shares) < 2:
            return ["every event has the same label, so there is nothing to tell apart"]
        if changes <= max(len(shares), changes_if_shuffled / 20) and changes_if_shuffled > 2 * changes:
            warnings.append("the file is sorted by label, so these figures say little about live events: use --shuffle")
        if events >= _MIN_EVENTS_TO_WARN:
            cure = "if it is not known at scoring time, leave it out with --ignore"
            warnings += (f"the field {name!r} gives the label away: {cure}" for name in _giveaways(model))
        return warnings + clock_warnings(model)


def clock_warnings(model: Model) -> list[str]:
    cure = 'if the file is merely sorted by it, declare it a "number" in model.fields'
    clocks = (it["name"] for it in describe_fields(model) if it["kind"] == "clock")
    return [
        f"the field {name!r} runs like a clock or a serial number, so it gives no evidence: {cure}" for name in clocks
    ]


def _tallies(places: Array, length: int, *weights: Array | None) -> Array:
    return np.array([np.bincount(places, it, length) for it in weights])


def _giveaways(model: Model) -> list[str]:
    """Fields whose common values cover most events, and make under a fiftieth of the majority class's errors."""
    store, state = model.store, model.store.state
    counts, owners = state.counts[: store.tally["rows"]], state.owners[: store.tally["rows"]]
    totals, best = counts.sum(axis=1), counts.max(axis=1)
    common = (owners != ABSENT) & (totals >= _MIN_EVENTS_OF_A_VALUE * store.tally["unit"])
    covered, right = _tallies(owners[common], len(state.slots), totals[common], best[common])
    kinds, majority_errors = state.slots["kind"], 1 - best[CLASS_ROW] / totals[CLASS_ROW]
    # Where a value decides the label, the rare classes are covered too.
    covers = covered >= (1 - majority_errors / 2) * totals[CLASS_ROW] * np.where(kinds == NUMBER, NUMBER_LEVELS / 2, 1)
    decides = (covered - right < covered * majority_errors / 50) & np.isin(kinds, (CATEGORY, NUMBER, EXACT))
    return sorted({store.field_names[it] for it in state.slots["field"][covers & decides]})
