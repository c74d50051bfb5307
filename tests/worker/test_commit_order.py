"""No scoring offset moves before its answers are acknowledged. These tests need no broker."""

import pytest

from nbstream.broker.interface import RebalancingError
from nbstream.errors import BrokerError
from nbstream.monitoring.metrics import Metrics
from nbstream.settings import Settings
from nbstream.worker.retrying import Retry
from nbstream.worker.session import Session
from tests.support.fakes import FakeClock, FakeCluster, batch


@pytest.fixture
def kafka():
    return FakeCluster()


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture(params=["at-least-once", "exactly-once"])
def guarantee(request):
    return request.param


@pytest.fixture
def session(kafka, clock, guarantee):
    """It has answered three records of partition 0."""
    session = Session(kafka, Settings.parse({"kafka": {"guarantee": guarantee}}), Metrics(), clock)
    session.answered(batch([b"x"] * 3))
    return session


def test_offsets_are_committed_when_due_after_the_flush_and_only_once(session, kafka, clock):
    session.commit_if_due()
    assert kafka.calls == []
    for _ in range(2):
        clock.now += 1
        session.commit_if_due()
    assert kafka.calls == ["flush", ("commit", {0: 3})]


def test_records_that_were_read_but_not_answered_are_not_committed(session, kafka):
    kafka.deliver(batch([b"x"] * 2, first_offset=3))
    assert len(session.poll(10, 0)) == 2
    session.finish()
    assert kafka.calls == ["flush", ("commit", {0: 3})]


def test_nothing_is_committed_after_a_failed_flush(session, kafka):
    kafka.failures["flush"] = BrokerError("refused")
    with pytest.raises(BrokerError):
        session.commit()
    session.close()
    assert kafka.calls == []


def test_nothing_is_committed_once_the_partitions_are_lost(session, kafka, guarantee):
    kafka.events.lost()
    session.finish()
    assert kafka.calls == ["abort"] * (guarantee == "exactly-once")


def test_a_partition_is_committed_before_it_is_released(session, kafka):
    kafka.events.releasing({0})
    assert kafka.calls == ["flush", ("commit", {0: 3})]


def test_a_refused_commit_is_repeated_only_for_results_that_still_count(session, kafka, guarantee):
    session.answered(batch([b"x"], partition=1))
    kafka.failures["commit"] = RebalancingError("later")
    kafka.events.releasing({0})
    session.finish()
    repeated = [] if guarantee == "exactly-once" else ["flush", ("commit", {1: 1})]  # an abort drops the results
    assert kafka.calls == ["flush", *repeated]


def test_a_failed_transaction_is_replaced_once_and_its_offsets_are_forgotten(session, kafka, guarantee):
    assert not session.recover()  # it has never worked
    session.commit()
    session.answered(batch([b"x"], first_offset=3))
    kafka.calls.clear()
    assert [session.recover(), session.recover()] == [guarantee == "exactly-once", False]
    if guarantee == "exactly-once":
        session.finish()
        assert kafka.calls == ["restart"]


def test_retries_wait_twice_as_long_each_time_until_one_succeeds(clock):
    retry = Retry(clock)

    def wait_after_failure():
        retry.failed(BrokerError("away"))
        began = clock.now
        while not retry.is_due:
            clock.now += 0.5
        return clock.now - began

    assert [wait_after_failure() for _ in range(7)] == [0.5, 1, 2, 4, 8, 15, 15]
    retry.succeeded()
    assert (retry.problem, wait_after_failure()) == (None, 0.5)
