"""Test-then-train: each event is scored before the model learns it."""

import pickle
import tempfile
from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, repeat
from typing import NamedTuple

import numpy as np

from nbstream.codecs.json_reader import read_features
from nbstream.errors import BadEventError
from nbstream.events.batch import BOTH, LEARN, REFUSED, SCORE, EventBatch
from nbstream.events.predictions import LearningResult
from nbstream.model.model import Model

_BATCH_EVENTS = 1000

Lines = Sequence[int]


class Row(NamedTuple):
    line: int
    route: int
    features: bytes | None
    label: str | None
    weight: float | None
    id: object
    error: BadEventError | None


def test_then_train(
    model: Model, batches: Iterable[tuple[EventBatch, Lines]], delay: int, *, shuffle: bool
) -> Iterator[tuple[LearningResult, Lines]]:
    """With a `delay`, an event is learned only after that many later ones have been scored."""
    if delay or shuffle:
        rows: Iterator[Row] = (row for batch, lines in batches for row in _rows(batch, lines))
        rows = _shuffled(rows) if shuffle else rows
        batches = _batches(_delayed(rows, delay) if delay else rows)
    for batch, lines in batches:
        result = model.learn(batch)
        # An event that is learned later is reported then.
        result.errors = {at: it for at, it in result.errors.items() if batch.routes[at] != SCORE}
        yield result, lines


def _rows(batch: EventBatch, lines: Lines) -> Iterator[Row]:
    optional = batch.weights or repeat(None), batch.ids or repeat(None), map(batch.errors.get, range(len(batch)))
    return map(Row, lines, batch.routes.tolist(), batch.features(), batch.labels, *optional)


def _batches(rows: Iterator[Row]) -> Iterator[tuple[EventBatch, Lines]]:
    while chunk := list(islice(rows, _BATCH_EVENTS)):
        lines, routes, features, labels, weights, ids, errors = zip(*chunk, strict=True)
        batch = read_features([it or b"{}" for it in features], BOTH)
        batch.parts["features"]["depth"][[it is None for it in features]] = 0
        batch.routes[:], batch.labels, batch.weights, batch.ids = routes, labels, weights, ids
        batch.errors = {at: it for at, it in enumerate(errors) if it}
        yield batch, lines


def _shuffled(rows: Iterable[Row]) -> Iterator[Row]:
    """In a seeded random order. The rows wait on disk, and only their places in memory."""
    with tempfile.TemporaryFile() as spill:
        ends = array("q", [0])
        for row in rows:
            if row.route == REFUSED:
                yield row
            else:
                ends.append(ends[-1] + spill.write(pickle.dumps(tuple(row))))
        for at in np.random.default_rng(0).permutation(len(ends) - 1):
            spill.seek(ends[at])
            yield Row(*pickle.loads(spill.read(ends[at + 1] - ends[at])))


def _delayed(rows: Iterable[Row], delay: int) -> Iterator[Row]:
    waiting: deque[Row] = deque()
    for row in rows:
        if row.route == REFUSED:
            yield row
            continue
        if row.features and row.label is not None:
            yield Row(row.line, SCORE, *row[2:])
        waiting.append(Row(row.line, LEARN, *row[2:]))
        if len(waiting) > delay:
            yield waiting.popleft()
    yield from waiting
