"""Adding an event's terms to the counts, and taking them away."""

import numpy as np

from nbstream.model.kernels.arithmetic import row_total
from nbstream.model.kernels.compiler import inline, step
from nbstream.model.kernels.hashing import locate
from nbstream.model.kernels.state import ABSENT, CLASS_ROW, NUMBER, PAIR, SPELLING_BYTES, Array, Record, State, Work

_ROUNDING = 1e-9  # what is left after a subtraction is rounding error if it is this small a share


@inline
def mass_of(tally: Record, weight: float, tick: float) -> float:
    """What an event adds to a count: weight × 2^(tick − origin)."""
    return weight if tick == tally["origin"] else weight * np.exp2(tick - tally["origin"])


@inline
def _less(count: float, mass: float) -> float:
    return count - mass if count - mass > _ROUNDING * mass else 0.0


@step
def missing_rows(work: Work) -> int:
    missing = 0
    for cell in range(work.event[0]["cells"]):
        missing += work.cell_rows[cell] == ABSENT
    return missing


@step
def _open_row(state: State, work: Work, text: Array, term: Record, cell: int) -> int:
    """The row for a cell that had none. An earlier term of this event may have opened it."""
    tally, slot = state.tally[0], state.slots[term["slot"]]
    at = locate(state.row_index, state.keys, work.cell_keys[cell])
    if state.row_index[at] != ABSENT:
        return state.row_index[at]  # type: ignore[no-any-return]
    row: int = tally["rows"]
    tally["rows"] += 1
    state.row_index[at], state.keys[row] = row, work.cell_keys[cell]
    if cell == term["first"]:
        slot["totals"], state.owners[row] = row, ABSENT
        return row
    state.owners[row] = term["slot"]
    if slot["kind"] != NUMBER and slot["kind"] != PAIR:
        span = work.spans[term["atom"]]
        for i in range(min(span["stop"] - span["start"], SPELLING_BYTES)):
            state.spellings[row, i] = text[span["start"] + i]
    return row


@step
def add(state: State, work: Work, text: Array, label: int, mass: float) -> None:
    counts, classes = state.counts, state.tally[0]["classes"]
    counts[CLASS_ROW, label] += mass
    for t in range(work.event[0]["terms"]):
        term = work.terms[t]
        for cell in range(term["first"], term["stop"]):
            row = work.cell_rows[cell]
            if row == ABSENT:
                row = _open_row(state, work, text, term, cell)
            if cell != term["first"] and counts[row, label] == 0 and row_total(counts, row, classes) == 0:
                state.slots[term["slot"]]["values"] += mass > 0
            counts[row, label] += mass


@step
def subtract(state: State, work: Work, label: int, mass: float) -> bool:
    """Take an event out of the counts, keeping the old ones for `restore`. Returns whether all of it was there."""
    counts, cells = state.counts, work.event[0]["cells"]
    work.cell_counts[cells] = counts[CLASS_ROW, label]
    was_there = counts[CLASS_ROW, label] >= mass * (1 - _ROUNDING)
    counts[CLASS_ROW, label] = _less(counts[CLASS_ROW, label], mass)
    for t in range(work.event[0]["terms"]):
        term = work.terms[t]
        for cell in range(term["first"], term["stop"]):
            row = work.cell_rows[cell]
            count = work.cell_counts[cell] = 0.0 if row == ABSENT else counts[row, label]
            was_there &= term["partner"] != ABSENT or count >= mass * (1 - _ROUNDING)
            if row != ABSENT:
                counts[row, label] = _less(count, mass)
    return was_there  # type: ignore[no-any-return]


@step
def restore(state: State, work: Work, label: int) -> None:
    """Undo `subtract` to the last bit."""
    cells = work.event[0]["cells"]
    state.counts[CLASS_ROW, label] = work.cell_counts[cells]
    for cell in range(cells - 1, -1, -1):
        if work.cell_rows[cell] != ABSENT:
            state.counts[work.cell_rows[cell], label] = work.cell_counts[cell]


@step
def release_emptied(state: State, work: Work, mass: float) -> None:
    """After `subtract`: values whose last count went are no longer among their slot's distinct values."""
    for t in range(work.event[0]["terms"]):
        term = work.terms[t]
        for cell in range(term["first"] + 1, term["stop"]):
            took_the_last = work.cell_counts[cell] > 0 and _less(work.cell_counts[cell], mass) == 0
            if took_the_last and row_total(state.counts, work.cell_rows[cell], state.tally[0]["classes"]) == 0:
                state.slots[term["slot"]]["values"] -= 1
