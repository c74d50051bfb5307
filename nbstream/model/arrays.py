"""The arrays that hold what the model has learned.

A *feature group* is one source of evidence with its own weight: a field read in one way, or a pair of fields. A *row*
counts one bin of a group, by class. Each group also has a row of totals, and row 0 counts the classes themselves.
"""

from typing import NamedTuple

import numpy as np

from nbstream.events.limits import MAX_EVENT_FIELDS
from nbstream.hashing import index_of
from nbstream.jit import ABSENT, Array, inline, record_type

CLASS_ROW = 0
SPELLING_BYTES = 32
MAX_PAIRS, MAX_OPTIONAL_FIELDS = 1000, 64
NUMBER_LEVELS, PAIR_LEVELS = 4, 4  # how many nested bins a number falls in, alone and in a pair

WEIGHTED, BAYES, FREQUENCY = range(3)
UNDECLARED, AS_CATEGORY, AS_NUMBER, AS_TEXT, IGNORED = range(5)
BASIC_KINDS = ("category", "number", "exact", "words", "phrases")
GROUP_KINDS = (*BASIC_KINDS, "quantity", "offset", "position", "parts", "n-grams", "calendar", "presence", "pair")
CATEGORY, NUMBER, EXACT, WORDS, PHRASES = range(len(BASIC_KINDS))
QUANTITY, OFFSET, POSITION, PARTS, N_GRAMS, CALENDAR, PRESENCE, PAIR = range(len(BASIC_KINDS), len(GROUP_KINDS))
GROUPS_PER_FIELD = PAIR  # the first MAX_PAIRS groups are pairs; then each field has one group of each other kind
MAX_ACTIVE_GROUPS = GROUPS_PER_FIELD * MAX_EVENT_FIELDS + MAX_OPTIONAL_FIELDS  # in one event, without pairs

# What is tuned has a trial value that the steps move, and its running average, which scores.
TUNED = record_type(average="f8", trial="f8", squares="f8")
HEADER = record_type(
    method="i8",
    alpha="f8",
    max_pairs="i8",
    max_sampled_tokens="i8",
    trained="i8",
    classes="i8",
    rows="i8",
    pairs="i8",
    samples="i8",
    sampled_tokens="i8",  # of the events that are still in the sample
    arena_end="i8",
    # Ticks are half-lives. An event at tick t counts 2^(t - origin), so old counts fade untouched.
    now="f8",
    origin="f8",
    unit="f8",  # what an event of this moment counts
    evicted="i8",
    faded_events="f8",
    random="u8",
    prior_weight=TUNED,
    usual_weight="f8",  # running mean of the weight held by an event's active groups
    mix="f8",  # how much of the regression goes into a score
    mix_squares="f8",
    is_skipping="?",  # whether the regression passed over the newest event
    mixing="f8",  # recent changes of label, over those that a random order would have
    usual_copies="i1",  # how often events are sent again
)
COEFFICIENT = record_type(value="f4", squares="f4")
CLASS = record_type(events="i8", sampled_weight="f8", bias=TUNED, recent_steps="f8", is_rare="?", came_last="?")
FIELD = record_type(
    declared="i1",
    is_clock="?",
    is_serial="?",  # a clock among strings
    is_identifier="?",
    is_optional="?",
    is_day_first="?",
    has_further_weight="?",
    events="i8",
    anchor="f8",  # where numbers are close together, one of them; else 0
    numbers="i8",
    low="f8",
    high="f8",
    previous="f8",
    extremes="i8",  # numbers that set a new low or high
    jumps="f8",  # recent share of numbers far from the one before
    mean="f8",
    spread="f8",  # summed squares about the mean
    trend="f8",  # summed products of the numbers and their places in the stream, about their means
    edge="f8",  # the last extreme that came without a jump
    arrivals="i8",
    # Recent shares:
    novelty="f4",  # of values that were new
    wrapped="f4",  # of numbers far from the edge
    closeness="f4",  # of numbers close to the one before, less that of the others
    time_share="f4",  # of events with a time that is also read as text
    rising="f4",  # of new strings that sort after the highest
    rising_in_runs="f4",  # changes of label that did not come meanwhile
    spelling_errors="f4",
    lead="f4",  # recent means of what its coefficients give the true class
    lead_squares="f4",
    highest=f"{SPELLING_BYTES}u1",
)
GROUP = record_type(
    salt="u8",
    weight=TUNED,
    values="i8",  # distinct values with a count
    totals="i4",  # its row of totals
    kind="i4",
    field="i4",
    partner="i4",  # a pair's second field
)
TOKEN = np.dtype([("code", "u8"), ("group", "i4")])  # code: a value's hash, or a number's bits
SAMPLE = record_type(weight="f8", tick="f8", start="i8", tokens="i4", label="i4", copies="i1", is_unmet="?")


class Tables(NamedTuple):
    """Everything learned. Arrays have spare room: the header says how much is in use."""

    header: Array
    classes: Array
    fields: Array
    field_keys: Array
    field_index: Array
    groups: Array
    keys: Array
    owners: Array  # each row's group; ABSENT for totals
    spellings: Array  # the start of each row's value, for `inspect`
    counts: Array
    coefficients: Array  # of the first rows, as far as memory goes
    row_index: Array
    samples: Array  # past events, for tuning the weights
    fingerprints: Array  # of the samples
    arena: Array  # the samples' tokens


_INITIAL_PRIOR_WEIGHT = 0.5


@inline
def first_group(field: int) -> int:
    """The number of its category group. Each other kind's is that plus the kind."""
    return MAX_PAIRS + GROUPS_PER_FIELD * field


def resized(array: Array, length: int, used: int) -> Array:
    """The first `used` rows, then zeros. Zeros take no memory until they are written to."""
    larger = np.zeros((length, *array.shape[1:]), array.dtype)
    larger[:used] = array[:used]
    return larger


def empty_groups(fields: int) -> Array:
    groups = np.zeros(MAX_PAIRS + GROUPS_PER_FIELD * fields, GROUP)
    groups["totals"] = ABSENT
    return groups


def empty_tables() -> Tables:
    """No classes or fields: only the row of class counts."""
    header = np.zeros(1, HEADER)
    header[["rows", "unit"]] = 1, 1.0
    header["prior_weight"][["average", "trial"]] = _INITIAL_PRIOR_WEIGHT
    keys, field_keys = np.zeros(1, np.uint64), np.zeros(1, np.uint64)
    return Tables(
        header=header,
        classes=np.zeros(2, CLASS),
        fields=np.zeros(1, FIELD),
        field_keys=field_keys,
        field_index=index_of(field_keys, 0),
        groups=empty_groups(1),
        keys=keys,
        owners=np.full(1, ABSENT, np.int32),
        spellings=np.zeros((1, SPELLING_BYTES), np.uint8),
        counts=np.zeros((1, 2)),
        coefficients=np.zeros((0, 2), COEFFICIENT),
        row_index=index_of(keys, 1),
        samples=np.zeros(0, SAMPLE),
        fingerprints=np.zeros(0, np.uint64),
        arena=np.zeros(0, TOKEN),
    )
