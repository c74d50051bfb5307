"""Producers."""

import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import repeat

from confluent_kafka import KafkaError, Message, Producer

from nbstream.broker.interface import (
    CLOSE_SECONDS,
    REQUEST_SECONDS,
    STALL_SECONDS,
    GroupReader,
    Headers,
    Offsets,
    RebalancingError,
    Transactions,
    Writer,
)
from nbstream.broker.librdkafka.calls import Config, failure, hung_calls, trying, within
from nbstream.broker.librdkafka.readers import LibrdkafkaGroupReader
from nbstream.broker.sizes import batch_bytes
from nbstream.errors import BrokerError, NbstreamError

_MAX_QUEUED_RECORDS, _MAX_QUEUED_BYTES = 50_000, 16 << 20
_TRANSACTION_TIMEOUT_MS = 10_000  # also how long a killed replica can hold up readers of its results
_MAX_HUNG_CALLS = 32  # each keeps a client's threads and sockets, and nothing but the end of the process frees them


class LibrdkafkaWriter(Writer):
    def __init__(self, config: Config, limits: Sequence[int]) -> None:
        self._failures: list[BrokerError] = []
        failures = self._failures  # the callback must not keep the writer alive

        def on_failure(error: KafkaError, message: Message) -> None:
            if error and not failures:
                failures.append(failure(f"write to {message.topic()}", error))

        defaults = {
            "enable.idempotence": True,
            "partitioner": "murmur2_random",
            "allow.auto.create.topics": False,
            "linger.ms": 1,
            "batch.size": batch_bytes(limits),
            "message.max.bytes": max(1000, *limits),
            "queue.buffering.max.messages": _MAX_QUEUED_RECORDS,
            "queue.buffering.max.kbytes": (_MAX_QUEUED_BYTES + max(limits)) >> 10,
            "delivery.report.only.error": True,
            "on_delivery": on_failure,
        }
        self._producer = Producer(defaults | config)

    def send(
        self,
        topic: str,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None],
        headers: Sequence[Headers | None] | None = None,
    ) -> None:
        # `produce_batch` costs a third more than this loop, with a dict for each record, and drops headers.
        produce: Callable[..., None] = self._producer.produce
        with trying(f"write to {topic}"):
            for value, key, header in zip(values, keys, headers or repeat(None), strict=False):
                try:
                    if header:
                        produce(topic, value, key, headers=header)
                    else:
                        produce(topic, value, key)  # even an empty keyword argument costs time
                except BufferError:
                    self.flush()
                    produce(topic, value, key, headers=header)

    def flush(self) -> None:
        waiting, deadline = len(self._producer), time.monotonic() + STALL_SECONDS
        with trying("write"):
            while (left := self._producer.flush(0.5)) and not self._failures:
                if left < waiting:
                    waiting, deadline = left, time.monotonic() + STALL_SECONDS
                elif time.monotonic() > deadline:
                    raise BrokerError(f"Kafka has acknowledged nothing for {STALL_SECONDS:g} s")
        if self._failures:
            raise self._failures[0]

    def close(self) -> None:
        with suppress(BrokerError), trying("close"):
            within(CLOSE_SECONDS, self._shut)

    def _shut(self) -> None:
        self._producer.purge()
        self._producer.close()


def _bounded(seconds: float, call: Callable[..., object], *arguments: object) -> None:
    """Each transaction call takes a timeout, but one that meets a broker's restart can wait for ever all the same."""
    within(seconds + 1, call, *arguments, seconds)


class LibrdkafkaTransactions(LibrdkafkaWriter, Transactions):
    """The id is this writer's alone. Zombies are fenced by the group's generation, which comes with the offsets."""

    def __init__(self, config: Config, limits: Sequence[int], prefix: str) -> None:
        if hung_calls() >= _MAX_HUNG_CALLS:
            raise NbstreamError(f"{_MAX_HUNG_CALLS} calls to librdkafka have never returned: restart the worker")
        identity = {
            "transactional.id": f"{prefix}-{uuid.uuid4().hex}",
            "transaction.timeout.ms": _TRANSACTION_TIMEOUT_MS,
        }
        super().__init__(identity | config, limits)
        self._is_open = False
        with trying("start transactions"):
            _bounded(STALL_SECONDS, self._producer.init_transactions)

    def send(
        self,
        topic: str,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None],
        headers: Sequence[Headers | None] | None = None,
    ) -> None:
        self._begin()
        super().send(topic, values, keys, headers)

    def commit(self, reader: GroupReader, offsets: Offsets) -> None:
        assert isinstance(reader, LibrdkafkaGroupReader)
        self._begin()
        try:
            with trying("commit the transaction"):
                positions = reader.listed(offsets), reader.membership
                _bounded(STALL_SECONDS, self._producer.send_offsets_to_transaction, *positions)
                _bounded(STALL_SECONDS, self._producer.commit_transaction)
        except RebalancingError:
            self.abort()
            reader.rewind(set(offsets))
            raise
        self._is_open = False

    def abort(self) -> None:
        if self._is_open:
            self._is_open = False
            with trying("abort the transaction"):
                _bounded(REQUEST_SECONDS, self._producer.abort_transaction)
                self._producer.poll(0)
            self._failures.clear()  # of the records that aborting threw away

    def close(self) -> None:
        with suppress(BrokerError):
            self.abort()
        super().close()

    def _begin(self) -> None:
        if not self._is_open:
            with trying("begin a transaction"):
                self._producer.begin_transaction()
            self._is_open = True
