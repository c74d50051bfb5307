"""Reaching the broker and finding the topics, at start-up."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from nbstream.broker.interface import Cluster, Topic
from nbstream.errors import BrokerError, NbstreamError
from nbstream.monitoring.endpoints import Health
from nbstream.settings import Settings

log = logging.getLogger(__name__)
Outcome = TypeVar("Outcome")

# The training topic is the model's history: it must not lose events by age, size or key.
_TRAINING_CONFIG = {"retention.ms": "-1", "retention.bytes": "-1", "cleanup.policy": "delete"}
_CREATION_SECONDS = 10


def find_topic(cluster: Cluster, settings: Settings, setting: str) -> Topic:
    """The topic that `topics.<setting>` names, created first if the settings allow it."""
    name = settings.topics.by_setting[setting]
    topic = cluster.topic(name)
    if topic is None and settings.topics.create:
        cluster.create_topic(name, _TRAINING_CONFIG if setting == "train" else {})
        log.info("created the topic %s", name)
        deadline = time.monotonic() + _CREATION_SECONDS
        while (topic := cluster.topic(name)) is None and time.monotonic() < deadline:
            time.sleep(0.1)
    if topic is None:
        raise missing_topic(settings, setting)
    return topic


def missing_topic(settings: Settings, setting: str) -> NbstreamError:
    name = settings.topics.by_setting[setting]
    return NbstreamError(
        f"the topic {name} does not exist: create it, mend topics.{setting}, or set topics.create = true"
    )


def patiently(attempt: Callable[[], Outcome], settings: Settings, health: Health) -> Outcome:
    """Try until Kafka answers, for `kafka.startup_timeout`; for ever if that is 0."""
    patience, started = settings.kafka.startup_timeout.total_seconds(), time.monotonic()
    while True:
        try:
            return attempt()
        except BrokerError as error:
            if patience and time.monotonic() - started > patience:
                raise
            health.obstacle = str(error)
            log.warning("waiting: %s", error, extra={"throttle": "start-up"})
            time.sleep(0.5)
