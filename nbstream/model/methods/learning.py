"""The learning loop: score each event, count it, and tune the weights. It can also take an event out again."""

from typing import NamedTuple

from nbstream.events.batch import LEARN, SCORE
from nbstream.jit import ABSENT, Array, fixed_kernel, inline, step
from nbstream.model.arrays import WEIGHTED, Scratch, Tables
from nbstream.model.counts.counting import add, advance, mass_of, missing_rows, release_emptied, restore, subtract
from nbstream.model.counts.sample import offer, withdraw
from nbstream.model.features.bins import build_features
from nbstream.model.features.extraction import FINE, NOT_LEARNED, Events, extract
from nbstream.model.features.field_statistics import update_fields
from nbstream.model.features.pairs import open_pairs
from nbstream.model.methods.scoring import rank, score_features
from nbstream.model.methods.textbook import set_priors
from nbstream.model.methods.tuning import tune_if_due

# Two more routes: take an event out of the counts; and refuse that if it is not all there.
FORGET, CHECKED = 8, 16
# Why the loop stopped at an event. After the last three, nothing of that event has been counted.
DONE, CLASSES_NEED_REVIEW, HAS_FAULT, NEEDS_NAMES, NEEDS_ROOM = range(5)
FEW_CLASSES, _REVIEW_EVENTS = 16, 1024


class Labels(NamedTuple):
    """For each event: what to learn, and how it was scored just before."""

    classes: Array
    weights: Array
    ticks: Array
    predictions: Array  # events × 1
    confidences: Array  # events × 1
    true_scores: Array


@step
def _test(tables: Tables, scratch: Scratch, labels: Labels, i: int) -> None:
    set_priors(tables, scratch)
    score_features(tables, scratch)
    rank(scratch.scores, tables.header[0]["classes"], labels.predictions, labels.confidences, i)
    labels.true_scores[i] = 0.0 if labels.classes[i] == ABSENT else scratch.scores[labels.classes[i]]


@inline
def _has_room(tables: Tables, scratch: Scratch) -> bool:
    header = tables.header[0]
    if header["rows"] + missing_rows(scratch) > len(tables.keys):
        return False
    arena_end = header["arena_end"] + scratch.event[0]["tokens"]
    return bool(
        header["method"] != WEIGHTED or (header["samples"] < len(tables.samples) and arena_end <= len(tables.arena))
    )


@inline
def _learn(tables: Tables, scratch: Scratch, events: Events, labels: Labels, i: int) -> int:
    header, label = tables.header[0], labels.classes[i]
    pairs, had_lone_words = header["pairs"], scratch.event[0]["lone_words"] > 0
    if had_lone_words:
        extract(tables, scratch, events, i, False)
    if pairs < header["max_pairs"]:
        open_pairs(tables, scratch)
    if had_lone_words or pairs < header["pairs"]:
        build_features(tables, scratch, True)
    if not _has_room(tables, scratch):
        return NEEDS_ROOM
    if labels.ticks[i] > header["now"]:
        advance(tables, labels.ticks[i])
    add(tables, scratch, events.text, label, mass_of(header, labels.weights[i], labels.ticks[i]))
    tables.classes[label]["events"] += 1
    header["trained"] += 1
    update_fields(tables, scratch)
    if header["method"] == WEIGHTED:
        offer(tables, scratch, label, labels.weights[i], labels.ticks[i])
        tune_if_due(tables, scratch, tables.classes[label]["events"])
    return CLASSES_NEED_REVIEW if header["classes"] > FEW_CLASSES and header["trained"] % _REVIEW_EVENTS == 0 else DONE


@step
def _forget(tables: Tables, scratch: Scratch, labels: Labels, i: int, is_checked: bool) -> int:
    header, label = tables.header[0], labels.classes[i]
    mass = mass_of(header, labels.weights[i], labels.ticks[i])
    if (not subtract(tables, scratch, label, mass) or scratch.event[0]["unknown_values"]) and is_checked:
        restore(tables, scratch, label)
        scratch.event[0]["fault"] = NOT_LEARNED
        return HAS_FAULT
    release_emptied(tables, scratch, mass)
    withdraw(tables, scratch, label, labels.ticks[i])
    tables.classes[label]["events"] -= 1
    header["trained"] -= 1
    return DONE if tables.classes[label]["events"] else CLASSES_NEED_REVIEW


@fixed_kernel
def learn_batch(
    tables: Tables, scratch: Scratch, events: Events, labels: Labels, first: int, is_resumed: bool
) -> tuple[int, int]:
    """Go from event `first` to the last one, or to one that needs the caller. Returns why it stopped, and where.

    Once the caller has provided names or room, the loop `is_resumed` at that event.
    """
    event = scratch.event[0]
    event["epoch"] += 1
    for i in range(first, len(events.routes)):
        route, label, is_new = events.routes[i], labels.classes[i], i > first or not is_resumed
        if is_new:
            labels.predictions[i, 0] = ABSENT
        if not route & (SCORE | LEARN | FORGET):
            continue
        is_tested = is_new and route & SCORE > 0 and tables.header[0]["classes"] > 0
        event["fault"] = extract(tables, scratch, events, i, is_tested)
        if event["fault"] != FINE:
            return HAS_FAULT, i
        build_features(tables, scratch, route != SCORE)
        if is_tested:
            _test(tables, scratch, labels, i)
        if route == SCORE:
            continue
        has_new_field = route & LEARN > 0 and event["unknown_values"] > 0
        if is_new and (label == ABSENT or tables.classes[label]["is_rare"] or has_new_field):
            return NEEDS_NAMES, i
        if route & LEARN:
            status = _learn(tables, scratch, events, labels, i)
        else:
            status = _forget(tables, scratch, labels, i, route & CHECKED > 0)
        event["epoch"] += 1
        if status != DONE:
            return status, i
    return DONE, len(events.routes) - 1
