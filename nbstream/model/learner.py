"""Runs the learning kernel over a batch, and gives it what it stops for: classes, fields and room."""

from itertools import compress, repeat

import numpy as np

from nbstream.codecs.json_reader import read_features
from nbstream.errors import BadEventError
from nbstream.events.batch import BOTH, LEARN, REFUSED, SCORE, Errors, EventBatch
from nbstream.events.limits import MAX_CLASSES
from nbstream.events.predictions import LearningResult
from nbstream.jit import ABSENT, Array
from nbstream.model.counts.classes import add_class
from nbstream.model.counts.copies import count_copies
from nbstream.model.counts.counting import missing_rows
from nbstream.model.counts.fields import add_fields, check_names
from nbstream.model.counts.rare_classes import PROOF_EVENTS, KeptEvent, RareClasses
from nbstream.model.counts.store import Store
from nbstream.model.features.extraction import NOT_LEARNED, Events, error_for
from nbstream.model.features.optional_fields import choose_optional_fields
from nbstream.model.features.wrappings import unwrapped
from nbstream.model.methods import learning
from nbstream.model.methods.learning import BASIC, CHECKED, FORGET, Labels, learn_batch

RareClass = tuple[str, bool, list[KeptEvent]]  # its name, whether it is in the counts, and its events


class Learner:
    def __init__(self, store: Store) -> None:
        self.store, self.rare = store, RareClasses(store)

    def run(self, batch: EventBatch, ticks: Array, result: LearningResult, *, stop_at_error: bool = False) -> Errors:
        """Adds the events that were scored to `result`. Returns the refusals; those events changed nothing."""
        store, count, routes = self.store, len(batch.routes), batch.routes.tolist()
        batch = unwrapped(batch, store.settings)
        events = Events(batch.text, batch.values, batch.bounds, batch.routes)
        weights = np.array([it or 1.0 for it in batch.weights] if batch.weights else [1.0] * count)
        scored = np.empty((count, 1), np.int32), np.zeros((count, 1)), np.zeros(count)
        labels, scores_any = (
            Labels(np.empty(count, np.int32), weights, ticks, *scored),
            SCORE in routes or BOTH in routes,
        )
        predictions: list[str | None] = []
        errors: Errors = {}
        position, served, names = 0, learning.DONE, None
        while position < count and not (errors and stop_at_error):
            if names is not store.class_names:
                names, numbers = store.class_names, store.class_numbers
                labels.classes[position:] = list(map(numbers.get, batch.labels[position:], repeat(ABSENT)))  # type: ignore[arg-type]
            admitted = None if served == learning.DONE else position
            status, position = learn_batch(*store.arrays, events, labels, position, served)
            if scores_any:  # named now, since classes may get other numbers
                predictions += map((*names, None).__getitem__, scored[0][len(predictions) : position + 1, 0].tolist())
            try:
                is_resumed = status != learning.DONE and self._serve(status, batch, labels, position)
            except BadEventError as error:
                if position == admitted and routes[position] & LEARN:  # its class may be new
                    self.rare.release(str(batch.labels[position]), *_kept(batch, labels, position)[:2])
                    self.rare.review()
                errors[position], is_resumed, routes[position] = error.with_traceback(None), False, REFUSED
            position, served = (position, status) if is_resumed else (position + 1, learning.DONE)
        if scores_any:
            chosen = [it & SCORE for it in routes[:position]]
            result.labels += compress(batch.labels, chosen)  # type: ignore[arg-type]
            result.predictions += compress(predictions, chosen)
            result.confidences += compress(labels.confidences[:, 0].tolist(), chosen)
            result.true_scores += compress(labels.true_scores.tolist(), chosen)
        return errors

    def rare_classes(self, later: float = 0.0) -> list[RareClass]:
        """Their events are moved `later` by this many ticks."""
        return [
            (label, label in self.store.class_numbers, [it._replace(tick=it.tick + later) for it in events])
            for label, events in self.rare.events.items()
        ]

    def take_rare_classes(self) -> list[RareClass]:
        """Before classes are renamed or merged."""
        taken = self.rare_classes()
        for label, _, _ in taken:
            self.rare.take(label)
        return taken

    def return_rare_classes(self, taken: list[RareClass]) -> None:
        """Afterwards. Some may have enough events by now."""
        store, rare = self.store, self.rare
        for label, was_counted, events in sorted(taken, key=lambda it: not it[1]):
            if not was_counted:
                self._learn_again(label, events)
            elif store.tables.classes[store.class_numbers[label]]["events"] < PROOF_EVENTS:
                rare.keep(label, [*rare.events.get(label, ()), *events])

    def _learn_again(self, label: str, events: list[KeptEvent]) -> None:
        batch = read_features([it.features for it in events], LEARN)
        batch.labels, batch.weights = [label] * len(events), [it.weight for it in events]
        self.rare.dropped_events += len(self.run(batch, np.array([it.tick for it in events]), LearningResult()))

    def _serve(self, status: int, batch: EventBatch, labels: Labels, position: int) -> bool:
        """Returns whether the kernel is to go on with this event."""
        store, label, route = self.store, str(batch.labels[position]), batch.routes[position]
        if status == learning.HAS_FAULT:
            raise error_for(store.scratch.event[0]["fault"])
        if status == learning.NEEDS_REVIEW:
            self.rare.review()
            choose_optional_fields(store)
            count_copies(store)
            return False
        if status == learning.NEEDS_ROOM:
            rows, tokens = int(missing_rows(store.scratch)), int(store.scratch.event[0]["tokens"])
            if store.header["rows"] + rows > store.max_rows():
                self.rare.set_aside(except_for=label)
            if not route & BASIC and store.is_too_large(rows):
                batch.routes[position] |= BASIC
            else:
                store.make_room(rows, tokens)
            return True
        if route & FORGET:
            was_kept = self.rare.release(label, *_kept(batch, labels, position)[:2])
            if route & CHECKED and not was_kept and label not in store.class_numbers:
                raise error_for(NOT_LEARNED)
            return label in store.class_numbers
        known = int(store.scratch.event[0]["fields"])
        check_names(store, self._new_fields(batch, position))
        is_proven = label in store.class_numbers and label not in self.rare
        if not (is_proven or self._admit(label, _kept(batch, labels, position))):
            return False
        add_fields(store, self._new_fields(batch, position), known)
        return True

    def _new_fields(self, batch: EventBatch, position: int) -> dict[int, str]:
        fields = batch.fields(position, position + 1)
        return {code: batch.field_name(key) for code, key in fields.items() if code not in self.store.field_numbers}

    def _admit(self, label: str, event: KeptEvent) -> bool:
        """For an event of a new or rare class. Returns whether it is counted now; if not, it waits."""
        store, rare = self.store, self.rare
        earlier, number = rare.events.get(label, []), store.class_numbers.get(label)
        if (len(earlier) if number is None else store.tables.classes[number]["events"]) + 1 < PROOF_EVENTS:
            if number is None and not earlier and rare.has_room:
                add_class(store, label)
            elif number is None:
                rare.set_aside_if_flooded()
            rare.keep(label, [*earlier, event])
            return label in store.class_numbers
        if number is None and len(store.class_names) == MAX_CLASSES and not rare.set_aside():
            message = f"the model has its limit of {MAX_CLASSES} classes: check that events.label names the label"
            raise BadEventError("too_many_classes", message)
        rare.take(label)
        if number is None:
            add_class(store, label)
            self._learn_again(label, earlier)
        return label in store.class_numbers


def _kept(batch: EventBatch, labels: Labels, position: int) -> KeptEvent:
    (features,) = batch.features(position, position + 1)
    return KeptEvent(features or b"{}", float(labels.weights[position]), float(labels.ticks[position]))
