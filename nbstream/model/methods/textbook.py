"""The classes' priors, and the `bayes` and `frequency` methods."""

import numpy as np

from nbstream.jit import step
from nbstream.model.arrays import CLASS_ROW, Tables
from nbstream.model.features.bins import look_up
from nbstream.model.methods.arithmetic import logarithm, row_total, softmax
from nbstream.model.methods.evidence import evidence_of, is_known
from nbstream.model.scratch import Scratch

_MIN_SHARE = 1e-12  # keeps the logarithm of a class that has faded away finite


@step
def set_priors(tables: Tables, scratch: Scratch) -> None:
    """Each class's share and its logarithm, and the effective number of classes: e^entropy, at least 2.

    A value's ratio for a class is capped at 2 + the class's count, so a mistyped label wins on no rare value.
    """
    classes = tables.header[0]["classes"]
    total, entropy = row_total(tables.counts, CLASS_ROW, classes), 0.0
    for c in range(classes):
        share = max(tables.counts[CLASS_ROW, c] / total, _MIN_SHARE) if total > 0 else 1 / classes
        scratch.priors[c], scratch.log_priors[c] = share, logarithm(share)
        scratch.evidence_caps[c] = 2 + tables.counts[CLASS_ROW, c] / tables.header[0]["unit"]
        entropy -= share * scratch.log_priors[c]
    scratch.event[0]["effective_classes"] = max(2.0, np.exp(entropy)) if classes > 2 else 2.0


@step
def score_bayes(tables: Tables, scratch: Scratch) -> None:
    """P(class) × Π P(value | class), normalised. If every class gets zero, the prior."""
    classes, scores = tables.header[0]["classes"], scratch.scores
    for c in range(classes):
        scores[c] = 0.0
    for t in range(scratch.event[0]["features"]):
        at = evidence_of(tables, scratch, scratch.features[t], classes)
        for c in range(classes if scratch.features[t]["is_known"] else 0):
            scores[c] += scratch.cached_evidence[at, c]
    is_possible = False
    for c in range(classes):
        is_possible |= scores[c] > -np.inf
    for c in range(classes):
        scores[c] = scratch.log_priors[c] + (scores[c] if is_possible else 0.0)
    softmax(scores, classes)


@step
def score_frequency(tables: Tables, scratch: Scratch) -> None:
    """Σ n(value, class) / events learned."""
    classes, scores = tables.header[0]["classes"], scratch.scores
    total = row_total(tables.counts, CLASS_ROW, classes)
    for c in range(classes):
        scores[c] = 0.0
    for t in range(scratch.event[0]["features"]):
        feature = scratch.features[t]
        look_up(tables, scratch, feature)
        feature["is_known"] = is_known(tables, scratch, feature, classes)
        for c in range(classes if feature["is_known"] else 0):
            scores[c] += tables.counts[scratch.bin_rows[feature["first"] + 1], c]
    for c in range(classes):
        scores[c] = scores[c] / total if total > 0 else 0.0
