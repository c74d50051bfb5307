"""Adding, merging and removing classes. Each has a column in the table of counts."""

from collections.abc import Sequence

import numpy as np

from nbstream.events.limits import MAX_CLASSES
from nbstream.jit import ABSENT
from nbstream.model.counts.store import Store


def width_for(classes: int) -> int:
    """How many columns the table has. It follows from the classes alone, so a loaded model has the same room."""
    width = 2
    while width < classes:
        width += 1 + width // 4
    return width


def has_room_for_class(store: Store) -> bool:
    """Whether one more would cost no learned value."""
    classes = len(store.class_names) + 1
    return classes <= MAX_CLASSES and store.header["rows"] <= store.max_rows(width_for(classes))


def add_class(store: Store, name: str) -> None:
    _fit_columns(store, len(store.class_names) + 1)
    name_classes(store, [*store.class_names, name])


def rename_classes(store: Store, names: Sequence[str | None]) -> None:
    """Give each class a new name. Those with one name are merged, and those with None leave no trace."""
    kept = {name: number for number, name in enumerate(dict.fromkeys(it for it in names if it is not None))}
    numbers = np.array([ABSENT if it is None else kept[it] for it in names], np.int32)
    records, counts = store.tables.classes, store.tables.counts[: store.header["rows"]]
    merged, coefficients = np.zeros_like(records), store.tables.coefficients[: len(counts)]
    for new in range(len(kept)):  # no column is overwritten before it is read, since classes only move left
        old = np.flatnonzero(numbers == new)
        largest = old[records["events"][old].argmax()]
        if old.tolist() != [new]:
            counts[:, new] = counts[:, old].sum(axis=1)
            coefficients[:, new] = coefficients[:, largest] if records["is_rare"][old].sum() >= len(old) - 1 else 0
        merged[new] = records[largest]
        for member in ("events", "sampled_weight"):
            merged[member][new] = records[member][old].sum()
    records[:], counts[:, len(kept) :], store.header["trained"] = merged, 0, merged["events"].sum()
    coefficients[:, len(kept) :] = 0
    samples = store.samples.copy()
    samples["label"] = numbers[samples["label"]]
    store.set_samples(samples[samples["label"] != ABSENT], store.tables.arena)
    name_classes(store, list(kept))
    _fit_columns(store, len(kept))
    store.recount_values()


def name_classes(store: Store, names: Sequence[str]) -> None:
    store.class_names, store.class_numbers = tuple(names), {name: number for number, name in enumerate(names)}
    store.header["classes"] = len(names)


def _fit_columns(store: Store, classes: int) -> None:
    if (width := width_for(classes)) != len(store.tables.classes):
        store.evict_for(0, store.max_rows(width))  # wider rows leave room for fewer
        store.fit_rows(0, width)
