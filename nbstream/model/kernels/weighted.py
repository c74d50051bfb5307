"""The `weighted` method: each slot's evidence, a weight for each slot, and a bias for each class."""

import numpy as np

from nbstream.model.kernels.compiler import inline, step
from nbstream.model.kernels.counting import row_total
from nbstream.model.kernels.state import ABSENT, CLASS_ROW, PAIR, PHRASES, WORDS, Record, State, Work
from nbstream.model.kernels.terms import MIN_PAIR_WEIGHT
from nbstream.model.kernels.textbook import is_known, on_grid, softmax

# How many events' worth of the estimate above a count is smoothed with.
_VALUE_STRENGTH_PER_CLASS, _WORD_STRENGTH_PER_CLASS, _FINER_CELL_STRENGTH = 0.5, 0.3, 6.0
_MIN_RATIO = 1e-4
_RATIOS_PER_LOGARITHM = 8  # ratios are multiplied, and this many cannot overflow


@inline
def set_ratios(state: State, work: Work, term: Record, effective_classes: float, classes: int) -> None:
    """Put p(class | value) / q(class) of a known term in `work.ratios`.

    q is the class's share of the slot's values (counts plus one), and p = (n(value, class) + m·q) / (n(value) + m).
    A number's finer cells are each smoothed toward the cell above in the same way. One value can speak for a class
    no louder than 2 + the class's events, so a class born of a mistyped label does not win on rare values.
    """
    counts, ratios, unit = state.counts, work.ratios, state.tally[0]["unit"]
    totals, kind = (
        np.uint32(work.cell_rows[np.uint32(term["first"])]),
        state.slots[np.uint32(term["slot"])]["kind"],
    )
    total = row_total(counts, totals, classes) + classes * unit
    is_text = kind == WORDS or kind == PHRASES
    strength = unit * effective_classes * (_WORD_STRENGTH_PER_CLASS if is_text else _VALUE_STRENGTH_PER_CLASS)
    per_total, per_unit = 1 / total, 1 / unit
    for c in range(classes):
        ratios[c] = (counts[totals, c] + unit) * per_total
    for cell in range(term["first"] + 1, term["stop"]):
        row = work.cell_rows[np.uint32(cell)]
        if row == ABSENT:
            break
        scale = 1 / (row_total(counts, row, classes) + strength)
        for c in range(classes):
            ratios[c] = (counts[np.uint32(row), c] + strength * ratios[c]) * scale
        strength = unit * _FINER_CELL_STRENGTH
    for c in range(classes):
        ratio = ratios[c] * total / (counts[totals, c] + unit)
        ratios[c] = max(_MIN_RATIO, min(ratio, 2 + counts[CLASS_ROW, c] * per_unit))


@inline
def _take_logarithms(work: Work, place: int, classes: int) -> None:
    """Move a place's products into its evidence. Only differences between classes matter, so class 0 gets none."""
    base = 1 / work.products[place, 0]
    work.products[place, 0] = 1.0
    for c in range(1, classes):
        work.evidence[place, c] += np.log(work.products[place, c] * base)
        work.products[place, c] = 1.0


@inline
def _gather_evidence(state: State, work: Work, effective_classes: float, classes: int) -> None:
    """Give each slot with a known value a place, and its evidence: Σ log ratio / √(known values)."""
    event, products, evidence = work.event[0], work.products, work.evidence
    event["serial"] += 1
    places = 0
    for t in range(event["terms"]):
        term = work.terms[t]
        if term["is_muted"] or not is_known(state, work, term, classes):
            continue
        set_ratios(state, work, term, effective_classes, classes)
        visit = work.slot_visits[np.uint32(term["slot"])]
        if visit["serial"] != event["serial"]:
            visit["serial"], visit["position"] = event["serial"], places
            work.places[places]["slot"], work.places[places]["known"] = term["slot"], 1
            for c in range(classes):
                products[places, c], evidence[places, c] = work.ratios[c], 0.0
            places += 1
            continue
        place = visit["position"]
        if work.places[place]["known"] % _RATIOS_PER_LOGARITHM == 0:
            _take_logarithms(work, place, classes)
        work.places[place]["known"] += 1
        for c in range(classes):
            products[place, c] *= work.ratios[c]
    for p in range(places):
        _take_logarithms(work, p, classes)
        if work.places[p]["known"] > 1:
            scale = 1 / np.sqrt(np.float64(work.places[p]["known"]))
            for c in range(classes):
                evidence[p, c] *= scale
    event["places"] = places


@inline
def presence(state: State, work: Work) -> float:
    """g: the weight held by this event's known slots, as a share of what is usual. With nothing known it is 0."""
    known, usual = work.event[0]["known_weight"], state.tally[0]["usual_weight"]
    return known / max(known, usual) if known > 0 else 0.0


@inline
def _value(tuned: Record, on_trial: bool) -> float:
    return tuned["trial"] if on_trial else tuned["average"]  # type: ignore[no-any-return]


@inline
def _score(state: State, work: Work, effective_classes: float, on_trial: bool, classes: int) -> None:
    event, scores = work.event[0], work.scores
    _gather_evidence(state, work, effective_classes, classes)
    known_weight = 0.0
    for c in range(classes):
        scores[c] = 0.0
    for place in range(event["places"]):
        slot = state.slots[np.uint32(work.places[place]["slot"])]
        weight = _value(slot["weight"], on_trial)
        weight *= on_trial | (slot["kind"] != PAIR) | (weight >= MIN_PAIR_WEIGHT)
        known_weight += on_grid(weight)
        for c in range(1, classes):
            scores[c] += on_grid(weight * work.evidence[place, c])
    event["known_weight"] = known_weight
    g, prior_weight = presence(state, work), _value(state.tally[0]["prior_weight"], on_trial)
    for c in range(classes):
        correction = _value(state.classes[c]["bias"], on_trial) + (prior_weight - 1) * work.priors[c]
        scores[c] += work.priors[c] + g * correction
    softmax(scores, classes)


@step
def score_weighted(state: State, work: Work, effective_classes: float, on_trial: bool) -> None:
    """softmax(log prior + g·(bias + (w₀ − 1)·log prior) + Σ weight × evidence)."""
    classes = state.tally[0]["classes"]
    if classes == 2:  # as a constant, the commonest case compiles to straight code with no loops over classes
        _score(state, work, effective_classes, on_trial, 2)
    else:
        _score(state, work, effective_classes, on_trial, classes)
