"""One stay in the scoring group: a reader, a writer, and the order in which they commit.

After a failure, the session is closed whole unless `recover` saves it. Either way, it goes on from the last commit.
"""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack

from nbstream.broker.interface import (
    BATCH_BYTES,
    Cluster,
    GroupEvents,
    Offsets,
    RebalancingError,
    Records,
    Transactions,
)
from nbstream.broker.sizes import size_limit
from nbstream.errors import BrokerError
from nbstream.monitoring.metrics import Metrics
from nbstream.settings import Settings

log = logging.getLogger(__name__)

_COMMIT_SECONDS = 1.0
_TRANSACTION_SECONDS = 0.05  # readers see nothing before the commit, so it comes sooner unless there is a backlog
_UNCOMMITTED_WAIT_SECONDS = 0.02
_LEAVE_SECONDS = 4.0
_PROBATION_SECONDS = 5.0


class Session:
    def __init__(
        self, cluster: Cluster, settings: Settings, metrics: Metrics, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._topic, self._metrics, self._clock = settings.topics.score, metrics, clock
        self._answered: Offsets = {}
        self._last_commit, self.has_backlog = self._clock(), False
        self._began, self._has_committed = self._clock(), False
        limits = [size_limit(cluster, it) for it in (settings.topics.output, settings.topics.dead_letter)]
        self.result_limit, self.dead_letter_limit = limits
        with ExitStack() as clients:
            new_writer = cluster.transactions if settings.kafka.guarantee == "exactly-once" else cluster.writer
            self.writer = new_writer(limits)
            clients.callback(self.writer.close)
            events = GroupEvents(self._committed, self._releasing, self._lost, self._expired)
            self.reader = cluster.group_reader(self._topic, events)
            clients.pop_all()

    @property
    def is_sound(self) -> bool:
        """Whether the last failure is over: this session has committed, or has had nothing to do."""
        return self._has_committed or (not self._answered and self._clock() - self._began > _PROBATION_SECONDS)

    def poll(self, limit: int, wait: float) -> Records:
        records = self.reader.poll(limit, min(wait, _UNCOMMITTED_WAIT_SECONDS) if self._answered else wait)
        self.has_backlog = len(records) == limit or records.size >= BATCH_BYTES
        return records

    def answered(self, records: Records) -> None:
        """Call once every one of these records has had its result or dead letter sent."""
        self._answered |= records.next_offsets()

    def commit(self) -> None:
        """The commit order: every result and dead letter is acknowledged, and only then do the offsets move."""
        self._last_commit = self._clock()
        if not self._answered:
            return
        self.writer.flush()
        try:
            if isinstance(self.writer, Transactions):
                answered, self._answered = self._answered, {}  # if it aborts, these events are read again
                self.writer.commit(self.reader, answered)
                self._committed(answered)
            else:
                self.reader.commit(self._answered)
        except RebalancingError as error:
            log.info("the group is rebalancing: %s", error, extra={"throttle": "rebalancing"})

    def commit_if_due(self) -> None:
        is_eager = isinstance(self.writer, Transactions) and not self.has_backlog
        if self._answered and self._clock() - self._last_commit >= (
            _TRANSACTION_SECONDS if is_eager else _COMMIT_SECONDS
        ):
            self.commit()

    def recover(self) -> bool:
        """Replace a failed transactional producer, once. That is much quicker than joining the group again."""
        if not (isinstance(self.writer, Transactions) and self._has_committed):
            return False
        self._answered, self._began, self._has_committed = {}, self._clock(), False
        try:
            self.writer.restart(self.reader)
        except BrokerError:
            return False
        return True

    def finish(self) -> None:
        """Commit what has been answered, sitting out any rebalance. What is polled meanwhile is left to others."""
        deadline = self._clock() + _LEAVE_SECONDS
        self.commit()
        while self._answered and self._clock() < deadline:
            self.reader.poll(1, 0.05)
            self.commit()

    def close(self) -> None:
        self.writer.close()
        self.reader.close()

    def _committed(self, offsets: Offsets) -> None:
        self._answered = dict(self._answered.items() - offsets.items())
        self._has_committed = True

    def _releasing(self, partitions: set[int]) -> None:
        self.commit()
        self._answered = {it: offset for it, offset in self._answered.items() if it not in partitions}

    def _lost(self) -> None:
        log.warning("the group went on without this replica, which was silent for kafka.session_timeout")
        self._answered = {}
        if isinstance(self.writer, Transactions):
            self.writer.abort()

    def _expired(self, partition: int) -> None:
        log.error(
            "%s partition %d has lost events that were never scored; reading it from its start", self._topic, partition
        )
        self._metrics.expired.inc()
