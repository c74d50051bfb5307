"""Scoring, ranking and explaining batches of events. Nothing here changes the state."""

import numpy as np

from nbstream.model.kernels.arithmetic import row_total
from nbstream.model.kernels.compiler import inline, kernel, step
from nbstream.model.kernels.evidence import evidence_of
from nbstream.model.kernels.scanner import FINE, scan
from nbstream.model.kernels.state import (
    ABSENT,
    BAYES,
    CATEGORY,
    CLASS_ROW,
    FREQUENCY,
    NUMBER,
    WEIGHTED,
    WORDS,
    Array,
    State,
    Work,
)
from nbstream.model.kernels.terms import expand
from nbstream.model.kernels.textbook import score_bayes, score_frequency, set_priors
from nbstream.model.kernels.weighted import score_weighted

_RULED_OUT = -1000.0  # stands for log 0, since with alpha = 0 one value can rule a class out


@step
def score_terms(state: State, work: Work) -> None:
    """Fill `work.scores` from `work.terms`, after `set_priors`."""
    method = state.tally[0]["method"]
    if method == WEIGHTED:
        score_weighted(state, work, False)
    elif method == BAYES:
        score_bayes(state, work)
    else:
        score_frequency(state, work)


@inline
def _count_unseen(state: State, work: Work) -> None:
    event = work.event[0]
    values = unseen_values = event["unknown_fields"]
    for t in range(event["atoms"]):  # pairs come after these
        term = work.terms[t]
        kind = state.slots[np.uint32(term["slot"])]["kind"]
        is_whole_text = kind == CATEGORY and state.slots[np.uint32(term["slot"] + WORDS)]["totals"] != ABSENT
        is_counted = (kind == CATEGORY and not is_whole_text) or kind == NUMBER or kind == WORDS
        is_value = is_counted and not term["is_muted"]
        values += is_value
        unseen_values += is_value & (term["is_known"] == 0)
    event["values"] += values
    event["unseen_values"] += unseen_values


@kernel
def score_batch(state: State, work: Work, text: Array, scores: Array, faults: Array) -> tuple[int, int, int]:
    """Score a JSON array of events. Returns how many were refused, their values, and the values never seen."""
    event = work.event[0]
    set_priors(state, work)
    event["values"] = event["unseen_values"] = refused = 0
    at = 1
    for i in range(len(scores)):
        at = scan(state, work, text, at, True)
        faults[i] = event["fault"]
        if faults[i] != FINE:
            refused += 1
            continue
        expand(state, work, False)
        score_terms(state, work)
        _count_unseen(state, work)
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
    tally = state.tally[0]
    set_priors(state, work)
    scan(state, work, text, 1, True)
    expand(state, work, False)
    score_terms(state, work)
    for t in range(work.event[0]["terms"]):
        term = work.terms[t]
        if not term["is_known"]:
            contributions[t] = 0.0
        elif tally["method"] == FREQUENCY:
            row = work.cell_rows[term["first"] + 1]
            lead = state.counts[row, winner] - state.counts[row, rival]
            contributions[t] = lead / row_total(state.counts, CLASS_ROW, tally["classes"])
        elif tally["method"] == BAYES:
            at = evidence_of(state, work, term, tally["classes"])
            ours, theirs = work.memo_evidence[at, winner], work.memo_evidence[at, rival]
            contributions[t] = max(ours, _RULED_OUT) - max(theirs, _RULED_OUT)
        else:
            at = evidence_of(state, work, term, tally["classes"])
            known = work.places[work.slot_visits[term["slot"]]["position"]]["known"]
            weight = state.slots[term["slot"]]["weight"]["average"] / np.sqrt(known)
            contributions[t] = weight * np.log(work.memo_evidence[at, winner] / work.memo_evidence[at, rival])
