"""The `weighted` method: each group's evidence, a weight for each group, and a bias for each class."""

import numpy as np

from nbstream.jit import Record, inline, step, unrolled
from nbstream.model.arrays import Scratch, Tables
from nbstream.model.features.bins import is_consulted
from nbstream.model.methods.arithmetic import on_grid, softmax
from nbstream.model.methods.evidence import evidence_of


@unrolled
def _gather_evidence(tables: Tables, scratch: Scratch, on_trial: bool, classes: int) -> None:
    """Find the active groups, and their evidence for each class: Σ log ratio / √(known values)."""
    event, evidence = scratch.event[0], scratch.group_evidence
    event["serial"] += 1
    serial, count = event["serial"], 0
    for f in range(event["features"]):
        feature = scratch.features[f]
        feature["is_known"] = False
        if feature["is_muted"] or not (on_trial or is_consulted(tables.groups[np.uint32(feature["group"])])):
            continue
        at = evidence_of(tables, scratch, feature, classes)
        if not feature["is_known"]:
            continue
        visit = scratch.group_visits[np.uint32(feature["group"])]
        if visit["serial"] == serial:
            scratch.active_groups[np.uint64(visit["position"])]["known"] += 1
            for c in range(classes):
                evidence[np.uint64(visit["position"] * classes + c)] += scratch.cached_evidence[at, c]
            continue
        visit["serial"], visit["position"] = serial, count
        active = scratch.active_groups[np.uint64(count)]
        active["group"], active["known"] = feature["group"], 1
        for c in range(classes):
            evidence[np.uint64(count * classes + c)] = scratch.cached_evidence[at, c]
        count += 1
    event["active_groups"] = count
    for g in range(count):
        if scratch.active_groups[g]["known"] > 1:
            scale = 1 / np.sqrt(np.float64(scratch.active_groups[g]["known"]))
            for c in range(classes):
                evidence[np.uint64(g * classes + c)] *= scale


@inline
def presence(tables: Tables, scratch: Scratch) -> float:
    """g: the weight held by this event's active groups, as a share of what is usual. With nothing known it is 0."""
    known, usual = scratch.event[0]["active_weight"], tables.header[0]["usual_weight"]
    return known / max(known, usual) if known > 0 else 0.0


@inline
def _value(tuned: Record, on_trial: bool) -> float:
    return tuned["trial"] if on_trial else tuned["average"]  # type: ignore[no-any-return]


@unrolled
def _score(tables: Tables, scratch: Scratch, on_trial: bool, classes: int) -> None:
    event, scores = scratch.event[0], scratch.scores
    _gather_evidence(tables, scratch, on_trial, classes)
    active_weight = 0.0
    for c in range(classes):
        scores[c] = 0.0
    for active in range(event["active_groups"]):
        group = tables.groups[np.uint32(scratch.active_groups[active]["group"])]
        # An idle group is silent on trial too, so that the others make up for it.
        weight = _value(group["weight"], on_trial) * is_consulted(group)
        active_weight += on_grid(weight)
        for c in range(classes):
            scores[c] += on_grid(weight * scratch.group_evidence[np.uint64(active * classes + c)])
    event["active_weight"] = active_weight
    g, prior_weight = presence(tables, scratch), _value(tables.header[0]["prior_weight"], on_trial)
    for c in range(classes):
        correction = _value(tables.classes[c]["bias"], on_trial) + (prior_weight - 1) * scratch.log_priors[c]
        scores[c] += scratch.log_priors[c] + g * correction
    softmax(scores, classes)


@step
def score_weighted(tables: Tables, scratch: Scratch, on_trial: bool) -> None:
    """softmax(log prior + g·(bias + (w₀ − 1)·log prior) + Σ weight × evidence)."""
    classes = tables.header[0]["classes"]
    if classes == 2:
        _score(tables, scratch, on_trial, 2)
    else:
        _score(tables, scratch, on_trial, classes)
