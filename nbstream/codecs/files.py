"""Files of events: JSON Lines or CSV, plain or gzip, read a batch at a time."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import orjson

from nbstream.codecs.csv_reader import CsvReader
from nbstream.codecs.envelope import Envelope
from nbstream.codecs.json_fallback import parse
from nbstream.errors import BadEventError, NbstreamError
from nbstream.events.batch import LEARN, Errors, EventBatch
from nbstream.events.limits import MAX_EVENT_BYTES

_GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES, _BATCH_ROWS = 1 << 18, 500
_UNREADABLE = {
    rb"\xff\xfe|\xfe\xff|.\x00.\x00|\x00.\x00": "it is UTF-16: save it as UTF-8",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "it is a spreadsheet or a zip archive: save it as CSV",
    rb"PAR1|Obj\x01": "it is Parquet or Avro: export it as JSON Lines or CSV",
    rb"\s*\[\s*\{": "it is one JSON array, not JSON Lines: convert it with jq -c '.[]'",
    rb"\{[^\n]*\}\r\{": "its lines end in bare carriage returns: save it with LF or CRLF",
    rb"\s*\{\s*\n": "its JSON is spread over many lines: put one event on each with jq -c",
}


class FileBatch(NamedTuple):
    envelope: Envelope
    records: Sequence[bytes]  # JSON; a CSV row is a flat object
    errors: Errors  # of rows that are not valid CSV
    lines: Sequence[int]
    is_csv: bool

    def to_score(self) -> EventBatch:
        return self._with_errors(self.envelope.to_score(self.records))

    def to_learn(self, route: int = LEARN, *, revisable: bool) -> EventBatch:
        return self._with_errors(self.envelope.to_learn(self.records, route, revisable=revisable))

    def _with_errors(self, batch: EventBatch) -> EventBatch:
        for position, error in self.errors.items():
            batch.errors.pop(position, None)
            batch.refuse(position, error)
        return batch


def read_batches(
    stream: io.BufferedReader, name: str, nested: Envelope, flat: Envelope, *, may_be_flat: bool, needs_label: bool
) -> Iterator[FileBatch]:
    """CSV rows are flat. So are JSON lines if they `may_be_flat`, and seem to be."""
    try:
        if stream.peek(len(_GZIP_MAGIC)).startswith(_GZIP_MAGIC):
            stream = io.BufferedReader(gzip.GzipFile(fileobj=stream), _CHUNK_BYTES)
        start = stream.peek().removeprefix(codecs.BOM_UTF8)
        for pattern, problem in _UNREADABLE.items():
            if re.match(pattern, start):
                raise NbstreamError(problem)
        if start.lstrip().startswith(b"{") or re.search(r"\.(jsonl?|ndjson)(\.gz)?$", name):
            yield from _json_batches(stream, nested, flat if may_be_flat else None, needs_label)
        else:
            yield from _csv_batches(io.TextIOWrapper(stream, "utf-8-sig", newline=""), flat, needs_label)
    except UnicodeDecodeError:
        raise NbstreamError(f'cannot read {name}: it is not UTF-8: save it as UTF-8 (in Excel, "CSV UTF-8")') from None
    except (NbstreamError, OSError, EOFError, zlib.error) as error:
        raise NbstreamError(f"cannot read {name}: {error}") from None


def _csv_batches(text: io.TextIOWrapper, flat: Envelope, needs_label: bool) -> Iterator[FileBatch]:
    lines = iter(lambda: text.readline(2 * MAX_EVENT_BYTES), "")
    rows = iter(CsvReader(lines, flat.paths, needs_label=needs_label))
    while batch := list(islice(rows, _BATCH_ROWS)):
        errors = {at: it for at, (_, it) in enumerate(batch) if isinstance(it, BadEventError)}
        records = [orjson.dumps(it) if isinstance(it, dict) else b"{}" for _, it in batch]
        yield FileBatch(flat, records, errors, [line for line, _ in batch], is_csv=True)


def _json_batches(
    stream: io.BufferedReader, nested: Envelope, flat: Envelope | None, needs_label: bool
) -> Iterator[FileBatch]:
    envelope, first = None, 1
    in_doubt = nested if needs_label else flat or nested  # read as flat, corrections would be learned as empty events
    for lines in _arrived_lines(stream):
        numbers: Sequence[int] = range(first, first + len(lines))
        first += len(lines)
        if not all(map(bytes.strip, lines)):
            numbers = [number for number, line in zip(numbers, lines, strict=True) if line.strip()]
            lines = list(filter(bytes.strip, lines))
        if lines:
            envelope = envelope or (_likely_envelope(lines, nested, flat) if flat else nested)
            yield FileBatch(envelope or in_doubt, lines, {}, numbers, is_csv=False)


def _likely_envelope(lines: list[bytes], nested: Envelope, flat: Envelope) -> Envelope | None:
    """Events are flat unless some have "features". Those with only an id and a label do not tell."""
    for line in lines:
        with suppress(BadEventError):
            if nested.paths.features in parse(line):
                return nested
    return flat if len(flat.to_score(lines).values) else None


def _arrived_lines(stream: io.BufferedReader) -> Iterator[list[bytes]]:
    """Whatever has arrived, so that a pipe is answered at once. An endless line is cut, and then refused."""
    rest = b""
    while chunk := stream.read1(_CHUNK_BYTES):
        *lines, rest = (rest + chunk).split(b"\n")
        rest = rest[: MAX_EVENT_BYTES + 1]
        yield lines
    yield [rest]
