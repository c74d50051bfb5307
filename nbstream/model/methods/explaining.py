"""Why an event got its label: what each value adds to the best class's lead over the second best."""

import numpy as np

from nbstream.hashing import clear_index, combine, hash_of, locate
from nbstream.jit import ABSENT, Array, Record, inline, step
from nbstream.model.arrays import BAYES, CALENDAR, CLASS_ROW, FREQUENCY, POSITION, PRESENCE, Tables
from nbstream.model.features.bins import TAG_BITS
from nbstream.model.features.tokens import character_at
from nbstream.model.methods.arithmetic import row_total
from nbstream.model.methods.evidence import evidence_of
from nbstream.model.methods.weighted import share_of_group
from nbstream.model.scratch import Scratch

_RULED_OUT = -1000.0  # stands for log 0, since with alpha = 0 one value can rule a class out
_MAX_VALUE_CHARACTERS = 80


@inline
def _contribution(tables: Tables, scratch: Scratch, feature: Record, winner: int, rival: int) -> float:
    """In log odds, or for `frequency` in score."""
    header = tables.header[0]
    if header["method"] == FREQUENCY:
        row = scratch.bin_rows[feature["first"] + 1]
        lead: float = tables.counts[row, winner] - tables.counts[row, rival]
        return lead / row_total(tables.counts, CLASS_ROW, header["classes"])
    at = evidence_of(tables, scratch, feature, header["classes"])
    lead = max(scratch.cached_evidence[at, winner], _RULED_OUT) - max(scratch.cached_evidence[at, rival], _RULED_OUT)
    if header["method"] == BAYES:
        return lead
    coefficients = scratch.cached_evidence[at, header["classes"] :]
    lead *= tables.groups[feature["group"]]["weight"]["average"]
    lead += header["mix"] * scratch.event[0]["share_of_event"] * (coefficients[winner] - coefficients[rival])
    return float(lead * share_of_group(scratch, feature))


@inline
def _gather(tables: Tables, scratch: Scratch, text: Array, winner: int, rival: int) -> int:
    """All readings of one piece of text are one reason, except those that need words of their own. Returns how many."""
    index, count = scratch.reason_index[: clear_index(scratch.reason_index, scratch.event[0]["features"])], 0
    for f in range(scratch.event[0]["features"]):
        feature = scratch.features[f]
        contribution = _contribution(tables, scratch, feature, winner, rival) if feature["is_known"] else 0.0
        if contribution == 0:
            continue
        span, name, code = scratch.spans[feature["token"]], np.int64(feature["group"]), np.uint64(0)
        kind, detail = tables.groups[name]["kind"], np.uint64(0)
        if kind == POSITION or kind == CALENDAR or kind == PRESENCE:
            code = detail = scratch.tokens[feature["token"]]["code"] & TAG_BITS
        elif feature["partner"] == ABSENT:
            name, code = name - kind, hash_of(text, span["start"], span["stop"])
        key = scratch.reason_keys[count] = combine(np.uint64(name), code)
        at = locate(index, scratch.reason_keys, key)
        if index[at] == ABSENT:
            index[at], reason, count = count, scratch.reasons[count], count + 1
            reason["name"], reason["start"], reason["stop"] = name, span["start"], span["stop"]
            reason["contribution"], reason["second_start"], reason["second_stop"], reason["detail"] = 0.0, 0, 0, detail
            if feature["partner"] != ABSENT:
                span = scratch.spans[feature["partner"]]
                reason["second_start"], reason["second_stop"] = span["start"], span["stop"]
        scratch.reasons[index[at]]["contribution"] += contribution
    return count


@inline
def _is_stronger(reasons: Array, first: int, second: int) -> bool:
    ours, theirs = abs(reasons[np.uint32(first)]["contribution"]), abs(reasons[np.uint32(second)]["contribution"])
    return bool(ours > theirs or (ours == theirs and first < second))


@step
def _sift_down(reasons: Array, heap: Array, at: int, count: int) -> None:
    while 2 * at + 1 < count:
        child = 2 * at + 1
        child += child + 1 < count and _is_stronger(reasons, heap[child + 1], heap[child])
        if _is_stronger(reasons, heap[at], heap[child]):
            return
        heap[at], heap[child], at = heap[child], heap[at], child


@step
def _clipped(text: Array, at: int, stop: int) -> int:
    if stop - at <= _MAX_VALUE_CHARACTERS:
        return stop
    for _ in range(_MAX_VALUE_CHARACTERS):
        at += character_at(text, at)[1] if at < stop else 0
    return at


@step
def explain(tables: Tables, scratch: Scratch, text: Array, winner: int, rival: int, out: Array) -> int:
    """After scoring an event, fill `out` with its strongest reasons, each named by a group. Returns how many."""
    count, heap = _gather(tables, scratch, text, winner, rival), scratch.reason_heap
    for at in range(count):
        heap[at] = at
    for at in range(count // 2 - 1, -1, -1):
        _sift_down(scratch.reasons, heap, at, count)
    for taken in range(min(count, len(out))):
        out[taken] = scratch.reasons[heap[0]]
        reason, heap[0] = out[taken], heap[count - 1 - taken]
        _sift_down(scratch.reasons, heap, 0, count - 1 - taken)
        reason["stop"] = _clipped(text, np.int64(reason["start"]), np.int64(reason["stop"]))  # type: ignore[arg-type]
        reason["second_stop"] = _clipped(text, np.int64(reason["second_start"]), np.int64(reason["second_stop"]))  # type: ignore[arg-type]
    return min(count, len(out))
