"""When scoring may start: never from a half-restored model."""

import time

from nbstream.broker.interface import Offsets
from nbstream.model.model import Model
from nbstream.worker.topic_monitor import TopicMonitor, lag


class Gate:
    """Opens once the model knows enough classes, and has then learned all that the training topic held."""

    def __init__(self, model: Model, monitor: TopicMonitor) -> None:
        self._model, self._monitor = model, monitor
        self._informed_since: float | None = None
        self._target: Offsets | None = None

    def obstacle(self, positions: Offsets) -> str | None:
        known, needed = len(self._model.store.classes), self._model.classes_needed
        if known < needed:  # also later, if revisions withdraw every event
            self._informed_since = self._target = None
            return f"waiting for labels: the model knows {known} of the {needed} classes that it needs"
        if self._informed_since is None:
            self._informed_since = time.monotonic()
            self._monitor.refresh()
        if self._target is None and (status := self._monitor.status).began >= self._informed_since:
            self._target = status.train_ends
        if self._target is None or lag(positions, self._target):
            return "catching up with the training topic"
        return None
