"""The Python API."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any, Self, TypedDict

from nbstream.codecs.objects import read_objects
from nbstream.errors import BadEventError
from nbstream.events.batch import LEARN, SCORE, Errors, EventBatch
from nbstream.events.checks import checked_time, checked_weight, class_name
from nbstream.events.predictions import Predictions
from nbstream.model.model import ALL_REASONS, Model
from nbstream.model.settings import ModelSettings
from nbstream.snapshots.files import naming, save_file
from nbstream.snapshots.format import Snapshot, decode, encode
from nbstream.snapshots.history import snapshot_at

Item = Mapping[str, Any]
Label = str | int | float | bool

_BATCH_EVENTS = 1000


class Reason(TypedDict):
    field: str
    value: str
    contribution: float


class Classifier:
    """Learns from labelled items one at a time or in batches. Keywords are the `model.*` settings.

    >>> model = Classifier(method="bayes", alpha=0)
    >>> model.train({"species": "Cat"}, "animal")
    >>> model.score({"species": "Cat"})
    {'animal': 1.0}

    Threads may share one. An unusable item or label raises `BadEventError`, and is not learned.
    """

    def __init__(self, **settings: Any) -> None:
        self._model = Model(ModelSettings.parse(settings))
        self._lock = threading.RLock()

    def __repr__(self) -> str:
        return f"<Classifier {self._model.settings.method}: {self.trained} events, {len(self.classes)} classes>"

    def __getstate__(self) -> bytes:
        with self._lock:
            return b"".join(encode(Snapshot.of(self._model)))

    def __setstate__(self, snapshot: bytes) -> None:
        self._model, self._lock = decode(snapshot).model(), threading.RLock()

    @property
    def trained(self) -> int:
        """How many events it has learned."""
        return self._model.trained

    @property
    def classes(self) -> dict[str, int]:
        """Each class's number of events."""
        return self._model.class_counts

    def train(
        self,
        item: Item | None,
        label: Label | None,
        weight: float | None = None,
        *,
        id: str | int | None = None,  # noqa: A002 - as in an event
        time: float | None = None,
    ) -> None:
        """Learn one item. `time`, in seconds, drives a half-life that is a duration.

        With `revisions`, a known `id` revises that event: `item` may then be None, and a `label` of None withdraws it.
        """
        self.train_many(
            [item], [label], None if weight is None else [weight], ids=[id], times=None if time is None else [time]
        )

    def train_many(
        self,
        items: Iterable[Item | None],
        labels: Iterable[Label | None],
        weights: Iterable[float] | None = None,
        *,
        ids: Iterable[str | int | None] | None = None,
        times: Iterable[float] | None = None,
    ) -> None:
        """The same as `train` on each in turn, but faster. If items are unusable, the others are still learned."""
        may_withdraw = self._model.settings.revisions > 0
        items, names = list(items), [None if it is None and may_withdraw else class_name(it) for it in labels]
        columns: list[Any] = [
            names,
            None if weights is None else list(map(checked_weight, weights)),
            None if ids is None else list(ids),
            None if times is None else list(map(checked_time, times)),
        ]
        for column in columns:
            if column is not None and len(column) != len(items):
                raise ValueError(f"{len(items)} items need as many labels, weights, ids and times, not {len(column)}")
        errors: Errors = {}
        with self._lock:
            for part in _parts(items):
                batch = read_objects(items[part], LEARN, may_be_none=may_withdraw)
                batch.labels, batch.weights, batch.ids, batch.times = (it and it[part] for it in columns)
                errors |= {part.start + at: error for at, error in self._model.learn(batch).errors.items()}
        _raise_first(errors, len(items))

    def forget(self, item: Item, label: Label, weight: float = 1.0) -> None:
        """Undo `train` in the counts."""
        batch = read_objects([item], LEARN)
        batch.labels, batch.weights = [class_name(label)], [checked_weight(weight)]
        with self._lock:
            self._model.forget(batch)

    def score(self, item: Item) -> dict[str, float]:
        """Every class's score: its probability, except with the `frequency` method."""
        predictions = self._predict(item)[1]
        return dict(zip(predictions.classes, predictions.scores[0].tolist(), strict=True))

    def score_many(self, items: Iterable[Item]) -> list[dict[str, float]]:
        items = list(items)
        errors: Errors = {}
        scores: list[dict[str, float]] = []
        with self._lock:
            for part in _parts(items):
                predictions = self._model.predict(batch := read_objects(items[part], SCORE))
                scores += map(dict, map(zip, repeat(predictions.classes), predictions.scores.tolist()))
                errors |= {part.start + at: error for at, error in batch.errors.items()}
        _raise_first(errors, len(items))
        return scores

    def classify(self, item: Item) -> str | None:
        """The best class, or None if nothing has been learned."""
        predictions = self._predict(item)[1]
        return predictions.classes[predictions.top_classes[0, 0]] if predictions.classes else None

    def explain(self, item: Item) -> list[Reason]:
        """What each field, word or pair adds to the best class's lead over the second best, strongest first."""
        batch, predictions = self._predict(item, ALL_REASONS)
        assert predictions.explanations
        names, reasons = predictions.explanations.names, predictions.explanations.reasons
        return [
            Reason(field=names[name], value=_value(batch, *spans), contribution=contribution)
            for contribution, name, _, *spans in reasons.tolist()
        ]

    def merge(self, other: Self) -> None:
        """Add what `other` has learned. Both need the same settings."""
        first, second = sorted((self._lock, other._lock), key=id)
        with first, second:
            self._model = self._model.merged_with(other._model)

    def save(self, path: str | os.PathLike[str]) -> None:
        with self._lock:
            save_file(self._model, Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a snapshot file, or the newest snapshot in a worker's folder or bucket."""
        snapshot, classifier = snapshot_at(os.fspath(path)), cls()
        with naming(path):
            classifier._model = snapshot.model()
        return classifier

    def _predict(self, item: Item, reasons: int = 0) -> tuple[EventBatch, Predictions]:
        batch = read_objects([item], SCORE)
        with self._lock:
            predictions = self._model.predict(batch, reasons=reasons)
        _raise_first(batch.errors, 1)
        return batch, predictions


def _parts(items: Sequence[object]) -> Iterator[slice]:
    return (slice(start, start + _BATCH_EVENTS) for start in range(0, len(items), _BATCH_EVENTS))


def _value(batch: EventBatch, start: int, stop: int, second_start: int, second_stop: int) -> str:
    texts = batch.text[start:stop].tobytes(), batch.text[second_start:second_stop].tobytes()
    return batch.string(b" & ".join(filter(None, texts)))


def _raise_first(errors: Errors, items: int) -> None:
    if errors:
        error = errors[position := min(errors)]
        raise (
            error
            if items == 1
            else BadEventError(error.reason, f"item {position} ({len(errors)} refused in all): {error}")
        )
