"""Snapshots, written in the background. The loop pays only for a copy of the counts."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime

from nbstream.broker.interface import Offsets
from nbstream.errors import StorageError
from nbstream.model.image import Image, exposure_of
from nbstream.monitoring.metrics import Metrics
from nbstream.settings import SnapshotSettings
from nbstream.snapshots.history import History, lineage_of
from nbstream.snapshots.source import Source
from nbstream.worker.restoring import Restored
from nbstream.worker.retrying import Retry
from nbstream.worker.training import Trainer

log = logging.getLogger(__name__)


class Saver:
    def __init__(
        self, history: History, settings: SnapshotSettings, restored: Restored, trainer: Trainer, metrics: Metrics
    ) -> None:
        self._history, self._settings, self._trainer, self._metrics = history, settings, trainer, metrics
        self._model, self._lineage = restored.model, lineage_of(restored.source, restored.model.settings)
        self._saved: Offsets | None = restored.source.offsets if restored.snapshot else None
        self._writing: threading.Thread | None = None
        self._last_copy = time.monotonic()
        self._unsaved_since: float | None = None
        self.newest = restored.snapshot
        self.retry = Retry()
        metrics.snapshot_age.set_function(self._snapshot_age)
        metrics.unsaved_age.set_function(lambda: time.monotonic() - since if (since := self._unsaved_since) else 0.0)

    def save_if_due(self, *, is_wanted_now: bool) -> None:
        if self._writing and self._writing.is_alive():
            return
        if self._trainer.positions == self._saved:
            self._unsaved_since = None
            return
        now = time.monotonic()
        self._unsaved_since = self._unsaved_since or now
        is_time = now - self._last_copy >= self._settings.interval.total_seconds()
        if (
            (is_time or is_wanted_now or self.retry.problem)
            and self.retry.is_due
            and (source := self._trainer.source())
        ):
            self._last_copy = now
            self._writing = threading.Thread(
                target=self._try_writing, args=(exposure_of(self._model), source, now), daemon=True
            )
            self._writing.start()

    def save_last(self) -> None:
        if self._writing:
            self._writing.join()
        if (source := self._trainer.source()) and source.offsets != self._saved:
            self._write(exposure_of(self._model), source)

    def _try_writing(self, exposure: Callable[[], Image], source: Source, copied: float) -> None:
        try:
            self._write(exposure, source)
        except StorageError as error:
            log.error("the snapshot failed, and will be tried again: %s", error, extra={"throttle": "snapshot"})
            self._metrics.snapshot_failures.inc()
            self.retry.failed(error)
        else:
            self._unsaved_since = None if self._trainer.positions == source.offsets else copied
            self.retry.succeeded()

    def _write(self, exposure: Callable[[], Image], source: Source) -> None:
        now = datetime.now(UTC)
        self.newest = self._history.add(exposure(), source, self._lineage, now)
        self._saved = source.offsets
        try:
            self._history.prune(self._lineage, self._settings.keep, now)
        except StorageError as error:
            log.warning("old snapshots were not pruned: %s", error, extra={"throttle": "pruning"})
            self._metrics.snapshot_failures.inc()

    def _snapshot_age(self) -> float:
        return (datetime.now(UTC) - self.newest.written).total_seconds() if self.newest else float("nan")
