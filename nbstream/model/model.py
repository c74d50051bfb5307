"""The model: learns, forgets and scores batches of events."""

from collections.abc import Sequence
from itertools import compress, repeat

import numpy as np
import orjson

from nbstream.errors import BadEventError
from nbstream.model.examples import Examples, Features, Lesson, Scores, fault_error, serialise
from nbstream.model.fading import Fading
from nbstream.model.fields import names_in
from nbstream.model.kernels import learning, scanner
from nbstream.model.kernels.counting import missing_rows
from nbstream.model.kernels.scoring import score_batch
from nbstream.model.kernels.state import ABSENT, Array
from nbstream.model.limits import MAX_EVENT_FIELDS
from nbstream.model.revisions import Revisions, Version, revise
from nbstream.model.settings import ModelSettings
from nbstream.model.store import REVISIONS_SHARE, Store


class Model:
    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.fading = Fading(settings.half_life)
        self.revisions = Revisions(settings.revisions, settings.memory_limit * REVISIONS_SHARE)

    @property
    def trained(self) -> int:
        return int(self.store.tally["trained"])

    @property
    def classes(self) -> list[str]:
        return list(self.store.classes)

    @property
    def class_counts(self) -> dict[str, int]:
        return dict(zip(self.store.classes, self.store.state.classes["events"].tolist(), strict=False))

    @property
    def classes_needed(self) -> int:
        """How many classes it must know before its scores mean something."""
        return 2 if self.settings.method == "weighted" else 1

    @property
    def bytes_used(self) -> int:
        return self.store.bytes_used + self.revisions.bytes_used

    def score(self, items: Sequence[object]) -> Scores:
        text, refused = serialise(items)
        store = self.store
        table, faults = np.zeros((len(items), len(store.classes))), np.empty(len(items), np.int8)
        faulty, values, unseen_values = score_batch(store.state, store.work, text, table, faults)
        if faulty:
            refused |= {int(i): fault_error(faults[i]) for i in np.flatnonzero(faults)}
        return Scores(table, refused, values, unseen_values)

    def learn(self, examples: Examples, *, test: bool = False) -> Lesson:
        """Learn every event that is not refused. With `test`, score each one first."""
        if not self.settings.revisions:
            return self._learn(examples, self.fading.ticks(len(examples.labels), examples.times), test)
        lesson = Lesson()
        optional = (examples.weights, examples.ids, examples.times)
        events = zip(examples.features, examples.labels, *(part or repeat(None) for part in optional), strict=False)
        for position, (features, label, weight, event_id, time) in enumerate(events):
            try:
                self._revise(features, label, weight, event_id, time, lesson if test else None)
            except BadEventError as error:
                lesson.refused[position] = error
        return lesson

    def forget(self, item: object, label: str, weight: float) -> None:
        """An event that is remembered by id is withdrawn, so that it can be learned again."""
        if self.settings.revisions and (key := self.revisions.key_of(item, label, weight)) is not None:
            self._revise(None, None, None, key, None, None)
        else:
            self._unlearn(item, label, weight, None)

    def _unlearn(self, item: object, label: str, weight: float, tick: float | None) -> None:
        """Take an event out of the counts. Given its `tick`, it is trusted to be there."""
        store = self.store
        text, refused = serialise([item])
        if refused or label not in store.classes:
            raise refused.get(0) or fault_error(scanner.NOT_LEARNED)
        check = tick is None and self.settings.half_life is None and not store.tally["evicted"]
        tick = float(store.tally["now"]) if tick is None else tick
        if fault := learning.unlearn(store.state, store.work, text, store.classes[label], weight, tick, check):
            raise fault_error(fault)
        store.drop_empty_classes()

    def _revise(
        self,
        features: Features | None,
        label: str | None,
        weight: float | None,
        event_id: object,
        time: float | None,
        lesson: Lesson | None,
    ) -> None:
        """Learn the new version before forgetting the old, so that a refusal changes nothing."""
        key = None if event_id is None else str(event_id)
        earlier = None if key is None else self.revisions.versions.get(key)
        version = revise(earlier, features, label, weight)
        if version == earlier:
            return
        if earlier is None:
            version = version._replace(tick=float(self.fading.ticks(1, [time])[0]))
        if version.label is not None:
            self._learn_version(version, lesson if earlier is None else None)
        if earlier is not None and earlier.label in self.store.classes:
            self._unlearn(orjson.loads(earlier.features), earlier.label, earlier.weight, earlier.tick)
        if key is not None:
            self.revisions.remember(key, version)

    def _learn_version(self, version: Version, lesson: Lesson | None) -> None:
        examples = Examples([orjson.loads(version.features)], [version.label], [version.weight])
        outcome = self._learn(examples, np.array([version.tick]), test=lesson is not None)
        if outcome.refused:
            raise outcome.refused[0]
        if lesson is not None:
            lesson.labels += outcome.labels
            lesson.guesses += outcome.guesses
            lesson.confidences += outcome.confidences
            lesson.truths += outcome.truths

    def _learn(self, examples: Examples, ticks: Array, test: bool) -> Lesson:
        labels: Sequence[str] = examples.labels  # type: ignore[assignment]
        count, tested = len(labels), len(labels) if test else 0
        text, refused = serialise(examples.features)
        weights = np.array([weight or 1.0 for weight in examples.weights]) if examples.weights else np.ones(count)
        batch = learning.Batch(
            text, self._numbers(labels), weights, ticks, np.full(tested, ABSENT), np.zeros(tested), np.zeros(tested)
        )
        position, at = 0, 1
        for stop in [*refused, count]:
            at = self._run(
                batch._replace(labels=batch.labels[:stop]) if refused else batch, labels, position, at, refused
            )
            position, at = stop + 1, at + len(b"{},")
        if not test:
            return Lesson(refused)
        names = [*self.store.classes, None]
        guesses = [names[guess] for guess in batch.guesses.tolist()]
        columns = [list(labels), guesses, batch.confidences.tolist(), batch.truths.tolist()]
        if refused:
            columns = [list(compress(column, (i not in refused for i in range(count)))) for column in columns]
        return Lesson(refused, *columns)

    def _numbers(self, labels: Sequence[str]) -> Array:
        return np.fromiter(map(self.store.classes.get, labels, repeat(ABSENT)), np.int32, len(labels))

    def _run(
        self, batch: learning.Batch, labels: Sequence[str], position: int, at: int, refused: dict[int, BadEventError]
    ) -> int:
        """Run the kernel to the end of the batch, giving it what it asks for. Returns the byte where it ended."""
        store, resumed = self.store, False
        while True:
            status, position, at, end = learning.learn_batch(store.state, store.work, batch, position, at, resumed)
            if status == learning.DONE:
                return at
            try:
                if status == learning.REFUSED:
                    raise fault_error(store.work.event[0]["fault"])
                if status == learning.NEEDS_NAMES:
                    self._introduce(labels[position], batch.text[at : end - 1])
                    batch.labels[position] = store.classes[labels[position]]
                else:
                    store.make_room(int(missing_rows(store.work)), int(store.work.event[0]["atoms"]))
                resumed = True
            except BadEventError as error:
                refused[position] = error
                store.drop_empty_classes()
                position, at, resumed = position + 1, end, False
            if status != learning.NEEDS_ROOM or not resumed:
                batch.labels[position:] = self._numbers(labels[position : len(batch.labels)])

    def _introduce(self, label: str, text: Array) -> None:
        names = set(names_in(orjson.loads(text.tobytes())))
        if len(names) > MAX_EVENT_FIELDS:
            raise fault_error(scanner.TOO_MANY_FIELDS)
        self.store.introduce([label], names)
