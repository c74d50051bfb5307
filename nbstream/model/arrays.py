"""The arrays that the kernels work on.

A *feature group* is one source of evidence with its own weight: a field read in one way, or a pair of fields. A *row*
counts one bin of a group, by class. Each group also has a row of totals, and row 0 counts the classes themselves.
"""

from typing import NamedTuple

import numpy as np

from nbstream.events.limits import MAX_EVENT_FIELDS, MAX_EVENT_VALUES
from nbstream.events.predictions import REASON
from nbstream.hashing import index_of
from nbstream.jit import ABSENT, Array, record_type
from nbstream.model.features.alphabet import alphabet

CLASS_ROW = 0
SPELLING_BYTES = 32
MAX_PAIRS, MAX_OPTIONAL_FIELDS = 1000, 64
NUMBER_LEVELS, PAIR_LEVELS = 4, 4  # how many nested bins a number falls in, alone and in a pair
FIELD_SET_SIZE = 4096

WEIGHTED, BAYES, FREQUENCY = range(3)
UNDECLARED, AS_CATEGORY, AS_NUMBER, AS_TEXT, IGNORED = range(5)
BASIC_KINDS = ("category", "number", "exact", "words", "phrases")
GROUP_KINDS = (*BASIC_KINDS, "quantity", "offset", "position", "parts", "n-grams", "calendar", "presence", "pair")
CATEGORY, NUMBER, EXACT, WORDS, PHRASES = range(len(BASIC_KINDS))
QUANTITY, OFFSET, POSITION, PARTS, N_GRAMS, CALENDAR, PRESENCE, PAIR = range(len(BASIC_KINDS), len(GROUP_KINDS))
GROUPS_PER_FIELD = PAIR  # the first MAX_PAIRS groups are pairs; then each field has one group of each other kind
MAX_ACTIVE_GROUPS = GROUPS_PER_FIELD * MAX_EVENT_FIELDS + MAX_OPTIONAL_FIELDS  # in one event, without pairs
# What tokens are for. Testing is scoring with the idle readings too; checking is counting with the basic ones alone.
SCORING, TESTING, COUNTING, CHECKING = range(4)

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
SAMPLE = record_type(weight="f8", tick="f8", start="i8", tokens="i4", label="i4", copies="i1", was_skipped="?")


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


EVENT = record_type(
    serial="i8",  # marks what belongs to the event at hand, so that nothing needs clearing
    epoch="i8",  # moves on when the model changes, which empties the cache
    is_learning="i8",  # then features come with their rows, and the cache is not used
    effective_classes="f8",
    tokens="i8",
    fields="i8",
    unknown_values="i8",  # in fields that the model does not have
    repeats="i8",
    purpose="i8",
    label="i8",  # ABSENT if it is only scored
    own_count="f8",  # what the event itself has put into the counts
    counts_differently="?",  # its tokens for counting are not those for testing
    has_known_spelling="?",
    optional_fields="i8",
    fault="i8",
    features="i8",
    bins="i8",
    active_groups="i8",
    active_weight="f8",
    share_of_event="f8",  # 1 / √(groups that score)
)
SPAN = record_type(start="i4", stop="i4")
VISIT = record_type(serial="i8", position="i8")
OPERAND = record_type(
    serial="i8", token="i4", has_ranges="?", is_code="?", coarse="u8", middle="u8", fine="u8", exact="u8"
)
FEATURE = record_type(
    group="i4",
    first="i4",
    stop="i4",
    token="i4",
    partner="i4",
    is_muted="?",
    is_known="?",
    is_in_vector="?",
    known_bins="i1",
    input="f8",  # to the regression, for each known bin
    number="f8",  # in a vector
)
CACHED = record_type(key="u8", epoch="i8", is_known="?", is_value="?")
ACTIVE_GROUP = record_type(group="i4", known="i4")


class Scratch(NamedTuple):
    """Space for the event at hand. Each array has one use."""

    event: Array
    alphabet: Array
    # Values to tokens
    tokens: Array
    spans: Array  # where each token stands in the text
    token_keys: Array
    token_index: Array
    fields: Array  # those that the event has
    field_visits: Array
    number_visits: Array
    optional_fields: Array
    distinct_field_keys: Array
    distinct_field_index: Array
    # Tokens to features
    operands: Array  # by field: what it brings to its pairs
    pairable: Array
    scoring_pairs: Array  # those that have earned a weight
    features: Array  # each has a run of bins: its group's totals, then its value from coarse to fine
    bin_keys: Array
    bin_rows: Array
    saved_counts: Array
    # Features to scores
    cache: Array  # a power of two of entries, and a spare
    cached_evidence: Array  # for each class, and then each class's coefficient
    active_groups: Array  # those with a known value
    group_visits: Array
    group_evidence: Array
    ratios: Array
    rarities: Array
    evidence_caps: Array
    log_priors: Array
    log_odds: Array
    regression: Array
    scores: Array
    errors: Array
    regression_errors: Array
    # Explanations
    contenders: Array  # the best two classes
    contender_scores: Array
    reasons: Array
    reason_keys: Array
    reason_index: Array
    reason_heap: Array


_INITIAL_PRIOR_WEIGHT = 0.5
_MAX_CACHED, _CACHE_BYTES = 1 << 15, 24 << 20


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


def scratch_for(tables: Tables) -> Scratch:
    """For the largest event allowed, at the tables' present room for fields and classes."""
    classes, tokens = len(tables.classes), MAX_EVENT_VALUES + 1
    features, bins = tokens + MAX_PAIRS, tokens * (NUMBER_LEVELS + 1) + MAX_PAIRS * (PAIR_LEVELS + 1)
    groups = min(len(tables.groups), MAX_PAIRS + MAX_ACTIVE_GROUPS)
    cached = 1 + min(_MAX_CACHED, 1 << (_CACHE_BYTES // (16 * classes)).bit_length() - 1)
    return Scratch(
        event=np.zeros(1, EVENT),
        alphabet=alphabet(),
        tokens=np.empty(tokens, TOKEN),
        spans=np.empty(tokens, SPAN),
        token_keys=np.empty(tokens, np.uint64),
        token_index=np.empty(8 * tokens, np.int32),
        fields=np.empty(len(tables.fields), np.int32),
        field_visits=np.zeros(len(tables.fields), np.int64),
        number_visits=np.zeros(len(tables.fields), np.int64),
        optional_fields=np.empty(MAX_OPTIONAL_FIELDS, np.int32),
        distinct_field_keys=np.empty(FIELD_SET_SIZE, np.uint64),
        distinct_field_index=np.empty(FIELD_SET_SIZE, np.int32),
        operands=np.zeros(len(tables.fields), OPERAND),
        pairable=np.empty(len(tables.fields), np.int32),
        scoring_pairs=np.empty(MAX_PAIRS, np.int32),
        features=np.empty(features, FEATURE),
        bin_keys=np.empty(bins, np.uint64),
        bin_rows=np.empty(bins, np.int32),
        saved_counts=np.empty(bins),
        cache=np.zeros(cached, CACHED),
        cached_evidence=np.empty((cached, 2 * classes)),
        active_groups=np.empty(groups, ACTIVE_GROUP),
        group_visits=np.zeros(len(tables.groups), VISIT),
        group_evidence=np.empty(groups * 2 * classes),
        ratios=np.empty(classes),
        rarities=np.empty(classes),
        evidence_caps=np.empty(classes),
        log_priors=np.empty(classes),
        log_odds=np.empty(classes),
        regression=np.empty(classes),
        scores=np.empty(classes),
        errors=np.empty(classes),
        regression_errors=np.empty(classes, np.float32),
        contenders=np.empty((1, 2), np.int32),
        contender_scores=np.empty((1, 2)),
        reasons=np.empty(features, REASON),
        reason_keys=np.empty(features, np.uint64),
        reason_index=np.empty(8 * features, np.int32),
        reason_heap=np.empty(features, np.int32),
    )
