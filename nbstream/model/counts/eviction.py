"""At the memory limit, the rarest values of the groups that hold the most go."""

import numpy as np

from nbstream.hashing import enter
from nbstream.jit import ABSENT, Array
from nbstream.model.arrays import Tables

_ROWS_PER_MOVE = 16_384  # rows move in place, a few at a time, so that evicting needs no second copy


def choose_victims(tables: Tables, count: int) -> Array:
    """A mask of at least `count` rows, if there are so many: the largest groups are cut down to one size."""
    rows = tables.header[0]["rows"]
    owners = tables.owners[:rows]
    sizes = np.bincount(owners + 1, minlength=len(tables.groups) + 1)[1:]
    low, high = 0, int(sizes.max())
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if np.maximum(sizes - middle, 0).sum() >= count else (low, middle - 1)
    victims = np.zeros(rows, bool)
    totals = tables.counts[:rows] @ np.ones(tables.counts.shape[1])
    for group in np.flatnonzero(sizes > low):
        members = np.flatnonzero(owners == group)
        excess, rarity = len(members) - low, totals[members]
        threshold = np.partition(rarity, excess - 1)[excess - 1]
        rarer = members[rarity < threshold]
        victims[rarer] = True
        victims[members[rarity == threshold][: excess - len(rarer)]] = True  # the oldest of equals
    return victims


def _move_up(array: Array, kept: Array, rows: int) -> None:
    for start in range(0, len(kept), _ROWS_PER_MOVE):
        moved = array.take(kept[start : start + _ROWS_PER_MOVE], axis=0)
        array[start : start + len(moved)] = moved
    array[len(kept) : rows] = 0


def close_gaps(tables: Tables, victims: Array) -> None:
    kept = np.flatnonzero(~victims)
    for array in (tables.keys, tables.owners, tables.spellings, tables.counts):
        _move_up(array, kept, len(victims))
    _move_up(tables.coefficients, kept[kept < len(tables.coefficients)], len(victims))
    totals = tables.groups["totals"]
    totals[totals != ABSENT] = np.searchsorted(kept, totals[totals != ABSENT])
    tables.row_index[:] = ABSENT
    enter(tables.row_index, tables.keys, 0, len(kept))
    tables.header[0]["rows"] = len(kept)
