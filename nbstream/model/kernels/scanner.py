"""Walks one event's fields and emits their atoms.

It reads only what orjson wrote: valid, compact JSON with one spelling for each string. Walking those
bytes is several times cheaper than walking Python objects, and needs no cache that new values could miss.
"""

import numpy as np

from nbstream.model.kernels.atoms import BACKSLASH, QUOTE, emit_value
from nbstream.model.kernels.compiler import inline, kernel, step
from nbstream.model.kernels.hashing import EMPTY_HASH, combine, extend, locate
from nbstream.model.kernels.literals import BLANK, COLON, DOT
from nbstream.model.kernels.state import ABSENT, IGNORED, WEIGHTED, WORDS, Array, State, Work
from nbstream.model.limits import MAX_DEPTH, MAX_EVENT_FIELDS, MAX_EVENT_VALUES

OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY, COMMA, NULL = b"{}[],n"
FINE, TOO_DEEP, TOO_MANY_FIELDS, TOO_MANY_VALUES, NOT_LEARNED = range(5)


@inline
def _string(text: Array, start: int, code: np.uint64) -> tuple[int, np.uint64, bool]:
    """Extend `code` to the closing quote. Returns where that is, the code, and whether all was ASCII without spaces."""
    at, is_plain = np.uint64(start), True
    while text[at] != QUOTE:
        if text[at] == BACKSLASH:
            code, is_plain = extend(code, BACKSLASH), False
            at += np.uint64(1)
        is_plain &= BLANK < text[at] < 0x80
        code = extend(code, text[at])
        at += np.uint64(1)
    return np.int64(at), code, is_plain  # type: ignore[return-value]


@inline
def _trimmed(text: Array, start: int, stop: int, code: np.uint64) -> tuple[int, int, np.uint64]:
    """A string without the spaces around it, which padded files add, and its hash."""
    length = stop - start
    while start < stop and text[start] == BLANK:
        start += 1
    while start < stop and text[stop - 1] == BLANK:
        stop -= 1
    if stop - start < length:
        code = EMPTY_HASH
        for at in range(start, stop):
            code = extend(code, text[at])
    return start, stop, code


@inline
def _bare(text: Array, start: int) -> tuple[int, np.uint64]:
    """Where a number, true, false or null ends, and its hash."""
    at, code = start, EMPTY_HASH
    while text[at] != COMMA and text[at] != CLOSE_OBJECT and text[at] != CLOSE_ARRAY:
        code = extend(code, text[at])
        at += 1
    return at, code


@inline
def _field(state: State, work: Work, path: np.uint64, in_array: bool) -> int:
    """The number of the field at `path`, or ABSENT if it is unknown or ignored."""
    event = work.event[0]
    field: int = state.field_index[locate(state.field_index, state.field_keys, combine(path, EMPTY_HASH))]
    if field == ABSENT:
        event["unknown_fields"] += 1
        event["fields"] += not in_array
        return ABSENT
    visit = work.field_visits[np.uint32(field)]
    if visit["serial"] == event["serial"]:
        event["repeats"] += 1
    else:
        visit["serial"] = event["serial"]
        event["fields"] += 1
    return ABSENT if state.fields[np.uint32(field)]["declared"] == IGNORED else field


@step
def _drop_repeats(state: State, work: Work) -> None:
    """Values are a set, except that `bayes` and `frequency` count a word as often as it occurs."""
    event, atoms = work.event[0], work.atoms
    size = 16
    while size < 4 * event["atoms"]:
        size *= 2
    for at in range(size):
        work.seen[at] = ABSENT
    counts_words = state.tally[0]["method"] != WEIGHTED
    kept = 0
    for i in range(event["atoms"]):
        code, slot = atoms[i]["code"], atoms[i]["slot"]
        key = combine(np.uint64(slot), code)
        work.cell_keys[kept] = key
        place = locate(work.seen[:size], work.cell_keys, key)
        if work.seen[place] == ABSENT or (counts_words and state.slots[slot]["kind"] >= WORDS):
            work.seen[place] = kept
            atoms[kept]["code"], atoms[kept]["slot"] = code, slot
            work.spans[kept]["start"], work.spans[kept]["stop"] = (work.spans[i]["start"], work.spans[i]["stop"])
            kept += 1
    event["atoms"] = kept


@step
def scan(state: State, work: Work, text: Array, at: int, lenient: bool) -> int:
    """Fill `work.atoms` from the object at `at`, or set the event's fault. Returns where the next object starts."""
    event, nesting = work.event[0], work.nesting
    event["serial"] += 1
    event["atoms"] = event["fields"] = event["unknown_fields"] = event["repeats"] = event["lone_words"] = 0
    depth = deepest = 0
    path = EMPTY_HASH
    wants_key = False
    while True:
        byte, level = text[np.uint64(at)], nesting[np.uint64(min(depth, MAX_DEPTH))]
        at += 1
        if byte == QUOTE and wants_key:
            at, path, _ = _string(text, at, level["path"])
            at, wants_key = at + 2, False
        elif byte == COMMA:
            path, wants_key = level["path"], not level["in_array"]
        elif byte == OPEN_OBJECT or byte == OPEN_ARRAY:
            wants_key = byte == OPEN_OBJECT
            depth += 1
            deepest = max(depth, deepest)
            inner = nesting[min(depth, MAX_DEPTH)]
            inner["path"] = extend(path, DOT) if wants_key and depth > 1 else path
            inner["in_array"] = not wants_key
        elif byte == CLOSE_OBJECT or byte == CLOSE_ARRAY:
            depth -= 1
            if depth == 0:
                break
        else:
            if byte == QUOTE:
                stop, code, is_plain = _string(text, at, EMPTY_HASH)
                start, at = at, stop + 1
                if not is_plain:
                    start, stop, code = _trimmed(text, start, stop, code)
            else:
                stop, code = _bare(text, at - 1)
                start, at, is_plain = at - 1, stop, True
            field = _field(state, work, path, level["in_array"]) if start < stop and byte != NULL else ABSENT
            if field != ABSENT:
                emit_value(state, work, text, (start, stop), code, field, is_plain, lenient)
        if deepest > MAX_DEPTH:
            wants_key = False  # nesting is no longer tracked: read keys as values, just to find the end
            at += text[at] == COLON
    event["fault"] = _fault(work, deepest)
    if event["repeats"] and event["fault"] == FINE:
        _drop_repeats(state, work)
    return at + 1


@inline
def _fault(work: Work, deepest: int) -> int:
    if deepest > MAX_DEPTH:
        return TOO_DEEP
    if work.event[0]["fields"] > MAX_EVENT_FIELDS:
        return TOO_MANY_FIELDS
    return TOO_MANY_VALUES if work.event[0]["atoms"] > MAX_EVENT_VALUES else FINE


@kernel
def field_key(name: Array) -> np.uint64:
    """The key under which `scan` looks for a field, from its dotted name as a JSON string."""
    return combine(_string(name, 1, EMPTY_HASH)[1], EMPTY_HASH)
