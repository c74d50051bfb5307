"""What the consumers share, and the one that is in no group."""

from contextlib import suppress
from operator import methodcaller
from typing import Any

from confluent_kafka import Consumer, KafkaError, Message

from nbstream.broker.buffer import RecordBuffer
from nbstream.broker.connection import session_timeout_refused
from nbstream.broker.interface import (
    CLOSE_SECONDS,
    FETCH_BYTES,
    Getters,
    LogReader,
    OffsetLostError,
    Offsets,
    Records,
)
from nbstream.broker.librdkafka.calls import Config, failure, partition_list, trying, within
from nbstream.errors import BrokerError

# It can return with an exception set. Python does not notice that in a plain call that it has optimised.
_READ_HEADERS = methodcaller("headers")


def _headers(message: Message) -> Any:
    try:
        return _READ_HEADERS(message)
    except (SystemError, UnicodeDecodeError):  # a name that is not UTF-8
        message.set_headers([])  # it keeps the half-built list, which would crash the process when next read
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


class Reader:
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

    def _check(self, error: Any) -> None:
        if error.code() == KafkaError.INVALID_SESSION_TIMEOUT:
            raise session_timeout_refused()
        if error.code() not in _PASSING:
            raise failure(f"read {self._topic}", error)

    def close(self) -> None:
        with suppress(BrokerError), trying("close"):
            within(CLOSE_SECONDS, self._consumer.close)


def _unpack(event: Message) -> tuple[Any, Any, Any]:
    return event.error(), event.partition(), event.offset()


class LibrdkafkaLogReader(Reader, LogReader):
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
