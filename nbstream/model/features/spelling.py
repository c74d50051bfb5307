"""The spelling of a string that was never seen: its parts, and its character 2-grams and 4-grams.

A spelling is counted once for each value and class, so a common value says no more than a rare one.
"""

import numpy as np

from nbstream.codecs.json_tokens import BLANK
from nbstream.hashing import combine, join
from nbstream.jit import ABSENT, Array, Record, inline, step
from nbstream.model.arrays import CATEGORY, N_GRAMS, PARTS, Tables
from nbstream.model.features.alphabet import ROLE_SHIFT
from nbstream.model.features.bins import is_consulted, row_of
from nbstream.model.features.literals import category_code
from nbstream.model.features.tokens import MAX_CATEGORY_CHARACTERS, character_at, emit, emit_words
from nbstream.model.methods.arithmetic import row_total
from nbstream.model.scratch import SCORING, TESTING, Scratch

_MAX_CHARACTERS = 200
_START, _END = np.uint64(1), np.uint64(2)
# After this many errors in tuning, a spelling with no weight is counted for only a few values. It can still earn one.
_TRIAL_ERRORS, _IDLE_ONE_IN = 300, np.uint64(32)


@inline
def _is_new(tables: Tables, scratch: Scratch, salt: np.uint64, code: np.uint64) -> bool:
    """To the model when scoring; to the event's class when counting."""
    event, row = scratch.event[0], row_of(tables, combine(salt, code))
    if row == ABSENT or row_total(tables.counts, row, tables.header[0]["classes"]) <= event["own_count"]:
        return True
    is_new_to_class = event["label"] != ABSENT and tables.counts[row, event["label"]] <= event["own_count"]
    event["counts_differently"] |= is_new_to_class
    event["has_known_spelling"] |= is_new_to_class
    return bool(is_new_to_class and event["purpose"] > TESTING)


@inline
def _is_wanted(scratch: Scratch, group: Record, field: Record, code: np.uint64) -> bool:
    is_on_trial = field["spelling_errors"] < _TRIAL_ERRORS or combine(code, code) % _IDLE_ONE_IN == 0
    return is_consulted(group) or (scratch.event[0]["purpose"] != SCORING and is_on_trial)


@inline
def _emit_n_grams(scratch: Scratch, text: Array, start: int, stop: int, group: int) -> None:
    at, previous = start, _START
    pair = last_pair = np.uint64(0)
    while at <= stop:
        point, length = character_at(text, at) if at < stop else (0, 1)
        character = np.uint64(scratch.alphabet[point] & ((1 << ROLE_SHIFT) - 1)) if at < stop else _END
        pair, last_pair, earlier_pair = previous << np.uint64(ROLE_SHIFT) | character, pair, last_pair
        emit(scratch, group, pair, start, stop)
        if earlier_pair:
            emit(scratch, group, join(earlier_pair, pair), start, stop)
        at, previous = at + length, character
    scratch.event[0]["repeats"] += 1


@step
def emit_spelling(tables: Tables, scratch: Scratch, text: Array, value: Record, field: Record, groups: int) -> None:
    start, stop, code = int(np.int64(value["start"])), int(np.int64(value["stop"])), value["code"]
    wants_parts = _is_wanted(scratch, tables.groups[groups + PARTS], field, code)
    wants_n_grams = _is_wanted(scratch, tables.groups[groups + N_GRAMS], field, code)
    if not (wants_parts or wants_n_grams) or stop - start > 4 * _MAX_CHARACTERS:
        return
    if not _is_new(tables, scratch, tables.groups[groups + CATEGORY]["salt"], category_code(text, start, stop, code)):
        return
    characters = spaces = 0
    for at in range(start, stop):
        characters += text[np.uint64(at)] & 0xC0 != 0x80
        spaces += text[np.uint64(at)] == BLANK
    if wants_parts and not spaces and characters <= MAX_CATEGORY_CHARACTERS:  # others have been split into words
        before = scratch.event[0]["tokens"]
        if emit_words(scratch, text, start, stop, groups + PARTS, ABSENT, True)[0]:
            scratch.event[0]["tokens"] = before
    if wants_n_grams and characters <= _MAX_CHARACTERS:
        _emit_n_grams(scratch, text, start, stop, groups + N_GRAMS)
