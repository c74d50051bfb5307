"""What else `weighted` reads in a value, beside its category, number or words. Each reading must earn its weight."""

import numpy as np

from nbstream.codecs.json_tokens import MINUS
from nbstream.hashing import EMPTY_HASH, combine
from nbstream.jit import Array, Record, inline, step
from nbstream.model.arrays import (
    AS_NUMBER,
    CALENDAR,
    CATEGORY,
    OFFSET,
    POSITION,
    PRESENCE,
    QUANTITY,
    UNDECLARED,
    Tables,
    first_group,
)
from nbstream.model.features.bins import is_consulted, tagged
from nbstream.model.features.field_statistics import TIME_TAG, labels_are_mixed
from nbstream.model.features.quantities import read_quantity
from nbstream.model.features.spelling import emit_spelling
from nbstream.model.features.times import HOURS, epoch_seconds, hour_and_weekday, read_time
from nbstream.model.features.tokens import MAX_CATEGORY_CHARACTERS, emit
from nbstream.model.scratch import SCORING, TESTING, Scratch

_FEW_VALUES, _BINNED_POSITIONS = 30, 4
_ISO_DATE_BYTES = len("2027-01-04")


@inline
def _emit_calendar(
    tables: Tables, scratch: Scratch, value: Record, field: Record, group: int, seconds: float, has: tuple[bool, bool]
) -> None:
    """While labels come in runs, a clock's hour would stand for the run, so it is not counted."""
    is_misleading = field["is_clock"] and not labels_are_mixed(tables.header[0])
    (hour, weekday), (has_year, has_time_of_day) = hour_and_weekday(seconds), has
    if is_misleading:
        scratch.event[0]["counts_differently"] = True
        if scratch.event[0]["purpose"] > TESTING:
            return
    if has_time_of_day:
        emit(scratch, group, np.uint64(hour), value["start"], value["stop"])
    if has_year:
        emit(scratch, group, np.uint64(HOURS + weekday), value["start"], value["stop"])


@step
def _emit_further(tables: Tables, scratch: Scratch, text: Array, value: Record, number: float, field: int) -> None:
    record, groups = tables.fields[np.uint32(field)], first_group(field)
    start, stop = int(np.int64(value["start"])), int(np.int64(value["stop"]))
    is_short, is_number = stop - start <= MAX_CATEGORY_CHARACTERS, not np.isnan(number)
    seconds, offset, has_year, has_time_of_day = epoch_seconds(number), 0, True, True
    if is_short and (not is_number or (stop - start >= _ISO_DATE_BYTES and text[start + 7] == MINUS)):
        seconds, offset, has_year, has_time_of_day = read_time(text, start, stop, record["is_day_first"])
    is_time, unit = not np.isnan(seconds), combine(EMPTY_HASH, EMPTY_HASH)
    if is_time:
        _emit_calendar(tables, scratch, value, record, groups + CALENDAR, seconds, (has_year, has_time_of_day))
    if is_number:
        if value["position"]:
            emit(scratch, groups + POSITION, tagged(number, np.uint64(value["position"])), start, stop)
        if 0 < value["position"] <= _BINNED_POSITIONS:  # short arrays, such as coordinates, need ranges too
            emit(scratch, groups + QUANTITY, tagged(number, combine(unit, np.uint64(value["position"]))), start, stop)
    elif is_time:
        number = seconds - offset
        emit(scratch, groups + QUANTITY, tagged(number, TIME_TAG), start, stop)
    else:
        number, unit = read_quantity(text, start, stop) if is_short else (np.nan, unit)
        if not np.isnan(number):
            emit(scratch, groups + QUANTITY, tagged(number, combine(unit, EMPTY_HASH)), start, stop)
        emit_spelling(tables, scratch, text, value, record, groups)
    if record["anchor"] and not (np.isnan(number) or record["is_clock"]):
        emit(scratch, groups + OFFSET, tagged(number - record["anchor"], np.uint64(0)), start, stop)


@inline
def emit_further(tables: Tables, scratch: Scratch, text: Array, value: Record, number: float, field: int) -> None:
    """`number` is NaN unless the value has been read as one. Ordinary numbers and categories end here."""
    record, groups = tables.fields[np.uint32(field)], first_group(field)
    if scratch.event[0]["purpose"] == SCORING and not record["has_further_weight"]:
        return
    if np.isnan(number):
        categories = tables.groups[np.uint32(groups + CATEGORY)]["values"]
        is_long = value["stop"] - value["start"] > MAX_CATEGORY_CHARACTERS
        is_wanted = is_long or categories >= _FEW_VALUES or 2 * categories >= record["events"]
    else:
        may_be_time = value["stop"] - value["start"] >= _ISO_DATE_BYTES
        is_wanted = may_be_time or value["position"] > 0 or record["anchor"] != 0
    if is_wanted and (record["declared"] == UNDECLARED or record["declared"] == AS_NUMBER):
        _emit_further(tables, scratch, text, value, number, field)


@inline
def emit_presence(tables: Tables, scratch: Scratch) -> None:
    """For each optional field: whether this event has nothing, a string or a number there."""
    event = scratch.event[0]
    for i in range(event["optional_fields"]):
        field = scratch.optional_fields[i]
        group = first_group(field) + PRESENCE
        has_value = scratch.field_visits[field] == event["serial"]
        if event["purpose"] != SCORING or is_consulted(tables.groups[group]):
            emit(scratch, group, np.uint64(int(has_value) + (scratch.number_visits[field] == event["serial"])), 0, 0)
