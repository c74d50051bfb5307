"""orjson's part: it rewrites what the scanner will not vouch for, or words the error."""

import re
from codecs import BOM_UTF8
from typing import Any

import orjson

from nbstream.codecs.json_scanner import REGISTRY_HEADER_BYTES
from nbstream.errors import BadEventError
from nbstream.events.limits import MAX_EVENT_BYTES, too_deep

_AVRO_MAGICS = (b"Obj\x01", b"\xc3\x01")
_JSON_TYPES = {list: "an array", str: "a string", bool: "a boolean", type(None): "null"}
_STRING_OR_NON_FINITE = re.compile(rb'"(?:[^"\\]++|\\.?)*+"?|-?Infinity|NaN', re.DOTALL)
_ESCAPE = re.compile(rb"\\(?:u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F][0-9a-fA-F]{2})|.)", re.DOTALL)


def loads(text: bytes | memoryview) -> Any:
    """Also reads what Python's json.dumps writes: NaN and Infinity as null, and half a surrogate pair as U+FFFD."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return orjson.loads(_STRING_OR_NON_FINITE.sub(_strict, text))


def _strict(token: re.Match[bytes]) -> bytes:
    if not token[0].startswith(b'"'):
        return b"null"
    return _ESCAPE.sub(lambda it: rb"\ufffd" if it[1] else it[0], token[0])


def parse(record: bytes | None) -> dict[str, Any]:
    if record is None:
        raise BadEventError("tombstone", "the record has no value (a tombstone): send a JSON object")
    if len(record) > MAX_EVENT_BYTES:
        raise BadEventError("too_large", f"the event is over {MAX_EVENT_BYTES} bytes: send less")
    is_framed = record.startswith(b"\0") and len(record) >= REGISTRY_HEADER_BYTES
    text = record[REGISTRY_HEADER_BYTES:] if is_framed else record.removeprefix(BOM_UTF8)
    try:
        event = loads(text)
    except orjson.JSONDecodeError as error:
        raise _why_not_json(text, is_framed, error) from None
    if isinstance(event, dict):
        return event
    if is_framed:
        raise _binary()
    kind = _JSON_TYPES.get(type(event), "a number")
    raise BadEventError("not_an_object", f"the event is {kind}: send one JSON object for each event")


def dumps(value: object) -> bytes:
    """Of a value that `loads` gave."""
    try:
        return memoryview(orjson.dumps(value)).tobytes()  # without the spare room that orjson allocates
    except orjson.JSONEncodeError:  # it reads deeper JSON than it writes
        raise too_deep() from None


def _binary() -> BadEventError:
    return BadEventError("binary_format", "the record is Avro or Protobuf, which nbstream does not read: send JSON")


def _why_not_json(text: bytes, is_framed: bool, error: orjson.JSONDecodeError) -> BadEventError:
    if (is_framed and not text.startswith(b'{"')) or text.startswith(_AVRO_MAGICS):
        return _binary()
    try:
        text.decode()
    except UnicodeDecodeError as problem:
        return BadEventError("invalid_utf8", f"the event is not UTF-8 (byte {problem.start}): encode it as UTF-8")
    return BadEventError(
        "invalid_json", f"the event is not valid JSON ({error.msg}, character {error.pos}): fix its syntax"
    )
