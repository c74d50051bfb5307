"""Learning the weights: AdaGrad steps on the log loss of past events, each with its own counts left out."""

import numpy as np

from nbstream.jit import Record, inline, kernel, step
from nbstream.model.arrays import N_GRAMS, PAIR, PRESENCE, QUANTITY, Tables
from nbstream.model.counts.counting import mass_of, restore, subtract
from nbstream.model.counts.sample import importance_of, random_sample, recall, uniform
from nbstream.model.features.bins import build_features, is_consulted
from nbstream.model.features.field_statistics import labels_are_mixed
from nbstream.model.methods.regression import fit_sample
from nbstream.model.methods.textbook import set_priors
from nbstream.model.methods.weighted import familiarity, score_weighted
from nbstream.model.scratch import Scratch

_WARM_UP_EVENTS = 20
_SETTLING_EVENTS, _RARE_SETTLING_EVENTS, _MIN_STEP_SHARE = 20_000, 4000, 1 / 16
_RATE = 0.12
_INITIAL_SQUARES, _SQUARES_KEPT = 2.0, 0.9999
# L1 penalties, since pairs and further readings cost time: on each step by how much there is to get wrong, and on the
# whole log loss, since among many pairs some look good by chance. N-grams cost the most.
_PENALTY, _N_GRAM_PENALTY, _EARLY_PAIR_PENALTY = 0.003, 0.1, 10.0
_AVERAGED_SHARE, _MAX_AVERAGED_STEPS = 0.25, 500
_USUAL_WEIGHT_PACE = 0.02
_REPAIR_STEPS = 6
_STEPS_IN_RUNS = 4  # the coefficients then learn from past events alone, and the last class has little time
_MIN_ERROR_SHARE = 0.05


@inline
def _move(tuned: Record, gradient: float, penalty: float, floor: float, pace: float) -> None:
    """trial −= rate × (gradient + penalty) / √Σ gradient². The average follows at this `pace`."""
    tuned["squares"] = _SQUARES_KEPT * tuned["squares"] + gradient * gradient
    distance = _RATE * (gradient + penalty) / np.sqrt(_INITIAL_SQUARES + tuned["squares"])
    tuned["trial"] = max(floor, tuned["trial"] - distance)
    tuned["average"] += pace * (tuned["trial"] - tuned["average"])


@inline
def _note_further_weight(tables: Tables, group: int, error: float) -> None:
    kind, field = tables.groups[group]["kind"], tables.fields[tables.groups[group]["field"]]
    field["spelling_errors"] += error * (kind == N_GRAMS)
    field["has_further_weight"] = False
    for other in range(group - kind + QUANTITY, group - kind + PRESENCE):
        field["has_further_weight"] |= is_consulted(tables.groups[other])


@inline
def _descend(tables: Tables, scratch: Scratch, label: int, importance: float, pace: float) -> None:
    header, errors, g = tables.header[0], scratch.errors, familiarity(tables, scratch)
    prior_gradient, commonest = 0.0, -np.inf
    for c in range(header["classes"]):
        errors[c] = (scratch.scores[c] - (c == label)) * importance
        commonest = max(commonest, scratch.log_priors[c])
        prior_gradient += g * errors[c] * scratch.log_priors[c]
        _move(tables.classes[c]["bias"], g * errors[c], 0.0, -np.inf, pace)
    _move(header["prior_weight"], prior_gradient, 0.0, 0.0, pace)
    at_stake = min(0.5, 1 - np.exp(commonest))
    for active in range(scratch.event[0]["active_groups"]):
        group, gradient = tables.groups[scratch.active_groups[active]["group"]], 0.0
        for c in range(header["classes"]):
            gradient += errors[c] * scratch.group_evidence[np.uint64(active * 2 * header["classes"] + c)]
        penalty = at_stake * (_N_GRAM_PENALTY if group["kind"] == N_GRAMS else _PENALTY * (group["kind"] >= QUANTITY))
        penalty += _EARLY_PAIR_PENALTY / header["trained"] * (group["kind"] == PAIR)
        _move(group["weight"], gradient, penalty, 0.0, pace)
        if QUANTITY <= group["kind"] < PRESENCE:
            _note_further_weight(
                tables, scratch.active_groups[active]["group"], _MIN_ERROR_SHARE * at_stake - errors[label]
            )
    header["usual_weight"] += _USUAL_WEIGHT_PACE * (scratch.event[0]["active_weight"] - header["usual_weight"])


@step
def score_left_out(tables: Tables, scratch: Scratch, sample: Record, on_trial: bool) -> None:
    """Score a past event as if it had not been counted."""
    recall(tables, scratch, sample)
    build_features(tables, scratch, True)
    label, mass = sample["label"], mass_of(tables.header[0], sample["weight"], sample["tick"])
    subtract(tables, scratch, label, mass * (1 + sample["copies"]))
    set_priors(tables, scratch)
    score_weighted(tables, scratch, on_trial)
    restore(tables, scratch, label)


@step
def tune(tables: Tables, scratch: Scratch, class_events: int, is_repair: bool) -> None:
    """One step on a random past event. Never on the newest: backfills arrive sorted by label.

    Averages follow quickly while the class just learned has few events, since the best weights are then on the move.
    """
    header = tables.header[0]
    if header["trained"] <= _WARM_UP_EVENTS or header["samples"] == 0 or header["classes"] < 2:
        return
    sample = tables.samples[random_sample(header)]
    label = sample["label"]
    if tables.classes[label]["events"] < 2:
        return
    score_left_out(tables, scratch, sample, True)
    pace = 1 / min(1 + _AVERAGED_SHARE * class_events, _MAX_AVERAGED_STEPS)
    importance = importance_of(tables, sample)
    _descend(tables, scratch, label, importance, pace)
    fit_sample(tables, scratch, sample, importance, is_repair)


@inline
def tune_if_due(tables: Tables, scratch: Scratch, class_events: int) -> None:
    """A step costs more than all the rest of learning. Once every class has had many events, fewer steps do as well."""
    header, rarest = tables.header[0], class_events
    for c in range(header["classes"]):
        if tables.classes[c]["events"] > _WARM_UP_EVENTS:  # a few mistyped labels are no reason to go on
            rarest = min(rarest, tables.classes[c]["events"])
    share = max(_SETTLING_EVENTS / min(class_events, header["faded_events"]), _RARE_SETTLING_EVENTS / rarest)
    if share >= 1 or uniform(header) < max(share, _MIN_STEP_SHARE):
        for _ in range(1 if labels_are_mixed(header) else _STEPS_IN_RUNS):
            tune(tables, scratch, class_events, False)


@inline
def repair(tables: Tables, scratch: Scratch, class_events: int) -> None:
    """After an event has been taken out. Its steps cannot be undone, so more are taken on the events that remain."""
    for _ in range(_REPAIR_STEPS):  # only `weighted` has a sample
        tune(tables, scratch, class_events, True)


@kernel
def retune(tables: Tables, scratch: Scratch, steps: int) -> None:
    scratch.event[0]["epoch"] += 1
    for done in range(steps):
        tune(tables, scratch, done, False)
