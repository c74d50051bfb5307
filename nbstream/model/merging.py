"""Adding one model to another."""

import numpy as np

from nbstream.errors import SettingsError
from nbstream.model.arrays import packed
from nbstream.model.image import image_of, model_of
from nbstream.model.kernels.hashing import enter, find_all
from nbstream.model.kernels.reservoir import MAX_SAMPLES
from nbstream.model.kernels.state import ABSENT, CLASS_ROW, IGNORED, Array
from nbstream.model.kernels.tuning import retune
from nbstream.model.model import Model
from nbstream.model.settings import differences
from nbstream.model.store import Store


def merged(first: Model, second: Model) -> Model:
    """A model with the counts of both, under the first one's settings. Both are taken to stand at the same moment."""
    if changed := differences(first.settings.shaping(), second.settings.shaping()):
        raise SettingsError(f"these models count differently and cannot be merged: {changed}")
    # The limit applies once, at the end: evicting on the way would move rows that have been looked up.
    unlimited = first.settings.model_copy(update={"memory_limit": 4 * (first.bytes_used + second.bytes_used) + 2**40})
    model = model_of(image_of(first), unlimited)
    store, other = model.store, second.store
    own_events = model.trained
    store.introduce(
        other.classes, (name for name, it in other.fields.items() if other.state.fields[it]["declared"] != IGNORED)
    )
    classes = np.array([store.classes[name] for name in other.classes], np.intp)
    slots = _match_slots(store, other)
    _add_counts(store, other, classes, slots)
    store.state.classes["events"][classes] += other.state.classes["events"][: len(classes)]
    store.tally["trained"] += other.tally["trained"]
    store.tally["evicted"] += other.tally["evicted"]
    store.recount_values()
    shift = float(store.tally["now"] - other.tally["now"])
    if model.settings.method == "weighted":
        _mix_samples(store, other, classes, slots, shift, share=own_events / max(1, model.trained))
        retune(store.state, store.work, int(store.tally["samples"]))
    for key, version in second.revisions.versions.items():
        model.revisions.remember(key, version._replace(tick=version.tick + shift))
    return model_of(image_of(model), first.settings)


def _match_slots(store: Store, other: Store) -> Array:
    """For each of the other's slots, ours, or ABSENT for a pair that there is no room for."""
    state, tally = store.state, store.tally
    slots, fields = np.full(len(other.state.slots), ABSENT), np.full(len(other.fields), ABSENT)
    for name, theirs in other.fields.items():
        if (ours := store.fields.get(name)) is None:
            continue
        fields[theirs], span = ours, store.slots_of(ours)
        slots[other.slots_of(theirs)] = range(span.start, span.stop)
        if other.state.fields[theirs]["numbers"] > state.fields[ours]["numbers"]:
            state.fields[ours] = other.state.fields[theirs]
    pairs = {salt: pair for pair, salt in enumerate(state.slots["salt"][: tally["pairs"]].tolist())}
    for theirs, pair in enumerate(other.state.slots[: other.tally["pairs"]]):
        if int(pair["salt"]) not in pairs and tally["pairs"] < tally["max_pairs"]:
            ours = pairs[int(pair["salt"])] = int(tally["pairs"])
            state.slots[ours] = pair
            state.slots[ours]["field"], state.slots[ours]["partner"] = (fields[pair["field"]], fields[pair["partner"]])
            state.slots[ours]["totals"] = ABSENT
            tally["pairs"] += 1
        slots[theirs] = pairs.get(int(pair["salt"]), ABSENT)
    return slots


def _rows_of(store: Store, keys: Array) -> Array:
    rows = np.empty(len(keys), np.int32)
    find_all(store.state.row_index, store.state.keys, keys, rows)
    return rows


def _add_counts(store: Store, other: Store, classes: Array, slots: Array) -> None:
    source = other.state
    owners = source.owners[: other.tally["rows"]]
    counted = np.flatnonzero((slots != ABSENT) & (source.slots["totals"] != ABSENT))
    values = np.flatnonzero((owners != ABSENT) & (slots[owners] != ABSENT))
    theirs = np.sort(np.concatenate([[CLASS_ROW], source.slots["totals"][counted], values]))
    new = theirs[_rows_of(store, source.keys[theirs]) == ABSENT]
    store.make_room(len(new), 0)
    state, start = store.state, int(store.tally["rows"])
    added = slice(start, start + len(new))
    state.keys[added], state.spellings[added] = source.keys[new], source.spellings[new]
    state.owners[added] = np.where(owners[new] == ABSENT, ABSENT, slots[owners[new]])
    enter(state.row_index, state.keys, added.start, added.stop)
    store.tally["rows"] = added.stop
    state.slots["totals"][slots[counted]] = _rows_of(store, source.slots["salt"][counted])
    scale = store.tally["unit"] / other.tally["unit"]
    state.counts[np.ix_(_rows_of(store, source.keys[theirs]), classes)] += scale * source.counts[theirs, : len(classes)]


def _mix_samples(store: Store, other: Store, classes: Array, slots: Array, shift: float, share: float) -> None:
    """Draw the reservoir from both, `share` of it from ours."""
    ours = store.state.samples[: store.tally["samples"]]
    theirs, atoms = packed(
        other.state.samples[: other.tally["samples"]], other.state.arena, other.tally["sampled_atoms"]
    )
    atoms["slot"], theirs["label"] = slots[atoms["slot"]], classes[theirs["label"]]
    theirs["start"] += len(store.state.arena)
    theirs["tick"] += shift
    if len(ours) + len(theirs) > MAX_SAMPLES:
        random = np.random.default_rng(0)
        ours = random.permutation(ours)[: int(MAX_SAMPLES * share)]
        theirs = random.permutation(theirs)[: MAX_SAMPLES - len(ours)]
    samples = np.concatenate([ours, theirs])
    store.set_samples(samples, np.concatenate([store.state.arena, atoms]), 0)
    store.state.classes["sampled_weight"] = np.bincount(samples["label"], samples["weight"], len(store.state.classes))
    store.tally["faded_events"] += other.tally["faded_events"]
