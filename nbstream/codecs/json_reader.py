"""JSON records to an EventBatch: the scanner reads them, and orjson takes the few that it declines."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from nbstream.codecs.json_fallback import dumps, loads, parse
from nbstream.codecs.json_scanner import (
    DECLINED,
    FEATURES,
    KEY_SET_SIZE,
    LEVEL,
    MAX_NESTING,
    MAY_WRAP,
    NOWHERE,
    NULL,
    SEEN_KEY,
    TARGET,
    TOO_DEEP,
    Scan,
    scan_records,
)
from nbstream.errors import BadEventError
from nbstream.events.batch import KEY, PART, PLAIN, UNUSUAL_NUMBER, VALUE, Errors, EventBatch
from nbstream.events.limits import too_deep
from nbstream.hashing import hash_of
from nbstream.jit import Array, kernel

_OPEN_ARRAY, _CLOSE_ARRAY, _COMMA = b"[],"
_ONLY_FEATURES = np.array([(0, NOWHERE, False)], TARGET)
_TERMINATOR = bytearray(1)  # joins into a buffer that the scanner may write to
_BYTE, _CODE, _INTEGER = map(np.dtype, ("u1", "i1", "i8"))
_ALL_TRUSTED, _NONE_TRUSTED = np.array([True]), np.array([False])
_MIN_VALUE_BYTES, _MIN_KEY_BYTES = len(b"0,"), len(b'"":')


def read_records(records: Sequence[bytes | None], targets: Array, route: int) -> tuple[EventBatch, Array]:
    """Also returns where each record has each target."""
    return _read(records, targets, route, _NONE_TRUSTED, limit_size=True)


def read_features(features: Sequence[bytes], route: int, *, from_orjson: bool = False) -> EventBatch:
    """Objects with no envelope, and of any size."""
    trusted = _ALL_TRUSTED if from_orjson else _NONE_TRUSTED
    batch, parts = _read(features, _ONLY_FEATURES, route, trusted, limit_size=False)
    batch.parts["features"] = parts[:, FEATURES]
    return batch


def values_of(text: Array, spans: Array) -> list[Any]:
    """What stands at each span, as Python values."""
    starts, stops = spans["start"].astype(np.int64), spans["stop"].astype(np.int64)
    array = np.empty((stops - starts).sum() + len(spans) + 1, np.uint8)
    _gather(text, starts, stops, array)
    return loads(array.data) if len(spans) else []


def _read(
    records: Sequence[bytes | None], targets: Array, route: int, trusted: Array, *, limit_size: bool
) -> tuple[EventBatch, Array]:
    scan = _room_for(records, targets, trusted)
    rejected, wrapping, unusual = scan_records(scan, route, limit_size)
    errors: Errors = {}
    if rejected:
        rewritten, trusted = list(records), np.resize(trusted, len(records))
        declined = np.flatnonzero(scan.verdicts == DECLINED).tolist()
        for position in declined:
            try:
                rewritten[position], trusted[position] = dumps(parse(records[position])), True
            except BadEventError as error:
                errors[position] = BadEventError(error.reason, str(error))  # without frames that hold the record
        if len(errors) < len(declined):
            _, wrapping, unusual = scan_records(scan := _room_for(rewritten, targets, trusted), route, limit_size)
        errors |= {position: too_deep() for position in np.flatnonzero(scan.verdicts == TOO_DEEP).tolist()}
    batch = EventBatch(scan.text, scan.values[: scan.bounds.item(-1)], scan.keys, scan.bounds, scan.routes, errors)
    if wrapping:
        batch.may_wrap = np.flatnonzero(scan.verdicts == MAY_WRAP).tolist()
    if unusual:
        _respell_numbers(batch)
    return batch, scan.parts


def _room_for(records: Sequence[Any], targets: Array, trusted: Array) -> Scan:
    try:
        text = np.frombuffer(_TERMINATOR.join([NULL, *records, b""]), _BYTE)
    except TypeError:  # a tombstone
        return _room_for([it or b"" for it in records], targets, trusted)
    count, empty = len(records), np.empty  # memory that is not written to costs nothing
    return Scan(
        text,
        np.fromiter(map(len, records), _INTEGER, count),
        trusted,
        targets,
        empty(count, _CODE),
        empty(count, _CODE),
        empty(len(text) // _MIN_VALUE_BYTES, VALUE),
        empty(len(text) // _MIN_KEY_BYTES, KEY),
        empty(count + 1, _INTEGER),
        empty((count, len(targets)), PART),
        empty(min(len(text), MAX_NESTING + 1), LEVEL),
        empty(0 if trusted is _ALL_TRUSTED else KEY_SET_SIZE, SEEN_KEY),
    )


def _respell_numbers(batch: EventBatch) -> None:
    """1e2 becomes 100.0, and 0.10000000000000001 becomes 0.1, so that a number has one spelling and one hash."""
    unusual = np.flatnonzero(batch.values["form"] == UNUSUAL_NUMBER)
    respelt = orjson.dumps(values_of(batch.text, batch.values[unusual]))
    start, batch.text = len(batch.text), np.concatenate([batch.text, np.frombuffer(respelt, np.uint8)])
    _point_at_array(batch.values, unusual, batch.text, start)


@kernel
def _gather(text: Array, starts: Array, stops: Array, array: Array) -> None:
    at = 0
    for i in range(len(starts)):
        array[at] = _COMMA if i else _OPEN_ARRAY
        for source in range(starts[i], stops[i]):
            at += 1
            array[np.uint64(at)] = text[np.uint64(source)]
        at += 1
    array[at] = _CLOSE_ARRAY


@kernel
def _point_at_array(values: Array, chosen: Array, text: Array, at: int) -> None:
    for i in chosen:
        start = at = at + 1
        while text[at] != _COMMA and text[at] != _CLOSE_ARRAY:
            at += 1
        values[i]["start"], values[i]["stop"] = start, at
        values[i]["code"], values[i]["form"] = hash_of(text, start, at), PLAIN
