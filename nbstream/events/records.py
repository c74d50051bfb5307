"""Record values to JSON objects."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import orjson

from nbstream.errors import BadEventError
from nbstream.model.examples import Refusals, fault_error
from nbstream.model.kernels.scanner import TOO_DEEP
from nbstream.model.limits import MAX_EVENT_BYTES

Document = dict[str, Any]

_REGISTRY_MAGIC, _REGISTRY_HEADER_BYTES = b"\0", 5  # Confluent Schema Registry: a zero, then the schema's id
_AVRO_MAGICS = (b"Obj\x01", b"\xc3\x01")
_JSON_TYPES = {list: "an array", str: "a string", bool: "a boolean", type(None): "null"}


def parse_all(values: Sequence[bytes | None]) -> tuple[list[Document], Refusals]:
    """One object for each value. A refused value stands there as an empty object."""
    with suppress(orjson.JSONDecodeError, TypeError):  # most batches need none of the care in `parse`
        if max(map(len, values), default=0) <= MAX_EVENT_BYTES:  # type: ignore[arg-type]
            documents = list(map(orjson.loads, values))  # type: ignore[arg-type]
            if {*map(type, documents)} == {dict}:
                return documents, {}
    documents, refused = [], {}
    for position, value in enumerate(values):
        try:
            documents.append(parse(value))
        except BadEventError as error:
            documents.append({})
            refused[position] = error
    return documents, refused


def parse(value: bytes | None) -> Document:
    if value is None:
        raise BadEventError("tombstone", "the record has no value (a tombstone): send a JSON object")
    if len(value) > MAX_EVENT_BYTES:
        raise BadEventError("too_large", f"the event is over {MAX_EVENT_BYTES} bytes: send less")
    is_framed = value.startswith(_REGISTRY_MAGIC) and len(value) >= _REGISTRY_HEADER_BYTES
    text = value[_REGISTRY_HEADER_BYTES:] if is_framed else value.removeprefix(BOM_UTF8)
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise _why_not_json(text, is_framed, error) from None
    if isinstance(document, dict):
        return document
    if is_framed:
        raise _binary()
    kind = _JSON_TYPES.get(type(document), "a number")
    raise BadEventError("not_an_object", f"the event is {kind}: send one JSON object for each event")


def _binary() -> BadEventError:
    return BadEventError("binary_format", "the record is Avro or Protobuf, which nbstream does not read: send JSON")


def _why_not_json(text: bytes, is_framed: bool, error: orjson.JSONDecodeError) -> BadEventError:
    if (is_framed and not text.startswith(b'{"')) or text.startswith(_AVRO_MAGICS):
        return _binary()
    try:
        text.decode()
    except UnicodeDecodeError as problem:
        return BadEventError("invalid_utf8", f"the event is not UTF-8 (byte {problem.start}): encode it as UTF-8")
    if "depth" in error.msg or "recursion" in error.msg:
        return fault_error(TOO_DEEP)
    return BadEventError(
        "invalid_json", f"the event is not valid JSON ({error.msg}, character {error.pos}): mend its syntax"
    )
