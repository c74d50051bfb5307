"""The store: the kernels' tables, the names of their classes and fields, and room for more rows."""

from typing import Any

import numpy as np

from nbstream.errors import BadEventError
from nbstream.hashing import enter, find_all, index_of
from nbstream.jit import ABSENT, Array, Record
from nbstream.model.arrays import (
    BAYES,
    COEFFICIENT,
    FREQUENCY,
    MAX_OPTIONAL_FIELDS,
    SAMPLE,
    SPELLING_BYTES,
    TOKEN,
    WEIGHTED,
    Tables,
    empty_tables,
    first_group,
    resized,
)
from nbstream.model.counts.eviction import choose_victims, close_gaps
from nbstream.model.counts.sample import MAX_SAMPLES, packed, take_fingerprints
from nbstream.model.references import reference
from nbstream.model.scratch import Scratch, scratch_for
from nbstream.model.settings import ModelSettings

_METHODS = {"weighted": WEIGHTED, "bayes": BAYES, "frequency": FREQUENCY}
# Shares of `model.memory_limit`. Revisions have theirs too, and rows of counts get the rest.
SAMPLE_SHARE = COEFFICIENTS_SHARE = FIELDS_SHARE = 1 / 8
FIELD_BYTES = 1000  # its record, name and groups, with their spare room
_ROW_BYTES = 8 + 4 + SPELLING_BYTES + 16 + 20  # key, owner, spelling, index, and scratch while evicting
_ARENA_SLACK = 2  # room for the tokens of samples that have gone, before the arena is compacted
_EVICTED_SHARE = 1 / 8
_SHARED = ("keys", "owners", "spellings")


class Store:
    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self.class_names: tuple[str, ...] = ()
        self.class_numbers: dict[str, int] = {}
        self.field_names: list[str] = []
        self.field_numbers: dict[int, int] = {}  # by the hash of the name
        self._shares_rows = False
        self._references: tuple[Any, Any] = None, None
        self.tables = empty_tables()
        self.header: Record = self.tables.header[0]
        self.header["method"], self.header["alpha"] = _METHODS[settings.method], settings.alpha
        self.header["max_pairs"] = settings.pairs if settings.method == "weighted" else 0
        sample_bytes = settings.memory_limit * SAMPLE_SHARE
        self.header["max_sampled_tokens"] = sample_bytes // ((_ARENA_SLACK + 2) * TOKEN.itemsize)
        self.adopt(self.tables._replace(coefficients=self._coefficients_for(*self.tables.counts.shape)))

    def adopt(self, tables: Tables) -> None:
        """Take over tables with another amount of room for classes or fields."""
        self.tables, self.scratch = tables, scratch_for(tables)
        self.list_optional_fields()

    def list_optional_fields(self) -> None:
        optional = np.flatnonzero(self.tables.fields["is_optional"])[:MAX_OPTIONAL_FIELDS]
        self.scratch.optional_fields[: len(optional)] = optional
        self.scratch.event["optional_fields"] = len(optional)

    @property
    def arrays(self) -> tuple[Tables, Scratch]:
        """The first two arguments of a kernel."""
        tables, scratch = self._references
        self._references = reference(self.tables, tables), reference(self.scratch, scratch)
        return self._references

    def max_rows(self, width: int | None = None) -> int:
        """With room for this many classes, or as at present."""
        share = 1 - FIELDS_SHARE - (SAMPLE_SHARE + COEFFICIENTS_SHARE) * (self.settings.method == "weighted")
        return int(self.settings.memory_limit * share - self.settings.revision_bytes) // self._row_bytes(width)

    def _row_bytes(self, width: int | None = None) -> int:
        return _ROW_BYTES + 8 * (width or len(self.tables.classes))

    @property
    def bytes_used(self) -> int:
        header = self.header
        sample = header["samples"] * (SAMPLE.itemsize + 8) + header["sampled_tokens"] * TOKEN.itemsize
        sample += self.tables.coefficients[: header["rows"]].nbytes
        return int(header["rows"] * self._row_bytes() + sample + len(self.field_names) * FIELD_BYTES)

    @property
    def samples(self) -> Array:
        return self.tables.samples[: self.header["samples"]]

    @staticmethod
    def groups_of(field: int) -> slice:
        return slice(first_group(field), first_group(field + 1))

    def group_name(self, group: int) -> str:
        record = self.tables.groups[group]
        return " & ".join(self.field_names[it] for it in (record["field"], record["partner"]) if it != ABSENT)

    def recount_values(self) -> None:
        rows, tables = self.header["rows"], self.tables
        owners = tables.owners[:rows][tables.counts[:rows].any(axis=1)]
        tables.groups["values"] = np.bincount(owners[owners != ABSENT], minlength=len(tables.groups))

    def is_too_large(self, rows: int) -> bool:
        """Whether so many new rows, with those that are never evicted, would take over half of the room."""
        limit, owners = self.max_rows(), self.tables.owners[: self.header["rows"]]
        return rows > limit // 16 and bool(rows + np.count_nonzero(owners == ABSENT) > limit // 2)

    def make_room(self, rows: int, tokens: int) -> None:
        """Room for this many more rows, and for one more sample of this many tokens."""
        header, tables, limit = self.header, self.tables, self.max_rows()
        if self.is_too_large(rows):
            raise BadEventError("too_large", "the event has too many values for model.memory_limit: raise the limit")
        is_full = header["samples"] == len(tables.samples) or header["arena_end"] + tokens > len(tables.arena)
        if self.settings.method == "weighted" and is_full:
            self.set_samples(self.samples, tables.arena, tokens)
        self.evict_for(rows, limit)
        self.fit_rows(rows)

    def set_samples(self, samples: Array, arena: Array, spare_tokens: int = 0) -> None:
        """Make these the sample, with their tokens moved together."""
        count, used = len(samples), int(samples["tokens"].sum())
        samples, arena = packed(samples, arena, _ARENA_SLACK * (used + spare_tokens) + 1024)
        samples = resized(samples, min(2 * count + 64, MAX_SAMPLES + 1), count)
        self.tables = self.tables._replace(samples=samples, fingerprints=np.zeros(len(samples), np.uint64), arena=arena)
        self.header["samples"], self.header["sampled_tokens"], self.header["arena_end"] = count, used, used
        take_fingerprints(self.arrays[0])

    def open_rows(self, keys: Array, owners: Array) -> Array:
        """The row of each key. Those that had none get an empty one, and nothing is evicted for it."""
        is_new = find_all(self.tables.row_index, self.tables.keys, keys) == ABSENT
        self.fit_rows(count := int(is_new.sum()))
        tables, added = self.tables, slice(int(self.header["rows"]), int(self.header["rows"]) + count)
        tables.keys[added], tables.owners[added], self.header["rows"] = keys[is_new], owners[is_new], added.stop
        enter(tables.row_index, tables.keys, added.start, added.stop)
        return find_all(tables.row_index, tables.keys, keys)

    def share_rows(self) -> dict[str, Array]:
        """The parts of the rows that only `remove_rows` overwrites. It will copy them first."""
        self._shares_rows = True
        return {name: getattr(self.tables, name)[: self.header["rows"]] for name in _SHARED}

    def remove_rows(self, victims: Array) -> None:
        if self._shares_rows:
            self.tables = self.tables._replace(**{it: getattr(self.tables, it).copy() for it in _SHARED})
            self._shares_rows = False
        close_gaps(self.tables, victims)
        self.recount_values()

    def evict_for(self, more: int, limit: int) -> None:
        """Evict if `more` rows would pass the limit."""
        if (rows := self.header["rows"]) + more > limit:
            self.remove_rows(choose_victims(self.tables, int(rows + more - limit * (1 - _EVICTED_SHARE))))
            self.header["evicted"] += rows - self.header["rows"]

    def fit_rows(self, more: int, width: int | None = None) -> None:
        """Grow or shrink the arrays to hold `more` rows, and this many classes."""
        tables, rows, length = self.tables, int(self.header["rows"]), self.max_rows(width)
        if not width and rows + more <= len(tables.keys) <= max(length, rows + more):
            return
        # Halving the limit gives sizes whose last doubling, old and new arrays together, stays within it.
        length = max(length, rows + more)
        while length // 2 >= max(rows + more, 256):
            length //= 2
        counts, classes = np.zeros((length, width or len(tables.classes))), self.header["classes"]
        counts[:rows, :classes] = tables.counts[:rows, :classes]
        by_row = {it: resized(getattr(tables, it), length, rows) for it in _SHARED}
        index, coefficients = index_of(by_row["keys"], rows), self._coefficients_for(*counts.shape)
        self.tables = tables._replace(**by_row, counts=counts, coefficients=coefficients, row_index=index)
        self._shares_rows = False
        if width:
            self.adopt(self.tables._replace(classes=resized(tables.classes, width, classes)))

    def _coefficients_for(self, length: int, width: int) -> Array:
        """With many classes, only the oldest rows have them. Those are the commonest."""
        room = self.settings.memory_limit * COEFFICIENTS_SHARE * (self.settings.method == "weighted")
        new = np.zeros((min(length, int(room) // (COEFFICIENT.itemsize * width)), width), COEFFICIENT)
        kept = self.tables.coefficients[: min(len(new), self.header["rows"]), : self.header["classes"]]
        new[: len(kept), : kept.shape[1]] = kept
        return new
