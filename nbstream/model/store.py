"""The store of counts: the kernels' arrays, the names of their classes and fields, and room for more."""

from collections.abc import Iterable

import numpy as np
import orjson

from nbstream.errors import BadEventError
from nbstream.model.arrays import empty_state, index_of, packed, resized, work_for
from nbstream.model.eviction import choose_victims, remove_rows
from nbstream.model.fields import declared_kind
from nbstream.model.kernels import state as layout
from nbstream.model.kernels.hashing import enter
from nbstream.model.kernels.reservoir import MAX_SAMPLES
from nbstream.model.kernels.scanner import field_key
from nbstream.model.kernels.state import ABSENT, IGNORED, SLOTS_PER_FIELD, Array, Record, State
from nbstream.model.limits import MAX_CLASSES, MAX_EVENT_FIELDS, MAX_FIELD_NAME_CHARACTERS, MAX_FIELDS
from nbstream.model.settings import ModelSettings

METHODS = {"weighted": layout.WEIGHTED, "bayes": layout.BAYES, "frequency": layout.FREQUENCY}
# Shares of `model.memory_limit`. Rows of counts get the rest.
RESERVOIR_SHARE, REVISIONS_SHARE, FIELDS_SHARE = 1 / 4, 1 / 4, 1 / 8
_ROW_BYTES = 8 + 4 + layout.SPELLING_BYTES + 16 + 20  # key, owner, spelling, index, and scratch while evicting
_FIELD_BYTES = 1000  # its record, name and slots, with their spare room
_ARENA_SLACK = 2  # room for the atoms of samples that have gone, before the arena is compacted
_EVICTED_SHARE = 1 / 8
_LENT = ("keys", "owners", "spellings")
# By slot, and divided by √fields. Exact numbers and phrases repeat other evidence, so they must earn theirs.
_INITIAL_WEIGHTS = np.array([0.8, 0.8, 0, 1, 0])


class Store:
    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self.classes: dict[str, int] = {}
        self.fields: dict[str, int] = {}
        self.field_names: list[str] = []
        self._has_lent_rows = False
        self.adopt(empty_state(settings.pairs if settings.method == "weighted" else 0))

    def adopt(self, state: State) -> None:
        """Take over arrays that match `classes` and `fields`."""
        self.state = state
        self.work = work_for(state)
        self.tally: Record = state.tally[0]
        self.tally["method"], self.tally["alpha"] = METHODS[self.settings.method], self.settings.alpha
        reservoir_bytes = self.settings.memory_limit * RESERVOIR_SHARE
        self.tally["max_sampled_atoms"] = reservoir_bytes // ((_ARENA_SLACK + 2) * layout.ATOM.itemsize)
        self._fit_rows(0)

    @property
    def max_rows(self) -> int:
        share = 1 - FIELDS_SHARE - RESERVOIR_SHARE * (self.settings.method == "weighted")
        share -= REVISIONS_SHARE * (self.settings.revisions > 0)
        return int(self.settings.memory_limit * share) // self._row_bytes

    @property
    def _row_bytes(self) -> int:
        return _ROW_BYTES + 8 * len(self.state.classes)

    @property
    def bytes_used(self) -> int:
        reservoir = self.tally["samples"] * layout.SAMPLE.itemsize + self.tally["sampled_atoms"] * layout.ATOM.itemsize
        return int(self.tally["rows"] * self._row_bytes + reservoir + len(self.fields) * _FIELD_BYTES)

    def slots_of(self, field: int) -> slice:
        first = int(self.tally["max_pairs"]) + SLOTS_PER_FIELD * field
        return slice(first, first + SLOTS_PER_FIELD)

    def introduce(self, labels: Iterable[str], names: Iterable[str]) -> None:
        """Add the classes and fields that are new, or refuse them all."""
        new_labels = [label for label in labels if label not in self.classes]
        kinds = {name: declared_kind(name, self.settings.fields) for name in sorted(set(names))}
        used = [name for name, kind in kinds.items() if kind != IGNORED]
        new = [name for name in used if name not in self.fields]
        max_fields = min(MAX_FIELDS, int(self.settings.memory_limit * FIELDS_SHARE) // _FIELD_BYTES)
        if len(self.classes) + len(new_labels) > MAX_CLASSES:
            message = f"the model has its limit of {MAX_CLASSES} classes: check that events.label names the label"
            raise BadEventError("too_many_classes", message)
        if len(self.fields) + len(new) > max_fields:
            message = f"the model has its limit of {max_fields} fields: ignore ever-changing keys in model.fields"
            raise BadEventError("too_many_fields", message)
        if any(len(name) > MAX_FIELD_NAME_CHARACTERS for name in new):
            raise BadEventError("too_large", f"a field's name is over {MAX_FIELD_NAME_CHARACTERS} characters")
        for label in new_labels:
            self._add_class(label)
        for name in new:
            self._add_field(name, kinds[name], weight=min(len(used), MAX_EVENT_FIELDS) ** -0.5)
        for name in kinds:
            # Knowing an ignored field only saves time, so such fields must not crowd out others.
            if name not in self.fields and len(self.fields) < max_fields // 2:
                self._add_field(name, IGNORED, weight=0.0)

    def _add_class(self, label: str) -> None:
        classes, state = len(self.classes), self.state
        if classes == len(state.classes):
            width = classes + 1 + classes // 4
            self.state = state._replace(classes=resized(state.classes, width, classes))
            self._fit_rows(0)  # wider rows leave room for fewer
            state, rows = self.state, self.tally["rows"]
            counts = np.zeros((len(state.keys), width))
            counts[:rows, :classes] = state.counts[:rows]
            self.adopt(state._replace(counts=counts))
        self.classes[label] = classes
        self.tally["classes"] += 1

    def _add_field(self, name: str, declared: int, weight: float) -> None:
        field, state = len(self.fields), self.state
        if field == len(state.fields):
            keys = resized(state.field_keys, 2 * field, field)
            slots = resized(state.slots, self.slots_of(2 * field).start, len(state.slots))
            fields = resized(state.fields, 2 * field, field)
            self.adopt(state._replace(fields=fields, field_keys=keys, field_index=index_of(keys, field), slots=slots))
        state = self.state
        self.fields[name] = field
        self.field_names.append(name)
        state.fields[field]["declared"] = declared
        state.field_keys[field] = field_key(np.frombuffer(orjson.dumps(name), np.uint8))
        enter(state.field_index, state.field_keys, field, field + 1)
        slots = state.slots[self.slots_of(field)]
        slots["kind"] = np.arange(SLOTS_PER_FIELD)
        slots["salt"] = state.field_keys[field] + np.arange(SLOTS_PER_FIELD, dtype=np.uint64)
        slots["field"], slots["partner"], slots["totals"] = field, ABSENT, ABSENT
        slots["weight"]["average"] = slots["weight"]["trial"] = weight * _INITIAL_WEIGHTS

    def drop_empty_classes(self) -> None:
        """A class whose last event is forgotten leaves no trace."""
        state, tally = self.state, self.tally
        kept = np.flatnonzero(state.classes["events"] > 0)
        if len(kept) == len(self.classes):
            return
        for array in (state.classes[np.newaxis], state.counts[: tally["rows"]]):
            array[:, : len(kept)] = array[:, kept]
            array[:, len(kept) :] = 0
        samples = state.samples[: tally["samples"]]
        samples = samples[np.isin(samples["label"], kept)]
        samples["label"] = np.searchsorted(kept, samples["label"])
        self.set_samples(samples, state.arena, 0)
        names = list(self.classes)
        self.classes = {names[old]: new for new, old in enumerate(kept)}
        tally["classes"] = len(kept)
        self.recount_values()

    def recount_values(self) -> None:
        rows, state = self.tally["rows"], self.state
        owners = state.owners[:rows][state.counts[:rows].any(axis=1)]
        state.slots["values"] = np.bincount(owners[owners != ABSENT], minlength=len(state.slots))

    def make_room(self, rows: int, atoms: int) -> None:
        """Room for this many more rows, and for one more sample of this many atoms."""
        tally, state = self.tally, self.state
        totals = np.count_nonzero(state.owners[: tally["rows"]] == ABSENT) if rows > self.max_rows // 16 else 0
        if rows + totals > self.max_rows // 2:
            raise BadEventError("too_large", "the event has too many values for model.memory_limit: raise the limit")
        is_full = tally["samples"] == len(state.samples) or tally["arena_end"] + atoms > len(state.arena)
        if self.settings.method == "weighted" and is_full:
            self.set_samples(state.samples[: tally["samples"]], state.arena, atoms)
        self._fit_rows(rows)

    def set_samples(self, samples: Array, arena: Array, spare_atoms: int) -> None:
        """Make these the reservoir, with their atoms moved together."""
        count, used = len(samples), int(samples["atoms"].sum())
        samples, arena = packed(samples, arena, _ARENA_SLACK * (used + spare_atoms) + 1024)
        samples = resized(samples, min(2 * count + 64, MAX_SAMPLES + 1), count)
        self.state = self.state._replace(samples=samples, arena=arena)
        self.tally["samples"], self.tally["sampled_atoms"], self.tally["arena_end"] = count, used, used

    def lend_rows(self) -> dict[str, Array]:
        """The parts of the rows that only eviction overwrites. It will copy them first."""
        self._has_lent_rows = True
        return {name: getattr(self.state, name)[: self.tally["rows"]] for name in _LENT}

    def _fit_rows(self, more: int) -> None:
        """Evict if `more` rows would pass the limit, then grow or shrink the arrays to hold them."""
        tally, limit = self.tally, self.max_rows
        if tally["rows"] + more > limit:
            if self._has_lent_rows:
                self.state = self.state._replace(**{it: getattr(self.state, it).copy() for it in _LENT})
                self._has_lent_rows = False
            excess = int(tally["rows"] + more - limit * (1 - _EVICTED_SHARE))
            remove_rows(self.state, choose_victims(self.state, excess))
            self.recount_values()
        if not tally["rows"] + more <= len(self.state.keys) <= max(limit, tally["rows"] + more):
            self.resize_rows(int(tally["rows"]), more)

    def resize_rows(self, rows: int, more: int) -> None:
        # Halving the limit gives sizes whose last doubling, old and new arrays together, stays within it.
        state, length = self.state, max(self.max_rows, rows + more)
        while length // 2 >= max(rows + more, 256):
            length //= 2
        keys = resized(state.keys, length, rows)
        self.state = state._replace(
            keys=keys,
            owners=resized(state.owners, length, rows),
            spellings=resized(state.spellings, length, rows),
            counts=resized(state.counts, length, rows),
            row_index=index_of(keys, rows),
        )
        self._has_lent_rows = False
