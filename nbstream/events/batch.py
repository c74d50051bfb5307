"""A batch of events from any source: one buffer of JSON text, and columns that point into it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import orjson

from nbstream.errors import BadEventError
from nbstream.jit import ABSENT, Array, record_type

Errors = dict[int, BadEventError]  # by position in the batch

# An event's route. To do both is to score it and then learn it.
FILTERED, SCORE, LEARN, BOTH, REFUSED = 0, 1, 2, 3, 4

# How a value is written. A plain one is ASCII without spaces or escapes.
PLAIN, NOT_PLAIN, UNUSUAL_NUMBER = range(3)

# A scalar among the features that is not missing. Its text has no quotes or padding, and is spelt as orjson would.
VALUE = record_type(
    field="u8",  # hashes of its name and its text
    code="u8",
    start="i4",
    stop="i4",
    key="i4",
    position="u2",  # in its array, from 1; 0 outside one
    form="i1",
    is_unwrapped="?",
)
KEY = record_type(start="i4", stop="i4", parent="i4")  # one step of a field's dotted name
PART = record_type(start="i4", stop="i4", depth="i4")  # some JSON; if absent, its depth is 0 and its text is null


@dataclass(slots=True)
class EventBatch:
    text: Array
    values: Array  # VALUE
    keys: Array  # KEY
    bounds: Array  # event i has the values from bounds[i] up to bounds[i + 1]
    routes: Array
    errors: Errors
    parts: dict[str, Array] = field(default_factory=dict)  # PART columns: "features", "id", "label" and "weight"
    included: dict[str, Array] = field(default_factory=dict)  # PART columns, by their paths
    may_wrap: Sequence[int] = ()  # events that seem to have fields in a string, or in a list of keys and values
    # For events to learn:
    labels: Sequence[str | None] = ()  # None withdraws an event
    weights: Sequence[float | None] | None = None
    ids: Sequence[object] | None = None
    times: Sequence[float | None] | None = None  # in seconds

    def __len__(self) -> int:
        return len(self.routes)

    def refuse(self, position: int, error: BadEventError) -> None:
        """An event's first refusal stands."""
        self.routes[position] = REFUSED
        self.errors.setdefault(position, error)

    def fields(self, start: int = 0, stop: int | None = None) -> dict[int, int]:
        """For each field of these events, its hash and a key that `field_name` takes."""
        values = self.values[self.bounds[start] : self.bounds[len(self) if stop is None else min(stop, len(self))]]
        return dict(zip(values["field"].tolist(), values["key"].tolist(), strict=True))

    def field_name(self, key: int) -> str:
        steps = []
        while key != ABSENT:
            start, stop, key = self.keys[key].item()
            steps.append(self.text[start:stop].tobytes())
        return self.string(b".".join(reversed(steps)))

    def field_names(self, start: int = 0, stop: int | None = None) -> set[str]:
        return set(map(self.field_name, self.fields(start, stop).values()))

    @staticmethod
    def string(text: bytes) -> str:
        """What the text of a value, or of a key, says."""
        return str(orjson.loads(b'"%b"' % text))

    def without(self, is_ignored: Callable[[str], bool]) -> "EventBatch":
        """The same events, without the values of some fields."""
        ignored = [code for code, key in self.fields().items() if is_ignored(self.field_name(key))]
        kept = np.flatnonzero(~np.isin(self.values["field"], np.array(ignored, np.uint64)))
        return replace(self, values=self.values[kept], bounds=np.searchsorted(kept, self.bounds))

    def with_values_of(self, other: "EventBatch") -> "EventBatch":
        """Each event, with the values of the other's at the same position."""
        values, keys = other.values.copy(), other.keys[: other.values["key"].max(initial=ABSENT) + 1].copy()
        own_keys = self.keys[: self.values["key"].max(initial=ABSENT) + 1]
        for spans in (values, keys):
            spans["start"] += len(self.text)
            spans["stop"] += len(self.text)
        values["key"] += len(own_keys)
        keys["parent"][keys["parent"] != ABSENT] += len(own_keys)
        return replace(
            self,
            text=np.concatenate([self.text, other.text]),
            values=np.insert(self.values, np.repeat(self.bounds[1:], np.diff(other.bounds)), values),
            keys=np.concatenate([own_keys, keys], dtype=KEY),
            bounds=self.bounds + other.bounds,
        )

    def fingerprints(self) -> Array:
        """A hash of each event's values, whatever their order."""
        mixed = self.values["field"] ^ self.values["code"]
        mixed *= mixed >> np.uint64(32) | np.uint64(1)
        return np.diff(np.concatenate([np.zeros(1, np.uint64), mixed.cumsum()])[self.bounds])

    def features(self, start: int = 0, stop: int | None = None) -> list[bytes | None]:
        """The features of these events as JSON, or None where there are none. A label, id or weight in them is null."""
        text, spans = self.text.data, self.parts["features"][start:stop]
        found = [bytes(text[first:last]) if depth else None for first, last, depth in spans.tolist()]
        others = [it[start:stop] for name, it in self.parts.items() if name != "features"]
        inner = [it.tolist() for it in others if ((spans["start"] < it["start"]) & (it["stop"] < spans["stop"])).any()]
        for position, ((first, last, depth), *parts) in enumerate(zip(spans.tolist(), *inner, strict=True)):
            if inner and depth:
                cuts = [first, *(at for it in sorted(set(parts)) if first < it[0] < last for at in it[:2]), last]
                found[position] = b"null".join(map(text.__getitem__, map(slice, cuts[::2], cuts[1::2])))
        return found
