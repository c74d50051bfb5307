"""One value of an event to its atoms: a category, a number and its exact value, or words and phrases."""

import numpy as np

from nbstream.model.kernels.alphabet import CHARACTERS, GLYPH, LETTER, ROLE_SHIFT, SEPARATOR, SPACE, SYMBOL
from nbstream.model.kernels.compiler import inline, step
from nbstream.model.kernels.hashing import EMPTY_HASH, combine, extend
from nbstream.model.kernels.literals import (
    BLANK,
    DOT,
    MINUS,
    category_code,
    code_as_written,
    is_digit,
    read_moment,
    read_number,
)
from nbstream.model.kernels.state import (
    ABSENT,
    AS_CATEGORY,
    AS_NUMBER,
    AS_TEXT,
    CATEGORY,
    EXACT,
    NUMBER,
    PHRASES,
    SLOTS_PER_FIELD,
    UNDECLARED,
    WEIGHTED,
    WORDS,
    Array,
    State,
    Work,
)
from nbstream.model.limits import MAX_EVENT_VALUES

QUOTE, BACKSLASH, LETTER_U = b'"\\u'
MAX_CATEGORY_CHARACTERS = 64
_RANGE_SHIFT = np.uint64(52 - 2)  # `bayes` and `frequency` count a declared number in four ranges per doubling


@inline
def _emit(work: Work, slot: int, code: np.uint64, start: int, stop: int) -> None:
    """Atoms past the limit are counted but overwrite one spare place: the event will be refused."""
    at = np.uint64(min(work.event[0]["atoms"], MAX_EVENT_VALUES))
    work.atoms[at]["slot"], work.atoms[at]["code"] = slot, code
    work.spans[at]["start"], work.spans[at]["stop"] = start, stop
    work.event[0]["atoms"] += 1


@inline
def _character(text: Array, at: int) -> tuple[int, int]:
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
def _emit_tokens(work: Work, text: Array, start: int, stop: int, slots: int, is_weighted: bool) -> tuple[bool, int]:
    """Emit each word or glyph, and each pair of neighbours. Returns whether this is prose, and its characters."""
    word, word_start = EMPTY_HASH, ABSENT
    previous, previous_start, previous_role = EMPTY_HASH, ABSENT, SEPARATOR
    is_prose, after_space, characters = False, False, 0
    at = start
    while at < stop or word_start != ABSENT:
        point, length = _character(text, at) if at < stop else (BLANK, 0)
        role, folded = divmod(int(work.alphabet[point]), 1 << ROLE_SHIFT)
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
        _emit(work, slots + WORDS, token, token_start, at)
        if previous_start != ABSENT and (is_weighted or role == previous_role == GLYPH):
            _emit(work, slots + PHRASES, combine(previous, token), previous_start, at)
        previous, previous_start, previous_role = token, token_start, role
        is_prose |= after_space or role == GLYPH
    work.event[0]["repeats"] += 1
    return is_prose, characters


@inline
def _emit_number(work: Work, text: Array, start: int, stop: int, code: np.uint64, slots: int, how: int) -> bool:
    """Emit the value if it spells a number or a moment. `how` is NUMBER, CATEGORY for a range, or EXACT."""
    if stop - start > MAX_CATEGORY_CHARACTERS:
        return False
    value, exact = read_number(text, start, stop)
    if np.isnan(value):
        value, exact = read_moment(text, start, stop), code
        if np.isnan(value):
            return False
    bits = np.float64(value).view(np.uint64)
    if how == NUMBER:
        _emit(work, slots + NUMBER, bits, start, stop)
        _emit(work, slots + EXACT, exact, start, stop)
    else:
        _emit(work, slots + CATEGORY, exact if how == EXACT else bits >> _RANGE_SHIFT, start, stop)
    return True


@inline
def emit_value(
    state: State,
    work: Work,
    text: Array,
    span: tuple[int, int],
    code: np.uint64,
    field: int,
    is_plain: bool,
    lenient: bool,
) -> None:
    """Emit the atoms of one scalar. `code` hashes its bytes, and `is_plain` says that they are ASCII without spaces.

    When `lenient`, a lone word in a field that has held prose is looked up as a word too. It is never
    counted as one, since counts would then depend on the order of events.
    """
    start, stop = span
    event, declared = work.event[0], state.fields[field]["declared"]
    slots = state.tally[0]["max_pairs"] + SLOTS_PER_FIELD * field
    is_weighted = state.tally[0]["method"] == WEIGHTED
    lead = text[np.uint64(start)]
    if declared == AS_CATEGORY:
        code = code_as_written(text, start, stop, code)
    elif declared != AS_TEXT and (is_digit(lead) or lead == MINUS or lead == DOT):
        how = NUMBER if is_weighted else CATEGORY if declared == AS_NUMBER else EXACT
        if _emit_number(work, text, start, stop, code, slots, how):
            return
    has_held_prose = lenient and state.slots[slots + WORDS]["totals"] != ABSENT
    may_be_prose = not is_plain or stop - start > MAX_CATEGORY_CHARACTERS or has_held_prose
    if declared == AS_TEXT or (is_weighted and declared == UNDECLARED and may_be_prose):
        before = event["atoms"]
        is_prose, characters = _emit_tokens(work, text, start, stop, slots, is_weighted)
        if declared == AS_TEXT or (characters > MAX_CATEGORY_CHARACTERS and event["atoms"] > before):
            return
        if not is_prose and has_held_prose:
            event["lone_words"] += 1
        elif not is_prose:
            event["atoms"] = before
    _emit(work, slots + CATEGORY, category_code(text, start, stop, code), start, stop)
