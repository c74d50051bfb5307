"""The producer."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any

from kafka import KafkaProducer, errors
from kafka.partitioner import StickyPartitioner

from nbstream.broker.interface import REQUEST_SECONDS, STALL_SECONDS, Headers, Writer
from nbstream.broker.kafka_python.calls import Config, trying
from nbstream.broker.kafka_python.network import build
from nbstream.broker.sizes import batch_bytes
from nbstream.errors import BrokerError

_MAX_QUEUED_RECORDS = 10_000  # the producer itself would queue without limit


class _Producer(KafkaProducer):
    def flush(self, timeout: float | None = None) -> None:
        """`close` begins with a flush. If that raised, the producer's thread would go on sending for ever."""
        with suppress(errors.KafkaError):
            super().flush(timeout)


class KafkaPythonWriter(Writer):
    def __init__(self, config: Config, limits: Sequence[int]) -> None:
        defaults = {
            "enable_idempotence": True,
            "partitioner": StickyPartitioner(),
            "linger_ms": 50,  # `flush` does not linger, and every sender flushes
            "batch_size": batch_bytes(limits),
            "max_request_size": max(limits),
            "max_block_ms": int(REQUEST_SECONDS * 1000),
        }
        self._producer: KafkaProducer = build(_Producer, defaults | config)
        self._pending: list[tuple[str, list[Any]]] = []

    def send(
        self,
        topic: str,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None],
        headers: Sequence[Headers | None] | None = None,
    ) -> None:
        if sum(len(futures) for _, futures in self._pending) > _MAX_QUEUED_RECORDS:
            self.flush()
        # kafka-python cannot write a null header value, nor a record with neither key nor value.
        if None in values:
            values = [b"" if value is None and key is None else value for value, key in zip(values, keys, strict=True)]
        written = ([(name, value or b"") for name, value in it or ()] for it in headers) if headers else repeat(None)
        with trying(f"write to {topic}"):
            self._pending.append((topic, list(map(self._producer.send, repeat(topic), values, keys, written))))

    def flush(self) -> None:
        """The producer's own `flush` returns normally after failed sends, so each delivery is checked."""
        self._producer.flush(STALL_SECONDS)
        for topic, futures in self._pending:
            with trying(f"write to {topic}"):
                for future in futures:
                    if not future.succeeded():
                        future.get(1)
        self._pending.clear()

    def close(self) -> None:
        with suppress(BrokerError), trying("close"):
            self._producer.close(0)
