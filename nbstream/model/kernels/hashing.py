"""64-bit keys, and the open-addressing index that finds them. Snapshots hold these keys: never change them."""

import numpy as np

from nbstream.model.kernels.compiler import inline, kernel
from nbstream.model.kernels.state import ABSENT, Array

EMPTY_HASH = np.uint64(0xCBF29CE484222325)
_FNV_PRIME = np.uint64(0x100000001B3)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_SCRAMBLE = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)


@inline
def extend(state: np.uint64, unit: int) -> np.uint64:
    """FNV-1a: the hash of a sequence that is one byte or character longer."""
    return (state ^ np.uint64(unit)) * _FNV_PRIME


@inline
def join(first: np.uint64, second: np.uint64) -> np.uint64:
    """A key for two well-mixed keys in this order."""
    return first * _GOLDEN + second


@inline
def combine(first: np.uint64, second: np.uint64) -> np.uint64:
    """A well-mixed key for two values in this order."""
    key = join(first, second)
    key = (key ^ (key >> _HALF)) * _SCRAMBLE
    return key ^ (key >> _HALF)


@inline
def locate(index: Array, keys: Array, key: np.uint64) -> np.uint64:
    """Where `index` holds the row of `key`, or would. Its length is a power of two, and it is never full."""
    mask = np.uint64(len(index) - 1)
    at = key & mask
    while index[at] != ABSENT and keys[np.uint32(index[at])] != key:
        at = (at + np.uint64(1)) & mask
    return at


@kernel
def enter(index: Array, keys: Array, start: int, stop: int) -> None:
    """Add the rows from `start` to `stop` to the index."""
    for row in range(start, stop):
        index[locate(index, keys, keys[row])] = row


@kernel
def find_all(index: Array, keys: Array, wanted: Array, rows: Array) -> None:
    for i in range(len(wanted)):
        rows[i] = index[locate(index, keys, wanted[i])]
