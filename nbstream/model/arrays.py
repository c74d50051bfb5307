"""Allocating the arrays that the kernels work on."""

import numpy as np

from nbstream.model.kernels import state as layout
from nbstream.model.kernels.alphabet import alphabet
from nbstream.model.kernels.hashing import enter
from nbstream.model.kernels.state import ABSENT, SLOTS_PER_FIELD, Array, State, Work
from nbstream.model.kernels.terms import NUMBER_LEVELS, PAIR_LEVELS
from nbstream.model.limits import MAX_DEPTH, MAX_EVENT_FIELDS, MAX_EVENT_VALUES

_INITIAL_PRIOR_WEIGHT = 0.5
_MAX_MEMOS, _MEMO_BYTES = 1 << 15, 8 << 20


def resized(array: Array, length: int, used: int) -> Array:
    """The first `used` rows, then zeros. Zeros take no memory until they are written to."""
    larger = np.zeros((length, *array.shape[1:]), array.dtype)
    larger[:used] = array[:used]
    return larger


def index_of(keys: Array, used: int) -> Array:
    """An index of the first `used` keys, at most half full once all of `keys` are in it."""
    index = np.full(1 << (2 * len(keys) - 1).bit_length(), ABSENT, np.int32)
    enter(index, keys, 0, used)
    return index


def packed(samples: Array, arena: Array, length: int) -> tuple[Array, Array]:
    """Copies of the samples and of their atoms, moved to the start of an arena of this length."""
    samples, atoms = samples.copy(), samples["atoms"]
    starts = np.cumsum(atoms) - atoms
    sources = np.repeat(samples["start"] - starts, atoms)
    sources += np.arange(len(sources))
    samples["start"] = starts
    moved = np.zeros(length, layout.ATOM)
    np.take(arena, sources, out=moved[: len(sources)], mode="clip")
    return samples, moved


def empty_state(pairs: int) -> State:
    """A state with no classes or fields: only the row of class counts, and the slots for pairs."""
    tally = np.zeros(1, layout.TALLY)
    tally[["max_pairs", "rows", "unit"]] = pairs, 1, 1.0
    tally["prior_weight"][["average", "trial"]] = _INITIAL_PRIOR_WEIGHT
    slots = np.zeros(pairs + SLOTS_PER_FIELD, layout.SLOT)
    slots["totals"] = ABSENT
    keys, field_keys = np.zeros(1, np.uint64), np.zeros(1, np.uint64)
    return State(
        tally=tally,
        classes=np.zeros(2, layout.CLASS),
        fields=np.zeros(1, layout.FIELD),
        field_keys=field_keys,
        field_index=index_of(field_keys, 0),
        slots=slots,
        keys=keys,
        owners=np.full(1, ABSENT, np.int32),
        spellings=np.zeros((1, layout.SPELLING_BYTES), np.uint8),
        counts=np.zeros((1, 2)),
        row_index=index_of(keys, 1),
        samples=np.zeros(0, layout.SAMPLE),
        arena=np.zeros(0, layout.ATOM),
    )


def work_for(state: State) -> Work:
    """Scratch space for the largest event allowed, at the state's present room for fields and classes."""
    pairs, classes = int(state.tally[0]["max_pairs"]), len(state.classes)
    atoms = MAX_EVENT_VALUES + 1
    cells = atoms * (NUMBER_LEVELS + 1) + pairs * (PAIR_LEVELS + 1)
    places = min(len(state.slots), pairs + SLOTS_PER_FIELD * MAX_EVENT_FIELDS)
    memos = 1 + min(_MAX_MEMOS, 1 << (_MEMO_BYTES // (8 * classes)).bit_length() - 1)
    return Work(
        event=np.zeros(1, layout.EVENT),
        alphabet=alphabet(),
        nesting=np.zeros(MAX_DEPTH + 1, layout.NESTING),
        atoms=np.empty(atoms, layout.ATOM),
        spans=np.empty(atoms, layout.SPAN),
        seen=np.empty(8 * atoms, np.int32),
        field_visits=np.zeros(len(state.fields), layout.VISIT),
        halves=np.zeros(len(state.fields), layout.HALF),
        slot_visits=np.zeros(len(state.slots), layout.VISIT),
        terms=np.empty(atoms + pairs, layout.TERM),
        cell_keys=np.empty(cells, np.uint64),
        cell_rows=np.empty(cells, np.int32),
        cell_counts=np.empty(cells),
        memo=np.zeros(memos, layout.MEMO),
        memo_evidence=np.empty((memos, classes)),
        places=np.empty(places, layout.PLACE),
        products=np.empty(places * classes),
        evidence=np.empty(places * classes),
        ratios=np.empty(classes),
        rarities=np.empty(classes),
        loudest=np.empty(classes),
        priors=np.empty(classes),
        scores=np.empty(classes),
    )
