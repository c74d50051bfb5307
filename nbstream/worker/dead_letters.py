"""Records that cannot be used, with the reason in their headers."""

import logging
from collections import Counter
from typing import NamedTuple

from nbstream.broker.interface import Headers, Record, Records, Writer
from nbstream.broker.sizes import record_size
from nbstream.errors import BadEventError
from nbstream.events.batch import Errors
from nbstream.monitoring.metrics import Metrics
from nbstream.settings import TopicSettings

log = logging.getLogger(__name__)

_PREFIX = "nbstream.error."


class Letter(NamedTuple):
    value: bytes | None
    key: bytes | None
    headers: Headers


def letter_for(record: Record, topic: str, error: BadEventError, limit: int) -> Letter:
    """As much of the record as fits in `limit` bytes: the value goes first, then the headers, then the key."""
    facts = {
        "reason": error.reason,
        "message": error,
        "topic": topic,
        "partition": record.partition,
        "offset": record.offset,
    }
    ours: Headers = [(_PREFIX + name, str(fact).encode()) for name, fact in facts.items()]
    theirs = [it for it in record.headers or () if not it[0].startswith(_PREFIX)]  # it may have been here before
    truncated: Headers = [*ours, (_PREFIX + "truncated", b"true")]
    fullest_first = (
        Letter(record.value, record.key, theirs + ours),
        Letter(None, record.key, theirs + truncated),
        Letter(None, record.key, truncated),
    )
    return next((it for it in fullest_first if record_size(*it) <= limit), Letter(None, None, truncated))


class DeadLetters:
    def __init__(self, stream: str, topics: TopicSettings, metrics: Metrics) -> None:
        self._stream, self._source, self._metrics = stream, topics.by_setting[stream], metrics
        self.topic = topics.dead_letter

    def report(self, records: Records, refused: Errors) -> None:
        self._metrics.rejected[self._stream].inc(len(refused))
        for error in refused.values():  # their frames would keep the whole batch until a garbage collection
            error.__traceback__ = error.__context__ = error.__cause__ = None
        examples = {error.reason: position for position, error in refused.items()}
        for reason, count in Counter(error.reason for error in refused.values()).items():
            self._metrics.dead_letters.labels(self._stream, reason).inc(count)
            at = examples[reason]
            place = f"{self._source} partition {records.partitions[at]} offset {records.offsets[at]}"
            log.warning("dead letter for %s: %s", place, refused[at], extra={"throttle": (self._stream, reason)})

    def send(self, writer: Writer, limit: int, records: Records, refused: Errors) -> None:
        letters = [letter_for(records[at], self._source, refused[at], limit) for at in sorted(refused)]
        writer.send(self.topic, *zip(*letters, strict=True))
