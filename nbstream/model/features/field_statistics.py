"""Statistics of each field, which find those that only look informative: clocks and identifiers."""

import numpy as np

from nbstream.jit import Record, inline, step
from nbstream.model.arrays import AS_NUMBER, CATEGORY, NUMBER, WEIGHTED, Scratch, Tables

_MIN_EXTREMES, _MIN_EXTREME_SHARE = 50, 0.01
_JUMP_SHARE_OF_RANGE, _JUMP_MEMORY_EVENTS, _MAX_JUMP_SHARE = 0.05, 32, 0.4
_YEAR_2000, _YEAR_2100 = 0.946e9, 4.1e9  # in seconds since 1970
_CENTURY_RATIO = _YEAR_2100 / _YEAR_2000
_MIN_CORRELATION = 0.5
_MIN_IDENTIFIERS, _MIN_IDENTIFIER_SHARE = 2000, 0.8


@inline
def _is_timestamp(field: Record) -> bool:
    """Whether the latest number is a date of this century in seconds, milli-, micro- or nanoseconds."""
    is_date = False
    for unit in (1.0, 1e3, 1e6, 1e9):
        is_date |= _YEAR_2000 * unit < field["previous"] < _YEAR_2100 * unit
    return is_date


@inline
def _observe(field: Record, value: float) -> None:
    if field["numbers"] == 0:
        field["low"] = field["high"] = field["previous"] = value
    field["numbers"] += 1
    field["extremes"] += value < field["low"] or value > field["high"]
    field["low"], field["high"] = min(field["low"], value), max(field["high"], value)
    jumped = abs(value - field["previous"]) > _JUMP_SHARE_OF_RANGE * (field["high"] - field["low"])
    field["jumps"] += (jumped - field["jumps"]) / _JUMP_MEMORY_EVENTS
    field["previous"] = value
    before = value - field["mean"]
    field["mean"] += before / field["numbers"]
    field["spread"] += before * (value - field["mean"])
    field["trend"] += before * (field["numbers"] - 1) / 2


@inline
def _is_clock(field: Record) -> bool:
    """A clock runs with the stream. In a backfill sorted by label it would predict the label perfectly.

    Any number is one while it keeps setting new extremes, until it jumps about: then a file was only sorted by it.
    A timestamp needs less: twice the 2·ln n extremes of a random order or, if it is jittered, a clear trend.
    """
    n = float(field["numbers"])
    if field["extremes"] > max(_MIN_EXTREMES, _MIN_EXTREME_SHARE * n) and field["jumps"] < _MAX_JUMP_SHARE:
        return True
    if not _is_timestamp(field):
        return False
    correlation = abs(field["trend"]) / np.sqrt(field["spread"] * n**3 / 12)
    has_trend = correlation > max(_MIN_CORRELATION, 4 / np.sqrt(n)) and field["high"] < field["low"] * _CENTURY_RATIO
    return bool(has_trend or field["extremes"] > 4 * np.log(n) + 2)


@step
def update_fields(tables: Tables, scratch: Scratch) -> None:
    """Update the fields of the event just counted. An identifier leaves its pairs, which would only fill memory."""
    for i in range(scratch.event[0]["fields"]):
        tables.fields[scratch.fields[i]]["events"] += 1
    for token in range(scratch.event[0]["tokens"] if tables.header[0]["method"] == WEIGHTED else 0):
        group = tables.groups[scratch.tokens[token]["group"]]
        field = tables.fields[group["field"]]
        if group["kind"] == NUMBER:
            _observe(field, np.uint64(scratch.tokens[token]["code"]).view(np.float64))
            field["is_clock"] = field["declared"] != AS_NUMBER and _is_clock(field)
        elif group["kind"] == CATEGORY and group["values"] > _MIN_IDENTIFIERS:
            field["is_identifier"] |= group["values"] > _MIN_IDENTIFIER_SHARE * tables.header[0]["trained"]
