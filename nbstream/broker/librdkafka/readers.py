"""Consumers."""

import re
import syslog
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Message, TopicPartition

from nbstream.broker.buffer import RecordBuffer
from nbstream.broker.connection import session_timeout_refused
from nbstream.broker.interface import (
    CLOSE_SECONDS,
    FETCH_BYTES,
    REQUEST_SECONDS,
    Getters,
    GroupEvents,
    GroupReader,
    LogReader,
    OffsetLostError,
    Offsets,
    RebalancingError,
    Records,
)
from nbstream.broker.librdkafka.calls import Config, checked, failure, partition_list, trying, within
from nbstream.errors import BrokerError


def _headers(message: Message) -> Any:
    try:
        return message.headers()
    except (SystemError, UnicodeDecodeError):  # a name that is not UTF-8
        return None


_GETTERS = Getters(
    Message.value, Message.key, _headers, Message.partition, Message.offset, lambda it: it.timestamp()[1]
)
_CONFIG = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "isolation.level": "read_committed",
    "check.crcs": True,
    "queued.min.messages": 10_000,
    "queued.max.messages.kbytes": 8192,  # passed by up to a whole fetch, once that is decompressed
    "fetch.max.bytes": FETCH_BYTES,
    "message.max.bytes": 1000,  # limits nothing in a consumer, but may not exceed fetch.max.bytes
    "fetch.queue.backoff.ms": 5,  # the default of a second stalls a fast reader
}
# Errors that librdkafka gets over by itself.
_PASSING = {
    KafkaError._MAX_POLL_EXCEEDED,
    KafkaError._TRANSPORT,
    KafkaError._TIMED_OUT,
    KafkaError._UNKNOWN_PARTITION,
    KafkaError._UNKNOWN_TOPIC,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.UNKNOWN_TOPIC_ID,
}


class _Reader:
    def __init__(self, config: Config, topic: str) -> None:
        self._topic, self._consumer = topic, Consumer(_CONFIG | config)
        self._buffer = RecordBuffer(_GETTERS)

    def _fetch(self, limit: int, wait: float) -> list[Message]:
        """Buffer records, and return the events that came between them."""
        with trying(f"read {self._topic}"):
            messages = self._consumer.consume(limit, 0)  # given time, it would wait for a full batch
            if not messages and wait:
                messages = self._consumer.consume(1, wait)
        events = list(filter(Message.error, messages))
        self._buffer.add([it for it in messages if not it.error()] if events else messages)
        return events

    def _check(self, error: KafkaError) -> None:
        if error.code() == KafkaError.INVALID_SESSION_TIMEOUT:
            raise session_timeout_refused()
        if error.code() not in _PASSING:
            raise failure(f"read {self._topic}", error)

    def close(self) -> None:
        with suppress(BrokerError), trying("close"):
            within(CLOSE_SECONDS, self._consumer.close)


def _unpack(event: Message) -> tuple[Any, Any, Any]:
    return event.error(), event.partition(), event.offset()


class LibrdkafkaLogReader(_Reader, LogReader):
    def __init__(self, config: Config, topic: str) -> None:
        # `position()` knows nothing of an empty partition or of markers, but end-of-partition events do.
        super().__init__(config | {"enable.partition.eof": True, "auto.offset.reset": "error"}, topic)
        self.positions = {}
        self._ends: Offsets = {}

    def add(self, offsets: Offsets) -> None:
        with trying(f"read {self._topic}"):
            self._consumer.incremental_assign(partition_list(self._topic, offsets))
        self.positions |= offsets

    def poll(self, limit: int, wait: float) -> Records:
        events = [] if self._buffer else self._fetch(limit, wait)
        records = self._buffer.take(limit)
        positions = self.positions | records.next_offsets()
        for error, partition, offset in map(_unpack, events):
            if error.code() == KafkaError._PARTITION_EOF:
                self._ends[partition] = offset
            elif error.code() in (KafkaError._AUTO_OFFSET_RESET, KafkaError._LOG_TRUNCATION):
                raise OffsetLostError(
                    f"partition {partition} of {self._topic} no longer has offset {positions[partition]}"
                )
            else:
                self._check(error)
        ends = {partition: end for partition, end in self._ends.items() if end > positions[partition]}
        self.positions = positions | ends | self._buffer.first_offsets()
        return records


class _ResetListener:
    """An expired offset shows only in librdkafka's log: made an error, it would leave the partition unseekable."""

    def __init__(self, expired: Callable[[int], None]) -> None:
        self._expired = expired

    def log(self, _level: int, _format: str, facility: str, _client: str, message: str) -> None:
        if facility == "OFFSET" and (match := re.search(r"\[(\d+)\]: offset reset", message)):
            self._expired(int(match[1]))


class LibrdkafkaGroupReader(_Reader, GroupReader):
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
        self.membership: Any = None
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
        for error, _, _ in map(_unpack, events):
            self._check(error)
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
        if partitions:
            with trying("go back to the committed offsets"):
                wanted = [TopicPartition(self._topic, it) for it in partitions]
                for it in checked(self._consumer.committed(wanted, REQUEST_SECONDS)):
                    offset = it.offset if it.offset >= 0 else OFFSET_BEGINNING
                    self._consumer.seek(TopicPartition(self._topic, it.partition, offset))

    def _on_commit(self, error: KafkaError | None, partitions: list[TopicPartition]) -> None:
        if not (error := error or next((it.error for it in partitions if it.error), None)):
            self._events.committed({it.partition: it.offset for it in partitions})
        elif not isinstance(problem := failure("commit offsets", error), RebalancingError):
            self._failure = problem

    def _on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        # Taken now, not at commit time: an expelled member's is blank, and brokers do not fence a blank one.
        self.membership = consumer.consumer_group_metadata()
        self._owned = self._owned | {it.partition for it in partitions}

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
        self._owned = self._owned - leaving
        self._gone |= leaving
