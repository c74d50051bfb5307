"""What one feature says about each class. While the model stands still, that is worked out once and kept in a cache."""

import numpy as np

from nbstream.jit import ABSENT, Record, inline
from nbstream.model.arrays import (
    CATEGORY,
    N_GRAMS,
    NUMBER,
    NUMBER_LEVELS,
    PAIR,
    PAIR_LEVELS,
    PARTS,
    PHRASES,
    QUANTITY,
    WEIGHTED,
    WORDS,
    Tables,
)
from nbstream.model.features.bins import look_up
from nbstream.model.methods.arithmetic import logarithm, on_grid, row_total
from nbstream.model.methods.vectors import weigh_position
from nbstream.model.scratch import Scratch

# How many events' worth of the estimate above a count is smoothed with.
_VALUE_STRENGTH_PER_CLASS, _WORD_STRENGTH_PER_CLASS, _FINER_BIN_STRENGTH = 0.5, 0.3, 6.0
_MIN_RATIO = 1e-4
_ROOTS_INVERTED = np.array([0, *np.arange(1, 1 + max(NUMBER_LEVELS, PAIR_LEVELS)) ** -0.5])


@inline
def _weigh(tables: Tables, scratch: Scratch, feature: Record, at: np.uint64, classes: int) -> None:
    """log p(class | value) / q(class).

    q is the class's share of the group's values (counts plus one), and p = (n(value, class) + m·q) / (n(value) + m).
    A number's finer bins are each smoothed toward the bin above in the same way. The bins' coefficients are summed.
    """
    counts, ratios, rarities, unit = tables.counts, scratch.ratios, scratch.rarities, tables.header[0]["unit"]
    totals, kind = (
        np.uint32(scratch.bin_rows[np.uint32(feature["first"])]),
        tables.groups[np.uint32(feature["group"])]["kind"],
    )
    total = row_total(counts, totals, classes) + classes * unit
    per_class = (
        _WORD_STRENGTH_PER_CLASS if WORDS <= kind <= PHRASES or PARTS <= kind <= N_GRAMS else _VALUE_STRENGTH_PER_CLASS
    )
    strength = unit * scratch.event[0]["effective_classes"] * per_class
    for c in range(classes):
        ratios[c], rarities[c] = 1.0, total / (counts[totals, c] + unit)
        scratch.cached_evidence[at, classes + c] = 0.0
    feature["known_bins"] = 0
    for b in range(feature["first"] + 1, feature["stop"]):
        row = scratch.bin_rows[np.uint32(b)]
        count = 0.0 if row == ABSENT else row_total(counts, row, classes)
        if count == 0:
            break
        feature["known_bins"] += 1
        for c in range(classes if row < len(tables.coefficients) else 0):
            scratch.cached_evidence[at, classes + c] += tables.coefficients[np.uint32(row), c]["value"]
        scale = 1 / (count + strength)
        for c in range(classes):
            ratios[c] = (counts[np.uint32(row), c] * rarities[c] + strength * ratios[c]) * scale
        strength = unit * _FINER_BIN_STRENGTH
    for c in range(classes):
        # A further reading may have been off while a class came. It then says nothing against that class.
        least = max(_MIN_RATIO, unit / (unit + counts[totals, c])) if QUANTITY <= kind < PAIR else _MIN_RATIO
        scratch.cached_evidence[at, c] = on_grid(logarithm(max(least, min(ratios[c], scratch.evidence_caps[c]))))
    feature["input"] = _ROOTS_INVERTED[feature["known_bins"]]
    for c in range(classes, 2 * classes):
        scratch.cached_evidence[at, c] = on_grid(feature["input"] * scratch.cached_evidence[at, c])


@inline
def _smooth(tables: Tables, scratch: Scratch, feature: Record, at: np.uint64, classes: int) -> None:
    """log P(value | class) = log (n(value, class) + α) / (n(field, class) + α × distinct values)."""
    alpha = tables.header[0]["alpha"] * tables.header[0]["unit"]
    totals, row = scratch.bin_rows[feature["first"]], scratch.bin_rows[feature["first"] + 1]
    for c in range(classes):
        count = tables.counts[row, c] + alpha
        total = tables.counts[totals, c] + alpha * tables.groups[feature["group"]]["values"]
        scratch.cached_evidence[at, c] = on_grid(np.log(count / max(count, total))) if count > 0 else -np.inf


@inline
def is_known(tables: Tables, scratch: Scratch, feature: Record, classes: int) -> bool:
    totals, row = scratch.bin_rows[np.uint32(feature["first"])], scratch.bin_rows[np.uint32(feature["first"] + 1)]
    return min(totals, row) != ABSENT and row_total(tables.counts, row, classes) > 0


@inline
def is_value(tables: Tables, feature: Record) -> bool:
    """Whether it is a category, a number or a word, and so counts in the share of values that were never seen."""
    kind = tables.groups[np.uint32(feature["group"])]["kind"]
    is_category = kind == CATEGORY and tables.groups[np.uint32(feature["group"] + WORDS)]["totals"] == ABSENT
    return bool((is_category | (kind == NUMBER) | (kind == WORDS)) & ~feature["is_muted"])


@inline
def cache_row(scratch: Scratch, key: np.uint64) -> np.uint64:
    return key & np.uint64(len(scratch.cache) - 2)


@inline
def is_cached(scratch: Scratch, key: np.uint64) -> bool:
    entry = scratch.cache[cache_row(scratch, key)]
    return bool((entry["key"] == key) & (entry["epoch"] == scratch.event[0]["epoch"]))


@inline
def evidence_of(tables: Tables, scratch: Scratch, feature: Record, classes: int) -> np.uint64:
    """Set the feature's `is_known`, and return the row of `scratch.cached_evidence` that holds its evidence for now."""
    event, key = scratch.event[0], scratch.bin_keys[np.uint32(feature["stop"] - 1)]  # the finest bin implies the others
    is_uncached = event["is_learning"] | feature["is_in_vector"]
    at = np.uint64(len(scratch.cache) - 1) if is_uncached else cache_row(scratch, key)
    entry = scratch.cache[at]
    if is_uncached or not is_cached(scratch, key):
        if not event["is_learning"]:
            look_up(tables, scratch, feature)
            entry["key"], entry["epoch"], entry["is_value"] = key, event["epoch"], is_value(tables, feature)
        entry["is_known"] = not feature["is_muted"] and is_known(tables, scratch, feature, classes)
        if entry["is_known"] and feature["is_in_vector"]:
            weigh_position(tables, scratch, feature, at)
        elif entry["is_known"] and tables.header[0]["method"] == WEIGHTED:
            _weigh(tables, scratch, feature, at, classes)
        elif entry["is_known"]:
            _smooth(tables, scratch, feature, at, classes)
    feature["is_known"] = entry["is_known"]
    return at
