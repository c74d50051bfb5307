"""A thread that keeps asking Kafka about the topics, so that the loop never waits for the answers."""

import logging
import threading
import time
from typing import NamedTuple

from nbstream.broker.interface import Cluster, Offsets, Topic
from nbstream.errors import BrokerError, NbstreamError
from nbstream.monitoring.metrics import Metrics
from nbstream.monitoring.threads import Supervisor
from nbstream.settings import TopicSettings

log = logging.getLogger(__name__)

_INTERVAL_SECONDS = 2.0


class TopicStatus(NamedTuple):
    began: float
    train: Topic
    train_ends: Offsets
    score: Topic


class TopicMonitor:
    def __init__(self, cluster: Cluster, topics: TopicSettings, metrics: Metrics, threads: Supervisor) -> None:
        self._cluster, self._topics, self._metrics = cluster, topics, metrics
        self._wake, self._is_stopped = threading.Event(), False
        self.problem: str | None = None
        self.status = self._ask()
        self._thread = threads.start("topic monitor", self._run)

    def refresh(self) -> None:
        self._wake.set()

    def close(self) -> None:
        self._is_stopped = True
        self._wake.set()
        self._thread.join(1)

    def _run(self) -> None:
        while self._wait():
            try:
                self.status = self._ask()
            except NbstreamError as error:
                self.problem = str(error)
                self._metrics.broker_up.set(0)
                log.warning("waiting: %s", error, extra={"throttle": "status"})
            else:
                if self.problem:
                    log.info("Kafka is back")
                self.problem = None

    def _wait(self) -> bool:
        self._wake.wait(_INTERVAL_SECONDS)
        self._wake.clear()
        return not self._is_stopped

    def _ask(self) -> TopicStatus:
        began, cluster = time.monotonic(), self._cluster
        train, score = self._topic(self._topics.train), self._topic(self._topics.score)
        train_ends, committed = cluster.end_offsets(train), cluster.group_offsets(score)
        starts, ends = cluster.start_offsets(score), cluster.end_offsets(score)
        self._metrics.lag.labels("score").set(lag({it: max(starts[it], committed.get(it, 0)) for it in starts}, ends))
        self._metrics.broker_up.set(1)
        return TopicStatus(began, train, train_ends, score)

    def _topic(self, name: str) -> Topic:
        if (topic := self._cluster.topic(name)) is None:
            raise BrokerError(f"the topic {name} no longer exists")
        return topic


def lag(positions: Offsets, ends: Offsets) -> int:
    return sum(max(0, end - positions.get(partition, 0)) for partition, end in ends.items())
