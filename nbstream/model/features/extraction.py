"""One event's values to its tokens."""

from typing import NamedTuple

import numpy as np

from nbstream.errors import BadEventError
from nbstream.events.limits import MAX_EVENT_FIELDS, MAX_EVENT_VALUES
from nbstream.hashing import clear_index, combine, locate
from nbstream.jit import ABSENT, Array, inline, step
from nbstream.model.arrays import IGNORED, WEIGHTED, WORDS, Tables
from nbstream.model.features.further_readings import emit_further, emit_presence
from nbstream.model.features.tokens import emit_value
from nbstream.model.scratch import CHECKING, Scratch

FINE, TOO_MANY_FIELDS, TOO_MANY_VALUES, NOT_LEARNED = range(4)


class Events(NamedTuple):
    """The part of an EventBatch that kernels read."""

    text: Array
    values: Array
    bounds: Array
    routes: Array


def error_for(fault: int) -> BadEventError:
    if fault == TOO_MANY_FIELDS:
        return BadEventError("too_many_fields", f"the event has over {MAX_EVENT_FIELDS} fields: send fewer")
    if fault == TOO_MANY_VALUES:
        return BadEventError("too_large", f"the event has over {MAX_EVENT_VALUES} values: shorten its text or arrays")
    return BadEventError("not_learned", "this event was not learned with this label and weight")


@step
def _has_too_many_fields(scratch: Scratch, events: Events, i: int, reads_further: bool) -> bool:
    index, count = scratch.distinct_field_index[: clear_index(scratch.distinct_field_index, MAX_EVENT_FIELDS)], 0
    for v in range(events.bounds[i], events.bounds[i + 1]):
        at = locate(index, scratch.distinct_field_keys, events.values[v]["field"])
        if index[at] == ABSENT and (reads_further or not events.values[v]["is_unwrapped"]):
            index[at], scratch.distinct_field_keys[count] = count, events.values[v]["field"]
            count += 1
        if count > MAX_EVENT_FIELDS:
            return True
    return False


@step
def _drop_repeats(tables: Tables, scratch: Scratch) -> None:
    """Values are a set, except that `bayes` and `frequency` count a word as often as it occurs."""
    event, tokens, spans = scratch.event[0], scratch.tokens, scratch.spans
    index, kept = scratch.token_index[: clear_index(scratch.token_index, event["tokens"])], 0
    counts_words = tables.header[0]["method"] != WEIGHTED
    for i in range(event["tokens"]):
        code, group = tokens[i]["code"], tokens[i]["group"]
        key = scratch.token_keys[np.uint64(kept)] = combine(np.uint64(group), code)
        at = locate(index, scratch.token_keys, key)
        if index[at] == ABSENT or (counts_words and tables.groups[group]["kind"] >= WORDS):
            index[at], token, span = kept, tokens[np.uint64(kept)], spans[np.uint64(kept)]
            token["code"], token["group"], span["start"], span["stop"] = (
                code,
                group,
                spans[i]["start"],
                spans[i]["stop"],
            )
            kept += 1
    event["tokens"] = kept


@inline
def _visit(scratch: Scratch, field: int) -> None:
    event = scratch.event[0]
    if scratch.field_visits[np.uint32(field)] == event["serial"]:
        event["repeats"] += 1
    else:
        scratch.field_visits[np.uint32(field)], scratch.fields[np.uint64(event["fields"])] = event["serial"], field
        event["fields"] += 1


@step
def _extract(tables: Tables, scratch: Scratch, events: Events, i: int, reads_further: bool) -> int:
    event, first, stop = scratch.event[0], events.bounds[i], events.bounds[i + 1]
    event["serial"] += 1
    event["tokens"] = event["fields"] = event["unknown_values"] = event["repeats"] = 0
    event["counts_differently"] = event["has_known_spelling"] = False
    if stop - first > MAX_EVENT_FIELDS and _has_too_many_fields(scratch, events, i, reads_further):
        return TOO_MANY_FIELDS
    for v in range(first, stop):
        value = events.values[np.uint64(v)]
        if value["is_unwrapped"] and not reads_further:
            continue
        field = tables.field_index[locate(tables.field_index, tables.field_keys, value["field"])]
        if field == ABSENT:
            event["unknown_values"] += 1
        elif tables.fields[np.uint32(field)]["declared"] != IGNORED:
            _visit(scratch, field)
            number = emit_value(tables, scratch, events.text, value, field)
            if not np.isnan(number):
                scratch.number_visits[np.uint32(field)] = event["serial"]
            if reads_further:
                emit_further(tables, scratch, events.text, value, number, field)
    if reads_further:
        emit_presence(tables, scratch)
    if event["tokens"] > MAX_EVENT_VALUES:
        return TOO_MANY_VALUES
    if event["repeats"]:
        _drop_repeats(tables, scratch)
    return FINE


@inline
def extract(tables: Tables, scratch: Scratch, events: Events, i: int, purpose: int) -> int:
    """Fill `scratch.tokens` from event i, leaving out fields that are unknown or ignored. Returns its fault.

    Further readings are left out where they would take the event past a limit.
    """
    scratch.event[0]["purpose"] = purpose
    reads_further = tables.header[0]["method"] == WEIGHTED and purpose != CHECKING
    if reads_further and _extract(tables, scratch, events, i, reads_further) == FINE:
        return FINE
    return _extract(tables, scratch, events, i, False)
