"""Files of events: JSON Lines or CSV, plain or gzip, read a batch at a time."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from nbstream.errors import BadEventError, NbstreamError
from nbstream.events.records import Document, parse_all
from nbstream.events.shapes import Shape
from nbstream.events.tables import Table
from nbstream.model.examples import Refusals
from nbstream.model.limits import MAX_EVENT_BYTES
from nbstream.settings import EventSettings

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
    shape: Shape
    documents: list[Document]
    refused: Refusals
    lines: Sequence[int]
    raw: Sequence[bytes] | None  # JSON Lines only


def read_batches(
    stream: io.BufferedReader, name: str, events: EventSettings, *, needs_label: bool
) -> Iterator[FileBatch]:
    try:
        if stream.peek(len(_GZIP_MAGIC)).startswith(_GZIP_MAGIC):
            stream = io.BufferedReader(gzip.GzipFile(fileobj=stream), _CHUNK_BYTES)
        start = stream.peek().removeprefix(codecs.BOM_UTF8)
        for pattern, problem in _UNREADABLE.items():
            if re.match(pattern, start):
                raise NbstreamError(problem)
        if start.lstrip().startswith(b"{") or re.search(r"\.(jsonl?|ndjson)(\.gz)?$", name):
            yield from _json_batches(stream, events)
        else:
            yield from _table_batches(io.TextIOWrapper(stream, "utf-8-sig", newline=""), events, needs_label)
    except UnicodeDecodeError:
        raise NbstreamError(f'cannot read {name}: it is not UTF-8: save it as UTF-8 (in Excel, "CSV UTF-8")') from None
    except (NbstreamError, OSError, EOFError, zlib.error) as error:
        raise NbstreamError(f"cannot read {name}: {error}") from None


def _flat(events: EventSettings) -> Shape:
    return Shape(events.model_copy(update={"features": "."}))


def _table_batches(text: io.TextIOWrapper, events: EventSettings, needs_label: bool) -> Iterator[FileBatch]:
    lines = iter(lambda: text.readline(2 * MAX_EVENT_BYTES), "")
    rows, shape = iter(Table(lines, events, needs_label=needs_label)), _flat(events)
    while batch := list(islice(rows, _BATCH_ROWS)):
        refused = {at: it for at, (_, it) in enumerate(batch) if isinstance(it, BadEventError)}
        documents = [it if isinstance(it, dict) else {} for _, it in batch]
        yield FileBatch(shape, documents, refused, [line for line, _ in batch], None)


def _json_batches(stream: io.BufferedReader, events: EventSettings) -> Iterator[FileBatch]:
    """Unless `events.features` is set, a file whose first events have no "features" is taken to be flat."""
    shape, first = Shape(events) if "features" in events.model_fields_set else None, 1
    for lines in _arrived_lines(stream):
        numbers: Sequence[int] = range(first, first + len(lines))
        first += len(lines)
        if not all(map(bytes.strip, lines)):
            numbers = [number for number, line in zip(numbers, lines, strict=True) if line.strip()]
            lines = list(filter(bytes.strip, lines))
        documents, refused = parse_all(lines)
        if shape is None and any(documents):
            shape = Shape(events) if any(events.features in it for it in documents) else _flat(events)
        if lines:
            yield FileBatch(shape or Shape(events), documents, refused, numbers, lines)


def _arrived_lines(stream: io.BufferedReader) -> Iterator[list[bytes]]:
    """Whatever has arrived, so that a pipe is answered at once. An endless line is cut, and then refused."""
    rest = b""
    while chunk := stream.read1(_CHUNK_BYTES):
        *lines, rest = (rest + chunk).split(b"\n")
        rest = rest[: MAX_EVENT_BYTES + 1]
        yield lines
    yield [rest]
