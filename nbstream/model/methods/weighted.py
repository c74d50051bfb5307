"""The `weighted` method: each group's evidence, a weight for each group, and a bias for each class."""

import numpy as np

from nbstream.jit import Record, inline, step
from nbstream.model.arrays import Tables
from nbstream.model.features.bins import is_consulted
from nbstream.model.methods.arithmetic import on_grid, softmax
from nbstream.model.methods.evidence import evidence_of
from nbstream.model.scratch import Scratch


@inline
def add_evidence(scratch: Scratch, group: int, at: np.uint64, count: int, classes: int) -> int:
    """Add a row of the cache to the group's evidence. Returns how many groups are then active, after `count`."""
    visit, evidence = scratch.group_visits[np.uint32(group)], scratch.group_evidence
    if visit["serial"] == scratch.event[0]["serial"]:
        position = visit["position"]
        scratch.active_groups[np.uint64(position)]["known"] += 1
        for c in range(2 * classes):
            evidence[np.uint64(position * 2 * classes + c)] += scratch.cached_evidence[at, c]
        return count
    visit["serial"], visit["position"] = scratch.event[0]["serial"], count
    active = scratch.active_groups[np.uint64(count)]
    active["group"], active["known"] = group, 1
    for c in range(2 * classes):
        evidence[np.uint64(count * 2 * classes + c)] = scratch.cached_evidence[at, c]
    return count + 1


@inline
def _gather_evidence(tables: Tables, scratch: Scratch, on_trial: bool, classes: int) -> None:
    event, count = scratch.event[0], 0
    event["serial"] += 1
    for f in range(event["features"]):
        feature = scratch.features[f]
        feature["is_known"] = False
        if not feature["is_muted"] and (on_trial or is_consulted(tables.groups[np.uint32(feature["group"])])):
            at = evidence_of(tables, scratch, feature, classes)
            count = add_evidence(scratch, feature["group"], at, count, classes) if feature["is_known"] else count
    event["active_groups"] = count


@inline
def familiarity(tables: Tables, scratch: Scratch) -> float:
    """g: the weight held by this event's active groups, as a share of what is usual. With nothing known it is 0."""
    known, usual = scratch.event[0]["active_weight"], tables.header[0]["usual_weight"]
    return known / max(known, usual) if known > 0 else 0.0


@inline
def share_of_group(scratch: Scratch, feature: Record) -> float:
    """1 / √(known features in its group)."""
    active = scratch.active_groups[scratch.group_visits[np.uint32(feature["group"])]["position"]]
    return 1.0 if active["known"] == 1 else float(1 / np.sqrt(np.float64(active["known"])))


@inline
def lead_of(scratch: Scratch, first: int, label: int, classes: int) -> float:
    """What the group evidence from `first` on gives the true class over an average one."""
    lead = scratch.group_evidence[first + label]
    for c in range(classes):
        lead -= scratch.priors[c] * scratch.group_evidence[first + c]
    return float(lead)


@inline
def _value(tuned: Record, on_trial: bool) -> float:
    return tuned["trial"] if on_trial else tuned["average"]  # type: ignore[no-any-return]


@inline
def blend(scratch: Scratch, mix: float, classes: int) -> None:
    """Fill `scratch.scores`, with this much of the regression."""
    for c in range(classes):
        scratch.scores[c] = scratch.log_odds[c] + mix * scratch.regression[c]
    softmax(scratch.scores, classes)


@inline
def score_groups(tables: Tables, scratch: Scratch, on_trial: bool, classes: int) -> None:
    """From the active groups. Each one's evidence and coefficients are first divided by √(known values)."""
    event, log_odds, regression = scratch.event[0], scratch.log_odds, scratch.regression
    active_weight, consulted = 0.0, 0
    for c in range(classes):
        log_odds[c] = regression[c] = 0.0
    for active in range(event["active_groups"]):
        group = tables.groups[np.uint32(scratch.active_groups[active]["group"])]
        first, known = active * 2 * classes, scratch.active_groups[active]["known"]
        for c in range(2 * classes if known > 1 else 0):
            scratch.group_evidence[np.uint64(first + c)] *= 1 / np.sqrt(np.float64(known))
        if on_trial and not is_consulted(group):  # silent on trial too, so that the others make up for it
            continue
        weight = _value(group["weight"], on_trial)
        active_weight, consulted = active_weight + on_grid(weight), consulted + 1
        for c in range(classes):
            log_odds[c] += on_grid(weight * scratch.group_evidence[np.uint64(first + c)])
            regression[c] += on_grid(scratch.group_evidence[np.uint64(first + classes + c)])
    event["active_weight"], event["share_of_event"] = active_weight, 1 / np.sqrt(np.float64(max(1, consulted)))
    g, prior_weight = familiarity(tables, scratch), _value(tables.header[0]["prior_weight"], on_trial)
    for c in range(classes):
        correction = _value(tables.classes[c]["bias"], on_trial) + (prior_weight - 1) * scratch.log_priors[c]
        log_odds[c] += scratch.log_priors[c] + g * correction
        regression[c] *= event["share_of_event"]
    blend(scratch, 0.0 if on_trial else tables.header[0]["mix"], classes)


@step
def score_weighted(tables: Tables, scratch: Scratch, on_trial: bool) -> None:
    """softmax(log prior + g·(bias + (w₀ − 1)·log prior) + Σ weight × evidence + mix × regression).

    Weights are on trial without the regression.
    """
    classes = tables.header[0]["classes"]
    if classes == 2:
        _gather_evidence(tables, scratch, on_trial, 2)
        score_groups(tables, scratch, on_trial, 2)
    else:
        _gather_evidence(tables, scratch, on_trial, classes)
        score_groups(tables, scratch, on_trial, classes)
