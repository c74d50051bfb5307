"""The scoring loop. Nothing here changes the model."""

from typing import NamedTuple

from nbstream.events.batch import SCORE
from nbstream.jit import ABSENT, Array, fixed_kernel, inline, record_type, step
from nbstream.model.arrays import BAYES, WEIGHTED, Tables
from nbstream.model.features.bins import build_features
from nbstream.model.features.extraction import FINE, Events, extract
from nbstream.model.methods.cached_scoring import list_scoring_pairs, score_tokens
from nbstream.model.methods.evidence import is_value
from nbstream.model.methods.explaining import explain
from nbstream.model.methods.textbook import score_bayes, score_frequency, set_priors
from nbstream.model.methods.weighted import score_weighted
from nbstream.model.scratch import SCORING, Scratch

OUTCOME = record_type(first_reason="i8", fault="i8")


class Output(NamedTuple):
    """As in Predictions and Explanations."""

    scores: Array
    top_classes: Array
    top_scores: Array
    outcomes: Array  # one more than there are events
    reasons: Array


@step
def score_features(tables: Tables, scratch: Scratch) -> None:
    """Fill `scratch.scores` from `scratch.features`, after `set_priors`."""
    method = tables.header[0]["method"]
    if method == WEIGHTED:
        score_weighted(tables, scratch, False)
    elif method == BAYES:
        score_bayes(tables, scratch)
    else:
        score_frequency(tables, scratch)


@inline
def rank(scores: Array, classes: int, top_classes: Array, top_scores: Array, i: int) -> None:
    """Fill row i with the leading classes and their scores. The older class wins a tie."""
    top = top_classes.shape[1]
    for c in range(classes):
        place = min(c, top)
        while place > 0 and top_scores[i, place - 1] < scores[c]:
            if place < top:
                top_classes[i, place], top_scores[i, place] = top_classes[i, place - 1], top_scores[i, place - 1]
            place -= 1
        if place < top:
            top_classes[i, place], top_scores[i, place] = c, scores[c]


@inline
def _score_with_features(tables: Tables, scratch: Scratch) -> tuple[int, int]:
    """Returns how many values the event has, and how many were never seen."""
    build_features(tables, scratch, False)
    score_features(tables, scratch)
    values = unseen = 0
    for f in range(scratch.event[0]["features"]):
        counts = is_value(tables, scratch.features[f])
        values, unseen = values + counts, unseen + (counts & ~scratch.features[f]["is_known"])
    return values, unseen


@fixed_kernel
def score_batch(
    tables: Tables, scratch: Scratch, events: Events, out: Output, reasons: int
) -> tuple[int, int, int, int]:
    """Returns how many events had a fault, the events learned, the values scored, and those never seen before."""
    classes = tables.header[0]["classes"]
    set_priors(tables, scratch)
    scratch.event[0]["label"], scratch.event[0]["own_count"] = ABSENT, 0.0
    needs_features, pairs = reasons > 0 or tables.header[0]["method"] != WEIGHTED, list_scoring_pairs(tables, scratch)
    faulty = values = unseen_values = explained = 0
    for i in range(len(events.routes)):
        fault = extract(tables, scratch, events, i, SCORING) if events.routes[i] == SCORE else FINE
        out.outcomes[i]["first_reason"], out.outcomes[i]["fault"] = explained, fault
        if fault != FINE or events.routes[i] != SCORE:
            faulty += fault != FINE
            continue
        counted, unseen = (
            _score_with_features(tables, scratch) if needs_features else score_tokens(tables, scratch, pairs)
        )
        unknown = scratch.event[0]["unknown_values"]
        values, unseen_values = values + counted + unknown, unseen_values + unseen + unknown
        for c in range(classes):
            out.scores[i, c] = scratch.scores[c]
        rank(scratch.scores, classes, out.top_classes, out.top_scores, i)
        if reasons and classes > 1:
            rank(scratch.scores, classes, scratch.contenders, scratch.contender_scores, 0)
            room, winner, rival = out.reasons[explained:][:reasons], scratch.contenders[0, 0], scratch.contenders[0, 1]
            explained += explain(tables, scratch, events.text, winner, rival, room)
    out.outcomes[len(events.routes)]["first_reason"] = explained
    return faulty, tables.header[0]["trained"], values, unseen_values
