"""The `weighted` method: each slot's evidence, a weight for each slot, and a bias for each class."""

import numpy as np

from nbstream.model.kernels.arithmetic import logarithm, on_grid, softmax
from nbstream.model.kernels.compiler import inline, step, unrolled
from nbstream.model.kernels.evidence import evidence_of
from nbstream.model.kernels.state import Record, State, Work
from nbstream.model.kernels.terms import is_consulted

_RATIOS_PER_LOGARITHM = 8  # ratios are multiplied, and this many cannot overflow


@inline
def _take_logarithms(work: Work, start: int, stop: int) -> None:
    for i in range(start, stop):
        work.evidence[np.uint64(i)] += logarithm(work.products[np.uint64(i)])
        work.products[np.uint64(i)] = 1.0


@unrolled
def _gather_evidence(state: State, work: Work, on_trial: bool, classes: int) -> None:
    """Give each slot with a known value a place, and its evidence for each class: Σ log ratio / √(known values)."""
    event, products, evidence = work.event[0], work.products, work.evidence
    event["serial"] += 1
    places = 0
    for t in range(event["terms"]):
        term = work.terms[t]
        term["is_known"] = False
        if term["is_muted"] or not (on_trial or is_consulted(state.slots[np.uint32(term["slot"])])):
            continue
        at = evidence_of(state, work, term, classes)
        if not term["is_known"]:
            continue
        visit = work.slot_visits[np.uint32(term["slot"])]
        if visit["serial"] != event["serial"]:
            visit["serial"], visit["position"] = event["serial"], places
            place = work.places[np.uint64(places)]
            place["slot"], place["known"] = term["slot"], 1
            for c in range(classes):
                products[np.uint64(places * classes + c)] = work.memo_evidence[at, c]
                evidence[np.uint64(places * classes + c)] = 0.0
            places += 1
            continue
        place, start = work.places[np.uint64(visit["position"])], visit["position"] * classes
        if place["known"] % _RATIOS_PER_LOGARITHM == 0:
            _take_logarithms(work, start, start + classes)
        place["known"] += 1
        for c in range(classes):
            products[np.uint64(start + c)] *= work.memo_evidence[at, c]
    event["places"] = places
    _take_logarithms(work, 0, places * classes)
    for p in range(places):
        if work.places[p]["known"] > 1:
            scale = 1 / np.sqrt(np.float64(work.places[p]["known"]))
            for c in range(classes):
                evidence[np.uint64(p * classes + c)] *= scale


@inline
def presence(state: State, work: Work) -> float:
    """g: the weight held by this event's known slots, as a share of what is usual. With nothing known it is 0."""
    known, usual = work.event[0]["known_weight"], state.tally[0]["usual_weight"]
    return known / max(known, usual) if known > 0 else 0.0


@inline
def _value(tuned: Record, on_trial: bool) -> float:
    return tuned["trial"] if on_trial else tuned["average"]  # type: ignore[no-any-return]


@unrolled
def _score(state: State, work: Work, on_trial: bool, classes: int) -> None:
    event, scores = work.event[0], work.scores
    _gather_evidence(state, work, on_trial, classes)
    known_weight = 0.0
    for c in range(classes):
        scores[c] = 0.0
    for place in range(event["places"]):
        slot = state.slots[np.uint32(work.places[place]["slot"])]
        # An idle slot is silent on trial too, so that the others make up for it.
        weight = _value(slot["weight"], on_trial) * is_consulted(slot)
        known_weight += on_grid(weight)
        for c in range(classes):
            scores[c] += on_grid(weight * work.evidence[np.uint64(place * classes + c)])
    event["known_weight"] = known_weight
    g, prior_weight = presence(state, work), _value(state.tally[0]["prior_weight"], on_trial)
    for c in range(classes):
        correction = _value(state.classes[c]["bias"], on_trial) + (prior_weight - 1) * work.priors[c]
        scores[c] += work.priors[c] + g * correction
    softmax(scores, classes)


@step
def score_weighted(state: State, work: Work, on_trial: bool) -> None:
    """softmax(log prior + g·(bias + (w₀ − 1)·log prior) + Σ weight × evidence)."""
    classes = state.tally[0]["classes"]
    if classes == 2:
        _score(state, work, on_trial, 2)
    else:
        _score(state, work, on_trial, classes)
