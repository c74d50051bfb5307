"""Consumers."""

import gc
import time
from contextlib import suppress
from itertools import chain
from operator import attrgetter

from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition, errors
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.structs import MemberState

from nbstream.broker.buffer import RecordBuffer
from nbstream.broker.connection import session_timeout_refused
from nbstream.broker.interface import (
    CLOSE_SECONDS,
    FETCH_BYTES,
    REQUEST_SECONDS,
    STALL_SECONDS,
    Getters,
    GroupEvents,
    GroupReader,
    LogReader,
    OffsetLostError,
    Offsets,
    Records,
)
from nbstream.broker.kafka_python.calls import Config, trying
from nbstream.broker.kafka_python.network import build
from nbstream.broker.sizes import MAX_LIMIT_BYTES
from nbstream.errors import BrokerError

_GETTERS = Getters(*map(attrgetter, ("value", "key", "headers", "partition", "offset", "timestamp")))
_CONFIG = {
    "enable_auto_commit": False,
    "auto_offset_reset": "none",
    "isolation_level": "read_committed",
    "fetch_max_bytes": FETCH_BYTES,
    "receive_message_max_bytes": MAX_LIMIT_BYTES + FETCH_BYTES,  # one record batch comes whole, however large
}
_JOIN_SECONDS = 1.0
_BYTES_PER_COLLECTION = 16 << 20


class _Reader:
    def __init__(self, config: Config, topic: str) -> None:
        self._topic, self._buffer = topic, RecordBuffer(_GETTERS)
        self._uncollected_bytes = 0
        self._consumer: KafkaConsumer = build(KafkaConsumer, _CONFIG | config)

    def _fetch(self, limit: int, wait: float) -> None:
        try:
            self._buffer.add(chain.from_iterable(self._consumer.poll(int(wait * 1000), limit).values()))
        except UnicodeDecodeError:
            raise BrokerError(f"kafka-python cannot read a header name in {self._topic}: use librdkafka") from None

    def _take(self, limit: int) -> Records:
        """kafka-python leaves its buffers in reference cycles, and Python collects by their number, not their size."""
        if self._uncollected_bytes > _BYTES_PER_COLLECTION:
            gc.collect()
            self._uncollected_bytes = 0
        records = self._buffer.take(limit)
        self._uncollected_bytes += records.size
        return records

    def close(self) -> None:
        with suppress(BrokerError), trying("close"):
            self._consumer.close(autocommit=False, timeout_ms=int(CLOSE_SECONDS * 1000))


class KafkaPythonLogReader(_Reader, LogReader):
    def __init__(self, config: Config, topic: str) -> None:
        super().__init__(config, topic)
        self.positions = {}

    def add(self, offsets: Offsets) -> None:
        self.positions |= offsets
        self._buffer.drop(set(self.positions))  # every partition is read again from its position
        self._consumer.assign([TopicPartition(self._topic, it) for it in self.positions])
        for partition, offset in self.positions.items():
            self._consumer.seek(TopicPartition(self._topic, partition), offset)

    def poll(self, limit: int, wait: float) -> Records:
        with trying(f"read {self._topic}"):
            try:
                if not self._buffer:
                    self._fetch(limit, wait)
                # The position passes transaction markers even when a poll brings nothing.
                known = {it: self._consumer.position(TopicPartition(self._topic, it), 0) for it in self.positions}
            except (errors.OffsetOutOfRangeError, errors.LogTruncationError) as error:
                raise OffsetLostError(f"{self._topic} no longer has the offset to read next ({error})") from error
        records = self._take(limit)
        fetched = {it: offset for it, offset in known.items() if offset is not None}
        self.positions = self.positions | records.next_offsets() | fetched | self._buffer.first_offsets()
        return records


class KafkaPythonGroupReader(_Reader, GroupReader):
    def __init__(self, config: Config, topic: str, events: GroupEvents) -> None:
        super().__init__(config | {"partition_assignment_strategy": [CooperativeStickyAssignor]}, topic)
        self._events = events
        self._consumer.subscribe([topic])
        self._patience = 2 * config["session_timeout_ms"] / 1000
        self._stable_at = time.monotonic()
        self._knows_topic = False

    @property
    def partitions(self) -> set[int]:
        return {it.partition for it in self._consumer.assignment()}

    def poll(self, limit: int, wait: float) -> Records:
        # Rebalance listeners run where they cannot commit, so any poll may give partitions away unannounced.
        self._events.releasing(set())
        if not self._buffer:  # so the buffer never holds records of a partition that has gone
            with trying(f"read {self._topic}"):
                self._refill(limit, wait)
        return self._take(limit)

    def _refill(self, limit: int, wait: float) -> None:
        if not self._knows_topic:  # joining without the topic's metadata would lead straight to a second join
            self._consumer.beginning_offsets([TopicPartition(self._topic, 0)], int(REQUEST_SECONDS * 1000))
            self._knows_topic = True
        try:
            self._fetch_through_joins(limit, wait)
        except errors.InvalidSessionTimeoutError:
            raise session_timeout_refused() from None
        except errors.NoOffsetForPartitionError as error:
            self._consumer.seek_to_beginning(*error.args[0])
        except errors.OffsetOutOfRangeError as error:
            self._resume(dict.fromkeys(error.args[0]))
        except errors.LogTruncationError as error:
            self._resume(error.divergent_offsets)

    def _resume(self, offsets: dict[TopicPartition, OffsetAndMetadata | None]) -> None:
        """From where a log was cut, if the broker says where, or else from its start."""
        for partition, cut in offsets.items():
            if cut is None or cut.offset is None:
                self._events.expired(partition.partition)
                self._consumer.seek_to_beginning(partition)
            else:
                self._consumer.seek(partition, cut.offset)

    def _fetch_through_joins(self, limit: int, wait: float) -> None:
        """A join that ends between two polls is thrown away. If new metadata caused it, it is never even repeated."""
        self._fetch(limit, max(wait, 0.001))
        if self._consumer.group_metadata().state == MemberState.STABLE:
            self._stable_at = time.monotonic()
        elif time.monotonic() - self._stable_at > self._patience:
            raise BrokerError(f"joining the group has taken over {self._patience:g} s")
        elif not self._buffer:
            self._fetch(limit, _JOIN_SECONDS)

    def commit(self, offsets: Offsets) -> None:
        owned = {
            it: OffsetAndMetadata(offsets[it.partition])
            for it in self._consumer.assignment()
            if it.partition in offsets
        }
        with trying("commit offsets"):
            self._consumer.commit(owned, int(STALL_SECONDS * 1000))
        self._events.committed(offsets)
