"""Learning the weights: AdaGrad steps on the log loss of past events, each with its own counts left out."""

import numpy as np

from nbstream.model.kernels.compiler import inline, kernel, step
from nbstream.model.kernels.counting import mass_of, restore, subtract
from nbstream.model.kernels.reservoir import importance_of, random_sample, recall, uniform
from nbstream.model.kernels.state import PAIR, Record, State, Work
from nbstream.model.kernels.terms import expand
from nbstream.model.kernels.textbook import set_priors
from nbstream.model.kernels.weighted import presence, score_weighted

_WARM_UP_EVENTS = 20
_SETTLING_EVENTS, _RARE_SETTLING_EVENTS, _MIN_STEP_SHARE = 20_000, 4000, 1 / 16
_RATE = 0.12
_INITIAL_SQUARES, _SQUARES_KEPT = 2.0, 0.9999
# L1 penalties, since pairs cost time: on the whole log loss, and on each step by how much there is to get wrong.
_EARLY_PAIR_PENALTY, _PAIR_PENALTY = 10.0, 0.003
_AVERAGED_SHARE, _MAX_AVERAGED_STEPS = 0.25, 500
_USUAL_WEIGHT_PACE = 0.02


@inline
def _move(tuned: Record, gradient: float, penalty: float, floor: float, pace: float) -> None:
    """trial −= rate × (gradient + penalty) / √Σ gradient². The average follows at this `pace`."""
    tuned["squares"] = _SQUARES_KEPT * tuned["squares"] + gradient * gradient
    distance = _RATE * (gradient + penalty) / np.sqrt(_INITIAL_SQUARES + tuned["squares"])
    tuned["trial"] = max(floor, tuned["trial"] - distance)
    tuned["average"] += pace * (tuned["trial"] - tuned["average"])


@inline
def _descend(state: State, work: Work, label: int, importance: float, pace: float) -> None:
    tally, errors, g = state.tally[0], work.scores, presence(state, work)
    errors[label] -= 1
    prior_gradient, commonest = 0.0, -np.inf
    for c in range(tally["classes"]):
        errors[c] *= importance
        commonest = max(commonest, work.priors[c])
        prior_gradient += g * errors[c] * work.priors[c]
        _move(state.classes[c]["bias"], g * errors[c], 0.0, -np.inf, pace)
    _move(tally["prior_weight"], prior_gradient, 0.0, 0.0, pace)
    pair_penalty = _EARLY_PAIR_PENALTY / tally["trained"] + _PAIR_PENALTY * min(0.5, 1 - np.exp(commonest))
    for place in range(work.event[0]["places"]):
        slot, gradient = state.slots[work.places[place]["slot"]], 0.0
        for c in range(tally["classes"]):
            gradient += errors[c] * work.evidence[np.uint64(place * tally["classes"] + c)]
        _move(slot["weight"], gradient, pair_penalty * (slot["kind"] == PAIR), 0.0, pace)
    tally["usual_weight"] += _USUAL_WEIGHT_PACE * (work.event[0]["known_weight"] - tally["usual_weight"])


@step
def tune(state: State, work: Work, class_events: int) -> None:
    """One step on a random past event. Never on the newest: backfills arrive sorted by label.

    Averages follow quickly while the class just learned has few events, since the best weights are then on the move.
    """
    tally = state.tally[0]
    if tally["trained"] <= _WARM_UP_EVENTS or tally["samples"] == 0 or tally["classes"] < 2:
        return
    sample = state.samples[random_sample(tally)]
    label = sample["label"]
    if state.classes[label]["events"] < 2:
        return
    recall(state, work, sample)
    expand(state, work, True)
    subtract(state, work, label, mass_of(tally, sample["weight"], sample["tick"]))
    set_priors(state, work)
    score_weighted(state, work, True)
    restore(state, work, label)
    pace = 1 / min(1 + _AVERAGED_SHARE * class_events, _MAX_AVERAGED_STEPS)
    _descend(state, work, label, importance_of(state, sample), pace)


@inline
def tune_if_due(state: State, work: Work, class_events: int) -> None:
    """A step costs more than all the rest of learning. Once every class has had many events, fewer steps do as well."""
    tally, rarest = state.tally[0], class_events
    for c in range(tally["classes"]):
        if state.classes[c]["events"] > _WARM_UP_EVENTS:  # a few mistyped labels are no reason to go on
            rarest = min(rarest, state.classes[c]["events"])
    share = max(_SETTLING_EVENTS / min(class_events, tally["faded_events"]), _RARE_SETTLING_EVENTS / rarest)
    if share >= 1 or uniform(tally) < max(share, _MIN_STEP_SHARE):
        tune(state, work, class_events)


@kernel
def retune(state: State, work: Work, steps: int) -> None:
    for done in range(steps):
        tune(state, work, done)
