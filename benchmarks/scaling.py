"""Time and memory at ten times the events, the vocabulary or the classes."""

import os
from pathlib import Path
from typing import NamedTuple

from benchmarks.data import Event, batches, columns, load
from benchmarks.options import parser_for
from benchmarks.tables import environment, table
from benchmarks.usage import isolated, peak_mb, resident_mb, seconds_of
from benchmarks.vocabulary import with_words
from nbstream import Classifier

_FACTOR = 10
_SCORED_EVENTS = 50_000
# What the job itself needs at ten times the size.
_NEEDS = {
    "events": "the same time an event, and the same memory",
    "vocabulary": "the same time, and up to 10× the memory",
    "classes": "up to 10× the time and the memory",
}


class Size(NamedTuple):
    events: int = 100_000
    vocabulary: int = 50_000
    classes: int = 5


class Cost(NamedTuple):
    train_micros: float
    score_micros: float
    mb: float


def cost_of(data: Path, size: Size) -> Cost:
    """On mushroom's fields and an array of words. Labels take turns, since only their number matters here."""
    events = [Event(it.features, str(at % size.classes)) for at, it in enumerate(load(data, "mushroom"))]
    stream, model = with_words(events, size.vocabulary), Classifier()
    model.train_many(*columns(events[:100]))  # loads the kernels, which is no part of the growth
    model.score(events[0].features)
    before = resident_mb(os.getpid())
    training = sum(seconds_of(model.train_many, *columns(it)) for it in batches(stream, size.events))
    grown = peak_mb(os.getpid()) - before
    scoring = sum(seconds_of(model.score_many, columns(it)[0]) for it in batches(stream, _SCORED_EVENTS))
    return Cost(1e6 * training / size.events, 1e6 * scoring / _SCORED_EVENTS, grown)


def main() -> None:
    options = parser_for(__doc__, dimensions=Size._fields).parse_args()
    environment()
    base = isolated(cost_of, options.data, Size())
    rows = [[*(f"{it:,}" for it in Size()), *(f"{it:.1f}" for it in base), ""]]
    for dimension in options.dimensions:
        size = Size(**{dimension: _FACTOR * getattr(Size(), dimension)})
        costs = zip(isolated(cost_of, options.data, size), base, strict=True)
        rows.append([*(f"{it:,}" for it in size), *(f"{a:.1f} ({a / b:.1f}×)" for a, b in costs), _NEEDS[dimension]])
    header = (*Size._fields, "training, µs an event", "scoring, µs an event", "peak growth, MB", "the job needs")
    table("At ten times the size", header, rows)


if __name__ == "__main__":
    main()
