"""Snapshots, written in the background. The loop pays only for a copy of the counts."""

import logging
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from nbstream.errors import StorageError
from nbstream.model.state import State
from nbstream.monitoring.metrics import Metrics
from nbstream.monitoring.threads import Supervisor
from nbstream.settings import Settings
from nbstream.snapshots.format import Snapshot
from nbstream.snapshots.generations import generation_of
from nbstream.snapshots.history import History
from nbstream.snapshots.source import Source
from nbstream.worker.retrying import Retry
from nbstream.worker.start_up import StartingPoint
from nbstream.worker.training import Trainer

log = logging.getLogger(__name__)


class Saver:
    def __init__(
        self,
        history: History,
        settings: Settings,
        start: StartingPoint,
        trainer: Trainer,
        metrics: Metrics,
        threads: Supervisor,
        clock: Callable[[], float],
    ) -> None:
        self._history, self._settings, self._trainer, self._metrics = history, settings, trainer, metrics
        self._model, self._generation = start.model, generation_of(settings)
        self._threads, self._clock = threads, clock
        self._saved = start.source if start.snapshot else None
        self._writing: threading.Thread | None = None
        self._last_copy = clock()
        self._unsaved_since: float | None = None
        self.newest = start.snapshot
        self.retry = Retry(clock)

    @property
    def unsaved_seconds(self) -> float:
        return 0.0 if (since := self._unsaved_since) is None else self._clock() - since

    @property
    def snapshot_seconds(self) -> float:
        return (datetime.now(UTC) - self.newest.written).total_seconds() if self.newest else float("nan")

    def start_generation(self, source: Source) -> None:
        """Save at once, before anything more is learned: this snapshot is the one to go back to."""
        self._write(self._model.capture(), source, becomes_newest=True)

    def save_if_due(self, *, is_wanted_now: bool = False) -> None:
        if self._writing and self._writing.is_alive():
            return
        if self._is_saved():
            self._unsaved_since = None
            return
        now = self._clock()
        if self._unsaved_since is None:
            self._unsaved_since = now
        is_time = now - self._last_copy >= self._settings.snapshots.interval.total_seconds()
        is_wanted = is_time or is_wanted_now or self.retry.problem
        if is_wanted and self.retry.is_due and (source := self._trainer.source()):
            self._last_copy = now
            write = partial(self._try_writing, self._model.capture(), source, now)
            self._writing = self._threads.start("snapshot", write)

    def save_last(self) -> None:
        if self._writing:
            self._writing.join()
        if not self._is_saved() and (source := self._trainer.source()):
            self._write(self._model.capture(), source)

    def _is_saved(self) -> bool:
        saved, trainer = self._saved, self._trainer
        return saved is not None and saved.offsets == trainer.positions and saved.topic_id == trainer.topic_id

    def _try_writing(self, capture: Callable[[], State], source: Source, copied: float) -> None:
        try:
            self._write(capture, source)
        except StorageError as error:
            log.error("the snapshot failed, and will be tried again: %s", error, extra={"throttle": "snapshot"})
            self._metrics.snapshot_failures.inc()
            self.retry.failed(error)
        else:
            self._unsaved_since = None if self._is_saved() else copied
            self.retry.succeeded()

    def _write(self, capture: Callable[[], State], source: Source, *, becomes_newest: bool = False) -> None:
        now, group = datetime.now(UTC), self._settings.kafka.group_id
        becomes_newest |= self._saved is not None and self._saved.topic_id != source.topic_id  # even if it is idle
        self.newest = self._history.add(
            Snapshot(capture(), self._model.settings, source),
            self._generation,
            group,
            now,
            becomes_newest=becomes_newest,
        )
        self._saved = source
        try:
            self._history.prune(self._generation, self._settings.snapshots.keep, now)
        except StorageError as error:
            log.warning("old snapshots were not pruned: %s", error, extra={"throttle": "pruning"})
            self._metrics.snapshot_failures.inc()
