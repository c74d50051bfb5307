"""What the rest of nbstream needs of Kafka. Every call is bounded in time, and raises BrokerError if Kafka fails it."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

from nbstream.errors import BrokerError, NbstreamError

Offsets = dict[int, int]  # by partition
Headers = list[tuple[str, bytes | None]]

REQUEST_SECONDS = 5.0
CONNECT_SECONDS = 3.0  # a frozen broker accepts a connection, and then says nothing
STALL_SECONDS = 15.0  # a write or commit has then failed. Kafka replaces a silent broker in about 10 s
CLOSE_SECONDS = 3.0
METADATA_AGE_MS = 2000  # how soon new partitions and leaders are noticed
BATCH_BYTES = 2 << 20  # a batch ends with the record whose value takes it this far
FETCH_BYTES = 256 << 10  # from each broker. Kafka counts compressed bytes, which can be a small part of the whole


class RebalancingError(BrokerError):
    """The group is changing its members or its coordinator, and will soon answer again. The reader is still good."""


class OffsetLostError(NbstreamError):
    """A partition no longer has the offset that was to be read next."""


class AccessError(NbstreamError):
    """The broker's certificate, or our credentials, were refused. Waiting will not help."""


class Topic(NamedTuple):
    name: str
    id: str | None  # 16 bytes in hex
    partitions: list[int]


class Getters(NamedTuple):
    """How to read a client's own record type."""

    value: Callable[[Any], Any]
    key: Callable[[Any], Any]
    headers: Callable[[Any], Any]
    partition: Callable[[Any], Any]
    offset: Callable[[Any], Any]
    milliseconds: Callable[[Any], int]


class Record(NamedTuple):
    value: bytes | None
    key: bytes | None
    headers: Headers | None
    partition: int
    offset: int
    milliseconds: int


class Records:
    """A batch, read a column at a time. Keys, headers and times cost nothing unless they are asked for."""

    def __init__(self, native: list[Any], getters: Getters) -> None:
        self._native, self._getters = native, getters
        self.partitions: list[int] = list(map(getters.partition, native))
        self.offsets: list[int] = list(map(getters.offset, native))
        self._values: list[bytes | None] = list(map(getters.value, native))
        self.size = sum(map(len, filter(None, self._values)))  # in bytes

    def __len__(self) -> int:
        return len(self._native)

    def __getitem__(self, position: int) -> Record:
        return Record(*(get(self._native[position]) for get in self._getters))  # type: ignore[arg-type]

    def values(self) -> list[bytes | None]:
        return self._values

    def keys(self) -> list[bytes | None]:
        return list(map(self._getters.key, self._native))

    def headers(self) -> list[Headers | None]:
        return list(map(self._getters.headers, self._native))

    def seconds(self) -> list[float | None]:
        return [it / 1000 if it > 0 else None for it in map(self._getters.milliseconds, self._native)]

    def next_offsets(self) -> Offsets:
        return {
            partition: last + 1 for partition, last in dict(zip(self.partitions, self.offsets, strict=True)).items()
        }

    def where(self, keep: Callable[[int, int], bool]) -> "Records":
        """The records whose partition and offset pass `keep`."""
        places = zip(self._native, self.partitions, self.offsets, strict=True)
        return Records([it for it, partition, offset in places if keep(partition, offset)], self._getters)


class Closing(ABC):
    @abstractmethod
    def close(self) -> None:
        """Never raises, and gives up on a broker that is away."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class LogReader(Closing):
    """Reads a topic's committed records from given offsets, in no group."""

    positions: Offsets  # the next offsets, past any transaction markers at the end

    @abstractmethod
    def add(self, offsets: Offsets) -> None:
        """Read these partitions too."""

    @abstractmethod
    def poll(self, limit: int, wait: float) -> Records:
        """Whatever has arrived, up to BATCH_BYTES, waiting for the first record only. Raises OffsetLostError."""


class GroupEvents(NamedTuple):
    """Called from within `GroupReader.poll`."""

    committed: Callable[[Offsets], None]  # the group has these offsets; may also come from within `commit`
    releasing: Callable[[set[int]], None]  # the last chance to commit; these partitions, if known, are going
    lost: Callable[[], None]  # the group has moved on without this member: nothing may be committed
    expired: Callable[[int], None]  # this partition's offset is gone, so it is read from its start


class GroupReader(Closing):
    """Reads its share of a topic's committed records. A partition with no group offset is read from its start."""

    @property
    @abstractmethod
    def partitions(self) -> set[int]: ...

    @abstractmethod
    def poll(self, limit: int, wait: float) -> Records:
        """Whatever has arrived, up to BATCH_BYTES, waiting for the first record only."""

    @abstractmethod
    def commit(self, offsets: Offsets) -> None:
        """It has worked once `committed` says so. If it raises RebalancingError or nothing is said, try again."""


class Writer(Closing):
    """Writes idempotently, and partitions keys as the Java client does."""

    @abstractmethod
    def send(
        self,
        topic: str,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None],
        headers: Sequence[Headers | None] | None = None,
    ) -> None: ...

    @abstractmethod
    def flush(self) -> None:
        """Returns only if every record sent so far was acknowledged."""


class Transactions(Writer):
    """A writer whose records count only once they are committed, together with a reader's offsets."""

    @abstractmethod
    def commit(self, reader: GroupReader, offsets: Offsets) -> None:
        """On RebalancingError the transaction is aborted, and the reader goes back to its committed offsets."""

    @abstractmethod
    def abort(self) -> None: ...

    @abstractmethod
    def restart(self, reader: GroupReader) -> None:
        """After a failure, go on as a new producer. The reader goes back to its committed offsets."""


class Cluster(Closing):
    """Questions about topics, from any thread, and the source of readers and writers."""

    max_request_bytes: int | None = None  # from `kafka.options`

    @abstractmethod
    def topic(self, name: str) -> Topic | None:
        """None if it does not exist."""

    @abstractmethod
    def start_offsets(self, topic: Topic) -> Offsets: ...

    @abstractmethod
    def end_offsets(self, topic: Topic) -> Offsets:
        """As far as committed records reach."""

    def offsets_at(self, topic: Topic, milliseconds: int) -> Offsets:
        """Each partition's first offset whose timestamp is at or after this time, or else its end offset."""
        ends = self.end_offsets(topic)  # asked first, so that a record that arrives meanwhile is not passed over
        found = self._offsets_at(topic, max(0, milliseconds))  # negative times have meanings of their own
        return {partition: ends[partition] if offset < 0 else offset for partition, offset in found.items()}

    @abstractmethod
    def _offsets_at(self, topic: Topic, milliseconds: int) -> Offsets:
        """Negative where no record is that late."""

    def group_offsets(self, topic: Topic) -> Offsets:
        """On a new cluster, the first to ask has to wait while a coordinator is set up."""
        deadline = time.monotonic() + REQUEST_SECONDS
        while True:
            try:
                return self._group_offsets(topic)
            except RebalancingError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    @abstractmethod
    def _group_offsets(self, topic: Topic) -> Offsets: ...

    @abstractmethod
    def start_group(self, topic: Topic, offsets: Offsets) -> None:
        """Set the group's offsets, unless it has members."""

    @abstractmethod
    def topic_config(self, name: str) -> dict[str, str]:
        """As much of it as the service shows us, which may be nothing."""

    @abstractmethod
    def broker_config(self) -> dict[str, str]:
        """That of one broker, likewise."""

    @abstractmethod
    def create_topic(self, name: str, config: dict[str, str]) -> None:
        """With the broker's default partitions and replicas, unless it exists."""

    @abstractmethod
    def log_reader(self, topic: str) -> LogReader: ...

    @abstractmethod
    def group_reader(self, topic: str, events: GroupEvents) -> GroupReader: ...

    @abstractmethod
    def writer(self, limits: Sequence[int]) -> Writer:
        """`limits` are those of the topics that it will write to, from `size_limit`."""

    def transactions(self, limits: Sequence[int]) -> Transactions:
        raise NbstreamError("this client has no safe transactions")
