"""JSON's strings, numbers and words. Each reader checks one, and returns where it ends, or INVALID.

Every record is followed by a zero byte, which no token can hold, so reading forward never leaves the buffer.
"""

import numpy as np

from nbstream.hashing import extend
from nbstream.jit import Array, inline, step

INVALID = -1
QUOTE, BACKSLASH, BLANK, MINUS, PLUS, DOT, ZERO, NINE, LETTER_E, LETTER_U = b'"\\ -+.09eu'
LOWER_CASE = 0x20
USUAL, UNUSUAL, EXTREME = range(3)  # a number: spelt as orjson would, maybe not, or maybe too large for a float

_REPLACEMENT_CHARACTER = 0xFFFD
_EXACT_DIGITS, _INTEGER_DIGITS, _SAFE_LENGTH = 15, 18, 100
_HEX_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)
_ESCAPES = dict(zip(b'"\\bfnrt', b'"\\\b\f\n\r\t', strict=True))


def _by_byte(values: dict[int, int], default: int = 0) -> Array:
    return np.array([values.get(byte, default) for byte in range(256)], np.int8)


_IS_PLAIN = _by_byte({byte: 1 for byte in range(BLANK + 1, 0x80) if byte not in (QUOTE, BACKSLASH)})
_IS_SPACE = _by_byte(dict.fromkeys(b" \t\r\n", 1))
_HEX_VALUE = _by_byte({byte: int(chr(byte), 16) for byte in b"0123456789abcdefABCDEF"}, INVALID)
_UNESCAPED = _by_byte(_ESCAPES | {ord("/"): ord("/")})
_ESCAPED = _by_byte({character: letter for letter, character in _ESCAPES.items()})


@inline
def byte_at(text: Array, at: int) -> int:
    return np.int64(text[np.uint64(at)])  # type: ignore[return-value]


@inline
def is_digit(byte: int) -> bool:
    return ZERO <= byte <= NINE


@inline
def skip_space(text: Array, at: int) -> int:
    while _IS_SPACE[text[np.uint64(at)]]:
        at += 1
    return at


@inline
def read_word(text: Array, at: int, word: Array) -> int:
    for i in range(len(word)):
        if byte_at(text, at + i) != word[i]:
            return INVALID
    return at + len(word)


@inline
def _skip_digits(text: Array, at: int) -> int:
    while is_digit(byte_at(text, at)):
        at += 1
    return at


@inline
def read_number(text: Array, start: int) -> tuple[int, int]:
    """Also returns whether its spelling is USUAL, UNUSUAL or EXTREME."""
    whole = start + (byte_at(text, start) == MINUS)
    at, starts_with_zero = _skip_digits(text, whole), byte_at(text, whole) == ZERO
    if at == whole or (starts_with_zero and at > whole + 1):
        return INVALID, USUAL
    is_usual = at - whole <= _INTEGER_DIGITS + 1 if whole == start else at - whole <= _INTEGER_DIGITS
    is_usual &= not (starts_with_zero and whole > start)
    if byte_at(text, at) == DOT:
        fraction = at + 1
        at = _skip_digits(text, fraction)
        if at == fraction:
            return INVALID, USUAL
        is_usual = at - whole <= _EXACT_DIGITS + 1 and (at == fraction + 1 or byte_at(text, at - 1) != ZERO)
        if starts_with_zero and at > fraction + 4:  # from 0.0000x down, orjson may write an exponent
            is_usual &= max(text[fraction], text[fraction + 1], text[fraction + 2], text[fraction + 3]) != ZERO
    if byte_at(text, at) | LOWER_CASE == LETTER_E:
        exponent = at + 1 + (byte_at(text, at + 1) == PLUS or byte_at(text, at + 1) == MINUS)
        at = _skip_digits(text, exponent)
        if at == exponent:
            return INVALID, USUAL
        return at, UNUSUAL if at - exponent <= 2 and at - start < _SAFE_LENGTH else EXTREME
    return at, USUAL if is_usual else UNUSUAL if at - start < _SAFE_LENGTH else EXTREME


@inline
def _utf8_length(text: Array, at: int) -> int:
    """Of a character that is not ASCII. Zero if it is cut short, overlong, a surrogate or past U+10FFFF."""
    lead, second = byte_at(text, at), byte_at(text, at + 1)
    low = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
    high = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
    if not (0xC2 <= lead <= 0xF4 and low <= second <= high):
        return 0
    length = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    for i in range(2, length):
        if byte_at(text, at + i) & 0xC0 != 0x80:
            return 0
    return length


@inline
def _code_unit(text: Array, at: int) -> int:
    """The number in the \\uXXXX at `at`."""
    if byte_at(text, at) != BACKSLASH or byte_at(text, at + 1) != LETTER_U:
        return INVALID
    unit = 0
    for i in range(2, 6):
        digit = byte_at(_HEX_VALUE, byte_at(text, at + i))
        if digit == INVALID:
            return INVALID
        unit = 16 * unit + digit
    return unit


@inline
def _read_escape(text: Array, at: int) -> tuple[int, int]:
    """Also returns its code point. Half a surrogate pair is the replacement character."""
    point = byte_at(_UNESCAPED, byte_at(text, at + 1))
    if point:
        return at + 2, point
    point = _code_unit(text, at)
    if point == INVALID:
        return INVALID, 0
    low = _code_unit(text, at + 6) if 0xD800 <= point < 0xDC00 else INVALID
    if 0xDC00 <= low < 0xE000:
        return at + 12, 0x10000 + ((point - 0xD800) << 10) + low - 0xDC00
    return at + 6, _REPLACEMENT_CHARACTER if 0xD800 <= point < 0xE000 else point


@inline
def _write_character(text: Array, at: int, point: int) -> int:
    """As orjson would, which is never longer than the escape that it came from."""
    if point < 0x80 and _ESCAPED[point]:
        text[at], text[at + 1] = BACKSLASH, _ESCAPED[point]
        return at + 2
    if point < BLANK:
        text[at], text[at + 1], text[at + 2], text[at + 3] = BACKSLASH, LETTER_U, ZERO, ZERO
        text[at + 4], text[at + 5] = _HEX_DIGITS[point >> 4], _HEX_DIGITS[point & 15]
        return at + 6
    more = int(point >= 0x80) + int(point >= 0x800) + int(point >= 0x10000)
    text[at] = (0xFF80 >> more & 0xFF) | point >> 6 * more if more else point
    for i in range(1, more + 1):
        text[at + i] = 0x80 | (point >> 6 * (more - i) & 0x3F)
    return at + more + 1


@step
def _read_rest_of_string(text: Array, at: int, code: np.uint64) -> tuple[int, int, np.uint64]:
    stop = at
    while byte_at(text, at) != QUOTE:
        byte = byte_at(text, at)
        if BLANK <= byte < 0x80 and byte != BACKSLASH:
            text[np.uint64(stop)], code = byte, extend(code, byte)
            at, stop = at + 1, stop + 1
            continue
        if byte == BACKSLASH:
            at, point = _read_escape(text, at)
            length = 0 if at == INVALID else _write_character(text, stop, point) - stop
        else:
            length = 0 if byte < BLANK else _utf8_length(text, at)
            for i in range(length):
                text[np.uint64(stop + i)] = text[np.uint64(at + i)]
            at += length
        if length == 0:
            return INVALID, stop, code
        for i in range(length):
            code = extend(code, byte_at(text, stop + i))
        stop += length
    for i in range(stop, at + 1):
        text[i] = QUOTE if i == stop else BLANK
    return at + 1, stop, code


@inline
def read_string(text: Array, at: int, code: np.uint64) -> tuple[int, int, np.uint64, bool]:
    """From after its opening quote. Escapes are rewritten in place, so that a string has one spelling and one hash.

    Also returns where its closing quote now stands, `code` extended by its text, and whether it is plain.
    """
    while _IS_PLAIN[text[np.uint64(at)]]:
        at, code = at + 1, extend(code, byte_at(text, at))
    if byte_at(text, at) == QUOTE:
        return at + 1, at, code, True
    end, stop, code = _read_rest_of_string(text, at, code)
    return end, stop, code, False
