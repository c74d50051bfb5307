"""The Python API."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any, Self

from nbstream.errors import BadEventError
from nbstream.model.examples import Examples, Refusals, checked_time, checked_weight, class_name
from nbstream.model.explaining import Reason, explain
from nbstream.model.image import image_of
from nbstream.model.kernels.state import Array
from nbstream.model.merging import merged
from nbstream.model.model import Model
from nbstream.model.settings import ModelSettings
from nbstream.snapshots.files import naming, save_file
from nbstream.snapshots.format import decode, encode
from nbstream.snapshots.history import snapshot_at

Item = Mapping[str, Any]
Label = str | int | float | bool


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
            return b"".join(encode(image_of(self._model)))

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
        examples = Examples(
            list(items),  # type: ignore[arg-type]
            [None if label is None and may_withdraw else class_name(label) for label in labels],
            None if weights is None else list(map(checked_weight, weights)),
            None if ids is None else list(ids),
            None if times is None else list(map(checked_time, times)),
        )
        for part in (examples.labels, examples.weights, examples.ids, examples.times):
            if part is not None and len(part) != len(examples.features):
                raise ValueError(
                    f"{len(examples.features)} items need as many labels, weights, ids and times, not {len(part)}"
                )
        with self._lock:
            _raise_first(self._model.learn(examples).refused, len(examples.labels))

    def forget(self, item: Item, label: Label, weight: float = 1.0) -> None:
        """Undo `train` in the counts."""
        with self._lock:
            self._model.forget(item, class_name(label), checked_weight(weight))

    def score(self, item: Item) -> dict[str, float]:
        """Every class's score: its probability, except with the `frequency` method."""
        return self.score_many([item])[0]

    def score_many(self, items: Iterable[Item]) -> list[dict[str, float]]:
        with self._lock:
            return list(map(dict, map(zip, repeat(self._model.classes), self._table(list(items)).tolist())))

    def classify(self, item: Item) -> str | None:
        """The best class, or None if nothing has been learned."""
        scores = self.score(item)
        return max(scores, key=scores.__getitem__, default=None)

    def explain(self, item: Item) -> list[Reason]:
        """What each field, word or pair adds to the best class's lead over the second best, strongest first."""
        with self._lock:
            return explain(self._model, item, self._table([item])[0])

    def merge(self, other: Self) -> None:
        """Add what `other` has learned. Both need the same settings."""
        first, second = sorted((self._lock, other._lock), key=id)
        with first, second:
            self._model = merged(self._model, other._model)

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

    def _table(self, items: Sequence[Item]) -> Array:
        scores = self._model.score(items)
        _raise_first(scores.refused, len(items))
        return scores.table


def _raise_first(refused: Refusals, items: int) -> None:
    if refused:
        error = refused[position := min(refused)]
        raise (
            error
            if items == 1
            else BadEventError(error.reason, f"item {position} ({len(refused)} refused in all): {error}")
        )
