"""Numbers as people write them: $1,234.50, 1.234,50 €, 89.7ms, +12, (40)."""

import numpy as np

from nbstream.codecs.json_tokens import BLANK, DOT, MINUS, PLUS, ZERO, byte_at, is_digit
from nbstream.hashing import EMPTY_HASH, extend
from nbstream.jit import Array, inline, step
from nbstream.model.features.literals import is_letter

_COMMA, _APOSTROPHE, _OPEN_BRACKET, _CLOSE_BRACKET = b",'()"
_MAX_UNIT_BYTES, _MAX_SEPARATOR_BYTES = 12, 3
_FIRST_WIDE_BYTE = 0x80


@inline
def _next_digit(text: Array, at: int, stop: int) -> int:
    while at < stop and not is_digit(byte_at(text, at)):
        at += 1
    return at


@inline
def _is_separator(byte: int, length: int) -> bool:
    """Wide ones are spaces that do not break, and curled apostrophes."""
    is_narrow = byte == DOT or byte == _COMMA or byte == BLANK or byte == _APOSTROPHE
    return length <= _MAX_SEPARATOR_BYTES if byte >= _FIRST_WIDE_BYTE else is_narrow and length == 1


@inline
def _read_digits(text: Array, at: int, stop: int) -> tuple[float, int]:
    """The value of digits with separators, or NaN, and where they end.

    The last separator is the decimal mark, unless it can be one of thousands. A lone dot never is.
    """
    value, run, last, before = 0.0, 0, 0, 0
    while True:
        run = 0
        while at < stop and is_digit(byte_at(text, at)):
            value, run, at = 10 * value + byte_at(text, at) - ZERO, run + 1, at + 1
        following = _next_digit(text, at, stop)
        if following == stop or not _is_separator(byte_at(text, at), following - at):
            break
        if last and not 2 <= run <= 3:  # India groups by two
            return np.nan, at
        before, last, at = last, byte_at(text, at), following
    is_thousands = run == 3 and value >= 1000 and (last == before or (before == 0 and last != DOT))
    if last == 0 or is_thousands:
        return value, at
    return value / 10.0**run if last != before and (last == DOT or last == _COMMA) else np.nan, at


@step
def read_quantity(text: Array, start: int, stop: int) -> tuple[float, np.uint64]:
    """Its value, or NaN, and a hash of the currency or unit around it."""
    first = _next_digit(text, start, min(stop, start + _MAX_UNIT_BYTES))
    if first == stop or not is_digit(byte_at(text, first)):
        return np.nan, EMPTY_HASH
    value, end = _read_digits(text, first, stop)
    if stop - end > _MAX_UNIT_BYTES or _next_digit(text, end, stop) < stop:
        return np.nan, EMPTY_HASH
    unit = EMPTY_HASH
    for at in range(start, stop):
        byte = byte_at(text, at)
        if first <= at < end or byte == BLANK or byte == PLUS or byte == _CLOSE_BRACKET:
            continue
        if byte == _OPEN_BRACKET or (byte == MINUS and not is_letter(byte_at(text, at - 1))):
            value = -abs(value)
        else:
            unit = extend(unit, byte)
    return value, unit
