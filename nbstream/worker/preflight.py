"""The first part of start-up, which finds mistakes in the set-up. It does not import the model, and so is quick."""

import logging
import time
from collections.abc import Callable
from errno import EACCES, EEXIST, EISDIR, ENOENT, ENOTDIR, EPERM, EROFS
from typing import TypeVar

from nbstream.broker.connection import check_session_timeout
from nbstream.broker.interface import Cluster
from nbstream.errors import BrokerError, NbstreamError, StorageError
from nbstream.monitoring.endpoints import Health
from nbstream.settings import Settings
from nbstream.snapshots.claims import check_writable
from nbstream.snapshots.locations import Location, location_at
from nbstream.worker.checks import check_topic, find_topic

log = logging.getLogger(__name__)
Outcome = TypeVar("Outcome")

_PAUSE_SECONDS = 0.5
_WRONG_FOLDER = (EACCES, EEXIST, EISDIR, ENOENT, ENOTDIR, EPERM, EROFS)  # waiting will not help


def check_set_up(settings: Settings, cluster: Cluster, health: Health) -> Location:
    """Returns the snapshot location."""
    location = location_at(settings.snapshots.location)
    with_retries(lambda: check_writable(location, settings.kafka.group_id), settings, health)
    with_retries(lambda: _check_kafka(settings, cluster), settings, health)
    return location


def _check_kafka(settings: Settings, cluster: Cluster) -> None:
    topics = {it: find_topic(cluster, settings, it) for it in settings.topics.by_setting}
    findings = [it for setting, topic in topics.items() for it in check_topic(cluster, settings, setting, topic)]
    if errors := [message for verdict, message in findings if verdict == "error"]:
        raise NbstreamError("; ".join(errors))
    check_session_timeout(cluster, settings.kafka)
    for message in (message for verdict, message in findings if verdict == "warning"):
        log.warning("%s", message)


def with_retries(attempt: Callable[[], Outcome], settings: Settings, health: Health) -> Outcome:
    """Try until Kafka and the snapshot location answer, for `kafka.startup_timeout`; for ever if that is 0."""
    patience = settings.kafka.startup_timeout.total_seconds()
    since = {False: time.monotonic()}  # storage counts from its first failure: a download may break after minutes
    while True:
        try:
            return attempt()
        except (BrokerError, StorageError) as error:
            waited = time.monotonic() - since.setdefault(isinstance(error, StorageError), time.monotonic())
            if (patience and waited > patience) or getattr(error.__cause__, "errno", None) in _WRONG_FOLDER:
                raise
            health.obstacle = str(error)
            log.warning("waiting: %s", error, extra={"throttle": "start-up"})
            time.sleep(_PAUSE_SECONDS)
