"""A model's state to save: named members and named columns, which say nothing of how memory is laid out.

A column or member that a state lacks takes its default, and one that this release does not know is passed over.
"""

from collections.abc import Callable, Iterator
from dataclasses import asdict, fields
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from nbstream.codecs.json_reader import read_features
from nbstream.errors import DamagedSnapshotError, SnapshotError
from nbstream.events.batch import LEARN
from nbstream.events.limits import MAX_CLASSES, MAX_EVENT_FIELDS, MAX_EVENT_VALUES
from nbstream.jit import ABSENT, Array
from nbstream.model.arrays import (
    COEFFICIENT,
    GROUP,
    GROUP_KINDS,
    GROUPS_PER_FIELD,
    MAX_ACTIVE_GROUPS,
    MAX_PAIRS,
    PAIR,
    SAMPLE,
    TOKEN,
    resized,
)
from nbstream.model.counts.classes import name_classes, width_for
from nbstream.model.counts.decay import Decay
from nbstream.model.counts.fields import append_fields
from nbstream.model.counts.rare_classes import KeptEvent, RareClasses
from nbstream.model.counts.revisions import VERSION, Revisions
from nbstream.model.counts.sample import MAX_SAMPLES, packed
from nbstream.model.counts.store import Store

# These follow from the settings or from other columns.
_DERIVED = {
    *(f"header.{it}" for it in ("method", "alpha", "max_pairs", "max_sampled_tokens", "trained", "classes", "rows")),
    *(f"header.{it}" for it in ("pairs", "samples", "sampled_tokens", "arena_end")),
    *("classes.is_rare", "fields.declared", "samples.start"),
}


class State(NamedTuple):
    members: dict[str, Any]  # JSON values
    columns: dict[str, Array]


def capture(store: Store, rare: RareClasses, revisions: Revisions, decay: Decay) -> Callable[[], State]:
    """Copy only what learning overwrites. The function returned makes the state of this moment, on any thread."""
    tables, header, classes, field_count = store.tables, store.header, len(store.class_names), len(store.field_names)
    saved_groups = np.r_[: header["pairs"], MAX_PAIRS : store.groups_of(field_count).start]
    records = {
        "header": tables.header.copy(),
        "classes": tables.classes[:classes].copy(),
        "fields": tables.fields[:field_count].copy(),
        "groups": tables.groups[saved_groups],
        "coefficients": tables.coefficients[: header["rows"], :classes].copy(),
    }
    ids, records["revisions"], features = revisions.contents()
    rows, samples, kept = store.share_rows(), store.samples.copy(), dict(rare.events)
    columns = {"fields.key": tables.field_keys[:field_count].copy(), "revisions.id": ids, "revised.features": features}
    columns |= {"rows.key": rows["keys"], "rows.spelling": rows["spellings"]}
    columns["rows.counts"] = tables.counts[: header["rows"], :classes].copy()
    members: dict[str, Any] = {
        "classes": list(store.class_names),
        "fields": list(store.field_names),
        "group_kinds": GROUP_KINDS,
    }
    members |= {"decay": asdict(decay), "dropped_events": rare.dropped_events}

    def finish() -> State:
        positions = np.full(len(tables.groups) + 1, ABSENT, np.int32)
        positions[saved_groups] = np.arange(len(saved_groups))
        # An arena is only ever added to.
        records["samples"], records["tokens"] = packed(samples, tables.arena, samples["tokens"].sum())
        records["tokens"]["group"], columns["rows.group"] = (
            positions[records["tokens"]["group"]],
            positions[rows["owners"]],
        )
        members["rare_classes"] = {
            label: [(it[0].decode(), *it[1:]) for it in events] for label, events in kept.items()
        }
        for table, array in records.items():
            columns.update((name, np.ascontiguousarray(it)) for name, it in _columns_of(table, array))
        return State(members, columns)

    return finish


def restore(state: State, store: Store, rare: RareClasses, revisions: Revisions) -> Decay:
    """Fill an empty model, evicting nothing. Kernels check no index, so every number that is used as one is checked."""
    members, columns = state
    _fill(state, "header", store.tables.header)
    _require(0 < store.header["unit"] < np.inf and 0 <= store.header["faded_events"] < np.inf)
    names = dict(zip(_column(state, "fields.key", np.uint64).tolist(), map(str, members["fields"]), strict=True))
    _require(len(names) == len(members["fields"]))
    append_fields(store, names, 0.0)
    _fill(state, "fields", store.tables.fields[: len(names)])
    numbers = _restore_groups(state, store)
    _restore_rows(state, store, numbers)
    _restore_samples(state, store, numbers)

    for label, events in members.get("rare_classes", {}).items():
        kept = [KeptEvent(features.encode(), float(weight), float(tick)) for features, weight, tick in events]
        _require(_are_objects(it.features for it in kept))
        rare.keep(label, kept)
    rare.dropped_events += int(members.get("dropped_events", 0))
    if revisions.max_ids and "revisions.id" in columns:
        ids, features = _column(state, "revisions.id", np.uint64), _column(state, "revised.features", np.uint8)
        versions = _fill(state, "revisions", np.zeros(len(ids), VERSION))
        _require(len(np.unique(ids)) == len(ids) and (versions["weight"] > 0).all())
        spans = versions[["start", "size"]][versions["start"] >= 0]
        _require(_are_objects(features[start : start + size].tobytes() for start, size in spans.tolist()))
        revisions.add_contents(ids, versions, features)
    saved = {it.name: members["decay"][it.name] for it in fields(Decay) if it.name in members.get("decay", {})}
    return Decay(**{key: list(map(float, it)) if key == "recent" else float(it) for key, it in saved.items()})  # type: ignore[arg-type]


def _restore_groups(state: State, store: Store) -> Array:
    """Returns the number of each saved group."""
    saved, field_count = (
        _fill(state, "groups", np.zeros(len(state.columns["groups.kind"]), GROUP)),
        len(store.field_names),
    )
    if unknown := set(state.members["group_kinds"]) - set(GROUP_KINDS):
        raise SnapshotError(
            f"it reads fields in a way that this nbstream does not know ({min(unknown)}): upgrade nbstream"
        )
    _require(_within(saved["kind"], 0, len(state.members["group_kinds"])) and _within(saved["field"], 0, field_count))
    saved["kind"] = np.array([GROUP_KINDS.index(it) for it in state.members["group_kinds"]])[saved["kind"]]
    is_pair = saved["kind"] == PAIR
    _require(_within(saved["partner"][is_pair], 0, field_count) and (saved["partner"][~is_pair] == ABSENT).all())
    numbers: Array = np.where(
        is_pair, is_pair.cumsum() - 1, MAX_PAIRS + GROUPS_PER_FIELD * saved["field"] + saved["kind"]
    )
    _require(is_pair.sum() <= MAX_PAIRS and len(np.unique(numbers)) == len(numbers))
    store.tables.groups[numbers], store.header["pairs"] = saved, is_pair.sum()
    return numbers


def _restore_rows(state: State, store: Store, group_numbers: Array) -> None:
    keys, groups = _column(state, "rows.key", np.uint64), _column(state, "rows.group", np.int32)
    counts, spellings = _column(state, "rows.counts", np.float64), _column(state, "rows.spelling", np.uint8)
    name_classes(store, [str(it) for it in state.members["classes"]])
    tables, classes, rows = store.tables, len(store.class_names), len(keys)
    _require(len(store.class_numbers) == classes <= MAX_CLASSES and rows > 0 and counts.shape == (rows, classes))
    _require(keys.shape == groups.shape == (rows,) and spellings.shape == (rows, tables.spellings.shape[1]))
    _require(_within(groups, ABSENT, len(group_numbers)) and _within(tables.groups["totals"], ABSENT, rows))
    owners = np.append(group_numbers, ABSENT).astype(np.int32)[groups]
    _require((tables.groups["totals"][owners[owners != ABSENT]] != ABSENT).all())
    records = _fill(state, "classes", resized(tables.classes, classes, 0))
    _require(_within(records["events"], 1, 2**52))
    coefficients = np.zeros((len(state.columns.get("coefficients.value", ())), classes), COEFFICIENT)
    tables = tables._replace(coefficients=_fill(state, "coefficients", coefficients))
    store.tables = tables._replace(classes=records, keys=keys, owners=owners, spellings=spellings, counts=counts)
    store.header["rows"], store.header["trained"] = rows, records["events"].sum()
    store.fit_rows(1, width_for(classes))


def _restore_samples(state: State, store: Store, group_numbers: Array) -> None:
    samples = _fill(state, "samples", np.zeros(len(state.columns.get("samples.label", ())), SAMPLE))
    tokens = _fill(state, "tokens", np.zeros(len(state.columns.get("tokens.code", ())), TOKEN))
    _require(len(samples) <= MAX_SAMPLES and _within(samples["label"], 0, len(store.class_names)))
    _require(_within(samples["tokens"], 0, MAX_EVENT_VALUES + 1) and samples["tokens"].sum() == len(tokens))
    _require(_within(tokens["group"], 0, len(group_numbers)))
    samples["start"], tokens["group"] = samples["tokens"].cumsum() - samples["tokens"], group_numbers[tokens["group"]]
    _require((tokens["group"] >= MAX_PAIRS).all())
    for sample in samples[samples["tokens"] > MAX_EVENT_FIELDS] if len(store.field_names) > MAX_EVENT_FIELDS else ():
        groups = tokens["group"][sample["start"] : sample["start"] + sample["tokens"]]
        _require(len(np.unique(groups)) <= MAX_ACTIVE_GROUPS)
    store.set_samples(samples, tokens)


def _columns_of(name: str, records: Array) -> Iterator[tuple[str, Array]]:
    """A view of each member, under a dotted name."""
    for member in records.dtype.names or ():
        yield from _columns_of(f"{name}.{member}", records[member])
    if not records.dtype.names and name not in _DERIVED:
        yield name, records


def _column(state: State, name: str, dtype: Any) -> Array:
    return state.columns[name].astype(dtype, casting="same_kind", copy=False)


def _fill(state: State, table: str, records: Array) -> Array:
    for name, view in _columns_of(table, records):
        if name in state.columns:
            _require(state.columns[name].shape == view.shape)
            view[...] = _column(state, name, view.dtype)
    return records


def _are_objects(features: Iterator[bytes]) -> bool:
    return not any(read_features(chunk, LEARN).errors for chunk in iter(lambda: list(islice(features, 2000)), []))


def _within(numbers: Array, low: int, stop: int) -> bool:
    return bool(((low <= numbers) & (numbers < stop)).all())


def _require(condition: object) -> None:
    if not condition:
        raise DamagedSnapshotError("its parts contradict each other")
