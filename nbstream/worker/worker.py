"""The worker's loop: poll, learn, score, publish, commit, snapshot."""

import gc
import logging
import threading
from contextlib import closing

from nbstream.broker import client_name
from nbstream.broker.interface import Cluster, OffsetLostError
from nbstream.errors import NbstreamError
from nbstream.monitoring.endpoints import Health
from nbstream.monitoring.metrics import Metrics
from nbstream.settings import Settings
from nbstream.snapshots.history import History
from nbstream.snapshots.locations import location_at
from nbstream.worker.gate import Gate
from nbstream.worker.restoring import KEEP_THE_MODEL, Restored, recreated, restore
from nbstream.worker.saving import Saver
from nbstream.worker.scoring import Scorer
from nbstream.worker.topic_monitor import TopicMonitor, lag
from nbstream.worker.topics import find_topic, patiently
from nbstream.worker.training import Trainer
from nbstream.worker.warming import warm_up

log = logging.getLogger(__name__)

_SHORTEST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.001, 0.2
_ALLOCATIONS_PER_COLLECTION = 100_000  # a batch's objects die by reference count; collecting among them is waste


class Worker:
    """Building one reaches Kafka and restores the model. `run` then works until `stop` is set."""

    def __init__(self, settings: Settings, cluster: Cluster, metrics: Metrics, health: Health) -> None:
        self._metrics, self._health = metrics, health
        metrics.describe(client_name(settings.kafka), settings.model.method, settings.kafka.guarantee)
        metrics.ready.set_function(lambda: health.obstacle is None)
        history = History(location_at(settings.snapshots.location))
        history.check_writable()

        def start() -> tuple[Restored, TopicMonitor]:
            train, score, *_ = [find_topic(cluster, settings, it) for it in settings.topics.by_setting]
            health.obstacle = "restoring the model"
            restored = restore(cluster, settings, history, train, score)
            return restored, TopicMonitor(cluster, settings.topics, metrics, health.threads)

        restored, self._monitor = patiently(start, settings, health)
        self.model, self._source = restored.model, restored.source
        origin = restored.snapshot.name if restored.snapshot else settings.snapshots.seed
        log.info("starting with %d events learned, from %s", self.model.trained, origin or "no snapshot")
        warm_up(settings.model, settings.output)
        self._trainer = Trainer(cluster, settings, self.model, restored.source, metrics)
        self._scorer = Scorer(cluster, settings, self.model, metrics)
        self._saver = Saver(history, settings.snapshots, restored, self._trainer, metrics)
        self._gate = Gate(self.model, self._monitor)
        metrics.follow(self.model)
        metrics.damaged_snapshots.set(len(history.damaged))
        metrics.lag.labels("train").set_function(lambda: lag(self._trainer.positions, self._monitor.status.train_ends))

    def run(self, stop: threading.Event) -> None:
        gc.freeze()
        gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
        with closing(self._monitor), closing(self._trainer):
            try:
                self._loop(stop)
            except OffsetLostError as error:
                self._saver.save_last()  # what it had learned until then is right, and cannot be read again
                raise NbstreamError(
                    f"{error}: its events expired, or it was cut or recreated. {KEEP_THE_MODEL}"
                ) from error
            finally:
                self._health.obstacle = "stopping"
                self._scorer.leave()
            self._saver.save_last()
        log.info("stopped with %d events learned", self.model.trained)

    def _loop(self, stop: threading.Event) -> None:
        scorer, trainer, wait = self._scorer, self._trainer, 0.0
        while not stop.is_set():
            self._health.turn()
            self._follow_training_topic()
            # Only one of the two readers can be waited on. Scoring is the one that cannot afford a delay.
            questions = scorer.poll(wait)
            has_learned = trainer.learn(0 if scorer.is_in_group else wait, is_hurried=scorer.is_live)
            self._take_part_in_scoring()
            scorer.answer(questions)
            self._saver.save_if_due(is_wanted_now=False)
            wait = 0 if has_learned else min(2 * wait + _SHORTEST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS)

    def _follow_training_topic(self) -> None:
        topic = self._monitor.status.train
        if topic.id != self._source.topic_id:
            raise NbstreamError(f"{recreated(topic.name)}. {KEEP_THE_MODEL}")
        self._trainer.follow(topic)

    def _take_part_in_scoring(self) -> None:
        """Hold scoring partitions only with a whole model, and say on /readyz what stands in the way."""
        obstacle, saver = self._gate.obstacle(self._trainer.positions), self._saver
        if obstacle:
            self._scorer.leave()
            obstacle = self._trainer.retry.problem or obstacle
        elif saver.newest is None:  # a group with offsets and no snapshot would look like lost history
            saver.save_if_due(is_wanted_now=True)
            obstacle = saver.retry.problem or "saving the first snapshot"
        elif not self._monitor.problem:
            self._scorer.join(self._monitor.status.score)
        obstacle = self._monitor.problem or obstacle or self._scorer.retry.problem
        if obstacle != self._health.obstacle:
            log.info("%s", obstacle or "ready to score", extra={"throttle": obstacle and obstacle[:20]})
            self._health.obstacle = obstacle
