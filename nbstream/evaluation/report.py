"""The figures of an evaluation, kept in bounded memory."""

from collections import deque
from operator import eq
from typing import Any

import numpy as np

from nbstream.evaluation.quality import Quality
from nbstream.events.predictions import LearningResult
from nbstream.jit import Array
from nbstream.model.model import Model

_BINS = 100  # of confidence
_THRESHOLDS_PERCENT = (0, 50, 60, 70, 80, 90, 95, 99)
_MAX_CURVE_POINTS = 100


class Report:
    def __init__(self, delay: int) -> None:
        self._delay = delay
        self.warm_up = 0  # events that the delay left with no label to go by; no figure includes them
        self.quality = Quality()
        self.bins = np.zeros((3, _BINS))  # events, hits and summed confidence, by confidence
        self.curve = np.zeros((2, _MAX_CURVE_POINTS))  # events and hits, by stretch of the file
        self._stretch = 1
        self._recent: deque[str] = deque(maxlen=delay + 1)
        self._changes = self._previous_label_hits = 0

    def add(self, result: LearningResult) -> None:
        for label in result.labels:
            self._changes += not self._recent or label != self._recent[-1]
            self._previous_label_hits += len(self._recent) > self._delay and label == self._recent[0]
            self._recent.append(label)
        early = min(self._delay - self.warm_up, len(result.labels))
        self.warm_up += early
        scored = result.labels, result.predictions, result.confidences, result.true_scores
        if early < len(result.labels):
            self._judge(LearningResult({}, *(it[early:] for it in scored)))  # type: ignore[arg-type]

    def _judge(self, result: LearningResult) -> None:
        hits, confidences = (
            np.fromiter(map(eq, result.labels, result.predictions), float),
            np.array(result.confidences),
        )
        self.bins += _histograms(np.minimum(confidences * _BINS, _BINS - 1).astype(int), _BINS, None, hits, confidences)
        positions = self.quality.events + np.arange(len(hits))
        while positions[-1] >= self._stretch * _MAX_CURVE_POINTS:
            self._stretch *= 2
            self.curve = np.pad(self.curve[:, ::2] + self.curve[:, 1::2], ((0, 0), (0, _MAX_CURVE_POINTS // 2)))
        self.curve += _histograms(positions // self._stretch, _MAX_CURVE_POINTS, None, hits)
        self.quality.add(result)

    def summary(self, model: Model) -> dict[str, Any]:
        quality, fields = self.quality, model.field_report()
        return {
            "events": quality.events,
            "warm_up": self.warm_up,
            "accuracy": quality.accuracy,
            "log_loss": quality.log_loss,
            "baselines": {
                "majority": quality.majority_accuracy,
                "previous_label": self._previous_label_hits / quality.events,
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
            "fields": fields,
            "warnings": self._warnings() + model.warnings(fields),
        }

    def _warnings(self) -> list[str]:
        events, warnings = self.quality.events, []
        shares = np.array([it["events"] for it in self.quality.by_class().values()]) / events
        changes, changes_if_shuffled = self._changes, events * (1 - (shares**2).sum())
        if len(shares) < 2:
            return ["every event has the same label, so there is nothing to tell apart"]
        if changes <= max(len(shares), changes_if_shuffled / 20) and changes_if_shuffled > 2 * changes:
            warnings.append("the file is sorted by label, so these figures say little about live events: use --shuffle")
        return warnings


def _histograms(places: Array, length: int, *weights: Array | None) -> Array:
    return np.array([np.bincount(places, it, length) for it in weights])
