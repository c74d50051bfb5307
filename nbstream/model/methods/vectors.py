"""The evidence of a number by its position in an array: Gaussian naive Bayes, with one variance for all classes.

Bins would drown the weak signal in each of an embedding's many numbers. So a position's four rows hold sums instead:
of 1, of the positive numbers, of the negative ones' sizes, and of the squares.
"""

import numpy as np

from nbstream.jit import ABSENT, Record, inline, step
from nbstream.model.arrays import Tables
from nbstream.model.methods.arithmetic import on_grid
from nbstream.model.scratch import Scratch

_ONES, _POSITIVE, _NEGATIVE, _SQUARES = range(1, 5)  # a feature's bins, after its group's totals
_MAX_SIZE, _MAX_DEVIATIONS, _MIN_VARIANCE_SHARE = 1e30, 4.0, 1e-12
_STRENGTH = 3.0  # a class's mean is smoothed toward the overall one with this many events


@inline
def amount_of(feature: Record, b: int) -> float:
    """What an event of weight 1 adds to this bin of the feature."""
    if not feature["is_in_vector"] or b - feature["first"] <= _ONES:
        return 1.0
    number = min(max(feature["number"], -_MAX_SIZE), _MAX_SIZE)
    if b - feature["first"] == _SQUARES:
        return float(number * number)
    return float(max(0.0, number if b - feature["first"] == _POSITIVE else -number))


@inline
def _sum(tables: Tables, scratch: Scratch, feature: Record, which: int, c: int) -> float:
    row = scratch.bin_rows[np.uint32(feature["first"] + which)]
    return 0.0 if row == ABSENT else float(tables.counts[np.uint32(row), c])


@step
def weigh_position(tables: Tables, scratch: Scratch, feature: Record, at: np.uint64) -> None:
    """d·z − d²/2, where z is the number and d the class's mean, both in standard deviations from the overall mean."""
    classes, count, total, squares = tables.header[0]["classes"], 0.0, 0.0, 0.0
    for c in range(classes):
        count += _sum(tables, scratch, feature, _ONES, c)
        total += _sum(tables, scratch, feature, _POSITIVE, c) - _sum(tables, scratch, feature, _NEGATIVE, c)
        squares += _sum(tables, scratch, feature, _SQUARES, c)
    mean = total / count
    variance = squares / count - mean * mean
    scale = 1 / np.sqrt(variance) if variance > max(1e-300, _MIN_VARIANCE_SHARE * mean * mean) else 0.0
    z = min(max((feature["number"] - mean) * scale, -_MAX_DEVIATIONS), _MAX_DEVIATIONS)
    feature["known_bins"], feature["input"], row = 1, z, scratch.bin_rows[feature["first"] + _ONES]
    # Positions repeat each other less than words do, so their sum is divided by the fourth root of their number.
    gain = np.sqrt(np.sqrt(tables.groups[feature["group"]]["values"] / _SQUARES))
    for c in range(classes):
        own_count = _sum(tables, scratch, feature, _ONES, c)
        own_total = _sum(tables, scratch, feature, _POSITIVE, c) - _sum(tables, scratch, feature, _NEGATIVE, c)
        d = (own_total - own_count * mean) * scale / (own_count + _STRENGTH * tables.header[0]["unit"])
        d = min(max(d, -_MAX_DEVIATIONS), _MAX_DEVIATIONS)
        coefficient = tables.coefficients[row, c]["value"] if row < len(tables.coefficients) else 0.0
        scratch.cached_evidence[at, c] = on_grid(gain * d * (z - d / 2))
        scratch.cached_evidence[at, classes + c] = on_grid(z * coefficient)
