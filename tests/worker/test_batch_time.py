"""Scoring batches are sized by the time that they take. These tests need no broker."""

from nbstream.broker.interface import Topic
from nbstream.model.model import Model
from nbstream.monitoring.metrics import Metrics
from nbstream.settings import Settings
from nbstream.worker.scoring import Scorer
from tests.support.fakes import FakeClock, FakeCluster, batch


def test_batches_shrink_when_events_get_slow_and_grow_again(monkeypatch):
    kafka, clock, settings = FakeCluster(), FakeClock(), Settings()
    scorer = Scorer(kafka, settings, Model(settings.model), Metrics(), clock)
    scorer.join(Topic("score", None, [0]))
    kafka.deliver(batch([b"{}"] * 20_000))

    def sizes(seconds_per_event):
        def publish(_session, records):
            clock.now += seconds_per_event * len(records)

        monkeypatch.setattr(scorer, "_publish", publish)
        for _ in range(3):
            scorer.answer(records := scorer.poll(0))
            yield len(records)

    assert list(sizes(2**-20)) == [1, 2000, 2000]
    assert list(sizes(2**-6)) == [2000, 6, 6]
    assert list(sizes(2**-20)) == [6, 2000, 2000]
