"""Much the same tokens as nbstream takes."""

import regex

_WORD = regex.compile(r"\w+")
_HAN = regex.compile(r"\p{Han}+")


def words(text: str) -> dict[str, int]:
    """Distinct case-folded words, and for Chinese its characters and their pairs."""
    text = text.casefold()
    if text.isascii():
        return dict.fromkeys(_WORD.findall(text), 1)
    pieces = [run[at : at + size] for run in _HAN.findall(text) for size in (1, 2) for at in range(len(run) - size + 1)]
    return dict.fromkeys(_WORD.findall(_HAN.sub(" ", text)) + pieces, 1)
