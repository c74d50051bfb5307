"""Millions of events, each with a fresh UUID: memory against the limit, and the cost in accuracy and scoring time."""

import os
import random
import uuid
from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks.commands import inspected
from benchmarks.data import Event, batches, columns, load, share_right, split
from benchmarks.options import parser_for, say
from benchmarks.tables import at_most, environment, table, verdicts
from benchmarks.usage import isolated, peak_mb, seconds_of
from nbstream import Classifier

_SHARES = (0.01, 0.1, 0.5, 1)  # of the events, after which it is measured
_SCORING_ROUNDS = 15


class Stage(NamedTuple):
    events: int
    peak_mb: float
    percent: float
    score_micros: float


def with_uuids(events: Iterable[Event], seed: int) -> Iterator[Event]:
    bits = random.Random(seed).getrandbits
    return (Event(features | {"uuid": str(uuid.UUID(int=bits(128)))}, label) for features, label in events)


def learn(options: Namespace, has_uuids: bool) -> tuple[list[Stage], dict[str, Any]]:
    """Adult's training events over and over. Returns the stages, and what `inspect` says of the last."""
    events = load(options.data, "adult")
    for event in events:
        del event.features["fnlwgt"]  # nearly unique to a row, so in a repeated stream it would give the label away
    training, held_out = split(events)
    stream = with_uuids(cycle(training), 1) if has_uuids else cycle(training)
    items, labels = columns(with_uuids(held_out, 2) if has_uuids else held_out)
    model, stages = Classifier(**{"memory_limit": options.memory_limit} if options.memory_limit else {}), []
    for share in _SHARES:
        for batch in batches(stream, int(share * options.events) - model.trained):
            model.train_many(*columns(batch))
        micros = 1e6 * min(seconds_of(model.score_many, items) for _ in range(_SCORING_ROUNDS)) / len(items)
        percent = 100 * share_right(model.score_many(items), labels)
        stages.append(Stage(model.trained, peak_mb(os.getpid()), percent, micros))
        say(f"{model.trained:,} events {'with' if has_uuids else 'without'} UUIDs")
    with TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model.nbs")
        return stages, inspected(path)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--memory-limit", help="instead of the default model.memory_limit")
    options = parser.parse_args()
    environment()
    (marked, summary), (plain, _) = (isolated(learn, options, has_uuids) for has_uuids in (True, False))
    table(
        "Held-out events of adult, with a fresh UUID in every event",
        ("events learned", "UUID", "peak MB", "accuracy, %", "scoring, µs an event"),
        [
            [f"{it.events:,}", name, f"{it.peak_mb:.0f}", f"{it.percent:.2f}", f"{it.score_micros:.2f}"]
            for name, stages in (("yes", marked), ("no", plain))
            for it in stages
        ],
    )
    limit = summary["settings"]["memory_limit"] / 1e6
    peak, slowing = marked[-1].peak_mb, marked[-1].score_micros / marked[0].score_micros
    verdicts(
        f"With a limit of {limit:.0f} MB: {summary['values']:,} values kept, {summary['evicted_values']:,} evicted",
        [
            at_most(limit, "{:.0f} MB").row("peak, beyond that of the stream without UUIDs", peak - plain[-1].peak_mb),
            at_most(1, "{:.2f} points").row("accuracy lost", plain[-1].percent - marked[-1].percent),
            ["scoring time at the last stage, over the first", f"{slowing:.2f}×", "about 1×"],
        ],
    )


if __name__ == "__main__":
    main()
