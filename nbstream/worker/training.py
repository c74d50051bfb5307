"""Folding the training topic into the model."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta

from nbstream.broker.interface import Cluster, LogReader, Offsets, Records, Topic, Writer
from nbstream.broker.sizes import size_limit
from nbstream.codecs.envelope import Envelope
from nbstream.errors import BrokerError
from nbstream.events.batch import BOTH, Errors
from nbstream.model.model import Model
from nbstream.monitoring.metrics import Metrics
from nbstream.settings import Settings
from nbstream.snapshots.source import Source
from nbstream.worker import stops
from nbstream.worker.batch_limit import BatchLimit
from nbstream.worker.dead_letters import DeadLetters
from nbstream.worker.retrying import Retry

log = logging.getLogger(__name__)

_MIN_BATCH = 20
_HURRIED_SECONDS, _UNHURRIED_SECONDS = 0.001, 0.015  # about how long a batch takes; scoring events wait for it


class Trainer:
    def __init__(
        self,
        cluster: Cluster,
        settings: Settings,
        model: Model,
        source: Source,
        metrics: Metrics,
        clock: Callable[[], float],
    ) -> None:
        self._cluster, self._model, self._source, self._metrics = cluster, model, source, metrics
        self._envelope, self._dead_letters = (
            Envelope.of(settings.events),
            DeadLetters("train", settings.topics, metrics),
        )
        self._reader: LogReader | None = None
        self._writer: Writer | None = None
        self._undelivered: tuple[Records, Errors] | None = None
        self._skips = source.left_out
        self._limit = 0
        self._batch_limit = BatchLimit()
        self.positions: Offsets = dict(source.offsets)
        self.retry = Retry(clock)

    @property
    def topic_id(self) -> str | None:
        return self._source.topic_id

    def source(self) -> Source | None:
        """What the model has learned, or None while a dead letter is owed: no snapshot may pass that."""
        return None if self._undelivered else self._source.model_copy(update={"offsets": self.positions})

    def follow(self, topic: Topic) -> None:
        if self._source.has_other_id(topic.id):
            raise stops.recreated(topic.name)
        self._source = self._source.with_id(topic.id)
        if added := dict.fromkeys(set(topic.partitions) - self.positions.keys(), 0):
            log.info("learning from new partitions of %s: %s", topic.name, sorted(added))
            self.positions = self.positions | added
            self.close()

    def learn(self, wait: float, *, is_hurried: bool) -> bool:
        """Learn one batch. Returns whether there was one."""
        if not self.retry.is_due:
            time.sleep(wait)
            return False
        try:
            self._deliver()
            records = self._poll(wait, _HURRIED_SECONDS if is_hurried else _UNHURRIED_SECONDS)
            self._deliver()
        except BrokerError as error:
            log.warning("training is held up: %s", error, extra={"throttle": "training"})
            self._metrics.kafka_failures["train"].inc()
            self.retry.failed(error)
            self.close()
            return False
        self.retry.succeeded()
        return bool(records)

    def close(self) -> None:
        for client in (self._reader, self._writer):
            if client:
                client.close()
        self._reader = self._writer = None

    def _poll(self, wait: float, seconds: float) -> Records:
        if self._reader is None:
            self._reader = self._cluster.log_reader(self._source.topic)
            self._reader.add(self.positions)
        began, limit = time.thread_time(), max(_MIN_BATCH, self._batch_limit.events_in(seconds))
        if records := self._reader.poll(limit, wait):
            self._count(self._without_skipped(records))
            self._batch_limit.measured(len(records), time.thread_time() - began)
        self.positions = self._reader.positions
        return records

    def _without_skipped(self, records: Records) -> Records:
        if not (skips := self._skips):
            return records
        kept = records.where(
            lambda partition, offset: not any(it == partition and a <= offset <= b for it, a, b in skips)
        )
        self._metrics.skipped.inc(len(records) - len(kept))
        return kept

    def _count(self, records: Records) -> None:
        settings = self._model.settings
        batch = self._envelope.to_learn(records.values(), BOTH, revisable=settings.revisions > 0)
        if isinstance(settings.half_life, timedelta):
            now = time.time()  # a producer whose clock is years ahead must not age the model
            batch.times = [it and min(it, now) for it in records.seconds()]
        result = self._model.learn(batch)
        self._metrics.quality.add(result)
        refused = result.errors
        self._metrics.learned.inc(len(records) - len(refused))
        if refused:
            self._dead_letters.report(records, refused)
            self._undelivered = records, refused

    def _deliver(self) -> None:
        if self._undelivered:
            if self._writer is None:
                self._limit = size_limit(self._cluster, self._dead_letters.topic)
                self._writer = self._cluster.writer([self._limit])
            self._dead_letters.send(self._writer, self._limit, *self._undelivered)
            self._writer.flush()
            self._undelivered = None
