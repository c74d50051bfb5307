"""How much the order of training matters, judged on held-out events."""

import random
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from benchmarks.data import Event, columns, share_right, split
from nbstream import Classifier

PARTITIONS = 4
_RUN_EVENTS, _SMALL_SET_EVENTS, _MAX_SPLITS = 300, 30_000, 10
_LONGEST_RUN_EVENTS = 3000  # about what one fetch of 1 MB brings from a partition


class Difference(NamedTuple):
    """In percent. An event's difference is the largest among its classes' probabilities."""

    same_label: float
    mean: float
    p99: float


def _by_label(events: list[Event]) -> list[Event]:
    return sorted(events, key=lambda it: it.label)


def _in_runs(events: list[Event]) -> list[Event]:
    ordered = _by_label(events)
    runs = [ordered[at : at + _RUN_EVENTS] for at in range(0, len(ordered), _RUN_EVENTS)]
    return [it for run in random.Random(0).sample(runs, len(runs)) for it in run]


ORDERS: dict[str, Callable[[list[Event]], list[Event]]] = {
    "shuffled": list,
    "sorted by label": _by_label,
    "in runs": _in_runs,
    "sent twice": lambda it: it + it,
}


def held_out_accuracies(events: Sequence[Event]) -> list[float]:
    """In percent, after learning the same events in each order. A small set is split several times."""
    splits = [split(events, seed) for seed in range(min(_MAX_SPLITS, 1 + _SMALL_SET_EVENTS // len(events)))]

    def percent(training: list[Event], held_out: list[Event]) -> float:
        items, labels = columns(held_out)
        return 100 * share_right(_trained(training).score_many(items), labels)

    return [fmean(percent(arrange(training), held_out) for training, held_out in splits) for arrange in ORDERS.values()]


def between_replicas(events: Sequence[Event]) -> Difference:
    training, held_out = split(events)
    replicas = [_trained(list(_interleaved(training, random.Random(seed)))) for seed in (1, 2)]
    classes, items = list(replicas[0].classes), columns(held_out)[0]
    first, second = (np.array([[row[c] for c in classes] for row in it.score_many(items)]) for it in replicas)
    gaps = 100 * np.abs(first - second).max(axis=1)
    return Difference(
        100 * np.mean(first.argmax(axis=1) == second.argmax(axis=1)), gaps.mean(), np.percentile(gaps, 99)
    )


def _trained(events: Sequence[Event]) -> Classifier:
    model = Classifier()
    model.train_many(*columns(events))
    return model


def _interleaved(events: list[Event], chance: random.Random) -> Iterator[Event]:
    """As a consumer meets them: each partition in order, in runs from one partition at a time."""
    partitions = [events[it::PARTITIONS] for it in range(PARTITIONS)]
    while unread := [it for it in partitions if it]:
        partition, run = chance.choice(unread), chance.randint(1, _LONGEST_RUN_EVENTS)
        yield from partition[:run]
        del partition[:run]
