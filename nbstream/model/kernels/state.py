"""The arrays that the kernels work on.

A *slot* is one source of evidence with its own weight: a field seen as a category, a number, an exact
number, words or phrases, or a pair of fields. A *row* counts one value of a slot, by class. Each slot
also has a row of totals, and row 0 counts the classes themselves.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any  # one element of a structured array

ABSENT = -1
CLASS_ROW = 0
SPELLING_BYTES = 32

WEIGHTED, BAYES, FREQUENCY = range(3)
UNDECLARED, AS_CATEGORY, AS_NUMBER, AS_TEXT, IGNORED = range(5)
CATEGORY, NUMBER, EXACT, WORDS, PHRASES, PAIR = range(6)
SLOTS_PER_FIELD = 5  # field f owns the slots from max_pairs + 5f on, in the order above


def _record(**members: str | np.dtype[np.void]) -> np.dtype[np.void]:
    return np.dtype(list(members.items()))


# What is tuned has a trial value that the steps move, and its running average, which scores.
TUNED = _record(average="f8", trial="f8", squares="f8")
TALLY = _record(
    method="i8",
    alpha="f8",
    max_pairs="i8",
    trained="i8",
    classes="i8",
    rows="i8",
    pairs="i8",
    # Ticks are half-lives. An event at tick t counts 2^(t - origin), so old counts fade untouched.
    now="f8",
    origin="f8",
    unit="f8",  # what an event of this moment counts
    evicted="i8",
    samples="i8",
    sampled_atoms="i8",  # of samples still in the reservoir
    arena_end="i8",
    max_sampled_atoms="i8",
    faded_events="f8",
    random="u8",
    prior_weight=TUNED,
    usual_weight="f8",  # running mean of the weight held by an event's known slots
)
CLASS = _record(events="i8", sampled_weight="f8", bias=TUNED)
FIELD = _record(
    numbers="i8",
    low="f8",
    high="f8",
    previous="f8",
    extremes="i8",  # numbers that set a new low or high
    jumps="f8",  # recent share of numbers far from the one before
    mean="f8",
    spread="f8",  # summed squares about the mean
    trend="f8",  # summed products of the numbers and their places in the stream, about their means
    declared="i4",
    is_clock="i2",
    is_identifier="i2",
)
SLOT = _record(
    salt="u8",
    weight=TUNED,
    values="i8",  # distinct values with a count
    totals="i4",  # its row of totals
    kind="i4",
    field="i4",
    partner="i4",  # a pair's second field
)
ATOM = _record(code="u8", slot="i4")  # code: a value's hash, or a number's bits
SAMPLE = _record(fingerprint="u8", weight="f8", tick="f8", start="i8", atoms="i4", label="i4")


class State(NamedTuple):
    """Everything learned. Arrays have spare room: `tally` says how much is in use."""

    tally: Array
    classes: Array
    fields: Array
    field_keys: Array
    field_index: Array
    slots: Array
    keys: Array
    owners: Array  # each row's slot; ABSENT for totals
    spellings: Array  # the start of each row's value, for `inspect`
    counts: Array
    row_index: Array
    samples: Array  # the reservoir
    arena: Array  # the samples' atoms


EVENT = _record(
    serial="i8",  # marks what belongs to the event at hand, so that nothing needs clearing
    epoch="i8",  # moves on when the model changes, which empties the memo
    is_learning="i8",  # then terms come with their rows, and the memo is not used
    effective_classes="f8",
    atoms="i8",
    fields="i8",
    unknown_fields="i8",
    repeats="i8",
    lone_words="i8",
    fault="i8",
    terms="i8",
    cells="i8",
    places="i8",
    known_weight="f8",
    values="i8",
    unseen_values="i8",
)
NESTING = _record(path="u8", in_array="i8")
SPAN = _record(start="i4", stop="i4")
VISIT = _record(serial="i8", position="i8")
HALF = _record(serial="i8", atom="i4", is_number="i2", is_clock="i2", coarse="u8", middle="u8", fine="u8")  # of a pair
TERM = _record(slot="i4", first="i4", stop="i4", atom="i4", partner="i4", is_muted="i2", is_known="i2")
MEMO = _record(key="u8", epoch="i8", is_known="i8")
PLACE = _record(slot="i4", known="i4")


class Work(NamedTuple):
    """Scratch space for the event at hand."""

    event: Array
    alphabet: Array
    nesting: Array
    atoms: Array
    spans: Array  # where each atom stands in the JSON
    seen: Array
    field_visits: Array
    halves: Array  # by field
    slot_visits: Array
    terms: Array  # each is a run of cells: its slot's totals, then its value from coarse to fine
    cell_keys: Array
    cell_rows: Array
    cell_counts: Array
    memo: Array  # a power of two of entries, and a spare
    memo_evidence: Array
    places: Array  # the slots that have a known value
    products: Array
    evidence: Array  # by place, then class
    ratios: Array
    rarities: Array
    loudest: Array
    priors: Array
    scores: Array
