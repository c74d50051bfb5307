"""When scoring may start: never from a half-restored model."""

from collections.abc import Callable

from nbstream.broker.interface import Offsets
from nbstream.model.model import Model
from nbstream.worker.topic_monitor import TopicMonitor, lag


class Readiness:
    """A model is ready once it knows enough classes, and has then learned all that the training topic held."""

    def __init__(self, model: Model, monitor: TopicMonitor, clock: Callable[[], float]) -> None:
        self._model, self._monitor, self._clock = model, monitor, clock
        self._has_classes_since: float | None = None
        self._target: Offsets | None = None

    def obstacle(self, positions: Offsets) -> str | None:
        known, needed = len(self._model.classes), self._model.classes_needed
        if known < needed:  # also later, if revisions withdraw every event
            self._has_classes_since = self._target = None
            return f"waiting for labels: the model knows {known} of the {needed} classes that it needs"
        if self._has_classes_since is None:
            self._has_classes_since = self._clock()
            self._monitor.refresh()
        if self._target is None and (status := self._monitor.status).began >= self._has_classes_since:
            self._target = status.train_ends
        if self._target is None or lag(positions, self._target):
            return "catching up with the training topic"
        return None
