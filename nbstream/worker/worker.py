"""The worker's loop: poll, learn, score, publish, commit, snapshot."""

import gc
import logging
import threading
from contextlib import closing

from nbstream.broker.interface import Cluster
from nbstream.monitoring.endpoints import Health
from nbstream.monitoring.metrics import Metrics
from nbstream.settings import Settings
from nbstream.snapshots.history import History
from nbstream.snapshots.locations import Location
from nbstream.worker.managed_model import ManagedModel
from nbstream.worker.preflight import with_retries
from nbstream.worker.scoring import Scorer
from nbstream.worker.start_up import find_starting_point
from nbstream.worker.topic_monitor import TopicMonitor
from nbstream.worker.warm_up import warm_up

log = logging.getLogger(__name__)

_SHORTEST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.001, 0.2
_ALLOCATIONS_PER_COLLECTION = 100_000  # a batch's objects die by reference count; collecting among them is waste


class Worker:
    """Building one compiles and restores the model. `run` then works until `stop` is set."""

    def __init__(
        self, settings: Settings, cluster: Cluster, location: Location, metrics: Metrics, health: Health
    ) -> None:
        self.metrics, self._health, history = metrics, health, History(location)
        warm_up()  # first, so that the offsets found next are fresh
        self._monitor = with_retries(
            lambda: TopicMonitor(cluster, settings.topics, metrics, health.threads), settings, health
        )

        def restore() -> ManagedModel:
            health.obstacle = "restoring the model"
            topics = self._monitor.status
            start = find_starting_point(cluster, settings, history, topics.train, topics.score)
            return ManagedModel(settings, cluster, history, start, self._monitor, metrics, health.threads)

        try:
            self._managed = with_retries(restore, settings, health)
        except BaseException:
            self._monitor.close()
            raise
        self.model = self._managed.model
        self._scorer = Scorer(cluster, settings, self.model, metrics)

    def run(self, stop: threading.Event) -> None:
        gc.freeze()
        gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
        with closing(self._monitor), closing(self._managed):
            try:
                self._loop(stop)
            finally:
                self._health.obstacle = "stopping"
                self._scorer.leave()
            self._managed.save_last()
        log.info("stopped with %d events learned", self.model.trained)

    def _loop(self, stop: threading.Event) -> None:
        scorer, managed, wait = self._scorer, self._managed, 0.0
        while not stop.is_set():
            self._health.turn()
            # Only one of the two readers can be waited on. Scoring is the one that cannot afford a delay.
            records = scorer.poll(wait)
            has_learned = managed.learn(0 if scorer.is_in_group else wait, is_hurried=scorer.is_live)
            self._join_or_leave(managed.obstacle())
            scorer.answer(records)
            managed.save_if_due()
            wait = 0 if has_learned else min(2 * wait + _SHORTEST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS)

    def _join_or_leave(self, obstacle: str | None) -> None:
        """Hold scoring partitions only with a whole model, and say on /readyz what stands in the way."""
        if obstacle:
            self._scorer.leave()
        elif not self._monitor.problem:
            self._scorer.join(self._monitor.status.score)
        obstacle = self._monitor.problem or obstacle or self._scorer.retry.problem
        if obstacle != self._health.obstacle:
            log.info("%s", obstacle or "ready to score", extra={"throttle": obstacle and obstacle[:20]})
            self._health.obstacle = obstacle
