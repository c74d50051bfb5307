"""The model, and all that the rest of nbstream may ask of it."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from nbstream.errors import BadEventError, SettingsError
from nbstream.events.batch import LEARN, EventBatch
from nbstream.events.limits import MAX_CLASSES, MAX_EVENT_VALUES
from nbstream.events.predictions import REASON, LearningResult, Predictions
from nbstream.model.arrays import MAX_OPTIONAL_FIELDS, MAX_PAIRS
from nbstream.model.conversion import conflicts, convert
from nbstream.model.corrections import Corrector
from nbstream.model.counts.decay import Decay
from nbstream.model.counts.merging import merge_into
from nbstream.model.counts.store import Store
from nbstream.model.features.extraction import Events, error_for
from nbstream.model.features.wrappings import unwrapped
from nbstream.model.learner import Learner
from nbstream.model.methods.learning import CHECKED, FORGET
from nbstream.model.methods.scoring import OUTCOME, Output, score_batch
from nbstream.model.reports.fields import FieldSummary, describe_fields
from nbstream.model.reports.reasons import in_words
from nbstream.model.reports.values import TellingValue, telling_values
from nbstream.model.reports.warnings import warnings_about
from nbstream.model.settings import ModelSettings, differences
from nbstream.model.state import State, capture, restore

__all__ = ["ALL_REASONS", "FieldSummary", "Model", "Statistics"]

ALL_REASONS = MAX_EVENT_VALUES + MAX_PAIRS


class Statistics(NamedTuple):
    events: int
    classes: int
    fields: int
    values: int
    evicted_values: int
    waiting_events: int  # of rare classes that have no place in the counts yet
    dropped_events: int  # that waited until there was no room for them
    memory_bytes: int


class Model:
    conflicts = staticmethod(conflicts)

    def __init__(self, settings: ModelSettings) -> None:
        self.settings, self._store, self._decay = settings, Store(settings), Decay()
        self._learner = Learner(self._store)
        self._corrector = Corrector(self._learner)

    @classmethod
    def from_state(cls, state: State, trained_with: ModelSettings, settings: ModelSettings) -> Self:
        """Under `settings`. Fields that are in conflict with them lose their counts."""
        model = cls(settings)
        learner, revisions = model._learner, model._corrector.revisions
        decay = restore(state, model._store, learner.rare, revisions)
        model._decay = convert(learner, revisions, decay, trained_with, set(conflicts(state, trained_with, settings)))
        return model

    def capture(self) -> Callable[[], State]:
        """Quickly. The function returned makes the state of this moment, on any thread."""
        return capture(self._store, self._learner.rare, self._corrector.revisions, self._decay)

    @property
    def trained(self) -> int:
        return int(self._store.header["trained"])

    @property
    def classes(self) -> list[str]:
        return list(self._store.class_names)

    @property
    def class_counts(self) -> dict[str, int]:
        return dict(zip(self._store.class_names, self._store.tables.classes["events"].tolist(), strict=False))

    @property
    def classes_needed(self) -> int:
        """How many classes it must know before its scores mean something."""
        return 2 if self.settings.method == "weighted" else 1

    @property
    def field_names(self) -> list[str]:
        return list(self._store.field_names)

    def predict(self, batch: EventBatch, top: int = 1, reasons: int = 0) -> Predictions:
        """Score the events that are routed to it, with their `top` classes and at most this many `reasons` each."""
        store, count, classes = self._store, len(batch.routes), len(self._store.class_names)
        ranked, reasons = (count, min(top, classes)), min(reasons, ALL_REASONS)
        whole = unwrapped(batch, self.settings)
        batch.text = whole.text  # reasons point into it
        room = min(count * reasons, 2 * len(batch.text) + count * (MAX_PAIRS + MAX_OPTIONAL_FIELDS))
        scores, top_classes, top_scores = np.zeros((count, classes)), np.zeros(ranked, np.int32), np.zeros(ranked)
        out = Output(scores, top_classes, top_scores, np.empty(count + 1, OUTCOME), np.empty(room, REASON))
        events = Events(whole.text, whole.values, whole.bounds, batch.routes)
        faulty, trained, values, unseen_values = score_batch(*store.arrays, events, out, reasons)
        for position in np.flatnonzero(out.outcomes["fault"][:-1]).tolist() if faulty else ():
            batch.refuse(position, error_for(out.outcomes["fault"][position]))
        explanations = in_words(store, batch, out.reasons, out.outcomes["first_reason"].copy()) if reasons else None
        return Predictions(
            store.class_names, scores, top_classes, top_scores, trained, values, unseen_values, explanations
        )

    def learn(self, batch: EventBatch) -> LearningResult:
        """Learn the events that are routed to it. Those routed to be scored are scored first, one by one."""
        result, batch = LearningResult(dict(batch.errors)), self._with_aliases(batch)
        if self.settings.revisions:
            self._decay = self._corrector.learn(batch, self._decay, result)
            return result
        ticks = np.array([self._decay.start] * len(batch.routes))
        if self.settings.half_life:
            learned = np.flatnonzero(batch.routes & LEARN)
            times = [batch.times[it] for it in learned.tolist()] if batch.times else [None] * len(learned)
            ticks[learned] = self._decay.ticks(self.settings.half_life, times)
        result.errors |= self._learner.run(batch, ticks, result)
        return result

    def forget(self, batch: EventBatch) -> None:
        """Take a batch's only event out of the counts. One that is remembered by id is withdrawn."""
        header, batch = self._store.header, self._with_aliases(batch)
        if not batch.errors and not (self.settings.revisions and self._corrector.withdraw_like(batch)):
            # Once counts have faded or been evicted, it cannot be told whether the event is there.
            is_checked = self.settings.half_life is None and not (header["now"] or header["evicted"])
            batch.routes[0] = FORGET | CHECKED * (is_checked or batch.labels[0] not in self._store.class_numbers)
            batch.errors = self._learner.run(batch, np.array([header["now"]]), LearningResult())
        if batch.errors:
            raise batch.errors[0]

    def merged_with(self, other: Self) -> Self:
        """A model with the counts of both, under this one's settings."""
        if changed := differences(self.settings.shaping(), other.settings.shaping()):
            raise SettingsError(f"these models count differently and cannot be merged: {changed}")
        if len({*self.classes, *other.classes}) > MAX_CLASSES:
            raise BadEventError("too_many_classes", f"together they have over {MAX_CLASSES} classes")
        unlimited = self.settings.model_copy(update={"memory_limit": 2**42})  # the limit applies once, at the end
        model, shift = self.from_state(self.capture()(), self.settings, unlimited), self._now - other._now
        rare = model._learner.take_rare_classes() + other._learner.rare_classes(shift)
        merge_into(model._store, other._store)
        model._learner.return_rare_classes(rare)
        ids, versions, features = other._corrector.revisions.contents()
        versions["tick"] += shift
        model._corrector.revisions.add_contents(ids, versions, features)
        return self.from_state(model.capture()(), self.settings, self.settings)

    def statistics(self) -> Statistics:
        store, rare = self._store, self._learner.rare
        return Statistics(
            self.trained,
            len(store.class_names),
            len(store.field_names),
            int(store.header["rows"]),
            int(store.header["evicted"]),
            rare.waiting_events,
            rare.dropped_events,
            store.bytes_used + rare.bytes_used + self._corrector.revisions.bytes_used,
        )

    def field_report(self) -> list[FieldSummary]:
        return describe_fields(self._store)

    def telling_values(self, per_class: int) -> dict[str, list[TellingValue]]:
        return telling_values(self._store, per_class)

    def warnings(self, fields: list[FieldSummary]) -> list[str]:
        """What is wrong with the data that it has learned, given its `field_report`."""
        return warnings_about(self._store, self._learner.rare, fields)

    @property
    def _now(self) -> float:
        return float(self._store.header["now"])

    def _with_aliases(self, batch: EventBatch) -> EventBatch:
        aliases = self.settings.aliases
        return replace(batch, labels=list(map(aliases.get, batch.labels, batch.labels))) if aliases else batch  # type: ignore[arg-type]
