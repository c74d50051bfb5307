"""One pass over each record's own bytes: check them, find the parts of its envelope, and flatten its features.

Nested objects become fields with dotted names. Null, NaN, Infinity and blank strings are missing values.
"""

from typing import NamedTuple

import numpy as np

from nbstream.codecs.json_tokens import (
    BLANK,
    DOT,
    EXTREME,
    INVALID,
    LOWER_CASE,
    MINUS,
    QUOTE,
    USUAL,
    byte_at,
    is_digit,
    read_number,
    read_string,
    read_word,
    skip_space,
)
from nbstream.events.batch import NOT_PLAIN, PLAIN, REFUSED, UNUSUAL_NUMBER
from nbstream.events.limits import MAX_DEPTH, MAX_EVENT_BYTES
from nbstream.hashing import EMPTY_HASH, combine, extend, hash_of
from nbstream.jit import ABSENT, Array, Record, fixed_kernel, inline, record_type

ACCEPTED, MAY_WRAP, DECLINED, TOO_DEEP = range(4)  # the second is accepted too; one that is declined goes to orjson
# Where a path starts. No path leads into an array.
FROM_ROOT, FROM_FEATURES, NOWHERE = range(3)
FEATURES = 0  # the first target
NULL = b"null"  # the buffer starts with it, for parts that are absent
REGISTRY_HEADER_BYTES = 5  # Confluent Schema Registry: a zero, then the schema's id
MAX_NESTING, KEY_SET_SIZE = 1024, 2048

TARGET = record_type(path="u8", scope="i1", is_hidden="?")  # a part to find; a hidden one is never a feature
LEVEL = record_type(path="u8", start="i4", key="i4", target="i4", items="i4", depth="i2", closer="u1", scope="i1")
SEEN_KEY = record_type(code="u8", record="i8")

_OPEN_OBJECT, _CLOSE_OBJECT, _OPEN_ARRAY, _CLOSE_ARRAY, _COMMA, _COLON = b"{}[],:"
_TRUE, _FALSE, _NULL, _NAN, _INFINITY, _BOM = (
    np.frombuffer(it, np.uint8) for it in (b"true", b"false", NULL, b"NaN", b"Infinity", b"\xef\xbb\xbf")
)
_ALUE = np.frombuffer(b'alue"', np.uint8)
_NULL_BYTES, _MAX_POSITION = len(NULL), 0xFFFF
_MISSING = -1  # in place of a value's form


class Scan(NamedTuple):
    text: Array  # NULL and the records, each followed by a zero
    lengths: Array
    trusted: Array  # whether orjson wrote it; one flag may stand for all records
    targets: Array
    # Filled in; all but the first are as in an EventBatch:
    verdicts: Array
    routes: Array
    values: Array
    keys: Array
    bounds: Array
    parts: Array  # records × targets
    # Scratch:
    levels: Array  # the open objects and arrays; `depth` counts from the features, and is 0 outside them
    seen_keys: Array


@inline
def _read_scalar(text: Array, at: int, is_trusted: bool) -> tuple[int, int, np.uint64, int]:
    """Returns where it ends or INVALID, where its text stops, its hash, and its form."""
    byte = byte_at(text, at)
    if byte == QUOTE:
        end, stop, code, is_plain = read_string(text, at + 1, EMPTY_HASH)
        return end, stop, code, PLAIN if is_plain else NOT_PLAIN
    end, form = max(read_word(text, at, _TRUE), read_word(text, at, _FALSE)), PLAIN
    if is_digit(byte_at(text, at + (byte == MINUS))):
        end, spelling = read_number(text, at)
        if spelling != USUAL and not is_trusted:
            end, form = INVALID if spelling == EXTREME else end, UNUSUAL_NUMBER
    elif end == INVALID:
        end = max(read_word(text, at, _NULL), read_word(text, at, _NAN))
        end, form = max(end, read_word(text, at + (byte == MINUS), _INFINITY)), _MISSING
    return end, end, hash_of(text, at, end), form


@inline
def _set_value(value: Record, text: Array, start: int, stop: int, code: np.uint64, form: int) -> bool:
    """Returns whether there is a value, once the spaces that padded files add are gone."""
    if form == NOT_PLAIN and (byte_at(text, start) == BLANK or byte_at(text, stop - 1) == BLANK):
        while start < stop and byte_at(text, start) == BLANK:
            start += 1
        while start < stop and byte_at(text, stop - 1) == BLANK:
            stop -= 1
        code = hash_of(text, start, stop)
    value["code"], value["start"], value["stop"], value["form"] = code, start, stop, form
    return start < stop


@inline
def _may_be_json(text: Array, value: Record) -> bool:
    """The two kinds of bracket differ as the two cases of a letter do."""
    first = byte_at(text, value["start"])
    return (
        first | LOWER_CASE == _OPEN_OBJECT and byte_at(text, value["stop"] - 1) == first + _CLOSE_OBJECT - _OPEN_OBJECT
    )


@inline
def _is_repeated(seen: Array, record: int, code: np.uint64) -> bool:
    at = np.int64(code >> np.uint64(32)) & (KEY_SET_SIZE - 1)
    while seen[np.uint64(at)]["record"] == record + 1:
        if seen[np.uint64(at)]["code"] == code:
            return True
        at = (at + 1) & (KEY_SET_SIZE - 1)
    seen[np.uint64(at)]["record"], seen[np.uint64(at)]["code"] = record + 1, code
    return False


@inline
def _find_target(scan: Scan, record: int, level: Record, path: np.uint64, depth: int) -> tuple[int, bool]:
    """The target at this path, and whether it is hidden. Keys may hold dots: of two matches the shallower wins."""
    for t in range(len(scan.targets)):
        if scan.targets[t]["path"] == path and scan.targets[t]["scope"] == level["scope"]:
            part = scan.parts[record, t]
            if 0 < part["depth"] <= depth:
                return ABSENT, scan.targets[t]["is_hidden"]
            part["depth"] = depth
            return t, scan.targets[t]["is_hidden"]
    return ABSENT, False


@inline
def _scan_record(scan: Scan, i: int, at: int, keys: int, is_trusted: bool) -> tuple[int, int, int, int]:  # noqa: C901 - the grammar
    """Returns its verdict, where it ended, and how many values and keys the batch then has."""
    text, values = scan.text, scan.bounds[i]
    verdict = ACCEPTED if byte_at(text, skip_space(text, at)) == _OPEN_OBJECT else DECLINED
    depth, members, level = 0, 0, scan.levels[0]
    level["depth"], level["scope"], level["items"] = 0, FROM_ROOT, 0
    path, key, target, is_hidden = EMPTY_HASH, ABSENT, ABSENT, False  # of the value that comes next
    if scan.targets[FEATURES]["scope"] == NOWHERE:  # the whole event is the features
        target, scan.parts[i, FEATURES]["depth"] = FEATURES, 1
    while True:
        start = skip_space(text, at)
        byte, is_feature = byte_at(text, start), level["depth"] > 0 and not is_hidden
        values = scan.bounds[i] if target == FEATURES else values
        needs_comma = True
        if byte == _OPEN_OBJECT or byte == _OPEN_ARRAY:
            if depth == MAX_NESTING:
                return TOO_DEEP, start, values, keys
            outer, depth, is_object = level, depth + 1, byte == _OPEN_OBJECT
            level = scan.levels[np.uint64(depth)]
            level["path"] = extend(path, DOT) if is_object and depth > 1 else path
            level["start"], level["key"], level["target"] = start, key, target
            level["items"] = 0 if is_object else outer["items"]  # a matrix is read row by row
            level["closer"], level["scope"] = (_CLOSE_OBJECT, outer["scope"]) if is_object else (_CLOSE_ARRAY, NOWHERE)
            level["depth"] = outer["depth"] + 1 if is_feature else 0
            if target == FEATURES and is_object:
                level["path"], level["key"], level["depth"], level["scope"] = EMPTY_HASH, ABSENT, 1, FROM_FEATURES
            verdict = TOO_DEEP if level["depth"] > MAX_DEPTH and verdict < DECLINED else verdict
            at, needs_comma = start + 1, False
        else:
            at, stop, code, form = _read_scalar(text, start, is_trusted)
            if at == INVALID:
                return DECLINED, start, values, keys
            if target != ABSENT:
                part = scan.parts[i, target]
                part["start"], part["stop"] = (0, _NULL_BYTES) if form == _MISSING else (start, stop + (byte == QUOTE))
            level["items"] += level["closer"] == _CLOSE_ARRAY
            if is_feature and form != _MISSING:
                value = scan.values[np.uint64(values)]
                value["field"], value["key"] = combine(path, EMPTY_HASH), key
                value["position"], value["is_unwrapped"] = min(level["items"], _MAX_POSITION), False
                values += _set_value(value, text, start + (byte == QUOTE), stop, code, form)
                if _may_be_json(text, value):
                    verdict = max(verdict, MAY_WRAP)

        at = skip_space(text, at)
        while depth and byte_at(text, at) == level["closer"]:
            if level["target"] != ABSENT:
                part = scan.parts[i, level["target"]]
                part["start"], part["stop"] = level["start"], at + 1
            at, depth, needs_comma = skip_space(text, at + 1), depth - 1, True
            inner, level = level, scan.levels[np.uint64(depth)]
            if inner["closer"] == level["closer"]:
                level["items"] = inner["items"]
        if depth == 0:
            return verdict, at, values, keys
        if needs_comma:
            if byte_at(text, at) != _COMMA:
                return DECLINED, at, values, keys
            at = skip_space(text, at + 1)

        path, key, target, is_hidden = level["path"], level["key"], ABSENT, False
        if level["closer"] == _CLOSE_OBJECT:
            if byte_at(text, at) != QUOTE:
                return DECLINED, at, values, keys
            start, members = at + 1, members + 1
            at, stop, path, _ = read_string(text, start, path)
            if at == INVALID or byte_at(text, skip_space(text, at)) != _COLON:
                return DECLINED, start, values, keys
            if not is_trusted and (
                2 * members > KEY_SET_SIZE or _is_repeated(scan.seen_keys, i, combine(path, np.uint64(level["start"])))
            ):
                return DECLINED, at, values, keys
            is_in_list = level["depth"] > 2 and scan.levels[np.uint64(depth - 1)]["closer"] == _CLOSE_ARRAY
            if is_in_list and read_word(text, start + 1, _ALUE) != INVALID:
                verdict = max(verdict, MAY_WRAP)
            name = scan.keys[np.uint64(keys)]
            name["start"], name["stop"], name["parent"] = start, stop, key
            at, key, keys = skip_space(text, at) + 1, keys, keys + 1
            target, is_hidden = _find_target(scan, i, level, path, depth)


@inline
def _set_absent(scan: Scan, i: int) -> None:
    for t in range(len(scan.targets)):
        scan.parts[i, t]["start"], scan.parts[i, t]["stop"], scan.parts[i, t]["depth"] = 0, _NULL_BYTES, 0


@fixed_kernel
def scan_records(scan: Scan, route: int, limit_size: bool) -> tuple[int, int, int]:
    """Returns how many records were not accepted, how many may wrap fields, and how many numbers are unusual."""
    start, keys, rejected, wrapping, unusual = _NULL_BYTES + 1, 0, 0, 0, 0
    scan.bounds[0] = 0
    for at in range(0 if len(scan.trusted) == 1 and scan.trusted[0] else KEY_SET_SIZE):
        scan.seen_keys[at]["record"] = 0
    for i in range(len(scan.lengths)):
        stop, verdict, values = start + scan.lengths[i], DECLINED, scan.bounds[i]
        _set_absent(scan, i)
        if byte_at(scan.text, start) == 0 and scan.lengths[i] >= REGISTRY_HEADER_BYTES:
            start += REGISTRY_HEADER_BYTES
        else:
            start = max(start, read_word(scan.text, start, _BOM))
        is_trusted = scan.trusted[min(i, len(scan.trusted) - 1)]
        if scan.lengths[i] <= MAX_EVENT_BYTES or is_trusted or not limit_size:
            verdict, at, values, keys = _scan_record(scan, i, start, keys, is_trusted)
            verdict = DECLINED if verdict < DECLINED and at != stop else verdict
        wrapping += verdict == MAY_WRAP
        if verdict >= DECLINED:
            _set_absent(scan, i)
            values, rejected = scan.bounds[i], rejected + 1
        for v in range(scan.bounds[i], values):
            unusual += scan.values[np.uint64(v)]["form"] == UNUSUAL_NUMBER
        scan.verdicts[i], scan.routes[i] = verdict, route if verdict < DECLINED else REFUSED
        scan.bounds[i + 1], start = values, stop + 1
    return rejected, wrapping, unusual
