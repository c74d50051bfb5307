"""Atoms to terms: the rows of counts that an event reads and adds to."""

import numpy as np

from nbstream.model.kernels.compiler import inline, step
from nbstream.model.kernels.hashing import combine, join, locate
from nbstream.model.kernels.state import ABSENT, CATEGORY, EXACT, NUMBER, PAIR, PHRASES, Record, State, Work

# A number falls in nested cells: its sign and exponent, then more and more bits of its mantissa.
NUMBER_LEVELS, NUMBER_BITS_PER_LEVEL = 4, 3
PAIR_LEVELS, PAIR_BITS_PER_LEVEL = 3, 2
MIN_EARNED_WEIGHT = 0.05
_MANTISSA_BITS = 52


@inline
def _cell(code: np.uint64, is_number: bool, bits: int) -> np.uint64:
    """The cell of a number that keeps `bits` of its mantissa, marked with `bits` to tell the levels apart."""
    if not is_number:
        return code
    dropped = np.uint64(_MANTISSA_BITS - bits)
    return (code >> dropped << dropped) + np.uint64(bits)


@inline
def _begin(work: Work, term: int, slot: int, owner: Record, first: int, levels: int) -> Record:
    record = work.terms[np.uint64(term)]
    record["slot"], record["first"], record["stop"] = slot, first, first + 1 + levels
    work.cell_keys[np.uint64(first)], work.cell_rows[np.uint64(first)] = owner["salt"], owner["totals"]
    return record


@inline
def is_consulted(slot: Record) -> bool:
    """Slots that repeat other evidence must earn a weight. Until then they are counted and tuned, but do not score."""
    must_earn = (slot["kind"] == EXACT) | (slot["kind"] >= PHRASES)
    return bool((slot["weight"]["average"] >= MIN_EARNED_WEIGHT) | ~must_earn)


@inline
def _row(state: State, key: np.uint64) -> int:
    return state.row_index[locate(state.row_index, state.keys, key)]  # type: ignore[no-any-return]


@inline
def look_up(state: State, work: Work, term: Record) -> None:
    for cell in range(term["first"] + 1, term["stop"]):
        work.cell_rows[np.uint32(cell)] = _row(state, work.cell_keys[np.uint32(cell)])


@inline
def _mark_pairable(state: State, work: Work) -> None:
    """Note in `halves` the one category or number of each field that has just one, with the keys of its cells."""
    event = work.event[0]
    event["serial"] += 1
    for atom in range(event["atoms"]):
        slot, code = state.slots[np.uint32(work.atoms[atom]["slot"])], work.atoms[atom]["code"]
        field, half = state.fields[np.uint32(slot["field"])], work.halves[np.uint32(slot["field"])]
        if slot["kind"] <= NUMBER and not field["is_identifier"]:
            is_number = slot["kind"] == NUMBER
            half["atom"] = ABSENT if half["serial"] == event["serial"] else atom
            half["serial"], half["is_number"], half["is_clock"] = event["serial"], is_number, field["is_clock"]
            half["coarse"] = combine(slot["salt"], _cell(code, is_number, 0))
            half["middle"] = combine(slot["salt"], _cell(code, is_number, PAIR_BITS_PER_LEVEL))
            half["fine"] = combine(slot["salt"], _cell(code, is_number, 2 * PAIR_BITS_PER_LEVEL))


@inline
def _pairable(work: Work, field: int) -> int:
    half = work.halves[np.uint32(field)]
    return half["atom"] if half["serial"] == work.event[0]["serial"] else ABSENT


@step
def expand(state: State, work: Work, is_learning: bool) -> None:
    """Fill `work.terms` from `work.atoms`. Only if it `is_learning` are rows looked up and idle pairs included."""
    event, atoms, slots, keys = work.event[0], work.atoms, state.slots, work.cell_keys
    terms = cells = 0
    for atom in range(event["atoms"]):
        slot = slots[np.uint32(atoms[atom]["slot"])]
        is_number = slot["kind"] == NUMBER
        is_muted = (is_number or slot["kind"] == EXACT) and state.fields[np.uint32(slot["field"])]["is_clock"] != 0
        levels = NUMBER_LEVELS if is_number else 1
        term = _begin(work, terms, atoms[atom]["slot"], slot, cells, levels)
        term["atom"], term["partner"], term["is_muted"] = atom, ABSENT, is_muted
        for level in range(levels):
            cell = _cell(atoms[atom]["code"], is_number, level * NUMBER_BITS_PER_LEVEL)
            keys[np.uint64(cells + 1 + level)] = combine(slot["salt"], cell)
        terms, cells = terms + 1, cells + 1 + levels
    if state.tally[0]["pairs"]:
        _mark_pairable(state, work)
    for pair in range(state.tally[0]["pairs"]):
        slot = slots[pair]
        if not (is_learning or is_consulted(slot)):
            continue
        if min(_pairable(work, slot["field"]), _pairable(work, slot["partner"])) == ABSENT:
            continue
        left, right = work.halves[np.uint32(slot["field"])], work.halves[np.uint32(slot["partner"])]
        levels = PAIR_LEVELS if left["is_number"] | right["is_number"] else 1
        term = _begin(work, terms, pair, slot, cells, levels)
        term["atom"], term["partner"] = left["atom"], right["atom"]
        term["is_muted"] = left["is_clock"] | right["is_clock"]
        keys[np.uint64(cells + 1)] = join(left["coarse"], right["coarse"])
        keys[np.uint64(cells + 2)] = join(left["middle"], right["middle"])
        keys[np.uint64(cells + 3)] = join(left["fine"], right["fine"])
        terms, cells = terms + 1, cells + 1 + levels
    event["terms"], event["cells"], event["is_learning"] = terms, cells, is_learning
    for t in range(terms if is_learning else 0):
        look_up(state, work, work.terms[t])


@inline
def _pair_salt(state: State, left: int, right: int) -> np.uint64:
    return combine(state.field_keys[left], state.field_keys[right])


@step
def open_pairs(state: State, work: Work) -> None:
    """While there is room, start counting the pairs of fields that meet here for the first time.

    They are taken in the order of their names' hashes, so the order of an event's fields does not matter.
    """
    tally, slots = state.tally[0], state.slots
    _mark_pairable(state, work)
    fields, count = work.seen, 0
    for atom in range(work.event[0]["atoms"]):
        slot = slots[work.atoms[atom]["slot"]]
        if (slot["kind"] == CATEGORY or slot["kind"] == NUMBER) and _pairable(work, slot["field"]) == atom:
            fields[count] = slot["field"]
            count += 1
    unopened = count * (count - 1) // 2
    for pair in range(tally["pairs"]):
        unopened -= min(_pairable(work, slots[pair]["field"]), _pairable(work, slots[pair]["partner"])) != ABSENT
    passed = np.uint64(0)
    while unopened and tally["pairs"] < tally["max_pairs"]:
        best, left, right = ~np.uint64(0), ABSENT, ABSENT
        for i in range(count):
            for j in range(count):
                salt = _pair_salt(state, fields[i], fields[j])
                if state.field_keys[fields[i]] < state.field_keys[fields[j]] and passed < salt <= best:
                    best, left, right = salt, fields[i], fields[j]
        passed, is_new = best, True
        for pair in range(tally["pairs"]):
            is_new &= slots[pair]["salt"] != best
        if is_new:
            slot = slots[tally["pairs"]]
            slot["salt"], slot["kind"], slot["field"], slot["partner"] = best, PAIR, left, right
            tally["pairs"] += 1
            unopened -= 1
