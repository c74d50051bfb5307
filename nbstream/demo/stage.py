"""A worker in a thread, with a way to send it events and to read its results."""

import logging
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import orjson

from nbstream.broker.embedded import EmbeddedBroker, EmbeddedCluster
from nbstream.broker.interface import LogReader, Writer
from nbstream.broker.sizes import size_limit
from nbstream.monitoring.metrics import Metrics
from nbstream.settings import Settings
from nbstream.worker import preflight
from nbstream.worker.launch import launched
from nbstream.worker.worker import Worker


@dataclass
class Stage:
    settings: Settings
    worker: Worker
    metrics: Metrics
    url: str
    _writer: Writer
    _reader: LogReader
    _running: Future[None]

    def send(self, stream: str, values: Sequence[bytes]) -> None:
        self._writer.send(self.settings.topics.by_setting[stream], values, [None] * len(values))

    def results(self, wait: float) -> list[dict[str, Any]]:
        if self._running.done():
            self._running.result()
        return [orjson.loads(value or b"{}") for value in self._reader.poll(100_000, wait).values()]


@contextmanager
def staged(broker: EmbeddedBroker, wanted: dict[str, Any]) -> Iterator[Stage]:
    """Its snapshots go to a folder that is removed afterwards."""
    stop = threading.Event()
    logging.getLogger(preflight.__name__).setLevel(logging.ERROR)  # its advice is for real brokers
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings.parse(wanted | {"snapshots": {"location": folder, "interval": "5s"}})
        cluster, output = EmbeddedCluster(broker, settings.kafka.group_id), settings.topics.output
        with (
            launched(settings, cluster) as (worker, url),
            cluster.writer([size_limit(cluster, output)]) as writer,
            cluster.log_reader(output) as reader,
            ThreadPoolExecutor(1) as thread,
        ):
            reader.add(cluster.start_offsets(cluster.topic(output)))
            try:
                yield Stage(settings, worker, worker.metrics, url, writer, reader, thread.submit(worker.run, stop))
            finally:
                stop.set()
