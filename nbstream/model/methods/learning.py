"""The learning loop: score each event, count it, and tune the weights. It can also take an event out again."""

from typing import NamedTuple

from nbstream.events.batch import LEARN, SCORE
from nbstream.jit import ABSENT, Array, fixed_kernel, inline, step
from nbstream.model.arrays import WEIGHTED, Tables
from nbstream.model.counts.counting import (
    ROUNDING,
    add,
    advance,
    mass_of,
    missing_rows,
    release_emptied,
    restore,
    subtract,
)
from nbstream.model.counts.sample import offer, withdraw
from nbstream.model.features.bins import build_features
from nbstream.model.features.extraction import FINE, NOT_LEARNED, Events, extract
from nbstream.model.features.field_statistics import update_fields
from nbstream.model.features.pairs import open_pairs
from nbstream.model.methods.regression import fit_newest, shrink
from nbstream.model.methods.scoring import rank, score_features
from nbstream.model.methods.textbook import set_priors
from nbstream.model.methods.tuning import repair, tune_if_due
from nbstream.model.scratch import CHECKING, COUNTING, SCORING, TESTING, Scratch

# More routes: take an event out; refuse that if it is not all there; an earlier version of it is still counted;
# there is no room for its further readings.
FORGET, CHECKED, REVISED, BASIC = 8, 16, 32, 64
# Why the loop stopped at an event. After the last three, nothing of that event has been counted.
DONE, NEEDS_REVIEW, HAS_FAULT, NEEDS_NAMES, NEEDS_ROOM = range(5)
_MIN_REVIEW_EVENTS, _MAX_REVIEW_EVENTS, _REVIEWS_PER_DOUBLING = 8, 4096, 8


class Labels(NamedTuple):
    """For each event: what to learn, and how it was scored just before."""

    classes: Array
    weights: Array
    ticks: Array
    predictions: Array  # events × 1
    confidences: Array  # events × 1
    true_scores: Array


@step
def _score(tables: Tables, scratch: Scratch) -> None:
    set_priors(tables, scratch)
    score_features(tables, scratch)


@inline
def _has_room(tables: Tables, scratch: Scratch) -> bool:
    header = tables.header[0]
    if header["rows"] + missing_rows(scratch) > len(tables.keys):
        return False
    arena_end = header["arena_end"] + scratch.event[0]["tokens"]
    return bool(
        header["method"] != WEIGHTED or (header["samples"] < len(tables.samples) and arena_end <= len(tables.arena))
    )


@step
def _read(tables: Tables, scratch: Scratch, events: Events, i: int, purpose: int) -> int:
    scratch.event[0]["fault"] = extract(tables, scratch, events, i, CHECKING if events.routes[i] & BASIC else purpose)
    if scratch.event[0]["fault"] == FINE:
        build_features(tables, scratch, purpose != SCORING)
    return scratch.event[0]["fault"]  # type: ignore[no-any-return]


@inline
def _is_review_due(trained: int) -> bool:
    period = _MIN_REVIEW_EVENTS
    while period < _MAX_REVIEW_EVENTS and 2 * period * _REVIEWS_PER_DOUBLING <= trained:
        period *= 2
    return trained % period == 0


@inline
def _learn(tables: Tables, scratch: Scratch, events: Events, labels: Labels, i: int) -> int:
    header, label, counts_differently = tables.header[0], labels.classes[i], scratch.event[0]["counts_differently"]
    pairs = header["pairs"]
    if pairs < header["max_pairs"]:
        open_pairs(tables, scratch)
    if counts_differently or pairs < header["pairs"]:
        _read(tables, scratch, events, i, COUNTING)
    if not _has_room(tables, scratch):
        return NEEDS_ROOM
    if labels.ticks[i] > header["now"]:
        advance(tables, labels.ticks[i])
    add(tables, scratch, events.text, label, mass_of(header, labels.weights[i], labels.ticks[i]))
    tables.classes[label]["events"] += 1
    header["trained"] += 1
    update_fields(tables, scratch, events.text, label)
    if header["method"] == WEIGHTED:
        offer(tables, scratch, label, labels.weights[i], labels.ticks[i])
        tune_if_due(tables, scratch, tables.classes[label]["events"])
    return NEEDS_REVIEW if _is_review_due(header["trained"]) else DONE


@step
def _is_all_there(tables: Tables, scratch: Scratch, label: int, mass: float) -> bool:
    was_there = subtract(tables, scratch, label, mass)
    restore(tables, scratch, label)
    return bool(was_there and not scratch.event[0]["unknown_values"])


@step
def _forget(tables: Tables, scratch: Scratch, events: Events, labels: Labels, i: int) -> int:
    header, label = tables.header[0], labels.classes[i]
    mass = mass_of(header, labels.weights[i], labels.ticks[i])
    if events.routes[i] & CHECKED and not _is_all_there(tables, scratch, label, mass):
        scratch.event[0]["fault"] = NOT_LEARNED
        return HAS_FAULT
    _read(tables, scratch, events, i, COUNTING)
    subtract(tables, scratch, label, mass)
    release_emptied(tables, scratch, mass)
    shrink(tables, scratch, mass)
    withdraw(tables, scratch, label, labels.ticks[i])
    tables.classes[label]["events"] -= 1
    header["trained"] -= 1
    repair(tables, scratch, tables.classes[label]["events"])
    return DONE if tables.classes[label]["events"] else NEEDS_REVIEW


@fixed_kernel
def learn_batch(
    tables: Tables, scratch: Scratch, events: Events, labels: Labels, first: int, served: int
) -> tuple[int, int]:
    """Go from event `first` to the last one, or to one that needs the caller. Returns why it stopped, and where.

    Once the caller has `served` it with names or room, the loop goes on with that event.
    """
    header, event = tables.header[0], scratch.event[0]
    event["epoch"] += 1
    for i in range(first, len(events.routes)):
        route, label, is_new = events.routes[i], labels.classes[i], i > first or served == DONE
        if is_new:
            labels.predictions[i, 0] = ABSENT
        if not route & (SCORE | LEARN | FORGET):
            continue
        mass = mass_of(header, labels.weights[i], min(labels.ticks[i], header["now"]))
        event["label"], event["own_count"] = label, mass * (1 + ROUNDING) if route & (FORGET | REVISED) else 0.0
        if _read(tables, scratch, events, i, TESTING if route & LEARN else SCORING if route & SCORE else CHECKING):
            return HAS_FAULT, i
        is_tested = is_new and route & SCORE > 0 and header["classes"] > 0
        is_fitted = route & LEARN > 0 and header["method"] == WEIGHTED and (is_new or served == NEEDS_NAMES)
        if is_tested or is_fitted:
            _score(tables, scratch)
        if is_tested:
            rank(scratch.scores, header["classes"], labels.predictions, labels.confidences, i)
            labels.true_scores[i] = 0.0 if label == ABSENT else scratch.scores[label]
        if route == SCORE:
            continue
        has_new_field = route & LEARN > 0 and event["unknown_values"] > 0
        if is_new and (label == ABSENT or tables.classes[label]["is_rare"] or has_new_field):
            return NEEDS_NAMES, i
        if is_fitted:
            fit_newest(tables, scratch, label, mass)
        if route & LEARN:
            status = _learn(tables, scratch, events, labels, i)
        else:
            status = _forget(tables, scratch, events, labels, i)
        event["epoch"] += 1
        if status != DONE:
            return status, i
    return DONE, len(events.routes) - 1
