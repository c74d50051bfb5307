"""Classes with only one or two events, which may be mistakes.

A class costs a column in every row and a score in every result. So the events of a rare class are kept: where rare
classes would cost much, they give up their columns and wait for a third event, and are then learned after all.
"""

from functools import partial
from typing import NamedTuple

from nbstream.codecs.json_fallback import dumps, loads
from nbstream.codecs.json_reader import read_features
from nbstream.codecs.objects import without_fields
from nbstream.events.batch import LEARN
from nbstream.model.counts.classes import has_room_for_class, rename_classes
from nbstream.model.counts.fields import is_ignored
from nbstream.model.counts.store import Store

PROOF_EVENTS, FEW_CLASSES = 3, 16
_MATURE_EVENTS = 100  # for each proven class; a younger model is still meeting its classes
_MEMORY_SHARE, _EVENT_BYTES = 1 / 32, 400


class KeptEvent(NamedTuple):
    features: bytes
    weight: float
    tick: float


class RareClasses:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.events: dict[str, list[KeptEvent]] = {}  # oldest class first
        self.bytes_used = self.waiting_events = self.dropped_events = 0

    def __contains__(self, label: str) -> bool:
        return label in self.events

    @property
    def has_room(self) -> bool:
        """Whether a new class can have a column at once."""
        return not self._is_flooded() and has_room_for_class(self._store)

    def keep(self, label: str, events: list[KeptEvent]) -> None:
        """Mark a class as rare, with all of its events that are to be kept."""
        self.take(label)
        self.events[label] = [it._replace(features=self._without_ignored(it.features)) for it in events]
        self._account(label, 1)
        while self.bytes_used > self._store.settings.memory_limit * _MEMORY_SHARE:
            oldest = next(name for name, kept in self.events.items() if kept)
            dropped = self.take(oldest)
            if oldest in self._store.class_numbers:
                self.keep(oldest, [])
            else:
                self.dropped_events += len(dropped)

    def take(self, label: str) -> list[KeptEvent]:
        """The class is no longer rare. Returns its kept events."""
        if label in self.events:
            self._account(label, -1)
        return self.events.pop(label, [])

    def release(self, label: str, features: bytes, weight: float) -> bool:
        """Stop keeping this event. Returns whether it was kept."""
        events = list(self.events.get(label, ()))
        features = self._without_ignored(features)
        wanted, *prints = read_features([features, *(it.features for it in events)], LEARN).fingerprints().tolist()
        for position, event in enumerate(events):
            if (prints[position], event.weight) == (wanted, weight):
                del events[position]
                self.take(label)
                if events or label in self._store.class_numbers:
                    self.keep(label, events)
                return True
        return False

    def review(self) -> None:
        """Remove the classes whose last event was forgotten, and set rare ones aside if there are too many."""
        store = self._store
        if empty := {
            it for it, events in zip(store.class_names, store.tables.classes["events"], strict=False) if not events
        }:
            for label in empty:
                self.take(label)
            rename_classes(store, [None if it in empty else it for it in store.class_names])
        self.set_aside_if_flooded()

    def set_aside_if_flooded(self) -> None:
        if self._is_flooded():
            self.set_aside()

    def set_aside(self, except_for: str | None = None) -> bool:
        """Take the columns of rare classes away. Returns whether there were any."""
        store = self._store
        if not (rare := {it: self.take(it) for it in store.class_names if it in self.events and it != except_for}):
            return False
        counted = sum(int(store.tables.classes["events"][store.class_numbers[it]]) for it in rare)
        self.dropped_events += max(0, counted - sum(map(len, rare.values())))
        rename_classes(store, [None if it in rare else it for it in store.class_names])
        for label, events in rare.items():
            if events:
                self.keep(label, events)
        return True

    def _without_ignored(self, features: bytes) -> bytes:
        """Kept events go into snapshots, where an ignored field must not be found."""
        if "ignore" not in self._store.settings.fields.values():
            return features
        return dumps(without_fields(loads(features), partial(is_ignored, self._store)))

    def _is_flooded(self) -> bool:
        store = self._store
        proven = len(store.class_names) - int(store.tables.classes["is_rare"].sum())
        return len(self.events) > max(FEW_CLASSES, proven) and store.header["trained"] >= _MATURE_EVENTS * proven > 0

    def _account(self, label: str, sign: int) -> None:
        self.bytes_used += sign * sum(_EVENT_BYTES + len(label) + len(it.features) for it in self.events[label])
        if (number := self._store.class_numbers.get(label)) is None:
            self.waiting_events += sign * len(self.events[label])
        else:
            self._store.tables.classes["is_rare"][number] = sign > 0
