"""From settings to a worker. The port is open, and the set-up checked, before the slow part begins."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from nbstream.broker import client_name
from nbstream.broker.interface import Cluster
from nbstream.monitoring.endpoints import Health, serving
from nbstream.monitoring.process import ProcessMetrics
from nbstream.settings import Settings
from nbstream.worker.preflight import check_set_up

if TYPE_CHECKING:
    from nbstream.worker.worker import Worker

log = logging.getLogger(__name__)


@contextmanager
def launched(settings: Settings, cluster: Cluster) -> Iterator[tuple["Worker", str]]:
    """Yield a worker that is ready to run, and the base URL of its endpoints."""
    process, health = ProcessMetrics(), Health()
    process.describe(client_name(settings.kafka), settings.model.method, settings.kafka.guarantee)
    process.ready.set_function(lambda: not (health.obstacle or health.threads.failure))
    with serving(settings.http, process.registry, health) as url:
        location = check_set_up(settings, cluster, health)
        process.broker_up.set(1)
        health.obstacle = "compiling"
        log.info("compiling the model's code: the first start can take a minute or more, and later ones use a cache")

        from nbstream.monitoring.metrics import Metrics  # these two import numba
        from nbstream.worker.worker import Worker

        yield Worker(settings, cluster, location, Metrics(process), health), url
