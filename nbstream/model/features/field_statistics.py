"""Statistics of each field. They find clocks and identifiers, which only look informative, and close numbers."""

import numpy as np

from nbstream.codecs.json_tokens import ZERO, byte_at, is_digit
from nbstream.jit import ABSENT, Array, Record, inline, step
from nbstream.model.arrays import (
    AS_NUMBER,
    CATEGORY,
    CLASS_ROW,
    EXACT,
    N_GRAMS,
    NUMBER,
    QUANTITY,
    SPELLING_BYTES,
    WEIGHTED,
    Tables,
)
from nbstream.model.features.bins import TAG_BITS
from nbstream.model.features.times import CENTURY_RATIO, epoch_seconds, starts_with_day
from nbstream.model.methods.arithmetic import row_total
from nbstream.model.scratch import Scratch

TIME_TAG = np.uint64(1)  # of a quantity that is a time
_RECENT_VALUES = 32
_MIN_EXTREMES, _MIN_EXTREME_SHARE = 50, 0.01
_JUMP_SHARE_OF_RANGE, _MAX_JUMP_SHARE, _WRAPPED_SHARE = 0.05, 0.4, 0.8
_MIN_CORRELATION = 0.5
_CLOSE, _MIN_CLOSE_SHARE = 1 / 64, 0.25
_MIN_IDENTIFIERS, _NOVELTY_VALUES, _IDENTIFIER_NOVELTY, _CATEGORY_NOVELTY = 2000, 500, 0.8, 0.6
_MAX_SERIAL = 1e16
_MIXING_CHANGES, _MIN_MIXING = 50, 0.05
_MIN_RISING_SHARE, _SERIAL_CHANGES = 0.1, 20


@inline
def labels_are_mixed(header: Record) -> bool:
    return bool(header["mixing"] > _MIN_MIXING)


@inline
def _observe_label(tables: Tables, label: int) -> float:
    """`mixing` is the recent changes of label, over those of a random order. Returns the chance of one here."""
    header, total = tables.header[0], row_total(tables.counts, CLASS_ROW, tables.header[0]["classes"])
    expected = 1 - tables.counts[CLASS_ROW, label] / total if total > 0 else 0.0
    header["mixing"] += ((not tables.classes[label]["came_last"]) - expected * header["mixing"]) / _MIXING_CHANGES
    for c in range(header["classes"]):
        tables.classes[c]["came_last"] = c == label
    return expected


@inline
def _follow(recent: float, latest: float) -> float:
    return recent + (latest - recent) / _RECENT_VALUES


@step
def _observe_number(field: Record, value: float) -> None:
    if field["numbers"] == 0:
        field["low"] = field["high"] = field["previous"] = field["edge"] = value
        field["extremes"] = field["mean"] = field["spread"] = field["trend"] = 0
    field["numbers"] += 1
    is_extreme, step = value < field["low"] or value > field["high"], abs(value - field["previous"])
    field["low"], field["high"] = min(field["low"], value), max(field["high"], value)
    has_jumped = step > _JUMP_SHARE_OF_RANGE * (field["high"] - field["low"])
    field["edge"] = value if is_extreme and not has_jumped else field["edge"]
    field["wrapped"] = _follow(field["wrapped"], 2 * abs(value - field["edge"]) > field["high"] - field["low"])
    field["extremes"] = (field["extremes"] + is_extreme) * (field["wrapped"] < _WRAPPED_SHARE)
    field["jumps"], field["previous"] = _follow(field["jumps"], has_jumped), value
    if step > 0 and not field["anchor"]:
        field["closeness"] = _follow(field["closeness"], 1.0 if step < _CLOSE * abs(value) else -1.0)
        field["anchor"] = value if field["closeness"] > _MIN_CLOSE_SHARE else 0.0
    before = value - field["mean"]
    field["mean"] += before / field["numbers"]
    field["spread"] += before * (value - field["mean"])
    field["trend"] += before * (field["numbers"] - 1) / 2
    field["is_clock"] = field["declared"] != AS_NUMBER and _is_clock(field)


@inline
def _is_clock(field: Record) -> bool:
    """A clock runs with the stream. In a backfill sorted by label it would predict the label perfectly.

    Any number is one while it keeps setting new extremes, until it jumps about or wraps round.
    A timestamp needs less: twice the 2·ln n extremes of a random order or, if it is jittered, a clear trend.
    """
    n = float(field["numbers"])
    if field["extremes"] > max(_MIN_EXTREMES, _MIN_EXTREME_SHARE * n) and field["jumps"] < _MAX_JUMP_SHARE:
        return True
    if np.isnan(epoch_seconds(field["previous"])):
        return False
    correlation = abs(field["trend"]) / np.sqrt(field["spread"] * n**3 / 12)
    has_trend = correlation > max(_MIN_CORRELATION, 4 / np.sqrt(n)) and field["high"] < field["low"] * CENTURY_RATIO
    return bool(has_trend or field["extremes"] > 4 * np.log(n) + 2)


@inline
def _observe_novelty(field: Record, is_new: bool, values: int) -> None:
    """An identifier leaves its pairs, which would only fill memory."""
    field["arrivals"] += 1
    field["novelty"] += (is_new - field["novelty"]) / min(field["arrivals"], _NOVELTY_VALUES)
    field["is_identifier"] |= values > _MIN_IDENTIFIERS and field["novelty"] > _IDENTIFIER_NOVELTY
    field["is_identifier"] &= field["novelty"] > _CATEGORY_NOVELTY


@inline
def _digits_in(text: Array, start: int, stop: int) -> float:
    """As one number. It rises or falls with a serial number, wherever in the string that stands."""
    number = 0.0
    for at in range(start, stop):
        number = 10 * number + byte_at(text, at) - ZERO if is_digit(byte_at(text, at)) else number
    return number if number < _MAX_SERIAL else 0.0


@step
def _observe_new_string(field: Record, text: Array, start: int, stop: int, missed_changes: float) -> None:
    """Ids that sort by time share their first characters with their neighbours, and so with a run of one label."""
    at, length = 0, min(stop - start, SPELLING_BYTES)
    while at < length - 1 and text[start + at] == field["highest"][at]:
        at += 1
    rises = text[start + at] > field["highest"][at]
    for i in range(at, SPELLING_BYTES if rises else at):
        field["highest"][i] = text[start + i] if i < length else 0
    field["rising"] = _follow(field["rising"], rises)
    field["rising_in_runs"] = (field["rising_in_runs"] + missed_changes) * (field["rising"] > _MIN_RISING_SHARE)
    field["is_serial"] = field["rising_in_runs"] > _SERIAL_CHANGES


@step
def update_fields(tables: Tables, scratch: Scratch, text: Array, label: int) -> None:
    """Update the fields of the event just counted."""
    for i in range(scratch.event[0]["fields"]):
        field = tables.fields[scratch.fields[i]]
        field["events"], field["time_share"] = field["events"] + 1, _follow(field["time_share"], 0.0)
    if tables.header[0]["method"] != WEIGHTED:
        return
    expected_changes = _observe_label(tables, label)
    missed_changes = 0.0 if labels_are_mixed(tables.header[0]) else expected_changes
    observed = spelt = ABSENT  # where the last such value starts
    for f in range(scratch.event[0]["tokens"]):  # features are in the order of their tokens
        group, code, span = tables.groups[scratch.tokens[f]["group"]], scratch.tokens[f]["code"], scratch.spans[f]
        field, kind = tables.fields[group["field"]], group["kind"]
        if kind == QUANTITY and code & TAG_BITS == TIME_TAG:
            field["time_share"] += 1 / _RECENT_VALUES
            if not field["is_day_first"] and starts_with_day(text, span["start"], span["stop"]):
                field["is_day_first"], field["numbers"] = True, 0  # the earlier dates were misread
        if kind == NUMBER or kind == QUANTITY:
            _observe_number(field, np.uint64(code if kind == NUMBER else code & ~TAG_BITS).view(np.float64))
            observed = span["start"]
        elif kind == CATEGORY or kind == EXACT:
            is_new = scratch.bin_rows[scratch.features[f]["first"] + 1] == ABSENT
            _observe_novelty(field, is_new, group["values"] * (kind == CATEGORY))
        elif kind == N_GRAMS and span["start"] != spelt:  # the first of a new string
            _observe_new_string(field, text, span["start"], span["stop"], missed_changes)
            spelt, digits = span["start"], _digits_in(text, span["start"], span["stop"])
            if (
                digits
                and span["start"] != observed
                and not tables.groups[scratch.tokens[f]["group"] - N_GRAMS + NUMBER]["values"]
            ):
                _observe_number(field, digits)
