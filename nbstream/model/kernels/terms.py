"""Atoms to terms: the rows of counts that an event reads and adds to."""

import numpy as np

from nbstream.model.kernels.compiler import inline, step
from nbstream.model.kernels.hashing import combine, locate
from nbstream.model.kernels.state import ABSENT, CATEGORY, EXACT, NUMBER, PAIR, Record, State, Work

# A number falls in nested cells: its sign and exponent, then more and more bits of its mantissa.
NUMBER_LEVELS, NUMBER_BITS_PER_LEVEL = 4, 3
PAIR_LEVELS, PAIR_BITS_PER_LEVEL = 3, 2
MIN_PAIR_WEIGHT = 0.01  # a lighter pair is still counted and tuned, but not consulted
_MANTISSA_BITS = 52
_SEVERAL = -2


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
def _look_up(state: State, work: Work, cell: int, key: np.uint64) -> None:
    work.cell_keys[np.uint64(cell)] = key
    work.cell_rows[np.uint64(cell)] = state.row_index[locate(state.row_index, state.keys, key)]


@inline
def _mark_pairable(state: State, work: Work) -> None:
    """Note in `field_visits` the one category or number of each field that has just one."""
    event = work.event[0]
    event["serial"] += 1
    for atom in range(event["atoms"]):
        slot = state.slots[np.uint32(work.atoms[atom]["slot"])]
        if slot["kind"] <= NUMBER and not state.fields[np.uint32(slot["field"])]["is_identifier"]:
            visit = work.field_visits[np.uint32(slot["field"])]
            visit["position"] = _SEVERAL if visit["serial"] == event["serial"] else atom
            visit["serial"] = event["serial"]


@inline
def _pairable(work: Work, field: int) -> int:
    visit = work.field_visits[np.uint32(field)]
    return max(visit["position"], ABSENT) if visit["serial"] == work.event[0]["serial"] else ABSENT


@step
def expand(state: State, work: Work, to_score: bool) -> None:
    """Fill `work.terms` from `work.atoms`. Terms that cannot move a score are left out if it is only `to_score`."""
    event, atoms, slots, fields = work.event[0], work.atoms, state.slots, state.fields
    terms = cells = 0
    for atom in range(event["atoms"]):
        slot = slots[np.uint32(atoms[atom]["slot"])]
        is_number = slot["kind"] == NUMBER
        is_muted = (is_number or slot["kind"] == EXACT) and fields[slot["field"]]["is_clock"] != 0
        if to_score and is_muted:
            continue
        levels = NUMBER_LEVELS if is_number else 1
        term = _begin(work, terms, atoms[atom]["slot"], slot, cells, levels)
        term["atom"], term["partner"], term["is_muted"] = atom, ABSENT, is_muted
        for level in range(levels):
            cell = _cell(atoms[atom]["code"], is_number, level * NUMBER_BITS_PER_LEVEL)
            _look_up(state, work, cells + 1 + level, combine(slot["salt"], cell))
        terms, cells = terms + 1, cells + 1 + levels
    if state.tally[0]["pairs"]:
        _mark_pairable(state, work)
    for pair in range(state.tally[0]["pairs"]):
        slot = slots[pair]
        if to_score and slot["weight"]["average"] < MIN_PAIR_WEIGHT:
            continue
        left, right = _pairable(work, slot["field"]), _pairable(work, slot["partner"])
        if left == ABSENT or right == ABSENT:
            continue
        left_is_number = slots[atoms[left]["slot"]]["kind"] == NUMBER
        right_is_number = slots[atoms[right]["slot"]]["kind"] == NUMBER
        levels = PAIR_LEVELS if left_is_number or right_is_number else 1
        term = _begin(work, terms, pair, slot, cells, levels)
        term["atom"], term["partner"] = left, right
        term["is_muted"] = fields[slot["field"]]["is_clock"] | fields[slot["partner"]]["is_clock"]
        for level in range(levels):
            bits = level * PAIR_BITS_PER_LEVEL
            key = combine(slot["salt"], _cell(atoms[left]["code"], left_is_number, bits))
            _look_up(
                state,
                work,
                cells + 1 + level,
                combine(key, _cell(atoms[right]["code"], right_is_number, bits)),
            )
        terms, cells = terms + 1, cells + 1 + levels
    event["terms"], event["cells"] = terms, cells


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
