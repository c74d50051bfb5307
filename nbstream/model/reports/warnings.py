"""What a model shows to be wrong with the data that it learned."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from nbstream.jit import ABSENT
from nbstream.model.arrays import CATEGORY, CLASS_ROW, EXACT, NUMBER, NUMBER_LEVELS, UNDECLARED
from nbstream.model.counts.rare_classes import PROOF_EVENTS, RareClasses
from nbstream.model.counts.store import Store
from nbstream.model.reports.fields import describe_fields

_MIN_EVENTS_TO_WARN, _MIN_EVENTS_OF_A_VALUE = 50, 3
_LOCAL_DATE = re.compile(
    rb"\d\d?([./-]\d\d?[./-]|[ -][A-Z][a-z]{2,8}[ -])(19|20)\d\d"
    rb"|(19|20)\d\d/\d\d?/\d|[A-Z][a-z]{2,8} \d\d?, (19|20)\d\d"
)


def warnings_about(store: Store, rare: RareClasses) -> list[str]:
    checks = (_twin_labels, _local_dates, _clocks, _giveaways, _timeless)
    return [*_one_off_labels(rare), *(warning for check in checks for warning in check(store))]


def _one_off_labels(rare: RareClasses) -> Iterator[str]:
    if events := rare.waiting_events + rare.dropped_events:
        cure = "check that --label or events.label names the label"
        yield f"{events:,} events are not counted, since their labels came fewer than {PROOF_EVENTS} times: {cure}"


def _timeless(store: Store) -> Iterator[str]:
    if isinstance(store.settings.half_life, timedelta):
        yield "a file has no record timestamps, so nothing faded: to try a half-life here, give it in events"


def _twin_labels(store: Store) -> Iterator[str]:
    spellings = defaultdict(list)
    for name in store.class_names:
        spellings[unicodedata.normalize("NFKC", name).casefold().rstrip(".")].append(name)
    for names in spellings.values():
        if len(names) > 1:
            twins = " and ".join(map(repr, names))
            yield f"the labels {twins} are different classes: if they are one, merge them with model.aliases"


def _local_dates(store: Store) -> Iterator[str]:
    """Judged by each field's first category."""
    tables = store.tables
    groups, rows = np.unique(tables.owners[: store.header["rows"]], return_index=True)
    for group, row in zip(tables.groups[groups[groups != ABSENT]], rows[groups != ABSENT], strict=True):
        is_read = store.settings.method == "weighted" and tables.fields[group["field"]]["declared"] == UNDECLARED
        if is_read and group["kind"] == CATEGORY and _LOCAL_DATE.match(tables.spellings[row].tobytes()):
            name = store.field_names[group["field"]]
            yield f"the dates in the field {name!r} are taken as categories: write them as 2027-01-31 to compare them"


def _clocks(store: Store) -> Iterator[str]:
    cure = 'if the file is merely sorted by it, declare it a "number" in model.fields'
    for name in (it["name"] for it in describe_fields(store) if it["kind"] == "clock"):
        yield f"the field {name!r} runs like a clock or a serial number, so it gives no evidence: {cure}"


def _giveaways(store: Store) -> Iterator[str]:
    """Fields whose common values cover most events, and make under a fiftieth of the majority class's errors."""
    if store.header["trained"] < _MIN_EVENTS_TO_WARN or len(store.class_names) < 2:
        return
    tables = store.tables
    counts, owners = tables.counts[: store.header["rows"]], tables.owners[: store.header["rows"]]
    totals, best = counts.sum(axis=1), counts.max(axis=1)
    common = (owners != ABSENT) & (totals >= _MIN_EVENTS_OF_A_VALUE * store.header["unit"])
    covered, right = (np.bincount(owners[common], it[common], len(tables.groups)) for it in (totals, best))
    kinds, majority_errors = tables.groups["kind"], 1 - best[CLASS_ROW] / totals[CLASS_ROW]
    # Where a value decides the label, the rare classes are covered too.
    covers = covered >= (1 - majority_errors / 2) * totals[CLASS_ROW] * np.where(kinds == NUMBER, NUMBER_LEVELS / 2, 1)
    decides = (covered - right < covered * majority_errors / 50) & np.isin(kinds, (CATEGORY, NUMBER, EXACT))
    cure = "if it is not known at scoring time, leave it out with --ignore"
    for name in sorted({store.field_names[it] for it in tables.groups["field"][covers & decides]}):
        yield f"the field {name!r} gives the label away: {cure}"
