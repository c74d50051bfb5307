"""Fields that give the label away. They are seldom known at scoring time."""

from collections.abc import Iterator

import numpy as np

from nbstream.jit import ABSENT, Array
from nbstream.model.arrays import CATEGORY, CLASS_ROW, EXACT, NUMBER, PRESENCE, QUANTITY, SPELLING_BYTES
from nbstream.model.counts.sample import packed
from nbstream.model.counts.store import Store

_MIN_EVENTS, _MIN_EVENTS_OF_A_VALUE, _MIN_ERRORS = 50, 3, 10
_ERROR_SHARE = 1 / 50  # of the errors that the commonest class alone would make
_MIN_LEAD = 0.1
_MAX_SAMPLES = 4096


def leaking_fields(store: Store) -> list[str]:
    if store.header["trained"] < _MIN_EVENTS or len(store.class_names) < 2:
        return []
    tables, owners = store.tables, store.tables.owners[: store.header["rows"]]
    is_common = tables.counts[: len(owners)].sum(axis=1) >= _MIN_EVENTS_OF_A_VALUE * store.header["unit"]
    rows = np.flatnonzero(is_common & (owners != ABSENT) & np.isin(tables.groups["kind"], (CATEGORY, EXACT))[owners])
    groups = [
        *_deciding_values(store, rows),
        *_class_names(store, rows),
        *_deciding_ranges(store),
        *_deciding_presence(store),
    ]
    return sorted({store.group_name(it) for it in groups})


def _deciding_values(store: Store, rows: Array) -> Iterator[int]:
    """Among the events that have the field, its common values cover most, and make next to no errors."""
    counts, owners, groups = store.tables.counts, store.tables.owners[rows], store.tables.groups
    covered, right = (np.bincount(owners, it, len(groups)) for it in (counts[rows].sum(1), counts[rows].max(1)))
    for group in np.flatnonzero(covered):
        total, errors = (own := counts[groups["totals"][group]]).sum(), own.sum() - own.max()
        is_enough = errors >= _MIN_ERRORS * store.header["unit"] or total >= counts[CLASS_ROW].sum()
        # Where a value decides the label, the rare classes are covered too.
        if is_enough and covered[group] >= total - errors / 2 and covered[group] - right[group] < errors * _ERROR_SHARE:
            yield int(group)


def _class_names(store: Store, rows: Array) -> Iterator[int]:
    """Values that name a class and go with it. Short names and booleans can do so by chance, so they must always."""
    tables, classes = store.tables, {name.casefold().encode(): it for name, it in store.class_numbers.items()}
    spellings = np.char.lower(tables.spellings[rows].view(f"S{SPELLING_BYTES}")[:, 0])
    rows, spellings = (it[np.isin(spellings, list(classes))] for it in (rows, spellings))
    shares = tables.counts[CLASS_ROW] / tables.counts[CLASS_ROW].sum()
    for group in np.unique(tables.owners[rows]):
        own, names = (it[tables.owners[rows] == group] for it in (rows, spellings))
        labels, totals = [classes[it] for it in names], tables.counts[own].sum(axis=1)
        agreement, chance = tables.counts[own, labels].sum() / totals.sum(), shares[labels] @ totals / totals.sum()
        is_plain = all(len(it) < 3 or it in (b"true", b"false", b"yes") for it in names)
        lead = (
            (1 - chance) * (1 - _ERROR_SHARE) if is_plain else _MIN_LEAD + (totals.sum() / store.header["unit"]) ** -0.5
        )
        if agreement - chance >= lead and len(set(labels)) > is_plain:
            yield group


def _deciding_presence(store: Store) -> Iterator[int]:
    """Only one class ever has the field, or ever lacks it, and far more often than chance would allow."""
    tables, owners = store.tables, store.tables.owners[: store.header["rows"]]
    shares = tables.counts[CLASS_ROW] / tables.counts[CLASS_ROW].sum()
    for row in np.flatnonzero((owners != ABSENT) & (tables.groups["kind"] == PRESENCE)[owners]):
        counts = tables.counts[row] / store.header["unit"]
        expected_errors = counts.sum() * (1 - shares[counts.argmax()])
        if expected_errors >= 2 * _MIN_ERRORS and counts.sum() - counts.max() < expected_errors * _ERROR_SHARE:
            yield owners[row]


def _deciding_ranges(store: Store) -> Iterator[int]:
    """In the order of such a number the label hardly ever changes, as with the row numbers of a sorted file."""
    samples = np.random.default_rng(0).permutation(store.samples)[:_MAX_SAMPLES]  # so that ties are in no order
    samples, tokens = packed(samples, store.tables.arena, samples["tokens"].sum())
    groups = store.tables.groups[tokens["group"]]
    is_number = np.isin(groups["kind"], (NUMBER, QUANTITY)) & ~store.tables.fields["is_clock"][groups["field"]]
    tokens, labels = tokens[is_number], np.repeat(samples["label"], samples["tokens"])[is_number]
    order = np.lexsort((tokens["code"].view(np.float64), tokens["group"]))
    numbers, starts = np.unique(tokens["group"][order], return_index=True)
    for group, own in zip(numbers, np.split(labels[order], starts[1:]), strict=False):
        sizes, changes = np.bincount(own), np.count_nonzero(np.diff(own))
        expected = len(own) - sizes @ sizes / len(own)
        if expected >= 2 * _MIN_ERRORS and changes < min(
            expected / 4, np.count_nonzero(sizes) + expected * _ERROR_SHARE
        ):
            yield group
