"""Test-then-train: each event is scored before the model learns it."""

import tempfile
from array import array
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice, repeat
from typing import Any, NamedTuple

import numpy as np
import orjson

from nbstream.errors import BadEventError
from nbstream.model.examples import Examples, Lesson
from nbstream.model.model import Model

_BATCH_EVENTS = 1000


class Row(NamedTuple):
    line: int
    features: Any
    label: Any
    weight: Any
    id: Any


Outcome = tuple[Lesson, dict[int, BadEventError]]  # refusals by line


def rows_of(examples: Examples, lines: Iterable[int]) -> Iterator[Row]:
    return map(
        Row, lines, examples.features, examples.labels, examples.weights or repeat(None), examples.ids or repeat(None)
    )


def shuffled(rows: Iterable[Row]) -> Iterator[Row]:
    """In a seeded random order. The rows wait on disk, and only their places in memory."""
    with tempfile.TemporaryFile() as spill:
        ends = array("q", [0])
        for row in rows:
            try:
                ends.append(ends[-1] + spill.write(orjson.dumps(tuple(row))))
            except orjson.JSONEncodeError:  # too deep to write, so the model will refuse it wherever it comes
                yield row
        for at in np.random.default_rng(0).permutation(len(ends) - 1):
            spill.seek(ends[at])
            yield Row(*orjson.loads(spill.read(ends[at + 1] - ends[at])))


def run_trial(model: Model, rows: Iterator[Row], delay: int) -> Iterator[Outcome]:
    """With a `delay`, an event is learned only after that many later ones have been scored."""
    waiting: deque[Row] = deque()
    while batch := list(islice(rows, _BATCH_EVENTS)):
        if not delay:
            yield _learn(model, batch, test=True)
            continue
        lesson = Lesson()
        refused: dict[int, BadEventError] = {}
        for row in batch:
            _test(model, row, lesson)
            waiting.append(row)
            if len(waiting) > delay:
                refused |= _learn(model, [waiting.popleft()], test=False)[1]
        yield lesson, refused
    if waiting:
        yield _learn(model, list(waiting), test=False)


def _learn(model: Model, rows: list[Row], *, test: bool) -> Outcome:
    lines, *parts = zip(*rows, strict=True)
    lesson = model.learn(Examples(*parts), test=test)
    return lesson, {lines[at]: error for at, error in lesson.refused.items()}


def _test(model: Model, row: Row, lesson: Lesson) -> None:
    scored = model.score([row.features])
    if scored.refused or row.label is None:
        return
    scores = dict(zip(model.classes, scored.table[0].tolist(), strict=True))
    lesson.labels.append(row.label)
    lesson.guesses.append(max(scores, key=scores.__getitem__, default=None))
    lesson.confidences.append(max(scores.values(), default=0.0))
    lesson.truths.append(scores.get(row.label, 0.0))
