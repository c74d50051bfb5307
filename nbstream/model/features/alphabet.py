"""What each character is to the tokenizer, as a table: its case-folded form in the low bits, its role above."""

import functools

import numpy as np
import regex

from nbstream.jit import Array

SEPARATOR, SPACE, LETTER, GLYPH, SYMBOL = range(5)  # a glyph is a character of a script without spaces
ROLE_SHIFT = 24
CHARACTERS = 0x32400  # up to the last Han extension

_UNSPACED = ("Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")
_PATTERNS = {
    SPACE: r"\s+",
    LETTER: r"[\p{L}\p{M}\p{N}\u200c\u200d]+",
    GLYPH: r"(?V1)[[\p{L}\p{M}]&&[ー" + "".join(rf"\p{{{script}}}" for script in _UNSPACED) + "]]+",
    SYMBOL: r"[\p{Sc}\p{So}!?%！？]+",
}


@functools.cache
def alphabet() -> Array:
    table = np.arange(CHARACTERS, dtype="<u4")
    everything = table.tobytes().decode("utf-32-le", "surrogatepass")
    for character in regex.findall(r"\p{Changes_When_Casefolded}", everything):
        folded = character.casefold()
        table[ord(character)] = ord(folded if len(folded) == 1 else character.lower()[0])
    roles = np.zeros_like(table)
    for role, pattern in _PATTERNS.items():
        for run in regex.finditer(pattern, everything):
            roles[run.start() : run.end()] = role
    table |= roles << ROLE_SHIFT
    return table
