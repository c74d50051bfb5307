"""Learning under `model.revisions`: a batch of events becomes a batch of steps that learn and forget versions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat

import numpy as np

from nbstream.codecs.json_fallback import dumps, loads
from nbstream.codecs.json_reader import read_features
from nbstream.errors import BadEventError
from nbstream.events.batch import FILTERED, LEARN, SCORE, EventBatch
from nbstream.events.limits import MAX_EVENT_BYTES
from nbstream.events.predictions import LearningResult
from nbstream.hashing import name_keys
from nbstream.jit import Array
from nbstream.model.counts.decay import Decay
from nbstream.model.counts.revisions import VERSION, WITHDRAWN, Revisions, Version
from nbstream.model.learner import Learner
from nbstream.model.methods.learning import FORGET, REVISED

_UNKNOWN = "no remembered event has this id: send its features and label, or raise model.revisions"
_FEATURES_GONE = (
    "this id is remembered, but its features no longer fit in model.memory_limit, so it cannot be corrected: "
    "raise that limit for later events"
)

_Event = tuple[int, int | None, bytes | None, str | None, float | None, float | None, int]
_Step = tuple[int, int, bytes, str | None, float, float]  # the event's position, a route, features, label, weight, tick


@dataclass(slots=True)
class _Plan:
    """What some events will do if the learner refuses none of them."""

    stop: int
    decay: Decay
    steps: list[_Step] = field(default_factory=list)
    versions: dict[int, tuple[Version, int]] = field(default_factory=dict)  # by id, each with its step
    errors: dict[int, BadEventError] = field(default_factory=dict)
    added_ids: int = 0


class Corrector:
    def __init__(self, learner: Learner) -> None:
        self._learner, self._half_life = learner, learner.store.settings.half_life
        self.revisions = Revisions(learner.store.settings)
        self._label_keys: dict[str | None, int] = {}
        self._label_names: dict[int, str | None] = {}

    def learn(self, batch: EventBatch, decay: Decay, result: LearningResult) -> Decay:
        """Plans end at the first refusal and then start small, so the outcome is that of one event at a time."""
        ids = name_keys(map(str, batch.ids or repeat(None, len(batch))))
        keys = [None if it is None else key for it, key in zip(batch.ids or repeat(None), ids.tolist(), strict=False)]
        columns = (
            batch.labels,
            batch.weights or repeat(None),
            batch.times or repeat(None),
            batch.fingerprints().tolist(),
        )
        events: list[_Event] = list(zip(batch.routes.tolist(), keys, batch.features(), *columns, strict=False))
        self._note_labels([None, *batch.labels])
        start, size = 0, len(batch)
        while start < len(batch):
            features_stop = self.revisions.features_stop
            plan = self._plan(events, ids, range(start, min(start + size, len(batch))), decay)
            steps, ticks = _as_batch(plan.steps)
            for step, error in self._learner.run(steps, ticks, result, stop_at_error=True).items():
                self.revisions.cut_features(features_stop)
                position = plan.steps[step][0]
                plan = self._plan(events, ids, range(start, position), decay)
                plan.errors[position], plan.stop = error, position + 1
            self._remember(plan, steps)
            result.errors |= plan.errors
            start, size, decay = plan.stop, 2 * (plan.stop - start), plan.decay
        return decay

    def withdraw_like(self, batch: EventBatch) -> bool:
        """Withdraw the latest remembered event that equals the batch's only one. Returns whether there was one."""
        label, weight = batch.labels[0], batch.weights[0] if batch.weights else None
        self._note_labels([label])
        if not (found := self.revisions.latest_with(self._label_keys[label], weight or 1.0, batch.fingerprints()[0])):
            return False
        key, version = found
        batch.routes[0] = FORGET
        self._learner.run(batch, np.array([version.tick]), LearningResult())
        self.revisions.remember(np.array([key], np.uint64), np.array([version._replace(label=WITHDRAWN)], VERSION))
        return True

    def _note_labels(self, labels: Sequence[str | None]) -> None:
        """The memory holds labels by their keys. Know those of the batch, and of every class."""
        learner = self._learner
        names = {*labels, *learner.store.class_names, *learner.rare.events} - {None}
        if names - self._label_keys.keys():
            known = {name: key for name, key in self._label_keys.items() if name in names}
            new = [str(it) for it in names - known.keys()]
            self._label_keys = known | dict(zip(new, name_keys(new).tolist(), strict=True))
            self._label_names = {key: name for name, key in self._label_keys.items()}

    def _plan(self, events: list[_Event], ids: Array, positions: range, decay: Decay) -> _Plan:
        memory, positions = self.revisions, positions[: self.revisions.max_ids]
        plan = _Plan(positions.stop, replace(decay))
        rows, remembered = memory.find(ids[positions.start : positions.stop])
        room = memory.max_ids - memory.count
        last_at_risk = memory.oldest_rows(len(positions)).max(initial=-1) if room < len(positions) else -1
        for position, row, version in zip(positions, rows.tolist(), remembered, strict=True):
            route, key = events[position][:2]
            if key in plan.versions:
                version = plan.versions[key][0]
            elif key is None:
                version = None
            elif 0 <= row <= last_at_risk and plan.added_ids > room:  # this plan's new ids may have pushed it out
                plan.stop = position
                break
            try:
                if route & LEARN:
                    self._revise(plan, position, events[position], version)
                elif route == SCORE:
                    plan.steps.append((position, SCORE, events[position][2] or b"{}", events[position][3], 1.0, 0.0))
            except BadEventError as error:
                plan.errors[position] = error.with_traceback(None)
        return plan

    def _revise(self, plan: _Plan, position: int, event: _Event, earlier: Version | None) -> None:
        """The new version is learned before the old one is forgotten, so that a refusal changes nothing."""
        route, key, features, label, weight, time, fingerprint = event
        label_key, memory = WITHDRAWN if label is None else self._label_keys[label], self.revisions
        if earlier is None:
            if features is None or label is None:
                raise BadEventError("unknown_id", _UNKNOWN)
            tick = float(plan.decay.ticks(self._half_life, [time])[0]) if self._half_life else plan.decay.start
            plan.steps.append((position, route, features, label, weight or 1.0, tick))
            if key is not None:
                version = Version(
                    label_key, weight or 1.0, tick, fingerprint, memory.append_features(features), len(features)
                )
                plan.versions[key], plan.added_ids = (version, len(plan.steps) - 1), plan.added_ids + 1
            return
        version = earlier._replace(label=label_key, weight=weight or earlier.weight)
        if (before := memory.features_of(earlier, plan.added_ids)) is None:
            if version != earlier or (features is not None and fingerprint != earlier.fingerprint):
                raise BadEventError("unknown_id", _FEATURES_GONE)
            return
        if (after := _overlaid(before, features)) is not before:
            version = version._replace(fingerprint=fingerprint, start=memory.append_features(after), size=len(after))
        if version == earlier or key is None:
            return
        plan.versions.pop(key, None)
        plan.versions[key] = version, len(plan.steps)
        plan.steps.append(
            (position, FILTERED if label is None else LEARN | REVISED, after, label, version.weight, version.tick)
        )
        if earlier.label in self._label_names:
            plan.steps.append(
                (position, FORGET, before, self._label_names[earlier.label], earlier.weight, earlier.tick)
            )

    def _remember(self, plan: _Plan, steps: EventBatch) -> None:
        if plan.versions:
            versions = np.array([it for it, _ in plan.versions.values()], VERSION)
            versions["fingerprint"] = steps.fingerprints()[[step for _, step in plan.versions.values()]]
            self.revisions.remember(np.fromiter(plan.versions, np.uint64, len(versions)), versions)


def _as_batch(steps: list[_Step]) -> tuple[EventBatch, Array]:
    _, routes, features, labels, weights, ticks = zip(*steps, strict=True) if steps else [()] * 6
    batch = read_features(features, LEARN)
    batch.routes[:], batch.labels, batch.weights = routes, labels, weights
    return batch, np.array(ticks, float)


def _overlaid(before: bytes, features: bytes | None) -> bytes:
    """`before` itself if nothing changes."""
    if features is None or features == before:
        return before
    below = loads(before)
    if (after := dumps(_overlay(below, loads(features)))) == dumps(below):
        return before
    if len(after) > MAX_EVENT_BYTES:
        raise BadEventError("too_large", f"the revised event is over {MAX_EVENT_BYTES} bytes: send less")
    return after


def _overlay(below: object, above: object) -> object:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: _overlay(below.get(key), value) for key, value in above.items()}
    return above
