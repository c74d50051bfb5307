"""What a model shows to be wrong with the data that it learned."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from nbstream.model.describing import describe_fields
from nbstream.model.kernels.state import ABSENT, CATEGORY, CLASS_ROW, EXACT, NUMBER, UNDECLARED
from nbstream.model.kernels.terms import NUMBER_LEVELS
from nbstream.model.model import Model

_MIN_EVENTS_TO_WARN, _MIN_EVENTS_OF_A_VALUE = 50, 3
_LOCAL_DATE = re.compile(
    rb"\d\d?([./-]\d\d?[./-]|[ -][A-Z][a-z]{2,8}[ -])(19|20)\d\d"
    rb"|(19|20)\d\d/\d\d?/\d|[A-Z][a-z]{2,8} \d\d?, (19|20)\d\d"
)


def warnings_about(model: Model) -> list[str]:
    return [*_twin_labels(model), *_local_dates(model), *_clocks(model), *_giveaways(model), *_timeless(model)]


def _timeless(model: Model) -> Iterator[str]:
    if isinstance(model.settings.half_life, timedelta):
        yield "a file has no record timestamps, so nothing faded: to try a half-life here, give it in events"


def _twin_labels(model: Model) -> Iterator[str]:
    spellings = defaultdict(list)
    for name in model.classes:
        spellings[unicodedata.normalize("NFKC", name).casefold().rstrip(".")].append(name)
    for names in spellings.values():
        if len(names) > 1:
            yield f"the labels {' and '.join(map(repr, names))} are different classes: spell them alike if they are one"


def _local_dates(model: Model) -> Iterator[str]:
    """Judged by each field's first category."""
    store, state = model.store, model.store.state
    slots, rows = np.unique(state.owners[: store.tally["rows"]], return_index=True)
    for slot, row in zip(state.slots[slots[slots != ABSENT]], rows[slots != ABSENT], strict=True):
        is_read = model.settings.method == "weighted" and state.fields[slot["field"]]["declared"] == UNDECLARED
        if is_read and slot["kind"] == CATEGORY and _LOCAL_DATE.match(state.spellings[row].tobytes()):
            name = store.field_names[slot["field"]]
            yield f"the dates in the field {name!r} are taken as categories: write them as 2027-01-31 to compare them"


def _clocks(model: Model) -> Iterator[str]:
    cure = 'if the file is merely sorted by it, declare it a "number" in model.fields'
    for name in (it["name"] for it in describe_fields(model) if it["kind"] == "clock"):
        yield f"the field {name!r} runs like a clock or a serial number, so it gives no evidence: {cure}"


def _giveaways(model: Model) -> Iterator[str]:
    """Fields whose common values cover most events, and make under a fiftieth of the majority class's errors."""
    if model.trained < _MIN_EVENTS_TO_WARN or len(model.classes) < 2:
        return
    store, state = model.store, model.store.state
    counts, owners = state.counts[: store.tally["rows"]], state.owners[: store.tally["rows"]]
    totals, best = counts.sum(axis=1), counts.max(axis=1)
    common = (owners != ABSENT) & (totals >= _MIN_EVENTS_OF_A_VALUE * store.tally["unit"])
    covered, right = (np.bincount(owners[common], it[common], len(state.slots)) for it in (totals, best))
    kinds, majority_errors = state.slots["kind"], 1 - best[CLASS_ROW] / totals[CLASS_ROW]
    # Where a value decides the label, the rare classes are covered too.
    covers = covered >= (1 - majority_errors / 2) * totals[CLASS_ROW] * np.where(kinds == NUMBER, NUMBER_LEVELS / 2, 1)
    decides = (covered - right < covered * majority_errors / 50) & np.isin(kinds, (CATEGORY, NUMBER, EXACT))
    cure = "if it is not known at scoring time, leave it out with --ignore"
    for name in sorted({store.field_names[it] for it in state.slots["field"][covers & decides]}):
        yield f"the field {name!r} gives the label away: {cure}"
