"""At the memory limit, the rarest values of the slots that hold the most go."""

import numpy as np

from nbstream.model.kernels.hashing import enter
from nbstream.model.kernels.state import ABSENT, Array, State

_ROWS_PER_MOVE = 16_384  # rows move in place, a few at a time, so that evicting needs no second copy


def choose_victims(state: State, count: int) -> Array:
    """A mask of at least `count` rows, if there are so many: the largest slots are cut down to one size."""
    rows = state.tally[0]["rows"]
    owners = state.owners[:rows]
    sizes = np.bincount(owners + 1, minlength=len(state.slots) + 1)[1:]
    low, high = 0, int(sizes.max())
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if np.maximum(sizes - middle, 0).sum() >= count else (low, middle - 1)
    victims = np.zeros(rows, bool)
    totals = state.counts[:rows] @ np.ones(state.counts.shape[1])
    for slot in np.flatnonzero(sizes > low):
        members = np.flatnonzero(owners == slot)
        excess, rarity = len(members) - low, totals[members]
        threshold = np.partition(rarity, excess - 1)[excess - 1]
        rarer = members[rarity < threshold]
        victims[rarer] = True
        victims[members[rarity == threshold][: excess - len(rarer)]] = True  # the oldest of equals
    return victims


def remove_rows(state: State, victims: Array) -> None:
    kept = np.flatnonzero(~victims)
    for array in (state.keys, state.owners, state.spellings, state.counts):
        for start in range(0, len(kept), _ROWS_PER_MOVE):
            moved = array.take(kept[start : start + _ROWS_PER_MOVE], axis=0)
            array[start : start + len(moved)] = moved
        array[len(kept) : len(victims)] = 0
    totals = state.slots["totals"]
    totals[totals != ABSENT] = np.searchsorted(kept, totals[totals != ABSENT])
    state.row_index[:] = ABSENT
    enter(state.row_index, state.keys, 0, len(kept))
    state.tally[0]["rows"] = len(kept)
    state.tally[0]["evicted"] += len(victims) - len(kept)
