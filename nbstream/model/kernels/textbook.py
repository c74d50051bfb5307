"""The classes' priors, and the `bayes` and `frequency` methods."""

import numpy as np

from nbstream.model.kernels.arithmetic import logarithm, row_total, softmax
from nbstream.model.kernels.compiler import step
from nbstream.model.kernels.evidence import evidence_of, is_known
from nbstream.model.kernels.state import CLASS_ROW, State, Work
from nbstream.model.kernels.terms import look_up

_MIN_SHARE = 1e-12  # keeps the logarithm of a class that has faded away finite


@step
def set_priors(state: State, work: Work) -> None:
    """Each class's log share, and the effective number of classes: e^entropy, at least 2.

    A value can speak for a class no louder than 2 + its events, so one born of a mistyped label wins on no rare value.
    """
    classes, shares = state.tally[0]["classes"], work.ratios
    total, entropy = row_total(state.counts, CLASS_ROW, classes), 0.0
    for c in range(classes):
        shares[c] = max(state.counts[CLASS_ROW, c] / total, _MIN_SHARE) if total > 0 else 1 / classes
        work.priors[c] = logarithm(shares[c])
        work.loudest[c] = 2 + state.counts[CLASS_ROW, c] / state.tally[0]["unit"]
    for c in range(classes):
        entropy -= shares[c] * work.priors[c]
    work.event[0]["effective_classes"] = max(2.0, np.exp(entropy)) if classes > 2 else 2.0


@step
def score_bayes(state: State, work: Work) -> None:
    """P(class) × Π P(value | class), normalised. If every class gets zero, the prior."""
    classes, scores = state.tally[0]["classes"], work.scores
    for c in range(classes):
        scores[c] = 0.0
    for t in range(work.event[0]["terms"]):
        at = evidence_of(state, work, work.terms[t], classes)
        for c in range(classes if work.terms[t]["is_known"] else 0):
            scores[c] += work.memo_evidence[at, c]
    is_possible = False
    for c in range(classes):
        is_possible |= scores[c] > -np.inf
    for c in range(classes):
        scores[c] = work.priors[c] + (scores[c] if is_possible else 0.0)
    softmax(scores, classes)


@step
def score_frequency(state: State, work: Work) -> None:
    """Σ n(value, class) / events learned."""
    classes, scores = state.tally[0]["classes"], work.scores
    total = row_total(state.counts, CLASS_ROW, classes)
    for c in range(classes):
        scores[c] = 0.0
    for t in range(work.event[0]["terms"]):
        term = work.terms[t]
        look_up(state, work, term)
        term["is_known"] = is_known(state, work, term, classes)
        for c in range(classes if term["is_known"] else 0):
            scores[c] += state.counts[work.cell_rows[term["first"] + 1], c]
    for c in range(classes):
        scores[c] = scores[c] / total if total > 0 else 0.0
