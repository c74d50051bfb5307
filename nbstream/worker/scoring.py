"""Answering the scoring topic."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from nbstream.broker.interface import Cluster, Headers, Records, Topic
from nbstream.broker.sizes import record_size
from nbstream.codecs.envelope import Envelope
from nbstream.codecs.json_writer import result_labels, write_results
from nbstream.errors import BadEventError, BrokerError
from nbstream.events.batch import Errors
from nbstream.events.predictions import Predictions
from nbstream.jit import Array
from nbstream.model.model import Model
from nbstream.monitoring.metrics import Metrics
from nbstream.settings import Settings
from nbstream.worker.batch_limit import BatchLimit
from nbstream.worker.dead_letters import DeadLetters
from nbstream.worker.retrying import Retry
from nbstream.worker.session import Session

log = logging.getLogger(__name__)

_LIVE_SECONDS = 1.0
_BATCH_SECONDS = 0.1  # training, commits and rebalances wait for a batch
_KEPT_HEADERS = ("traceparent", "tracestate", "__key_schema_id")  # the key cannot be read without the last
_TOO_LARGE = (
    "the result would not fit in the output topic: shorten the id, key or output.include, or raise max.message.bytes"
)


class Scorer:
    def __init__(
        self,
        cluster: Cluster,
        settings: Settings,
        model: Model,
        metrics: Metrics,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._cluster, self._settings, self._model, self._metrics = cluster, settings, model, metrics
        self._envelope = Envelope.of(settings.events, settings.output.include)
        self._dead_letters = DeadLetters("score", settings.topics, metrics)
        self._session: Session | None = None
        self._live_until, self._limit = 0.0, BatchLimit()
        self._clock, self.retry = clock, Retry(clock)
        metrics.partitions.set_function(lambda: len(session.reader.partitions) if (session := self._session) else 0)

    @property
    def is_in_group(self) -> bool:
        return self._session is not None

    @property
    def is_live(self) -> bool:
        """Whether events are being answered as they come, so that any delay shows."""
        return self._clock() < self._live_until

    def join(self, topic: Topic) -> None:
        if self._session or not self.retry.is_due:
            return
        with self._guarded():
            if self._settings.kafka.score_from == "latest" and not self._cluster.group_offsets(topic):
                # Committed at once, so that nothing is skipped later: not after a crash, nor on a new partition.
                self._cluster.start_group(topic, self._cluster.end_offsets(topic))
            self._session = Session(self._cluster, self._settings, self._metrics, self._clock)

    def poll(self, wait: float) -> Records | None:
        with self._guarded():
            return self._session.poll(self._limit.events_in(_BATCH_SECONDS), wait) if self._session else None
        return None

    def answer(self, records: Records | None) -> None:
        if not (session := self._session):
            return
        with self._guarded():
            if records:
                began = self._clock()
                self._publish(session, records)
                self._limit.measured(len(records), self._clock() - began)
                session.answered(records)
                self._live_until = 0.0 if session.has_backlog else self._clock() + _LIVE_SECONDS
            session.commit_if_due()
            if self.retry.problem and session.is_sound:
                self.retry.succeeded()

    def leave(self) -> None:
        with self._guarded(is_leaving=True):
            if self._session:
                self._session.finish()
        self._close()

    def _close(self) -> None:
        session, self._session = self._session, None
        if session:
            session.close()

    @contextmanager
    def _guarded(self, *, is_leaving: bool = False) -> Iterator[None]:
        try:
            yield
        except BrokerError as error:
            log.warning("scoring will resume from the last commit: %s", error, extra={"throttle": "scoring"})
            self._metrics.kafka_failures["score"].inc()
            if is_leaving or not (self._session and self._session.recover()):
                self._close()
            self.retry.failed(error)

    def _publish(self, session: Session, records: Records) -> None:
        output = self._settings.output
        batch = self._envelope.to_score(records.values())
        predictions = self._model.predict(batch, output.top, output.explain)
        labels = result_labels(predictions, output.min_confidence)
        values = write_results(batch, predictions, labels, records.partitions, records.offsets)
        keys, headers = records.keys(), _kept_headers(records)
        refused = _too_large(values, keys, headers, session.result_limit) | batch.errors
        kept: slice | list[int] = slice(None)
        if refused:
            self._dead_letters.report(records, refused)
            self._dead_letters.send(session.writer, session.dead_letter_limit, records, refused)
            kept = [it for it in range(len(records)) if it not in refused]
            values, keys = [values[it] for it in kept], [keys[it] for it in kept]
            headers = headers and [headers[it] for it in kept]
        if values:
            session.writer.send(self._settings.topics.output, values, keys, headers)
            self._measure(records, predictions, labels[kept], predictions.top_scores[kept, 0])

    def _measure(self, records: Records, predictions: Predictions, labels: Array, confidences: Array) -> None:
        metrics = self._metrics
        metrics.scored.inc(len(labels))
        metrics.predictions.count(predictions.classes, labels)
        metrics.confidence.observe(confidences)
        metrics.values.inc(predictions.values)
        metrics.unseen_values.inc(predictions.unseen_values)
        if (sent := records[len(records) // 2].milliseconds) > 0:  # the middle record stands for its batch
            metrics.latency.observe(np.array([max(0.0, time.time() - sent / 1000)]), len(labels))


def _kept_headers(records: Records) -> list[Headers | None]:
    """Empty if no record has any."""
    headers = records.headers()
    if any(headers):
        headers = [[it for it in each or () if it[0] in _KEPT_HEADERS] for each in headers]
    return headers if any(headers) else []


def _too_large(values: list[bytes], keys: list[bytes | None], headers: list[Headers | None], limit: int) -> Errors:
    if not headers and record_size(max(values, key=len), max(filter(None, keys), key=len, default=None), None) <= limit:
        return {}
    sizes = map(record_size, values, keys, headers or [None] * len(values))
    return {at: BadEventError("result_too_large", _TOO_LARGE) for at, size in enumerate(sizes) if size > limit}
