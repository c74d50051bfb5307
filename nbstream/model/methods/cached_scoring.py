"""`weighted`'s scores straight from the tokens. A feature is built only if its evidence is not in the cache."""

import numpy as np

from nbstream.jit import inline, step
from nbstream.model.arrays import NUMBER_LEVELS, Tables
from nbstream.model.features.bins import (
    has_pair,
    is_consulted,
    note_operand,
    pair_feature,
    pair_key,
    token_feature,
    token_key,
)
from nbstream.model.methods.evidence import cache_row, evidence_of, is_cached
from nbstream.model.methods.weighted import add_evidence, score_groups
from nbstream.model.scratch import Scratch


@inline
def list_scoring_pairs(tables: Tables, scratch: Scratch) -> int:
    count = 0
    for pair in range(tables.header[0]["pairs"]):
        scratch.scoring_pairs[count] = pair
        count += is_consulted(tables.groups[pair])
    return count


@step
def _fill_cache(tables: Tables, scratch: Scratch, which: int, is_pair: bool) -> np.uint64:
    """For a pair, or for one of the event's tokens."""
    feature = pair_feature(tables, scratch, which, 0, 0) if is_pair else token_feature(tables, scratch, which, 0, 0)
    return evidence_of(tables, scratch, feature, tables.header[0]["classes"])


@inline
def _score(tables: Tables, scratch: Scratch, pairs: int, classes: int) -> tuple[int, int]:
    event, count, values, unseen = scratch.event[0], 0, 0, 0
    event["serial"], event["is_learning"] = event["serial"] + 1, False
    for token in range(event["tokens"]):
        number = scratch.tokens[token]["group"]
        group = tables.groups[np.uint32(number)]
        if pairs:
            note_operand(tables, scratch, token)
        if is_consulted(group):
            key = token_key(group, scratch.tokens[token]["code"], NUMBER_LEVELS - 1)
            at = cache_row(scratch, key) if is_cached(scratch, key) else _fill_cache(tables, scratch, token, False)
            entry = scratch.cache[at]
            values, unseen = values + entry["is_value"], unseen + (entry["is_value"] & ~entry["is_known"])
            count = add_evidence(scratch, number, at, count, classes) if entry["is_known"] else count
    for i in range(pairs):
        pair = scratch.scoring_pairs[i]
        if has_pair(scratch, tables.groups[np.uint32(pair)]):
            key = pair_key(scratch, tables.groups[np.uint32(pair)])
            at = cache_row(scratch, key) if is_cached(scratch, key) else _fill_cache(tables, scratch, pair, True)
            count = add_evidence(scratch, pair, at, count, classes) if scratch.cache[at]["is_known"] else count
    event["active_groups"] = count
    score_groups(tables, scratch, False, classes)
    return values, unseen


@inline
def score_tokens(tables: Tables, scratch: Scratch, pairs: int) -> tuple[int, int]:
    """The same scores as `score_weighted`. Returns how many values the event has, and how many were never seen."""
    classes = tables.header[0]["classes"]
    return _score(tables, scratch, pairs, 2) if classes == 2 else _score(tables, scratch, pairs, classes)
