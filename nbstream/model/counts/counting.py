"""Adding an event's features to the counts, and taking them away."""

import numpy as np

from nbstream.hashing import locate
from nbstream.jit import ABSENT, Array, Record, inline, step
from nbstream.model.arrays import CLASS_ROW, NUMBER, PARTS, PHRASES, SPELLING_BYTES, Tables
from nbstream.model.methods.arithmetic import row_total
from nbstream.model.methods.vectors import amount_of
from nbstream.model.scratch import Scratch

ROUNDING = 1e-9  # what is left after a subtraction is rounding error if it is this small a share
_MAX_TICKS = 400  # counts are scaled back before 2^ticks can overflow


@inline
def mass_of(header: Record, weight: float, tick: float) -> float:
    """What an event adds to a count: weight × 2^(tick − origin)."""
    return weight if tick == header["origin"] else weight * np.exp2(tick - header["origin"])


@inline
def _less(count: float, mass: float) -> float:
    return count - mass if count - mass > ROUNDING * mass else 0.0


@step
def missing_rows(scratch: Scratch) -> int:
    missing = 0
    for b in range(scratch.event[0]["bins"]):
        missing += scratch.bin_rows[b] == ABSENT
    return missing


@step
def _open_row(tables: Tables, scratch: Scratch, text: Array, feature: Record, b: int) -> int:
    """The row for a bin that had none. An earlier feature of this event may have opened it."""
    header, group = tables.header[0], tables.groups[feature["group"]]
    at = locate(tables.row_index, tables.keys, scratch.bin_keys[b])
    if tables.row_index[at] != ABSENT:
        return tables.row_index[at]  # type: ignore[no-any-return]
    row: int = header["rows"]
    header["rows"] += 1
    tables.row_index[at], tables.keys[row] = row, scratch.bin_keys[b]
    if b == feature["first"]:
        group["totals"], tables.owners[row] = row, ABSENT
        return row
    tables.owners[row] = feature["group"]
    if group["kind"] != NUMBER and (group["kind"] <= PHRASES or group["kind"] == PARTS):
        span = scratch.spans[feature["token"]]
        for i in range(min(span["stop"] - span["start"], SPELLING_BYTES)):
            tables.spellings[row, i] = text[span["start"] + i]
    return row


@step
def add(tables: Tables, scratch: Scratch, text: Array, label: int, mass: float) -> None:
    counts, classes = tables.counts, tables.header[0]["classes"]
    counts[CLASS_ROW, label] += mass
    for t in range(scratch.event[0]["features"]):
        feature = scratch.features[t]
        for b in range(feature["first"], feature["stop"]):
            row, amount = scratch.bin_rows[b], mass * amount_of(feature, b)
            if row == ABSENT:
                row = _open_row(tables, scratch, text, feature, b)
            if b != feature["first"] and counts[row, label] == 0 and row_total(counts, row, classes) == 0:
                tables.groups[feature["group"]]["values"] += amount > 0
            counts[row, label] += amount


@step
def subtract(tables: Tables, scratch: Scratch, label: int, mass: float) -> bool:
    """Take an event out of the counts, keeping the old ones for `restore`. Returns whether all of it was there."""
    counts, bins = tables.counts, scratch.event[0]["bins"]
    scratch.saved_counts[bins] = counts[CLASS_ROW, label]
    was_there = counts[CLASS_ROW, label] >= mass * (1 - ROUNDING)
    counts[CLASS_ROW, label] = _less(counts[CLASS_ROW, label], mass)
    for t in range(scratch.event[0]["features"]):
        feature = scratch.features[t]
        for b in range(feature["first"], feature["stop"]):
            row = scratch.bin_rows[b]
            count = scratch.saved_counts[b] = 0.0 if row == ABSENT else counts[row, label]
            was_there &= feature["partner"] != ABSENT or count >= mass * (1 - ROUNDING)
            if row != ABSENT:
                counts[row, label] = _less(count, mass * amount_of(feature, b))
    return was_there  # type: ignore[no-any-return]


@step
def restore(tables: Tables, scratch: Scratch, label: int) -> None:
    """Undo `subtract` to the last bit."""
    bins = scratch.event[0]["bins"]
    tables.counts[CLASS_ROW, label] = scratch.saved_counts[bins]
    for b in range(bins - 1, -1, -1):
        if scratch.bin_rows[b] != ABSENT:
            tables.counts[scratch.bin_rows[b], label] = scratch.saved_counts[b]


@step
def release_emptied(tables: Tables, scratch: Scratch, mass: float) -> None:
    """After `subtract`: values whose last count went are no longer among their group's distinct values."""
    for t in range(scratch.event[0]["features"]):
        feature = scratch.features[t]
        for b in range(feature["first"] + 1, feature["stop"]):
            took_the_last = (
                scratch.saved_counts[b] > 0 and _less(scratch.saved_counts[b], mass * amount_of(feature, b)) == 0
            )
            if took_the_last and row_total(tables.counts, scratch.bin_rows[b], tables.header[0]["classes"]) == 0:
                tables.groups[feature["group"]]["values"] -= 1


@step
def advance(tables: Tables, tick: float) -> None:
    """Move the model's time on."""
    header = tables.header[0]
    header["faded_events"] *= np.exp2(header["now"] - tick)
    header["now"] = tick
    if tick - header["origin"] > _MAX_TICKS:
        shift = np.floor(tick - header["origin"])
        scale = np.exp2(-shift)
        header["origin"] += shift
        for row in range(header["rows"]):
            was_counted, is_counted = False, False
            for c in range(header["classes"]):
                was_counted |= tables.counts[row, c] > 0
                tables.counts[row, c] *= scale
                is_counted |= tables.counts[row, c] > 0
            if was_counted and not is_counted and tables.owners[row] != ABSENT:
                tables.groups[tables.owners[row]]["values"] -= 1
    header["unit"] = np.exp2(tick - header["origin"])
