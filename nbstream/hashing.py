"""64-bit keys, and the open-addressing index that finds them. Snapshots hold these keys: never change them."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from nbstream.jit import ABSENT, Array, inline, kernel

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
def hash_of(text: Array, start: int, stop: int) -> np.uint64:
    code = EMPTY_HASH
    for at in range(start, stop):
        code = extend(code, text[np.uint64(at)])
    return code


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
def _find_all(index: Array, keys: Array, wanted: Array, rows: Array) -> None:
    for i in range(len(wanted)):
        rows[i] = index[locate(index, keys, wanted[i])]


def find_all(index: Array, keys: Array, wanted: Array) -> Array:
    """The row of each wanted key, or ABSENT."""
    rows = np.empty(len(wanted), np.int32)
    _find_all(index, keys, np.array(wanted, np.uint64), rows)
    return rows


def index_of(keys: Array, used: int) -> Array:
    """An index of the first `used` keys, at most half full once all of `keys` are in it."""
    index = np.full(1 << (2 * len(keys) - 1).bit_length(), ABSENT, np.int32)
    enter(index, keys, 0, used)
    return index


def name_keys(names: Iterable[str]) -> Array:
    """The keys by which ids and labels are remembered."""
    digests = [blake2b(name.encode(errors="surrogatepass"), digest_size=8).digest() for name in names]
    return np.frombuffer(b"".join(digests), "<u8")


@inline
def clear_index(room: Array, entries: int) -> int:
    """Make an index for this many entries at the start of `room`, which is eight times as long. Returns its size."""
    size = 16
    while size < 4 * entries:
        size *= 2
    for at in range(size):
        room[at] = ABSENT
    return size
