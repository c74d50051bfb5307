"""What one term says about each class. While the model stands still, that is worked out once and kept in a memo."""

import numpy as np

from nbstream.model.kernels.arithmetic import on_grid, row_total
from nbstream.model.kernels.compiler import unrolled
from nbstream.model.kernels.state import ABSENT, PHRASES, WEIGHTED, WORDS, Record, State, Work
from nbstream.model.kernels.terms import look_up

# How many events' worth of the estimate above a count is smoothed with.
_VALUE_STRENGTH_PER_CLASS, _WORD_STRENGTH_PER_CLASS, _FINER_CELL_STRENGTH = 0.5, 0.3, 6.0
_MIN_RATIO = 1e-4


@unrolled
def _weigh(state: State, work: Work, term: Record, at: np.uint64, classes: int) -> None:
    """p(class | value) / q(class).

    q is the class's share of the slot's values (counts plus one), and p = (n(value, class) + m·q) / (n(value) + m).
    A number's finer cells are each smoothed toward the cell above in the same way.
    """
    counts, ratios, rarities, unit = state.counts, work.ratios, work.rarities, state.tally[0]["unit"]
    totals, kind = np.uint32(work.cell_rows[np.uint32(term["first"])]), state.slots[np.uint32(term["slot"])]["kind"]
    total = row_total(counts, totals, classes) + classes * unit
    per_class = _WORD_STRENGTH_PER_CLASS if kind == WORDS or kind == PHRASES else _VALUE_STRENGTH_PER_CLASS
    strength = unit * work.event[0]["effective_classes"] * per_class
    for c in range(classes):
        ratios[c], rarities[c] = 1.0, total / (counts[totals, c] + unit)
    for cell in range(term["first"] + 1, term["stop"]):
        row = work.cell_rows[np.uint32(cell)]
        if row == ABSENT:
            break
        scale = 1 / (row_total(counts, row, classes) + strength)
        for c in range(classes):
            ratios[c] = (counts[np.uint32(row), c] * rarities[c] + strength * ratios[c]) * scale
        strength = unit * _FINER_CELL_STRENGTH
    for c in range(classes):
        work.memo_evidence[at, c] = max(_MIN_RATIO, min(ratios[c], work.loudest[c]))


@unrolled
def _smooth(state: State, work: Work, term: Record, at: np.uint64, classes: int) -> None:
    """log P(value | class) = log (n(value, class) + α) / (n(field, class) + α × distinct values)."""
    alpha = state.tally[0]["alpha"] * state.tally[0]["unit"]
    totals, row = work.cell_rows[term["first"]], work.cell_rows[term["first"] + 1]
    for c in range(classes):
        count = state.counts[row, c] + alpha
        total = state.counts[totals, c] + alpha * state.slots[term["slot"]]["values"]
        work.memo_evidence[at, c] = on_grid(np.log(count / max(count, total))) if count > 0 else -np.inf


@unrolled
def is_known(state: State, work: Work, term: Record, classes: int) -> bool:
    row = work.cell_rows[np.uint32(term["first"] + 1)]
    return row != ABSENT and row_total(state.counts, row, classes) > 0


@unrolled
def evidence_of(state: State, work: Work, term: Record, classes: int) -> np.uint64:
    """Set the term's `is_known`, and return the row of `work.memo_evidence` that holds its evidence for now."""
    event, key = work.event[0], work.cell_keys[np.uint32(term["stop"] - 1)]  # the finest cell implies the others
    spare = np.uint64(len(work.memo) - 1)
    at = spare if event["is_learning"] else key & (spare - np.uint64(1))
    entry = work.memo[at]
    if event["is_learning"] or entry["key"] != key or entry["epoch"] != event["epoch"]:
        if not event["is_learning"]:
            look_up(state, work, term)
        entry["key"], entry["epoch"], entry["is_known"] = key, event["epoch"], is_known(state, work, term, classes)
        if entry["is_known"] and state.tally[0]["method"] == WEIGHTED:
            _weigh(state, work, term, at, classes)
        elif entry["is_known"]:
            _smooth(state, work, term, at, classes)
    term["is_known"] = entry["is_known"]
    return at
