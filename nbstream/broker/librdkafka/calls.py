"""Calling librdkafka: its errors as ours, and a time limit for calls that keep none."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicPartition

from nbstream.broker.interface import Offsets, RebalancingError
from nbstream.errors import BrokerError

Config = dict[str, Any]

_HUNG = "hung librdkafka call"
_REBALANCING = {
    KafkaError.REBALANCE_IN_PROGRESS,
    KafkaError.ILLEGAL_GENERATION,
    KafkaError.UNKNOWN_MEMBER_ID,
    KafkaError._ASSIGNMENT_LOST,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.NOT_COORDINATOR,
}


def failure(action: str, error: KafkaError) -> BrokerError:
    return (RebalancingError if error.code() in _REBALANCING else BrokerError)(f"cannot {action}: {error.str()}")


@contextmanager
def trying(action: str) -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise failure(action, error.args[0]) from error
    except TimeoutError as error:
        raise BrokerError(f"cannot {action}: Kafka did not answer") from error
    except SystemError as error:  # it sets a fatal error, and goes on to run callbacks
        raise BrokerError(f"cannot {action}: {error.__cause__ or error}") from error


def partition_list(topic: str, offsets: Offsets) -> list[TopicPartition]:
    return [TopicPartition(topic, partition, offset) for partition, offset in offsets.items()]


def checked(partitions: list[TopicPartition]) -> list[TopicPartition]:
    """A call that succeeds as a whole can still fail for one partition."""
    for partition in partitions:
        if partition.error:
            raise KafkaException(partition.error)
    return partitions


def within(seconds: float, call: Callable[..., object], *arguments: object) -> None:
    """Stop waiting for a call that does not return. It stays behind on a thread, so its client is of no more use."""
    outcome: Future[object] = Future()

    def run() -> None:
        try:
            outcome.set_result(call(*arguments))
        except Exception as error:  # noqa: BLE001 - raised again in the caller's thread
            outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if thread.is_alive():
        thread.name = _HUNG
    outcome.result(0)


def hung_calls() -> int:
    """How many of the calls that `within` gave up have still not returned."""
    return sum(it.name == _HUNG for it in threading.enumerate())
