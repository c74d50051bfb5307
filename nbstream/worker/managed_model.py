"""A model's life in the worker: its offsets, snapshots, readiness and metrics."""

import logging
import time
from collections.abc import Callable

from nbstream.broker.interface import Cluster, OffsetLostError
from nbstream.monitoring.metrics import Metrics
from nbstream.monitoring.threads import Supervisor
from nbstream.settings import Settings
from nbstream.snapshots.history import History
from nbstream.worker import stops
from nbstream.worker.readiness import Readiness
from nbstream.worker.saving import Saver
from nbstream.worker.start_up import StartingPoint
from nbstream.worker.topic_monitor import TopicMonitor, lag
from nbstream.worker.training import Trainer

log = logging.getLogger(__name__)


class ManagedModel:
    def __init__(
        self,
        settings: Settings,
        cluster: Cluster,
        history: History,
        start: StartingPoint,
        monitor: TopicMonitor,
        metrics: Metrics,
        threads: Supervisor,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.model, self._monitor = start.model, monitor
        self._trainer = trainer = Trainer(cluster, settings, start.model, start.source, metrics, clock)
        self._saver = saver = Saver(history, settings, start, trainer, metrics, threads, clock)
        self._readiness = Readiness(start.model, monitor, clock)
        if start.is_change:
            saver.start_generation(start.source)
        for warning in start.warnings:
            log.warning("%s", warning)
        origin = start.snapshot.name if start.snapshot else settings.snapshots.seed or "no snapshot"
        log.info("starting with %d events learned, from %s", start.model.trained, origin)

        metrics.follow(start.model)
        metrics.lag.labels("train").set_function(lambda: lag(trainer.positions, monitor.status.train_ends))
        metrics.snapshot_age.set_function(lambda: saver.snapshot_seconds)
        metrics.unsaved_age.set_function(lambda: saver.unsaved_seconds)
        metrics.damaged_snapshots.set(len(history.damaged))

    def learn(self, wait: float, *, is_hurried: bool) -> bool:
        """Learn one batch. Returns whether there was one."""
        self._trainer.follow(self._monitor.status.train)
        try:
            return self._trainer.learn(wait, is_hurried=is_hurried)
        except OffsetLostError as error:
            self._saver.save_last()  # what it had learned until then is right, and cannot be read again
            raise stops.lost_events(f"{error}: its events expired, or it was cut or recreated") from error

    def obstacle(self) -> str | None:
        """Why the model may not score yet."""
        if obstacle := self._readiness.obstacle(self._trainer.positions):
            return self._trainer.retry.problem or obstacle
        if self._saver.newest is None:  # a group with offsets and no snapshot would look like lost history
            self._saver.save_if_due(is_wanted_now=True)
            return self._saver.retry.problem or "saving the first snapshot"
        return None

    def save_if_due(self) -> None:
        self._saver.save_if_due()

    def save_last(self) -> None:
        self._saver.save_last()

    def close(self) -> None:
        self._trainer.close()
