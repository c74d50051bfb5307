"""The consumer that is a member of the scoring group."""

import re
import syslog
import time
from collections.abc import Callable
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition

from nbstream.broker.interface import (
    REQUEST_SECONDS,
    GroupEvents,
    GroupReader,
    Offsets,
    RebalancingError,
    Records,
)
from nbstream.broker.librdkafka.calls import Config, checked, failure, partition_list, trying
from nbstream.broker.librdkafka.readers import Reader
from nbstream.errors import BrokerError

_JOIN_SECONDS = 30.0  # beyond the session timeout, for which a join may wait on a dead member


class _ResetListener:
    """An expired offset shows only in librdkafka's log: made an error, it would leave the partition unseekable."""

    def __init__(self, expired: Callable[[int], None]) -> None:
        self._expired = expired

    def log(self, _level: int, _format: str, facility: str, _client: str, message: str) -> None:
        if facility == "OFFSET" and (match := re.search(r"\[(\d+)\]: offset reset", message)):
            self._expired(int(match[1]))


class LibrdkafkaGroupReader(Reader, GroupReader):
    def __init__(self, config: Config, topic: str, events: GroupEvents) -> None:
        sharing = {
            "partition.assignment.strategy": "cooperative-sticky",
            "auto.offset.reset": "earliest",
            "log_level": syslog.LOG_WARNING,
            "logger": _ResetListener(events.expired),
            "on_commit": self._on_commit,
        }
        super().__init__(config | sharing, topic)
        self._events = events
        self._owned: set[int] = set()
        self._gone: set[int] = set()  # during this poll
        self._rewound: set[int] = set()
        self._failure: BrokerError | None = None
        self._is_closing = self._is_revoking = False
        self._session_seconds = int(config["session.timeout.ms"]) / 1000
        self._is_joining, self._left_at = True, time.monotonic()
        self.membership: Any = None
        self.known_commits: Offsets = {}  # kept by transactions, for which the group can be slow to say the same
        self._consumer.subscribe([topic], self._on_assign, self._on_revoke, self._on_lost)

    @property
    def partitions(self) -> set[int]:
        return self._owned

    def poll(self, limit: int, wait: float) -> Records:
        self._gone.clear()
        # Rebalances and commits are served only by consuming, so it goes on while records wait.
        events = self._fetch(1, 0) if self._buffer else self._fetch(limit, wait)
        if self._failure or self._gone & self._owned:
            raise self._failure or BrokerError("partitions left and came back within one batch")
        # After a broker's restart, librdkafka now and then stays out of the group for good, and says nothing.
        if self._is_joining and time.monotonic() - self._left_at > self._session_seconds + _JOIN_SECONDS:
            raise BrokerError("cannot join the scoring group: its coordinator has not answered")
        for event in events:
            self._check(event.error())
        if stale := self._gone | self._rewound:
            self._seek_committed(self._rewound & self._owned)
            self._rewound.clear()
            self._buffer.drop(stale)
        return self._buffer.take(limit)

    def commit(self, offsets: Offsets) -> None:
        """A commit queues behind a join, which may wait a whole session for a dead member. Scoring must not."""
        with trying("commit offsets"):
            if self._is_revoking:
                self._on_commit(None, self._consumer.commit(offsets=self.listed(offsets), asynchronous=False))
            else:
                self._consumer.commit(offsets=self.listed(offsets), asynchronous=True)

    def listed(self, offsets: Offsets) -> list[TopicPartition]:
        return partition_list(self._topic, offsets)

    def rewind(self, partitions: set[int]) -> None:
        """Go back to the committed offsets at the end of the current or next poll, whose records are then stale."""
        self._rewound |= partitions

    def close(self) -> None:
        self._is_closing = True
        super().close()

    def _seek_committed(self, partitions: set[int]) -> None:
        offsets = {it: offset for it, offset in self.known_commits.items() if it in partitions}
        with trying("go back to the committed offsets"):
            if unknown := [TopicPartition(self._topic, it) for it in partitions - offsets.keys()]:
                found = checked(self._consumer.committed(unknown, REQUEST_SECONDS))
                offsets |= {it.partition: it.offset if it.offset >= 0 else OFFSET_BEGINNING for it in found}
            for position in self.listed(offsets):
                self._consumer.seek(position)

    def _on_commit(self, error: KafkaError | None, partitions: list[TopicPartition]) -> None:
        if not (error := error or next((it.error for it in partitions if it.error), None)):
            self._events.committed({it.partition: it.offset for it in partitions})
        elif not isinstance(problem := failure("commit offsets", error), RebalancingError):
            self._failure = problem

    def _on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        # Taken now, not at commit time: an expelled member's is blank, and brokers do not fence a blank one.
        self.membership = consumer.consumer_group_metadata()
        self._owned, self._is_joining = self._owned | {it.partition for it in partitions}, False

    def _on_revoke(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        leaving = {it.partition for it in partitions}
        if not self._is_closing:
            self.membership = consumer.consumer_group_metadata()
            self._is_revoking = True
            self._give_up(leaving, lambda: self._events.releasing(leaving))
            self._is_revoking = False

    def _on_lost(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        if not self._is_closing:
            self._give_up({it.partition for it in partitions}, self._events.lost)

    def _give_up(self, leaving: set[int], tell: Callable[[], None]) -> None:
        try:
            tell()
        except BrokerError as error:  # raised through librdkafka, it would leave the rebalance unfinished
            self._failure = error
        self._owned, self._is_joining, self._left_at = self._owned - leaving, True, time.monotonic()
        self._gone |= leaving
        self.known_commits = {it: offset for it, offset in self.known_commits.items() if it not in leaving}
