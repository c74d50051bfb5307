"""Choosing the fields whose presence is evidence: some events lack them, or have a string in place of a number."""

import numpy as np

from nbstream.hashing import combine
from nbstream.jit import ABSENT, Array
from nbstream.model.arrays import (
    CATEGORY,
    CLASS_ROW,
    GROUPS_PER_FIELD,
    MAX_OPTIONAL_FIELDS,
    MAX_PAIRS,
    NUMBER,
    PRESENCE,
)
from nbstream.model.counts.sample import packed
from nbstream.model.counts.store import Store

_MIN_EVENTS = 3
_STATES = 3  # nothing, a string, a number


def choose_optional_fields(store: Store) -> None:
    """Those that split the events most evenly."""
    fields = store.tables.fields[: len(store.field_names)]
    minority = np.minimum(fields["events"], store.header["trained"] - fields["events"])
    groups = store.tables.groups[MAX_PAIRS:].reshape(-1, GROUPS_PER_FIELD)[: len(fields), [CATEGORY, NUMBER]]
    totals = store.tables.counts[groups["totals"]].sum(axis=2) * (groups["totals"] != ABSENT) / store.header["unit"]
    minority = np.maximum(minority, totals.min(axis=1))
    candidates = np.flatnonzero(minority >= _MIN_EVENTS) if len(store.samples) else np.zeros(0, int)
    chosen = candidates[np.argsort(-minority[candidates], kind="stable")[:MAX_OPTIONAL_FIELDS]]
    if len(new := chosen[~fields["is_optional"][chosen]]):
        _count_past_events(store, new)
    fields["is_optional"] = False
    fields["is_optional"][chosen] = True
    store.list_optional_fields()


def _count_past_events(store: Store, fields: Array) -> None:
    """As the sample shows them. In a file sorted by label, a field can prove optional only after a whole class."""
    store.evict_for((1 + _STATES) * len(fields), store.max_rows())
    samples, tokens = packed(store.samples, store.tables.arena, store.header["sampled_tokens"])
    owners, classes = store.tables.groups["field"][tokens["group"]], len(store.class_names)
    is_number = store.tables.groups["kind"][tokens["group"]] == NUMBER
    events = np.repeat(np.arange(len(samples)), samples["tokens"])
    for field in fields:
        states, group = np.zeros(len(samples), int), store.groups_of(field).start + PRESENCE
        states[events[owners == field]] = 1
        states[events[(owners == field) & is_number]] = 2
        weights = np.bincount(states * classes + samples["label"], samples["weight"], _STATES * classes).reshape(
            -1, classes
        )
        shares = np.divide(weights, weights.sum(axis=0), out=np.zeros_like(weights), where=weights > 0)
        salt = store.tables.groups["salt"][group]
        with np.errstate(over="ignore"):
            keys = np.array([salt, *(combine(salt, np.uint64(it)) for it in range(_STATES))])
        rows, tables = store.open_rows(keys, np.array([ABSENT, *[group] * _STATES])), store.tables
        tables.counts[rows, :classes] = np.vstack([shares.sum(axis=0), shares]) * tables.counts[CLASS_ROW, :classes]
        tables.groups["totals"][group], tables.groups["values"][group] = rows[0], shares.any(axis=1).sum()
