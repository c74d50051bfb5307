"""The kernels' space for the event at hand, and their cache. None of it is saved."""

from typing import NamedTuple

import numpy as np

from nbstream.events.limits import MAX_EVENT_VALUES
from nbstream.events.predictions import REASON
from nbstream.jit import Array, record_type
from nbstream.model.arrays import (
    MAX_ACTIVE_GROUPS,
    MAX_OPTIONAL_FIELDS,
    MAX_PAIRS,
    NUMBER_LEVELS,
    PAIR_LEVELS,
    TOKEN,
    Tables,
)
from nbstream.model.features.alphabet import alphabet

# What tokens are for. Testing is scoring with the idle readings too; checking is counting with the basic ones alone.
SCORING, TESTING, COUNTING, CHECKING = range(4)
FIELD_SET_SIZE = 4096
_MAX_CACHED, _CACHE_BYTES = 1 << 17, 24 << 20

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
    is_unmet="?",  # by the coefficients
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
    priors: Array
    log_priors: Array
    log_odds: Array
    regression: Array
    scores: Array
    errors: Array
    regression_errors: Array
    wrong_classes: Array
    # Explanations
    contenders: Array  # the best two classes
    contender_scores: Array
    reasons: Array
    reason_keys: Array
    reason_index: Array
    reason_heap: Array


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
        scoring_pairs=np.empty(MAX_PAIRS, np.int64),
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
        priors=np.empty(classes),
        log_priors=np.empty(classes),
        log_odds=np.empty(classes),
        regression=np.empty(classes),
        scores=np.empty(classes),
        errors=np.empty(classes),
        wrong_classes=np.empty(classes, np.uint32),
        regression_errors=np.empty(classes, np.float32),
        contenders=np.empty((1, 2), np.int32),
        contender_scores=np.empty((1, 2)),
        reasons=np.empty(features, REASON),
        reason_keys=np.empty(features, np.uint64),
        reason_index=np.empty(8 * features, np.int32),
        reason_heap=np.empty(features, np.int32),
    )
