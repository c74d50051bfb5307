"""Logistic regression on top of the counts: each row has a coefficient for each class.

Counts are slow to follow a change, and a field's weight cannot fix a single value. The coefficients do both:

    scores = softmax(log p + mix · Σ x · coefficient),  x = 1 / √(bins in the feature · features in its group · groups)

Steps must come from each class in its true share, or a run of one label would drag every score its way.
"""

import numpy as np

from nbstream.jit import Record, inline, step
from nbstream.model.arrays import CLASS_ROW, Tables
from nbstream.model.features.bins import is_consulted
from nbstream.model.features.field_statistics import labels_are_mixed
from nbstream.model.methods.arithmetic import row_total
from nbstream.model.methods.weighted import blend, share_of_group
from nbstream.model.scratch import Scratch

_RATE, _INITIAL_SQUARES, _SQUARES_KEPT = np.float32(1.5), np.float32(0.3), np.float32(0.998)
_MIX_RATE, _INITIAL_MIX_SQUARES, _MAX_MIX = 0.2, 0.1, 1.5
_BALANCE_STEPS, _MAX_SURPLUS = 50, 1.5
_MAX_IMPORTANCE = 3.0
# The size of a past event's step: beside those of new events, instead of them, and to catch up with a short run.
_SIZE_BESIDE, _SIZE_INSTEAD, _SIZE_TO_CATCH_UP = 0.25, 0.5, 1.0
_SHRINKING_POWER = 4


@inline
def _descend(tables: Tables, scratch: Scratch, label: int, importance: float, classes: int) -> None:
    """One AdaGrad step on the log loss, with a mix of 1."""
    blend(scratch, 1.0, classes)
    errors, coefficients = scratch.regression_errors, tables.coefficients
    for c in range(classes):
        errors[c] = (scratch.scores[c] - (c == label)) * importance * scratch.event[0]["share_of_event"]
    for f in range(scratch.event[0]["features"]):
        feature = scratch.features[f]
        if not (feature["is_known"] and is_consulted(tables.groups[np.uint32(feature["group"])])):
            continue
        x = np.float32(share_of_group(scratch, feature) * feature["input"])
        for b in range(feature["first"] + 1, feature["first"] + 1 + feature["known_bins"]):
            row = np.uint32(scratch.bin_rows[np.uint32(b)])
            for c in range(classes if row < len(coefficients) else 0):
                gradient, coefficient = x * errors[c], coefficients[row, c]
                coefficient["squares"] = _SQUARES_KEPT * coefficient["squares"] + gradient * gradient
                coefficient["value"] -= _RATE * gradient / np.sqrt(_INITIAL_SQUARES + coefficient["squares"])


@step
def _fit(tables: Tables, scratch: Scratch, label: int, importance: float) -> None:
    classes = tables.header[0]["classes"]
    for c in range(classes):
        tables.classes[c]["recent_steps"] *= 1 - min(1.0, importance) / _BALANCE_STEPS
    tables.classes[label]["recent_steps"] += importance
    if classes == 2:
        _descend(tables, scratch, label, importance, 2)
    else:
        _descend(tables, scratch, label, importance, classes)


@step
def _fit_mix(tables: Tables, scratch: Scratch, label: int, importance: float) -> None:
    """Only an event that the coefficients have not met shows what they are worth."""
    header, gradient = tables.header[0], 0.0
    for c in range(header["classes"]):
        gradient += importance * (scratch.scores[c] - (c == label)) * scratch.regression[c]
    header["mix_squares"] = _SQUARES_KEPT * header["mix_squares"] + gradient * gradient
    distance = _MIX_RATE * gradient / np.sqrt(_INITIAL_MIX_SQUARES + header["mix_squares"])
    header["mix"] = min(_MAX_MIX, max(0.0, header["mix"] - distance))


@step
def _surplus(tables: Tables, label: int) -> float:
    """How far the class's part in recent steps is above its share of the events, in units of what chance gives."""
    classes, steps = tables.header[0]["classes"], 0.0
    for c in range(classes):
        steps += tables.classes[c]["recent_steps"]
    share = tables.counts[CLASS_ROW, label] / row_total(tables.counts, CLASS_ROW, classes)
    by_chance = 1 + np.sqrt(_BALANCE_STEPS / 2 * share * (1 - share))
    return float((tables.classes[label]["recent_steps"] - share * steps) / by_chance)


@inline
def fit_newest(tables: Tables, scratch: Scratch, label: int, mass: float) -> None:
    """After scoring an event that is yet to be counted. This is what follows a changing world."""
    header = tables.header[0]
    is_usable = labels_are_mixed(header) and tables.counts[CLASS_ROW, label] > 0
    header["is_skipping"] = not is_usable or _surplus(tables, label) > _MAX_SURPLUS
    if not header["is_skipping"]:
        usual_mass = row_total(tables.counts, CLASS_ROW, header["classes"]) / max(1.0, header["faded_events"])
        importance = min(_MAX_IMPORTANCE, mass / usual_mass)
        _fit_mix(tables, scratch, label, importance)
        _fit(tables, scratch, label, importance)


@inline
def fit_sample(tables: Tables, scratch: Scratch, sample: Record, importance: float, is_repair: np.bool_) -> None:
    """After scoring a past event with its own counts left out."""
    header, label, importance = tables.header[0], sample["label"], min(_MAX_IMPORTANCE, importance)
    if sample["was_skipped"]:
        blend(scratch, header["mix"], header["classes"])
        _fit_mix(tables, scratch, label, importance)
        sample["was_skipped"] = False
    size = _SIZE_BESIDE
    if is_repair or not labels_are_mixed(header):
        size = _SIZE_INSTEAD
    elif header["is_skipping"] and _surplus(tables, label) < 0:
        size = _SIZE_TO_CATCH_UP
    _fit(tables, scratch, label, importance * size)


@inline
def shrink(tables: Tables, scratch: Scratch, mass: float) -> None:
    """After an event has left the counts: its rows' coefficients shrink, by more the larger its share in them was."""
    classes = tables.header[0]["classes"]
    for f in range(scratch.event[0]["features"]):
        for b in range(scratch.features[f]["first"] + 1, scratch.features[f]["stop"]):
            row = scratch.bin_rows[b]
            if 0 <= row < len(tables.coefficients):
                rest = row_total(tables.counts, row, classes)
                kept = (rest / (rest + mass)) ** _SHRINKING_POWER if rest > 0 else 0.0
                for c in range(classes):
                    tables.coefficients[row, c]["value"] *= kept
                    tables.coefficients[row, c]["squares"] *= kept
