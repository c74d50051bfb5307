"""The learning loop: test each event, count it, and tune the weights."""

from typing import NamedTuple

import numpy as np

from nbstream.model.kernels.compiler import inline, kernel, step
from nbstream.model.kernels.counting import add, mass_of, missing_rows, release_emptied, restore, subtract
from nbstream.model.kernels.habits import watch
from nbstream.model.kernels.reservoir import offer, withdraw
from nbstream.model.kernels.scanner import FINE, NOT_LEARNED, scan
from nbstream.model.kernels.scoring import score_terms
from nbstream.model.kernels.state import ABSENT, WEIGHTED, Array, State, Work
from nbstream.model.kernels.terms import expand, open_pairs
from nbstream.model.kernels.textbook import set_priors
from nbstream.model.kernels.tuning import tune_if_due

DONE, REFUSED, NEEDS_NAMES, NEEDS_ROOM = range(4)
_MAX_TICKS = 400  # counts are scaled back before 2^ticks can overflow


class Batch(NamedTuple):
    """Events to learn, and how each was scored just before."""

    text: Array
    labels: Array
    weights: Array
    ticks: Array
    guesses: Array  # empty if the events are not to be tested
    confidences: Array
    truths: Array  # the score of the true class


@step
def _test(state: State, work: Work, batch: Batch, i: int) -> None:
    set_priors(state, work)
    score_terms(state, work)
    best = 0
    for c in range(state.tally[0]["classes"]):
        best = c if work.scores[c] > work.scores[best] else best
    batch.guesses[i], batch.confidences[i] = best, work.scores[best]
    batch.truths[i] = 0.0 if batch.labels[i] == ABSENT else work.scores[batch.labels[i]]


@step
def _advance(state: State, tick: float) -> None:
    tally = state.tally[0]
    tally["faded_events"] *= np.exp2(tally["now"] - tick)
    tally["now"] = tick
    if tick - tally["origin"] > _MAX_TICKS:
        shift = np.floor(tick - tally["origin"])
        scale = np.exp2(-shift)
        tally["origin"] += shift
        for row in range(tally["rows"]):
            was_counted, is_counted = False, False
            for c in range(tally["classes"]):
                was_counted |= state.counts[row, c] > 0
                state.counts[row, c] *= scale
                is_counted |= state.counts[row, c] > 0
            if was_counted and not is_counted and state.owners[row] != ABSENT:
                state.slots[state.owners[row]]["values"] -= 1
    tally["unit"] = np.exp2(tick - tally["origin"])


@inline
def _has_room(state: State, work: Work) -> bool:
    tally = state.tally[0]
    if tally["rows"] + missing_rows(work) > len(state.keys):
        return False
    fits = tally["samples"] < len(state.samples) and tally["arena_end"] + work.event[0]["atoms"] <= len(state.arena)
    return bool(fits or tally["method"] != WEIGHTED)


@kernel
def learn_batch(
    state: State, work: Work, batch: Batch, first: int, at: int, resumed: bool
) -> tuple[int, int, int, int]:
    """Learn from event `first`, which starts at byte `at`, until the end or until an event needs the caller.

    Returns why it stopped, at which event, and that event's bytes. Nothing of that event has been counted.
    Once the caller has seen to it, the loop is `resumed` there.
    """
    tally, event = state.tally[0], work.event[0]
    event["epoch"] += 1
    for i in range(first, len(batch.labels)):
        is_new, label = i > first or not resumed, batch.labels[i]
        is_tested = is_new and len(batch.guesses) > 0 and tally["classes"] > 0
        end = scan(state, work, batch.text, at, is_tested)
        if event["fault"] != FINE:
            return REFUSED, i, at, end
        expand(state, work, True)
        if is_tested:
            _test(state, work, batch, i)
        if is_new and (label == ABSENT or event["unknown_fields"]):
            return NEEDS_NAMES, i, at, end
        pairs, had_lone_words = tally["pairs"], event["lone_words"] > 0
        if had_lone_words:
            scan(state, work, batch.text, at, False)
        if pairs < tally["max_pairs"]:
            open_pairs(state, work)
        if had_lone_words or pairs < tally["pairs"]:
            expand(state, work, True)
        if not _has_room(state, work):
            return NEEDS_ROOM, i, at, end
        if batch.ticks[i] > tally["now"]:
            _advance(state, batch.ticks[i])
        add(state, work, batch.text, label, mass_of(tally, batch.weights[i], batch.ticks[i]))
        state.classes[label]["events"] += 1
        tally["trained"] += 1
        if tally["method"] == WEIGHTED:
            watch(state, work)
            offer(state, work, label, batch.weights[i], batch.ticks[i])
            tune_if_due(state, work, state.classes[label]["events"])
        at = end
    return DONE, len(batch.labels), at, at


@kernel
def unlearn(state: State, work: Work, text: Array, label: int, weight: float, tick: float, check: bool) -> int:
    """Take one event out of the counts. With `check`, an event that is not all there is refused. Returns the fault."""
    tally, event = state.tally[0], work.event[0]
    event["epoch"] += 1
    scan(state, work, text, 1, False)
    if event["fault"] != FINE:
        return event["fault"]  # type: ignore[no-any-return]
    expand(state, work, True)
    mass = mass_of(tally, weight, tick)
    if (not subtract(state, work, label, mass) or event["unknown_fields"]) and check:
        restore(state, work, label)
        return NOT_LEARNED
    release_emptied(state, work, mass)
    withdraw(state, work, label, tick)
    state.classes[label]["events"] -= 1
    tally["trained"] -= 1
    return FINE
