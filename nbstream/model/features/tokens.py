"""One value of an event to its tokens: a category, a number and its exact value, or words and phrases."""

import numpy as np

from nbstream.codecs.json_tokens import BACKSLASH, BLANK, DOT, LETTER_U, MINUS, QUOTE, is_digit
from nbstream.events.batch import PLAIN
from nbstream.events.limits import MAX_EVENT_VALUES
from nbstream.hashing import EMPTY_HASH, combine, extend
from nbstream.jit import ABSENT, Array, Record, inline, step
from nbstream.model.arrays import (
    AS_CATEGORY,
    AS_NUMBER,
    AS_TEXT,
    CATEGORY,
    EXACT,
    NUMBER,
    PHRASES,
    UNDECLARED,
    WEIGHTED,
    WORDS,
    Tables,
    first_group,
)
from nbstream.model.features.alphabet import CHARACTERS, GLYPH, LETTER, ROLE_SHIFT, SEPARATOR, SPACE, SYMBOL
from nbstream.model.features.literals import (
    category_code,
    code_as_written,
    read_moment,
    read_number,
)
from nbstream.model.scratch import TESTING, Scratch

MAX_CATEGORY_CHARACTERS = 64
_RANGE_SHIFT = np.uint64(52 - 2)  # `bayes` and `frequency` count a declared number in four ranges per doubling


@inline
def emit(scratch: Scratch, group: int, code: np.uint64, start: int, stop: int) -> None:
    """Tokens past the limit are counted but overwrite one spare place: the event will be refused."""
    at = np.uint64(min(scratch.event[0]["tokens"], MAX_EVENT_VALUES))
    scratch.tokens[at]["group"], scratch.tokens[at]["code"] = group, code
    scratch.spans[at]["start"], scratch.spans[at]["stop"] = start, stop
    scratch.event[0]["tokens"] += 1


@inline
def character_at(text: Array, at: int) -> tuple[int, int]:
    """The code point at `at` and its length in bytes. An escape is a quote, a backslash or a control character."""
    lead = int(text[np.uint64(at)])
    if lead == BACKSLASH:
        if text[at + 1] == QUOTE or text[at + 1] == BACKSLASH:
            return QUOTE, 2
        return BLANK, 6 if text[at + 1] == LETTER_U else 2
    if lead < 0x80:
        return lead, 1
    length = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    point = lead & (0x7F >> length)
    for i in range(1, length):
        point = (point << 6) | (text[at + i] & 0x3F)
    return point if point < CHARACTERS else QUOTE, length


@step
def emit_words(
    scratch: Scratch, text: Array, start: int, stop: int, words: int, phrases: int, is_weighted: bool
) -> tuple[bool, int]:
    """Emit each word or glyph, and each pair of neighbours. Returns whether this is prose, and its characters."""
    word, word_start = EMPTY_HASH, ABSENT
    previous, previous_start, previous_role = EMPTY_HASH, ABSENT, SEPARATOR
    is_prose, after_space, characters = False, False, 0
    at = start
    while at < stop or word_start != ABSENT:
        point, length = character_at(text, at) if at < stop else (BLANK, 0)
        role, folded = divmod(int(scratch.alphabet[point]), 1 << ROLE_SHIFT)
        if role == LETTER:
            word = extend(word, folded)
            word_start = at if word_start == ABSENT else word_start
            at, characters = at + length, characters + 1
            continue
        if word_start != ABSENT:  # the word ends here; this character is read again next
            token, token_start, role = word, word_start, LETTER
            word, word_start = EMPTY_HASH, ABSENT
        else:
            token, token_start = extend(EMPTY_HASH, folded), at
            at, characters = at + length, characters + 1
            after_space |= role == SPACE and previous_start != ABSENT
            if role != GLYPH and not (role == SYMBOL and is_weighted):
                continue
        emit(scratch, words, token, token_start, at)
        if previous_start != ABSENT and phrases != ABSENT and (is_weighted or role == previous_role == GLYPH):
            emit(scratch, phrases, combine(previous, token), previous_start, at)
        previous, previous_start, previous_role = token, token_start, role
        is_prose |= after_space or role == GLYPH
    scratch.event[0]["repeats"] += 1
    return is_prose, characters


@inline
def _emit_number(scratch: Scratch, text: Array, start: int, stop: int, code: np.uint64, groups: int, how: int) -> float:
    """Emit and return the number or moment that it spells, if any. `how`: NUMBER, CATEGORY for a range, or EXACT."""
    if stop - start > MAX_CATEGORY_CHARACTERS:
        return np.nan
    value, exact = read_number(text, start, stop)
    if np.isnan(value):
        value, exact = read_moment(text, start, stop), code
        if np.isnan(value):
            return np.nan
    bits = np.float64(value).view(np.uint64)
    if how == NUMBER:
        emit(scratch, groups + NUMBER, bits, start, stop)
        emit(scratch, groups + EXACT, exact, start, stop)
    else:
        emit(scratch, groups + CATEGORY, exact if how == EXACT else bits >> _RANGE_SHIFT, start, stop)
    return value


@inline
def emit_value(tables: Tables, scratch: Scratch, text: Array, value: Record, field: int) -> float:
    """Emit the tokens of one value. Returns it if it is a number, and otherwise NaN.

    To be scored, a lone word in a field that has held prose is looked up as a word too. It is never
    counted as one, since counts would then depend on the order of events.
    """
    start, stop, code = int(np.int64(value["start"])), int(np.int64(value["stop"])), value["code"]
    event, declared = scratch.event[0], tables.fields[np.uint32(field)]["declared"]
    groups = first_group(field)
    is_weighted = tables.header[0]["method"] == WEIGHTED
    lead = text[np.uint64(start)]
    if declared == AS_CATEGORY:
        code = code_as_written(text, start, stop, code)
    elif declared != AS_TEXT and (is_digit(lead) or lead == MINUS or lead == DOT):
        how = NUMBER if is_weighted else CATEGORY if declared == AS_NUMBER else EXACT
        number = _emit_number(scratch, text, start, stop, code, groups, how)
        if not np.isnan(number):
            return number
    has_held_prose = event["purpose"] <= TESTING and tables.groups[np.uint32(groups + WORDS)]["totals"] != ABSENT
    may_be_prose = value["form"] != PLAIN or stop - start > MAX_CATEGORY_CHARACTERS or has_held_prose
    if declared == AS_TEXT or (is_weighted and declared == UNDECLARED and may_be_prose):
        before = event["tokens"]
        is_prose, characters = emit_words(scratch, text, start, stop, groups + WORDS, groups + PHRASES, is_weighted)
        if declared == AS_TEXT or (characters > MAX_CATEGORY_CHARACTERS and event["tokens"] > before):
            return np.nan
        if not is_prose and has_held_prose:
            event["counts_differently"] = True
        elif not is_prose:
            event["tokens"] = before
    emit(scratch, groups + CATEGORY, category_code(text, start, stop, code), start, stop)
    return np.nan
