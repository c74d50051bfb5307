"""Metrics that take a whole batch at once, and are worked out when Prometheus asks."""

import threading
from collections import Counter, deque
from collections.abc import Iterator, Sequence

import numpy as np
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from nbstream.evaluation.quality import Quality
from nbstream.events.limits import MAX_CLASSES
from nbstream.events.predictions import LearningResult
from nbstream.jit import Array

MAX_CLASS_LABELS = 100
OTHER_CLASSES = "(other)"
QUALITY_WINDOW_EVENTS = 2000


class BatchHistogram(Collector):
    """prometheus_client's own histogram takes one value a call, which would cost more than scoring it."""

    def __init__(self, name: str, documentation: str, bounds: Sequence[float]) -> None:
        self._name, self._documentation, self._bounds = name, documentation, np.array(bounds)
        self._counts, self._sum = np.zeros(len(bounds) + 1, np.int64), 0.0

    def observe(self, values: Array, times: int = 1) -> None:
        self._counts += times * np.bincount(self._bounds.searchsorted(values), minlength=len(self._counts))
        self._sum += times * float(values.sum())

    def collect(self) -> Iterator[Metric]:
        bounds = [*map(str, self._bounds.tolist()), "+Inf"]
        buckets = list(zip(bounds, self._counts.cumsum().tolist(), strict=True))
        yield HistogramMetricFamily(self._name, self._documentation, buckets, self._sum)


class PredictionCounts(Collector):
    def __init__(self) -> None:
        self._by_name: Counter[str] = Counter()
        self._classes: Sequence[str] = ()
        self._by_number = np.zeros(1 + MAX_CLASSES, np.int64)  # abstentions, then the classes
        self._lock = threading.Lock()

    def count(self, classes: Sequence[str], labels: Array) -> None:
        with self._lock:
            if classes != self._classes:
                self._settle()
                self._classes = classes
            self._by_number += np.bincount(labels + 1, minlength=len(self._by_number))

    def _settle(self) -> None:
        for name, count in zip(self._classes, self._by_number[1:].tolist(), strict=False):
            has_room = name in self._by_name or len(self._by_name) < MAX_CLASS_LABELS
            self._by_name[name if has_room else OTHER_CLASSES] += count
        self._by_number[1:] = 0

    def collect(self) -> Iterator[Metric]:
        predictions = CounterMetricFamily("nbstream_predictions", "Results by their label.", labels=["class"])
        with self._lock:
            self._settle()
            for name, count in self._by_name.items():
                predictions.add_metric([name], count)
        yield predictions
        abstained = "Results whose label is null because of output.min_confidence."
        yield CounterMetricFamily("nbstream_abstentions", abstained, int(self._by_number[0]))


class LiveQuality(Collector):
    """Over the latest training events, each scored just before it was learned."""

    def __init__(self) -> None:
        self._results: deque[LearningResult] = deque()
        self._events = 0

    def add(self, result: LearningResult) -> None:
        if result.labels:
            self._results.append(LearningResult({}, result.labels, result.predictions, [], result.true_scores))
            self._events += len(result.labels)
            while self._events - len(self._results[0].labels) >= QUALITY_WINDOW_EVENTS:
                self._events -= len(self._results.popleft().labels)

    def quality(self) -> Quality:
        return Quality.of(self._results.copy())

    def collect(self) -> Iterator[Metric]:
        quality = self.quality()
        for name, documentation, value in (
            ("quality_window_events", "Recent training events behind the quality metrics.", quality.events),
            ("accuracy_ratio", "Share of recent training events whose label was predicted.", quality.accuracy),
            ("majority_accuracy_ratio", "Accuracy of always naming their commonest class.", quality.majority_accuracy),
            ("log_loss", "Mean log loss of recent training events.", quality.log_loss),
        ):
            yield GaugeMetricFamily(f"nbstream_{name}", documentation, value)
        commonest = list(quality.by_class().items())[:MAX_CLASS_LABELS]
        for measure in ("precision", "recall"):
            documentation = f"Each class's {measure} on recent training events."
            family = GaugeMetricFamily(f"nbstream_{measure}_ratio", documentation, labels=["class"])
            for name, measures in commonest:
                family.add_metric([name], measures[measure])
            yield family
