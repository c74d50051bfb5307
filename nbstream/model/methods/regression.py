"""Logistic regression on top of the counts: each row has a coefficient for each class.

Counts are slow to follow a change, and a field's weight cannot fix a single value. The coefficients do both:

    scores = softmax(log p + mix · Σ x · coefficient),  x = 1 / √(bins in the feature · features in its group · groups)

Steps must come from each class in its true share, or a run of one label would drag every score its way.
"""

import numpy as np

from nbstream.jit import ABSENT, Record, inline, step
from nbstream.model.arrays import CLASS_ROW, PAIR, PHRASES, Tables
from nbstream.model.counts.copies import MAX_COPIES
from nbstream.model.features.bins import is_consulted
from nbstream.model.features.field_statistics import labels_are_mixed
from nbstream.model.methods.arithmetic import row_total
from nbstream.model.methods.weighted import blend, lead_of, share_of_group
from nbstream.model.scratch import Scratch

_RATE, _INITIAL_SQUARES, _SQUARES_KEPT = np.float32(1.5), np.float32(0.3), np.float32(0.998)
_MIX_RATE, _INITIAL_MIX_SQUARES, _MAX_MIX = 0.2, 0.1, 1.5
_BALANCE_STEPS, _MAX_SURPLUS = 50, 1.5
_MAX_IMPORTANCE = 3.0
# The size of a past event's step: beside those of new events, instead of them, and to catch up with a short run.
_SIZE_BESIDE, _SIZE_INSTEAD, _SIZE_TO_CATCH_UP = 0.25, 0.5, 1.0
_SHRINKING_POWER, _MIN_ERROR = 4, 1e-3
_CREDIT_EVENTS, CREDIT_MEMORY = 7, 200  # one event in so many gives credit, and so many of those are remembered


@inline
def _descend(tables: Tables, scratch: Scratch, label: int, importance: float, classes: int) -> None:
    """One AdaGrad step on the log loss, with a mix of 1."""
    blend(scratch, 1.0, classes)
    errors, coefficients = scratch.regression_errors, tables.coefficients
    wrong = 0
    for c in range(classes):  # among many classes, few are in error
        errors[c] = (scratch.scores[c] - (c == label)) * importance * scratch.event[0]["share_of_event"]
        scratch.wrong_classes[wrong] = c
        wrong += abs(scratch.scores[c] - (c == label)) > _MIN_ERROR
    for f in range(scratch.event[0]["features"] if wrong else 0):
        feature = scratch.features[f]
        if not (feature["is_known"] and is_consulted(tables.groups[np.uint32(feature["group"])])):
            continue
        x = np.float32(share_of_group(scratch, feature) * feature["input"])
        for b in range(feature["first"] + 1, feature["first"] + 1 + feature["known_bins"]):
            row = np.uint32(scratch.bin_rows[np.uint32(b)])
            for i in range(wrong if row < len(coefficients) else 0):
                c = scratch.wrong_classes[i]
                gradient, coefficient = x * errors[c], coefficients[row, c]
                coefficient["squares"] = _SQUARES_KEPT * coefficient["squares"] + gradient * gradient
                coefficient["value"] -= _RATE * gradient / np.sqrt(_INITIAL_SQUARES + coefficient["squares"])


@step
def _fit(tables: Tables, scratch: Scratch, label: int, importance: float) -> None:
    classes = tables.header[0]["classes"]
    for c in range(classes):
        tables.classes[c]["recent_steps"] *= 1 - min(1.0, importance) / _BALANCE_STEPS
    tables.classes[label]["recent_steps"] += importance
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


@step
def _may_be_copy(tables: Tables, scratch: Scratch, mass: float) -> bool:
    """None of its values is new, yet one is rare. The label has no say, so passing these over favours no class."""
    rarest = np.inf
    for token in range(scratch.event[0]["tokens"]):  # features are in the order of their tokens
        feature = scratch.features[token]
        if tables.groups[np.uint32(feature["group"])]["kind"] <= PHRASES:
            row = scratch.bin_rows[np.uint32(feature["stop"] - 1)]
            if row == ABSENT:
                return False
            rarest = min(rarest, row_total(tables.counts, row, tables.header[0]["classes"]))
    return 0 < rarest <= (1 + MAX_COPIES) * mass


@step
def _credit_fields(tables: Tables, scratch: Scratch, label: int) -> None:
    """For reports: what each field's coefficients have lately said for the true class. Past events cannot show that."""
    classes = tables.header[0]["classes"]
    for active in range(scratch.event[0]["active_groups"] if tables.header[0]["trained"] % _CREDIT_EVENTS == 0 else 0):
        group, first = tables.groups[scratch.active_groups[active]["group"]], (2 * active + 1) * classes
        if group["kind"] != PAIR and is_consulted(group):
            field = tables.fields[group["field"]]
            lead = lead_of(scratch, first, label, classes) * scratch.event[0]["share_of_event"]
            field["lead"] += (lead - field["lead"]) / CREDIT_MEMORY
            field["lead_squares"] += (lead * lead - field["lead_squares"]) / CREDIT_MEMORY


@inline
def fit_newest(tables: Tables, scratch: Scratch, label: int, mass: float) -> None:
    """After scoring an event that is yet to be counted. This is what follows a changing world."""
    header = tables.header[0]
    is_usable = labels_are_mixed(header) and tables.counts[CLASS_ROW, label] > 0
    header["is_skipping"] = not is_usable or _surplus(tables, label) > _MAX_SURPLUS
    may_be_copy = _may_be_copy(tables, scratch, mass)
    scratch.event[0]["is_unmet"] = header["is_skipping"] and not may_be_copy
    if not (header["is_skipping"] or (may_be_copy and header["usual_copies"])):
        usual_mass = row_total(tables.counts, CLASS_ROW, header["classes"]) / max(1.0, header["faded_events"])
        importance = min(_MAX_IMPORTANCE, mass / usual_mass)
        if scratch.event[0]["own_count"]:  # a revision, which its earlier version makes look more wrong than it is
            importance *= _SIZE_INSTEAD
        elif not may_be_copy:
            _fit_mix(tables, scratch, label, importance)
            _credit_fields(tables, scratch, label)
        _fit(tables, scratch, label, importance)


@inline
def fit_sample(tables: Tables, scratch: Scratch, sample: Record, importance: float, is_repair: bool) -> None:
    """After scoring a past event with its own counts left out."""
    header, label, importance = tables.header[0], sample["label"], min(_MAX_IMPORTANCE, importance)
    if sample["is_unmet"]:
        blend(scratch, header["mix"], header["classes"])
        _fit_mix(tables, scratch, label, importance)
        sample["is_unmet"] = False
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
