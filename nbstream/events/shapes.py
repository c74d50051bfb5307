"""JSON objects to the events in them, by the `events.*` paths."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from nbstream.errors import BadEventError
from nbstream.events.paths import column, place
from nbstream.events.records import Document
from nbstream.model.examples import Examples, Features, Lesson, Refusals, checked_weight, class_name
from nbstream.model.fields import names_in
from nbstream.settings import EventSettings

_ABSENT = object()
_MAX_EXACT_FLOAT = 2.0**53


@dataclass(slots=True)
class Questions:
    """Events to score. A refused one stands there with no features."""

    features: list[Features]
    ids: list[Any]
    included: dict[str, list[Any]]
    refused: Refusals


@dataclass(slots=True)
class Labelled:
    """Events to learn, without the refused ones: `positions` says where in the batch each stood."""

    examples: Examples
    positions: Sequence[int]
    refused: Refusals

    def all_refused(self, lesson: Lesson) -> Refusals:
        return self.refused | {self.positions[at]: error for at, error in lesson.refused.items()}


class Shape:
    """Takes events apart. The label, id and weight are removed, so that they are never features."""

    def __init__(self, settings: EventSettings) -> None:
        self.settings = settings
        self._weight = settings.paths()["weight"]

    def questions(self, documents: list[Document], refused: Refusals, include: Sequence[str] = ()) -> Questions:
        features = self._features(documents)
        _check(features, {dict}, self._checked_features, refused, {})
        included = {path: _included(documents, features, path) for path in include}
        ids = self._ids(documents, refused)
        for path in filter(self._is_among_features, (self.settings.label, self._weight)):
            column(documents, path, remove=True)  # type: ignore[arg-type]
        return Questions(features, ids, included, refused)

    def labelled(
        self,
        documents: list[Document],
        refused: Refusals,
        times: Sequence[float | None] | None = None,
        *,
        revisable: bool,
    ) -> Labelled:
        """If events are `revisable`, one with an id may lack features, and a null label withdraws it."""
        labels = column(documents, self.settings.label, remove=True, absent=_ABSENT)
        if not _are_class_names(labels):
            _check(labels, {type(None)} if revisable else set(), self._checked_label, refused)
        features = self._features(documents)
        _check(features, {dict, type(None)} if revisable else {dict}, self._checked_features, refused)
        weights = column(documents, self._weight, remove=True) if self._weight else []
        _check(weights, {type(None)}, checked_weight, refused)
        ids = self._ids(documents, refused if revisable else {})
        if revisable and self.settings.is_flat:
            features = [it if key is None or {*names_in(it)} else None for it, key in zip(features, ids, strict=True)]
        parts: list[Any] = [features, labels, weights if any(weights) else None, ids if revisable else None, times]
        positions: Sequence[int] = range(len(documents))
        if refused:
            positions = [it for it in positions if it not in refused]
            parts = [part and [part[it] for it in positions] for part in parts]
        return Labelled(Examples(*parts), positions, refused)

    def document(self, features: Features, event_id: object, label: object = None, weight: object = None) -> Document:
        """Put an event together in this shape."""
        document: Document = dict(features) if self.settings.is_flat else {}
        parts = [(None if self.settings.is_flat else self.settings.features, features), (self.settings.id, event_id)]
        for path, value in [*parts, (self.settings.label, label), (self._weight, weight)]:
            if path and value is not None:
                place(document, path, value)
        return document

    def _features(self, documents: list[Document]) -> list[Any]:
        return list(documents) if self.settings.is_flat else column(documents, self.settings.features)

    def _ids(self, documents: list[Document], refused: Refusals) -> list[Any]:
        ids = column(documents, self.settings.id, remove=self._is_among_features(self.settings.id))
        _check(ids, {str, int, type(None)}, self._checked_id, refused)
        return ids

    def _is_among_features(self, path: str | None) -> bool:
        return path is not None and (self.settings.is_flat or path.startswith(self.settings.features + "."))

    def _checked_features(self, features: object) -> Features:
        problem = "has no" if features is None else "has no object as its"
        cure = 'put the fields in an object there, or set events.features ("." for flat events)'
        raise BadEventError("missing_features", f"the event {problem} {self.settings.features!r}: {cure}")

    def _checked_label(self, label: object) -> str:
        if label is _ABSENT:
            message = f"the event has no label at {self.settings.label!r}: add one, or set events.label"
            raise BadEventError("missing_label", message)
        return class_name(label)

    def _checked_id(self, event_id: object) -> object:
        if isinstance(event_id, float) and abs(event_id) < _MAX_EXACT_FLOAT:
            return event_id
        raise BadEventError(
            "bad_id", "the id must be a string or a 64-bit integer: send it as a string, or set events.id"
        )


def _check(
    values: list[Any], trusted: set[type], check: Callable[[Any], object], refused: Refusals, stand_in: object = None
) -> None:
    """Replace each value of an untrusted type by what `check` makes of it. An event's first refusal stands."""
    if {*map(type, values)} <= trusted:
        return
    for position, value in enumerate(values):
        try:
            values[position] = value if type(value) in trusted else check(value)
        except BadEventError as error:
            values[position] = stand_in
            refused.setdefault(position, error)


def _are_class_names(labels: list[Any]) -> bool:
    """Most batches hold a few distinct strings, each of which need be checked only once."""
    try:
        return {*map(type, labels)} == {str} and all(class_name(it) == it for it in {*labels})
    except BadEventError:
        return False


def _included(documents: list[Document], features: list[Features], path: str) -> list[Any]:
    """The value at `path` from the top of each event, or else among its features."""
    at_top, inside = column(documents, path, absent=_ABSENT), column(features, path)
    return [inner if outer is _ABSENT else outer for outer, inner in zip(at_top, inside, strict=True)]
