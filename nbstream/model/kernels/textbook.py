"""The `bayes` and `frequency` methods, and the arithmetic that every method shares."""

import numpy as np

from nbstream.model.kernels.compiler import inline, step
from nbstream.model.kernels.counting import row_total
from nbstream.model.kernels.state import ABSENT, CLASS_ROW, Array, Record, State, Work

_GRID = 1.5 * 2**12
_MIN_SHARE = 1e-12  # keeps the logarithm of a class that has faded away finite


@inline
def on_grid(x: float) -> float:
    """Round to a multiple of 2^-40. Such numbers add up exactly, so the order of fields changes no bit."""
    return (x + _GRID) - _GRID


@inline
def softmax(scores: Array, classes: int) -> None:
    best, total = -np.inf, 0.0
    for c in range(classes):
        best = max(best, scores[c])
    for c in range(classes):
        scores[c] = 1.0 if scores[c] == best else np.exp(scores[c] - best)
        total += scores[c]
    for c in range(classes):
        scores[c] /= total


@step
def set_priors(state: State, work: Work) -> float:
    """Put each class's log share in `work.priors`. Returns the effective number of classes: e^entropy, at least 2."""
    classes = state.tally[0]["classes"]
    total, entropy = row_total(state.counts, CLASS_ROW, classes), 0.0
    for c in range(classes):
        share = max(state.counts[CLASS_ROW, c] / total, _MIN_SHARE) if total > 0 else 1 / classes
        work.priors[c] = np.log(share)
        entropy -= share * work.priors[c]
    return max(2.0, np.exp(entropy))


@inline
def is_known(state: State, work: Work, term: Record, classes: int) -> bool:
    row = work.cell_rows[np.uint32(term["first"] + 1)]
    return row != ABSENT and row_total(state.counts, row, classes) > 0


@inline
def log_likelihood(state: State, work: Work, term: Record, c: int) -> float:
    """log P(value | class) = log (n(value, class) + α) / (n(field, class) + α × distinct values)."""
    alpha = state.tally[0]["alpha"] * state.tally[0]["unit"]
    count = state.counts[work.cell_rows[term["first"] + 1], c] + alpha
    total = state.counts[work.cell_rows[term["first"]], c] + alpha * state.slots[term["slot"]]["values"]
    return np.log(count / max(count, total)) if count > 0 else -np.inf


@step
def score_bayes(state: State, work: Work) -> None:
    """P(class) × Π P(value | class), normalised. If every class gets zero, the prior."""
    classes, scores = state.tally[0]["classes"], work.scores
    for c in range(classes):
        scores[c] = 0.0
    for t in range(work.event[0]["terms"]):
        if is_known(state, work, work.terms[t], classes):
            for c in range(classes):
                scores[c] += on_grid(log_likelihood(state, work, work.terms[t], c))
    is_possible = False
    for c in range(classes):
        is_possible |= scores[c] > -np.inf
    for c in range(classes):
        scores[c] = work.priors[c] + (scores[c] if is_possible else 0.0)
    softmax(scores, classes)


@step
def score_frequency(state: State, work: Work) -> None:
    """Σ n(value, class) / events learned."""
    classes = state.tally[0]["classes"]
    total = row_total(state.counts, CLASS_ROW, classes)
    for c in range(classes):
        count = 0.0
        for t in range(work.event[0]["terms"]):
            row = work.cell_rows[work.terms[t]["first"] + 1]
            count += 0.0 if row == ABSENT else state.counts[row, c]
        work.scores[c] = count / total if total > 0 else 0.0
