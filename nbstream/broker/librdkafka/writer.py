"""The producer."""

import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import repeat

from confluent_kafka import KafkaError, Message, Producer

from nbstream.broker.interface import (
    CLOSE_SECONDS,
    STALL_SECONDS,
    Headers,
    Writer,
)
from nbstream.broker.librdkafka.calls import Config, failure, trying, within
from nbstream.broker.sizes import batch_bytes
from nbstream.errors import BrokerError

_MAX_QUEUED_RECORDS, _MAX_QUEUED_BYTES = 50_000, 16 << 20

warnings.filterwarnings("ignore", "Producer abort_transaction failed during close")  # the log has the cause


class LibrdkafkaWriter(Writer):
    def __init__(self, config: Config, limits: Sequence[int]) -> None:
        self._config, self._limits = config, limits
        self._connect()

    def _connect(self) -> None:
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
            "batch.size": batch_bytes(self._limits),
            "message.max.bytes": max(1000, *self._limits),
            "queue.buffering.max.messages": _MAX_QUEUED_RECORDS,
            "queue.buffering.max.kbytes": (_MAX_QUEUED_BYTES + max(self._limits)) >> 10,
            "delivery.report.only.error": True,
            "on_delivery": on_failure,
        }
        self._producer = Producer(defaults | self._config)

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
            within(CLOSE_SECONDS, _shut, self._producer)


def _shut(producer: Producer) -> None:
    producer.purge()
    producer.close()
