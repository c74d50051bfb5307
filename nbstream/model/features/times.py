"""Dates and times in their usual spellings, with English names.

2026-03-01 10:00:00 UTC | Sun, 01 Mar 2026 10:00:00 +0100 | 01/Mar/2026:10:00:00 | 1.3.2026 | 20260301T100000Z | 1:45 PM
"""

import numpy as np

from nbstream.codecs.json_tokens import BLANK, DOT, LOWER_CASE, MINUS, PLUS, byte_at, is_digit
from nbstream.jit import ABSENT, Array, inline, step
from nbstream.model.features.literals import COLON, DAY_SECONDS, days_since_1970, is_letter, whole_number

HOURS, WEEKDAYS = 24, 7
_THURSDAY = 3  # 1970-01-01
_YEAR_2000, _YEAR_2100 = 0.946e9, 4.1e9  # in seconds since 1970
CENTURY_RATIO = _YEAR_2100 / _YEAR_2000
_COMMA, _SLASH, _OPEN_SQUARE, _OPEN_ROUND = b",/[("
_MAX_WORD_LETTERS, _MAX_ZONE_LETTERS = 9, 5
_NAMES = b"jan feb mar apr may jun jul aug sep oct nov dec am pm mon tue wed thu fri sat sun t at st nd rd th"
_WORDS = np.array([int.from_bytes(it) for it in _NAMES.split()])
_MONTHS, _AM, _PM = 12, 12, 13
_NO_YEAR, _FIRST_SHORT_YEAR = 2000, 69


@inline
def epoch_seconds(number: float) -> float:
    """If it is a date of this century in seconds, milli-, micro- or nanoseconds; else NaN."""
    if number > _YEAR_2000:
        for unit in (1.0, 1e3, 1e6, 1e9):
            if _YEAR_2000 * unit < number < _YEAR_2100 * unit:
                return number / unit
    return np.nan


@inline
def hour_and_weekday(seconds: float) -> tuple[int, int]:
    """Monday is 0."""
    return int(seconds // 3600) % HOURS, (int(seconds // DAY_SECONDS) + _THURSDAY) % WEEKDAYS


@inline
def starts_with_day(text: Array, start: int, stop: int) -> bool:
    """Whether a date shows that its field puts the day before the month."""
    return whole_number(text, start, 2, stop) > _MONTHS and (text[start + 2] == _SLASH or text[start + 2] == MINUS)


@step
def _end_of_digits(text: Array, at: int, stop: int) -> int:
    while at < stop and is_digit(byte_at(text, at)):
        at += 1
    return at


@inline
def _read_word(text: Array, at: int, stop: int) -> tuple[int, int]:
    """Its place among the names, by its first three letters, or ABSENT; and where it ends."""
    end, letters = at, 0
    while end < stop and is_letter(byte_at(text, end)):
        letters = letters * 256 + (byte_at(text, end) | LOWER_CASE) if end < at + 3 else letters
        end += 1
    for place in range(len(_WORDS) if end - at <= _MAX_WORD_LETTERS else 0):
        if _WORDS[place] == letters:
            return place, end
    return ABSENT, end


@inline
def _read_clock(text: Array, at: int, end: int, stop: int) -> tuple[int, int]:
    """Seconds since midnight, or ABSENT, and where it ends. Its first digits are from `at` to `end`."""
    width = 2 if end - at == 6 else end - at
    gap = int(end - at != 6)
    hour, minute = whole_number(text, at, width, stop), whole_number(text, at + width + gap, 2, stop)
    second, end = 0, at + width + gap + 2
    if end < stop and (not gap or text[end] == COLON):
        second, end = whole_number(text, end + gap, 2, stop), end + gap + 2
    if end < stop and (text[end] == DOT or text[end] == _COMMA):
        end = _end_of_digits(text, end + 1, stop)
    is_valid = 0 <= hour <= HOURS and 0 <= minute < 60 and second >= 0
    return 3600 * hour + 60 * minute + second if is_valid else ABSENT, end


@step
def read_time(text: Array, start: int, stop: int, is_day_first: bool) -> tuple[float, int, bool, bool]:  # noqa: C901 - the grammar
    """Local seconds since 1970 or NaN, the zone's offset, and whether it has a year and a time of day.

    A time of day alone is seconds since midnight.
    """
    year = month = first = second = clock = ABSENT
    at, offset, failure = start + (text[start] == _OPEN_SQUARE), 0, (np.nan, 0, False, False)
    while at < stop:
        byte, end = byte_at(text, at), _end_of_digits(text, at, stop)
        digits, before = end - at, byte_at(text, at - 1)
        number = whole_number(text, at, min(digits, 8), stop)
        if is_letter(byte):
            word, end = _read_word(text, at, stop)
            if clock != ABSENT and text[end] == _SLASH:
                break  # a zone's name, such as Europe/Paris
            if word == ABSENT and (clock == ABSENT or end - at > _MAX_ZONE_LETTERS or byte & LOWER_CASE):
                return failure
            month = word + 1 if 0 <= word < _MONTHS else month
            if clock != ABSENT and (word == _AM or word == _PM):
                clock = clock % (DAY_SECONDS // 2) + (word == _PM) * DAY_SECONDS // 2
        elif digits == 0:
            if clock != ABSENT and (byte == _OPEN_SQUARE or byte == _OPEN_ROUND or byte == _OPEN_SQUARE + 2):
                break  # a zone's name follows
            if not (byte == BLANK or PLUS <= byte <= COLON):
                return failure
            end = at + 1
        elif clock == ABSENT and ((digits <= 2 and text[end] == COLON) or (digits == 6 and second != ABSENT)):
            clock, end = _read_clock(text, at, end, stop)
            if clock == ABSENT:
                return failure
        elif clock != ABSENT and (before == PLUS or before == MINUS) and digits <= 4 and month + second > 2 * ABSENT:
            end += 3 * (text[end] == COLON)
            minutes = number * 60 if digits <= 2 else number // 100 * 60
            minutes += max(0, whole_number(text, end - 2, 2, stop)) if end - at > 2 else 0
            offset = 60 * minutes if before == PLUS else -60 * minutes
        elif digits == 8 and year == ABSENT and end < stop:
            year, first, second, is_day_first = number // 10_000, number // 100 % 100, number % 100, False
        elif digits == 4 and year == ABSENT:
            year, is_day_first = number, is_day_first and first != ABSENT
        elif digits <= 2 and first == ABSENT:
            first, is_day_first = number, year == ABSENT and (is_day_first or text[end] == DOT or number > _MONTHS)
        elif digits <= 2 and second == ABSENT and month == ABSENT:
            second, is_day_first = number, is_day_first and number <= _MONTHS
        elif digits == 2 and year == ABSENT and (before == _SLASH or before == MINUS or end < stop):
            year = number + (1900 if number >= _FIRST_SHORT_YEAR else 2000)
        else:
            return failure
        at = end
    if clock != ABSENT and year == month == first == ABSENT:
        return float(clock), 0, False, True
    is_named = month != ABSENT
    month, day = (month, first) if is_named else (second, first) if is_day_first else (first, second)
    has_year = 1000 <= year < 3000
    if not (1 <= month <= _MONTHS and 1 <= day <= 31 and (has_year or (is_named and clock != ABSENT))):
        return failure
    days = days_since_1970(year if has_year else _NO_YEAR, month, day)
    return float(days * DAY_SECONDS + max(clock, 0)), offset, has_year, clock != ABSENT
