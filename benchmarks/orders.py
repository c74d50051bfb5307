"""How much the order of training matters, judged on held-out events."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.data import Event, columns, share_right, split
from nbstream import Classifier

PARTITIONS = 4
_LONGEST_RUN_EVENTS = 3000  # about what one fetch of 1 MB brings from a partition


class Difference(NamedTuple):
    """In percent. An event's difference is the largest among its classes' probabilities."""

    same_label: float
    mean: float
    p99: float


def shuffled_and_sorted(events: Sequence[Event]) -> tuple[float, float]:
    """Held-out accuracy in percent after learning the same events in each order."""
    training, held_out = split(events)
    items, labels = columns(held_out)
    orders = training, sorted(training, key=lambda it: it.label)
    shuffled, by_label = (100 * share_right(_trained(it).score_many(items), labels) for it in orders)
    return shuffled, by_label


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
