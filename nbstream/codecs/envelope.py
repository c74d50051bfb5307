"""The envelope: where a record has its features, label, id and weight, by the `events.*` paths."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import orjson

from nbstream.codecs.json_reader import read_records, values_of
from nbstream.codecs.json_scanner import FROM_FEATURES, FROM_ROOT, NOWHERE, TARGET
from nbstream.errors import BadEventError
from nbstream.events.batch import LEARN, SCORE, EventBatch
from nbstream.events.checks import checked_weight, class_name
from nbstream.events.limits import MAX_WEIGHT
from nbstream.hashing import EMPTY_HASH, extend
from nbstream.jit import Array, kernel

if TYPE_CHECKING:
    from nbstream.settings import EventSettings

FLAT = "."  # as the path of the features: the whole event
_MAX_EXACT_FLOAT, _MAX_INTEGER_DIGITS = 2.0**53, 19
_OPEN_OBJECT, _QUOTE, _ZERO, _NINE = b'{"09'


class Paths(NamedTuple):
    features: str
    label: str
    id: str
    weight: str | None

    @property
    def is_flat(self) -> bool:
        return self.features == FLAT

    def within_features(self, path: str) -> str | None:
        """The rest of a path that leads into the features."""
        prefix = "" if self.is_flat else self.features + "."
        return path.removeprefix(prefix) if path.startswith(prefix) else None


class Envelope:
    """Decodes records. The label, id and weight are never features, wherever they are."""

    def __init__(self, paths: Paths, include: Sequence[str] = (), max_weight: float = MAX_WEIGHT) -> None:
        self.paths, self._max_weight = paths, max_weight
        self._places = {(NOWHERE if self.paths.is_flat else FROM_ROOT, paths.features): False}  # and if it is hidden
        self._parts = {"features": [0]}
        for part in ("id", "label", "weight"):
            if path := getattr(paths, part):
                self._parts[part] = self._columns(path, is_hidden=True)
        self._included = {
            path: [*self._columns(path, is_hidden=False), self._column(FROM_FEATURES, path, is_hidden=False)]
            for path in include
        }
        self._targets = np.array([(_hash(path), scope, it) for (scope, path), it in self._places.items()], TARGET)

    @classmethod
    def of(cls, events: "EventSettings", include: Sequence[str] = ()) -> Self:
        return cls(Paths(**events.paths()), include, events.max_weight)  # type: ignore[arg-type]

    def to_score(self, records: Sequence[bytes | None]) -> EventBatch:
        batch = self._decode(records, SCORE)
        self._check_features(batch, may_be_null=False)
        self._check_ids(batch)
        return batch

    def to_learn(self, records: Sequence[bytes | None], route: int = LEARN, *, revisable: bool) -> EventBatch:
        """If events are `revisable`, one with an id may lack features, and a null label withdraws it."""
        batch = self._decode(records, route)
        batch.labels = self._labels(batch, revisable)
        self._check_features(batch, may_be_null=revisable)
        if "weight" in batch.parts and batch.parts["weight"]["start"].any():
            batch.weights = _checked(batch, values_of(batch.text, batch.parts["weight"]), self._weight)
        if revisable:
            self._check_ids(batch)
            batch.ids = ids = values_of(batch.text, batch.parts["id"])
            for position in batch.errors:  # its id may be any JSON, however deep
                ids[position] = None
            if any(map(self.paths.within_features, (self.paths.id, self.paths.label))):
                # The object of features is then always there. A correction is one with no other value in it.
                batch.parts["features"]["depth"][(np.diff(batch.bounds) == 0) & (batch.parts["id"]["start"] > 0)] = 0
        return batch

    def _column(self, scope: int, path: str, *, is_hidden: bool) -> int:
        self._places[scope, path] = is_hidden or self._places.get((scope, path), False)
        return list(self._places).index((scope, path))

    def _columns(self, path: str, *, is_hidden: bool) -> list[int]:
        """Where the scanner may find a path that starts at the top of the event."""
        outside = [] if self.paths.is_flat else [self._column(FROM_ROOT, path, is_hidden=is_hidden)]
        if (rest := self.paths.within_features(path)) is None:
            return outside
        return [*outside, self._column(FROM_FEATURES, rest, is_hidden=is_hidden)]

    def _decode(self, records: Sequence[bytes | None], route: int) -> EventBatch:
        batch, found = read_records(records, self._targets, route)

        def first_present(columns: list[int]) -> Array:
            return reduce(lambda a, b: np.where(a["depth"] > 0, a, b), (found[:, it] for it in columns))

        batch.parts = {part: first_present(columns) for part, columns in self._parts.items()}
        batch.included = {path: first_present(columns) for path, columns in self._included.items()}
        return batch

    def _check_features(self, batch: EventBatch, *, may_be_null: bool) -> None:
        features = batch.parts["features"]
        for position in np.flatnonzero(batch.text[features["start"]] != _OPEN_OBJECT).tolist():
            is_null, features["depth"][position] = features["start"][position] == 0, 0
            has_id = batch.parts["id"]["start"][position] > 0
            if not (is_null and may_be_null and has_id):
                problem = f"the event {'has no' if is_null else 'has no object as its'} {self.paths.features!r}"
                cure = 'put the fields in an object there, or set events.features ("." for flat events)'
                if is_null and batch.labels and has_id:
                    cure += "; to correct an earlier event by its id, set model.revisions"
                batch.refuse(position, BadEventError("missing_features", f"{problem}: {cure}"))

    def _labels(self, batch: EventBatch, may_be_null: bool) -> list[Any]:
        labels = values_of(batch.text, batch.parts["label"])
        with suppress(BadEventError):  # most batches hold a few distinct labels, each of which is checked once
            if {*map(type, labels)} in ({str}, {int}, {bool}):
                return list(map({it: class_name(it) for it in {*labels}}.get, labels))
        for position in np.flatnonzero(batch.parts["label"]["depth"] == 0).tolist():
            message = f"the event has no label at {self.paths.label!r}: add one, or set events.label"
            batch.refuse(position, BadEventError("missing_label", message))
        return _checked(batch, labels, lambda it: None if it is None and may_be_null else class_name(it))

    def _weight(self, value: object) -> float | None:
        if value is None or (weight := checked_weight(value)) <= self._max_weight:
            return None if value is None else weight
        raise BadEventError(
            "bad_weight", f"the weight is over {self._max_weight:g}: lower it, or raise events.max_weight"
        )

    def _check_ids(self, batch: EventBatch) -> None:
        ids, is_doubtful = batch.parts["id"], np.empty(len(batch), bool)
        if not _find_doubtful_ids(batch.text, ids["start"].copy(), ids["stop"].copy(), is_doubtful):
            return
        doubtful = np.flatnonzero(is_doubtful)
        for position, it in zip(doubtful.tolist(), values_of(batch.text, ids[doubtful]), strict=True):
            if not (type(it) is int or (type(it) is float and abs(it) < _MAX_EXACT_FLOAT)):
                message = "the id must be a string or a 64-bit integer: send it as a string, or set events.id"
                batch.refuse(position, BadEventError("bad_id", message))


def _hash(path: str) -> np.uint64:
    with np.errstate(over="ignore"):
        return reduce(extend, orjson.dumps(path)[1:-1], EMPTY_HASH)


def _checked(batch: EventBatch, values: list[Any], check: Callable[[Any], object]) -> list[Any]:
    """What `check` makes of each value. Where it raises, the event is refused."""
    for position, value in enumerate(values):
        try:
            values[position] = check(value)
        except BadEventError as error:
            values[position] = None
            batch.refuse(position, error)
    return values


@kernel
def _find_doubtful_ids(text: Array, starts: Array, stops: Array, is_doubtful: Array) -> int:
    """Those that are not null, a string, or a few digits. Returns how many."""
    count = 0
    for i in range(len(starts)):
        is_doubtful[i] = False
        if starts[i] and text[starts[i]] != _QUOTE:
            for at in range(starts[i], stops[i]):
                is_doubtful[i] |= not _ZERO <= text[at] <= _NINE or at - starts[i] == _MAX_INTEGER_DIGITS
        count += is_doubtful[i]
    return count
