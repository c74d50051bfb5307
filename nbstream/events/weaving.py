"""Columns of JSON pieces to one line for each row. Formatting each row in Python would cost as much as scoring it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson

from nbstream.model.kernels.compiler import kernel
from nbstream.model.kernels.state import Array

_NEWLINE = ord("\n")  # which compact JSON never holds
_WORD_BYTES = 8


class Column(NamedTuple):
    """Row i gets piece `picks[i]`, or else piece i."""

    pieces: bytes  # with newlines between them
    length: int  # in pieces
    picks: Array | int | None = None


def constant(text: bytes) -> Column:
    return Column(text, 1, 0)


def numbers(values: Array | Sequence[int]) -> Column:
    return Column(orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].replace(b",", b"\n"), len(values))


def scalars(values: Sequence[Any]) -> Column:
    indented = orjson.dumps(values, option=orjson.OPT_INDENT_2)
    return Column(indented[len(b"[\n  ") : -len(b"\n]")].replace(b",\n  ", b"\n"), len(values))


def woven(columns: Sequence[Column], rows: int) -> list[bytes]:
    pool = np.frombuffer(b"\n".join([b"", *(it.pieces for it in columns), bytes(_WORD_BYTES)]), np.uint8)
    breaks = np.flatnonzero(pool == _NEWLINE)
    picks, in_order, first = np.empty((len(columns), rows), np.uint32), np.arange(rows), 0
    for at, column in enumerate(columns):
        picks[at] = first + (in_order if column.picks is None else column.picks)
        first += column.length
    text = np.empty(_length(breaks, picks) + _WORD_BYTES, np.uint8)
    _splice(_words(pool), breaks, picks, _words(text))
    return text[: -_WORD_BYTES - 1].tobytes().split(b"\n")


def _words(text: Array) -> Array:
    """The eight bytes at each position, to be copied in one move."""
    return np.ndarray(len(text) - _WORD_BYTES + 1, np.uint64, text, strides=(1,))


@kernel
def _length(breaks: Array, picks: Array) -> int:
    length: int = picks.shape[1]
    for pick in picks.flat:
        length += breaks[np.uint32(pick + 1)] - breaks[pick] - 1
    return length


@kernel
def _splice(pool: Array, breaks: Array, picks: Array, text: Array) -> None:
    """A piece's last word runs past its end, and the next piece overwrites that."""
    end = 0
    for row in range(picks.shape[1]):
        for column in range(len(picks)):
            start, stop = breaks[picks[column, row]] + 1, breaks[np.uint32(picks[column, row] + 1)]
            while start < stop:
                text[np.uint64(end)] = pool[np.uint64(start)]
                start, end = start + _WORD_BYTES, end + _WORD_BYTES
            end -= start - stop
        text[np.uint64(end)] = _NEWLINE
        end += 1
