"""The catalogue of metrics, with those of `process`. A test keeps docs/metrics.md equal to it."""

from functools import partial

from prometheus_client import Counter, Gauge

from nbstream.model.model import Model
from nbstream.monitoring.collectors import BatchHistogram, LiveQuality, PredictionCounts
from nbstream.monitoring.process import ProcessMetrics

_LATENCY_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)
_CONFIDENCE_BOUNDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1)
_MODEL_STATISTICS = {
    "events": "Events in the model.",
    "classes": "Classes in the model.",
    "fields": "Fields in the model.",
    "values": "Values that the model holds counts for.",
    "evicted_values": "Values ever dropped at the memory limit.",
    "waiting_events": "Events of rare labels that are kept aside until their label has come three times.",
    "dropped_events": "Such events that were ever dropped to make room for newer ones.",
    "memory_bytes": "What counts toward the memory limit.",
}


class Metrics:
    def __init__(self, process: ProcessMetrics | None = None) -> None:
        self.process = process or ProcessMetrics()
        self.registry, self.broker_up = self.process.registry, self.process.broker_up
        counter, gauge = self._counter, self._gauge

        self.partitions = gauge("assigned_partitions", "Scoring partitions that this replica holds.")
        self.lag = gauge(
            "lag_events", "Offsets not yet learned by this replica, or not yet scored by the group.", "stream"
        )

        events = counter("events", "Events handled.", "stream", "outcome")
        self.learned, self.skipped = events.labels("train", "learned"), events.labels("train", "skipped")
        self.scored = events.labels("score", "scored")
        self.rejected = {stream: events.labels(stream, "dead_letter") for stream in ("train", "score")}
        self.dead_letters = counter("dead_letters", "Dead letters by their cause.", "stream", "reason")
        failures = counter(
            "kafka_failures", "Times that reading, writing or committing failed and was begun again.", "stream"
        )
        self.kafka_failures = {stream: failures.labels(stream) for stream in ("train", "score")}
        self.expired = counter("expired_offsets", "Times that a scoring partition lost events before they were scored.")
        self.latency = BatchHistogram(
            "nbstream_latency_seconds", "From a scoring record's timestamp until its result is sent.", _LATENCY_BOUNDS
        )

        self.quality, self.predictions = LiveQuality(), PredictionCounts()
        self.confidence = BatchHistogram("nbstream_confidence_ratio", "The confidence of results.", _CONFIDENCE_BOUNDS)
        self.values = counter("scored_values", "Categories, numbers and words in scored events.")
        self.unseen_values = counter("unseen_values", "Those of them that training has never seen.")

        self._model = {
            statistic: gauge(f"model_{statistic}", documentation)
            for statistic, documentation in _MODEL_STATISTICS.items()
        }
        self._memory_limit = gauge("model_memory_limit_bytes", "model.memory_limit.")

        self.snapshot_age = gauge("snapshot_age_seconds", "Age of the newest snapshot that this replica knows of.")
        self.unsaved_age = gauge("unsaved_age_seconds", "Age of the oldest change that no snapshot holds; 0 if none.")
        self.snapshot_failures = counter("snapshot_failures", "Failed attempts to write or prune snapshots.")
        self.damaged_snapshots = gauge("damaged_snapshots", "Damaged snapshots that were passed over at start-up.")

        for collector in (self.latency, self.quality, self.predictions, self.confidence):
            self.registry.register(collector)

    def follow(self, model: Model) -> None:
        self._memory_limit.set(model.settings.memory_limit)
        for statistic, gauge in self._model.items():
            gauge.set_function(partial(lambda name: getattr(model.statistics(), name), statistic))

    def _counter(self, name: str, documentation: str, *labels: str) -> Counter:
        return Counter(name, documentation, labels, "nbstream", registry=self.registry)

    def _gauge(self, name: str, documentation: str, *labels: str) -> Gauge:
        return Gauge(name, documentation, labels, "nbstream", registry=self.registry)
