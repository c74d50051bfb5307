"""What a value spells: a number, an ISO date-time or a boolean, whether or not it came in quotes."""

import numpy as np

from nbstream.codecs.json_tokens import BLANK, DOT, LETTER_E, LOWER_CASE, MINUS, PLUS, ZERO, is_digit
from nbstream.hashing import EMPTY_HASH, combine, extend
from nbstream.jit import Array, inline, step

COLON, LETTER_A, LETTER_T, LETTER_Z = b":atz"
DAY_SECONDS = 86_400
_MAX_EXPONENT = 308
_POWERS_OF_TEN = np.array([float(f"1e{power}") for power in range(_MAX_EXPONENT + 1)])
_TRUE = np.frombuffer(b"true", np.uint8)
_FALSE = np.frombuffer(b"false", np.uint8)
_DAYS_TO_1970 = 719_469


@inline
def is_letter(byte: int) -> bool:
    return LETTER_A <= byte | LOWER_CASE <= LETTER_Z


@inline
def whole_number(text: Array, start: int, count: int, stop: int) -> int:
    """The whole number spelt by `count` bytes, or -1."""
    if count < 1 or start + count > stop:
        return -1
    value = 0
    for at in range(start, start + count):
        if not is_digit(text[at]):
            return -1
        value = 10 * value + int(text[at]) - ZERO
    return value


@inline
def read_number(text: Array, start: int, stop: int) -> tuple[float, np.uint64]:
    """A number's value (NaN if it is none) and a hash of all its digits, the same for 12, 12.0 and 1.2e1."""
    is_negative = text[start] == MINUS
    first = at = start + is_negative
    if at + 1 < stop and text[at] == ZERO and is_digit(text[at + 1]):
        return np.nan, EMPTY_HASH
    running, digits = 0.0, np.uint64(0)
    mantissa, significant = running, digits
    point, last = -1, at
    while at < stop:
        if is_digit(text[at]):
            digit = int(text[at]) - ZERO
            running, digits = 10 * running + digit, np.uint64(10) * digits + np.uint64(digit)
            if digit:
                mantissa, significant, last = running, digits, at
        elif text[at] == DOT and point < 0:
            point = at
        else:
            break
        at += 1
    if at - first == int(point >= 0):
        return np.nan, EMPTY_HASH
    point = at if point < 0 else point
    exponent = point - last - (last < point)
    if at < stop:
        sign = text[at + 1]
        power_start = at + 1 + ((sign == MINUS) | (sign == PLUS))
        power = whole_number(text, power_start, stop - power_start, min(stop, power_start + 3))
        if text[at] | LOWER_CASE != LETTER_E or power < 0:
            return np.nan, EMPTY_HASH
        exponent += -power if sign == MINUS else power
    if mantissa == 0:
        return 0.0, np.uint64(0)
    scale = _POWERS_OF_TEN[min(abs(exponent), _MAX_EXPONENT)]
    value = min(mantissa * scale, _POWERS_OF_TEN[-1]) if exponent >= 0 else mantissa / scale
    return -value if is_negative else value, combine(significant, np.uint64(2 * exponent + is_negative))


@inline
def days_since_1970(year: int, month: int, day: int) -> int:
    year -= month < 3  # years that start in March put the leap day last
    days = 365 * year + year // 4 - year // 100 + year // 400 + (153 * ((month + 9) % 12) + 2) // 5 + day
    return days - _DAYS_TO_1970


@step
def read_moment(text: Array, start: int, stop: int) -> float:
    """Seconds since 1970 for 2027-01-02, with or without T17:21[:17[.5]][Z or +01:00]; else NaN."""
    year, month = whole_number(text, start, 4, stop), whole_number(text, start + 5, 2, stop)
    day = whole_number(text, start + 8, 2, stop)
    if min(year, month - 1, day - 1) < 0 or month > 12 or text[start + 4] != MINUS or text[start + 7] != MINUS:
        return np.nan
    seconds = float(DAY_SECONDS * days_since_1970(year, month, day))
    if start + 10 == stop:
        return seconds
    hour, minute = whole_number(text, start + 11, 2, stop), whole_number(text, start + 14, 2, stop)
    if min(hour, minute) < 0 or (text[start + 10] | LOWER_CASE != LETTER_T and text[start + 10] != BLANK):
        return np.nan
    seconds += 3600 * hour + 60 * minute
    if text[start + 16] == COLON:
        seconds += max(0, whole_number(text, start + 17, 2, stop))
    at = start + 16
    while at < stop and (is_digit(text[at]) or text[at] == COLON or text[at] == DOT):
        at += 1
    if at == stop or (at + 1 == stop and text[at] | LOWER_CASE == LETTER_Z):
        return seconds
    hours = whole_number(text, at + 1, 2, stop)
    if hours < 0 or stop - at > 6 or (text[at] != PLUS and text[at] != MINUS):
        return np.nan
    offset: int = 3600 * hours + 60 * max(0, whole_number(text, stop - 2, 2, stop)) * (stop - at > 3)
    return seconds - offset if text[at] == PLUS else seconds + offset


@inline
def category_code(text: Array, start: int, stop: int, code: np.uint64) -> np.uint64:
    """`code`, but one code for true, "true", "True" and "TRUE": files spell booleans in all these ways."""
    if not 4 <= stop - start <= 5:
        return code
    word = _TRUE if stop - start == 4 else _FALSE
    folded = EMPTY_HASH
    for i in range(len(word)):
        if text[start + i] | LOWER_CASE != word[i]:
            return code
        folded = extend(folded, word[i])
    return folded


@step
def code_as_written(text: Array, start: int, stop: int, code: np.uint64) -> np.uint64:
    """`code`, so that 1.10 is not 1.1. But 12.0 is 12: exports write whole numbers so in a column with gaps."""
    if stop - start < 3 or text[stop - 2] != DOT or text[stop - 1] != ZERO:
        return code
    whole = EMPTY_HASH
    for at in range(start, stop - 2):
        if not (is_digit(text[at]) or (at == start and text[at] == MINUS)):
            return code
        whole = extend(whole, text[at])
    return whole
