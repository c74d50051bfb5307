"""A model as plain values and arrays, and back."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import orjson

from nbstream.errors import DamagedSnapshotError
from nbstream.model.arrays import index_of, packed
from nbstream.model.fading import Fading
from nbstream.model.kernels.reservoir import MAX_SAMPLES
from nbstream.model.kernels.state import ABSENT, PAIR, SLOTS_PER_FIELD, Array, State
from nbstream.model.limits import MAX_EVENT_FIELDS, MAX_EVENT_VALUES
from nbstream.model.model import Model
from nbstream.model.revisions import Version
from nbstream.model.settings import ModelSettings

_BY_ROW = ("keys", "owners", "spellings", "counts")
_WHOLE = ("tally", "classes", "fields", "field_keys", "slots")


class Image(NamedTuple):
    """Nothing in it changes when the model does, so another thread may write it out."""

    facts: dict[str, Any]
    arrays: dict[str, Array]
    revisions: list[tuple[str, Version]]


def image_of(model: Model) -> Image:
    return exposure_of(model)()


def exposure_of(model: Model) -> Callable[[], Image]:
    """Copy only what learning overwrites. The function returned makes the image of this moment, on any thread."""
    store, fading = model.store, model.fading
    state, rows = store.state, store.tally["rows"]
    arrays = {name: getattr(state, name).copy() for name in _WHOLE}
    arrays |= store.lend_rows() | {"counts": state.counts[:rows].copy()}
    samples, revisions = state.samples[: store.tally["samples"]].copy(), list(model.revisions.versions.items())
    facts = {
        "settings": model.settings.plain(),
        "classes": list(store.classes),
        "fields": list(store.fields),
        "fading": [fading.elapsed, fading.latest, list(fading.recent)],
    }

    def develop() -> Image:
        atoms = arrays["tally"]["arena_end"] = arrays["tally"][0]["sampled_atoms"]
        arrays["samples"], arrays["arena"] = packed(samples, state.arena, atoms)  # an arena is only ever added to
        return Image(facts, arrays, revisions)

    return develop


def model_of(image: Image, settings: ModelSettings) -> Model:
    """The model in `image`, under settings that shape counts as its own did."""
    model = Model(settings)
    store, arrays = model.store, dict(image.arrays)
    store.classes = {str(name): number for number, name in enumerate(image.facts["classes"])}
    store.field_names = [str(name) for name in image.facts["fields"]]
    store.fields = {name: number for number, name in enumerate(store.field_names)}
    for name, array in arrays.items():
        empty = getattr(store.state, name)
        if array.dtype != empty.dtype or array.ndim != empty.ndim:
            raise DamagedSnapshotError(f"its {name} have the wrong layout")
    state = State(**arrays, row_index=np.zeros(0), field_index=np.zeros(0))
    if not all(_checks(state, model)):
        raise DamagedSnapshotError("its parts contradict each other")
    own = {name: array.copy() for name, array in arrays.items() if name not in _BY_ROW}
    store.state = state._replace(**own, field_index=index_of(own["field_keys"], len(store.fields)))
    store.resize_rows(len(state.keys), 1)
    store.adopt(store.state)
    elapsed, latest, recent = image.facts["fading"]
    model.fading = Fading(settings.half_life, float(elapsed), float(latest), [float(time) for time in recent])
    for key, version in image.revisions:
        if not isinstance(orjson.loads(version.features), dict):
            raise DamagedSnapshotError("a remembered event is no object")
        model.revisions.remember(key, version)
    return model


def _within(numbers: Array, low: int, stop: int) -> bool:
    return bool(((low <= numbers) & (numbers < stop)).all())


def _checks(state: State, model: Model) -> Iterator[bool]:
    """Kernels do not check their indexes, so every number that is used as one is checked here."""
    (tally,), rows, store = state.tally, len(state.keys), model.store
    classes, fields, max_pairs = len(store.classes), len(store.fields), store.tally["max_pairs"]
    yield tally["max_pairs"] == max_pairs and 0 <= tally["pairs"] <= max_pairs
    yield tally["classes"] == classes <= len(state.classes) == state.counts.shape[1] >= 2
    yield tally["rows"] == rows == len(state.owners) == len(state.spellings) == len(state.counts) > 0
    yield state.spellings.shape[1] == store.state.spellings.shape[1]
    yield fields == len(store.field_names) and max(1, fields) <= len(state.fields) == len(state.field_keys)
    yield len(state.slots) == max_pairs + SLOTS_PER_FIELD * len(state.fields)
    yield tally["samples"] == len(state.samples) <= MAX_SAMPLES and 0 <= tally["faded_events"] < np.inf
    yield tally["arena_end"] == tally["sampled_atoms"] == len(state.arena) == state.samples["atoms"].sum()
    yield tally["trained"] == state.classes["events"].sum() and _within(state.classes["events"][:classes], 1, 2**62)
    stop = max_pairs + SLOTS_PER_FIELD * fields
    pairs, slots = state.slots[: tally["pairs"]], state.slots[max_pairs:stop]
    yield (
        _within(pairs["field"], 0, fields) and _within(pairs["partner"], 0, fields) and (pairs["kind"] == PAIR).all()
    )
    yield np.array_equal(slots["field"] * SLOTS_PER_FIELD + slots["kind"], np.arange(len(slots)))
    yield _within(slots["kind"], 0, PAIR) and _within(slots["field"], 0, fields)
    yield _within(state.slots["totals"], ABSENT, rows) and _within(state.owners, ABSENT, stop)
    yield (state.slots["totals"][state.owners[state.owners != ABSENT]] != ABSENT).all()
    yield _within(state.samples["label"], 0, classes) and _within(state.samples["atoms"], 0, MAX_EVENT_VALUES + 1)
    yield np.array_equal(state.samples["start"], np.cumsum(state.samples["atoms"]) - state.samples["atoms"])
    yield _within(state.arena["slot"], max_pairs, stop)
    for sample in state.samples[state.samples["atoms"] > MAX_EVENT_FIELDS] if fields > MAX_EVENT_FIELDS else ():
        atoms = state.arena[sample["start"] : sample["start"] + sample["atoms"]]
        yield len(np.unique(state.slots["field"][atoms["slot"]])) <= MAX_EVENT_FIELDS
