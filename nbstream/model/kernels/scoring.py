"""Scoring, ranking and explaining batches of events. Nothing here changes the state."""

import numpy as np

from nbstream.model.kernels.compiler import inline, kernel, step
from nbstream.model.kernels.counting import row_total
from nbstream.model.kernels.scanner import FINE, scan
from nbstream.model.kernels.state import (
    ABSENT,
    BAYES,
    CATEGORY,
    CLASS_ROW,
    NUMBER,
    WEIGHTED,
    WORDS,
    Array,
    State,
    Work,
)
from nbstream.model.kernels.terms import expand
from nbstream.model.kernels.textbook import is_known, log_likelihood, score_bayes, score_frequency, set_priors
from nbstream.model.kernels.weighted import score_weighted, set_ratios


@step
def score_terms(state: State, work: Work, effective_classes: float) -> None:
    """Fill `work.scores` from `work.terms`, after `set_priors`."""
    method = state.tally[0]["method"]
    if method == WEIGHTED:
        score_weighted(state, work, effective_classes, False)
    elif method == BAYES:
        score_bayes(state, work)
    else:
        score_frequency(state, work)


@inline
def _count_unseen(state: State, work: Work) -> None:
    event = work.event[0]
    for t in range(event["terms"]):
        term = work.terms[t]
        kind = state.slots[np.uint32(term["slot"])]["kind"]
        is_whole_text = kind == CATEGORY and state.slots[np.uint32(term["slot"] + WORDS)]["totals"] != ABSENT
        is_value = (kind == CATEGORY and not is_whole_text) or kind == NUMBER or kind == WORDS
        event["values"] += is_value
        event["unseen_values"] += is_value & (work.cell_rows[np.uint32(term["first"] + 1)] == ABSENT)


@kernel
def score_batch(state: State, work: Work, text: Array, scores: Array, faults: Array) -> tuple[int, int, int]:
    """Score a JSON array of events. Returns how many were refused, their values, and the values never seen."""
    event, effective_classes = work.event[0], set_priors(state, work)
    event["values"] = event["unseen_values"] = refused = 0
    at = 1
    for i in range(len(scores)):
        at = scan(state, work, text, at, True)
        faults[i] = event["fault"]
        if faults[i] != FINE:
            refused += 1
            continue
        expand(state, work, True)
        score_terms(state, work, effective_classes)
        _count_unseen(state, work)
        event["values"] += event["unknown_fields"]
        event["unseen_values"] += event["unknown_fields"]
        for c in range(scores.shape[1]):
            scores[i, c] = work.scores[c]
    return refused, event["values"], event["unseen_values"]


@kernel
def rank(scores: Array, order: Array, best: Array) -> None:
    """Fill column i of `order` and `best` with event i's leading classes and scores. The older class wins a tie."""
    top = len(order)
    for i in range(len(scores)):
        for c in range(scores.shape[1]):
            place = min(c, top)
            while place > 0 and best[place - 1, i] < scores[i, c]:
                if place < top:
                    order[place, i], best[place, i] = order[place - 1, i], best[place - 1, i]
                place -= 1
            if place < top:
                order[place, i], best[place, i] = c, scores[i, c]


@kernel
def explain_terms(state: State, work: Work, text: Array, winner: int, rival: int, contributions: Array) -> None:
    """Leave one event's terms in `work`, with what each adds to the winner's lead over its rival.

    The lead is in log odds, or for `frequency` in score.
    """
    tally, effective_classes = state.tally[0], set_priors(state, work)
    scan(state, work, text, 1, True)
    expand(state, work, True)
    score_terms(state, work, effective_classes)
    for t in range(work.event[0]["terms"]):
        term = work.terms[t]
        if term["is_muted"] or not is_known(state, work, term, tally["classes"]):
            contributions[t] = 0.0
        elif tally["method"] == WEIGHTED:
            set_ratios(state, work, term, effective_classes, tally["classes"])
            known = work.places[work.slot_visits[term["slot"]]["position"]]["known"]
            weight = state.slots[term["slot"]]["weight"]["average"] / np.sqrt(known)
            contributions[t] = weight * np.log(work.ratios[winner] / work.ratios[rival])
        elif tally["method"] == BAYES:
            contributions[t] = log_likelihood(state, work, term, winner) - log_likelihood(state, work, term, rival)
        else:
            row = work.cell_rows[term["first"] + 1]
            lead = state.counts[row, winner] - state.counts[row, rival]
            contributions[t] = lead / row_total(state.counts, CLASS_ROW, tally["classes"])
