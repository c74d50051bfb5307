"""The producer for exactly-once."""

import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress

from confluent_kafka import Producer

from nbstream.broker.interface import (
    REQUEST_SECONDS,
    GroupReader,
    Headers,
    Offsets,
    RebalancingError,
    Transactions,
)
from nbstream.broker.librdkafka.calls import Config, hung_calls, trying, within
from nbstream.broker.librdkafka.group_reader import LibrdkafkaGroupReader
from nbstream.broker.librdkafka.writer import LibrdkafkaWriter
from nbstream.errors import BrokerError, NbstreamError

_TRANSACTION_TIMEOUT_MS = 10_000  # also how long a killed replica can hold up readers of its results
_LAST_CHANCE_SECONDS = 2.0  # for each step of a commit, once the transaction's time is over
_MAX_HUNG_CALLS = 32  # each keeps a client's threads and sockets, and nothing but the end of the process frees them


def _bounded(seconds: float, call: Callable[..., object], *arguments: object) -> None:
    """Each transaction call takes a timeout, but one that meets a broker's restart can wait for ever all the same."""
    within(seconds + 1, call, *arguments, seconds)


def _fence(config: Config, seconds: float) -> None:
    Producer(config).init_transactions(seconds)


class LibrdkafkaTransactions(LibrdkafkaWriter, Transactions):
    """The id is this writer's alone. Zombies are fenced by the group's generation, which comes with the offsets."""

    def __init__(self, config: Config, limits: Sequence[int], prefix: str) -> None:
        self._prefix, self._is_open, self._deadline = prefix, False, 0.0
        timeout_ms = int(config.get("transaction.timeout.ms", _TRANSACTION_TIMEOUT_MS))
        self._seconds = timeout_ms / 1000
        request_ms = min(int(config["socket.timeout.ms"]), timeout_ms - 100)  # librdkafka takes no more
        super().__init__(config | {"transaction.timeout.ms": timeout_ms, "socket.timeout.ms": request_ms}, limits)

    def _connect(self) -> None:
        if hung_calls() >= _MAX_HUNG_CALLS:
            raise NbstreamError(f"{_MAX_HUNG_CALLS} calls to librdkafka have never returned: restart the worker")
        self._config["transactional.id"] = f"{self._prefix}-{uuid.uuid4().hex}"
        super()._connect()
        with trying("start transactions"):
            _bounded(self._seconds, self._producer.init_transactions)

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
                _bounded(self._seconds_left(), self._producer.send_offsets_to_transaction, *positions)
                known, reader.known_commits = reader.known_commits, {}  # a commit that fails may still count
                _bounded(self._seconds_left(), self._producer.commit_transaction)
                reader.known_commits = known | offsets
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

    def restart(self, reader: GroupReader) -> None:
        """The old id can be of no use for 30 s: so long does its coordinator wait for a frozen partition leader.

        It is fenced meanwhile, or its open transaction would hold up readers until the broker next looked for such.
        """
        assert isinstance(reader, LibrdkafkaGroupReader)
        reader.rewind(reader.partitions)
        with suppress(BrokerError), trying("fence the old producer"):
            within(0, _fence, dict(self._config), self._seconds)
        self._is_open = False
        self.close()
        self._connect()

    def close(self) -> None:
        with suppress(BrokerError):
            self.abort()
        super().close()

    def _begin(self) -> None:
        if not self._is_open:
            with trying("begin a transaction"):
                self._producer.begin_transaction()
            self._is_open, self._deadline = True, time.monotonic() + self._seconds

    def _seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), _LAST_CHANCE_SECONDS)
