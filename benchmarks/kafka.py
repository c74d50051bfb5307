"""A real broker, and topics on it that are deleted after use."""

import tempfile
import xml.etree.ElementTree as ET
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Self

from confluent_kafka import KafkaException
from confluent_kafka.admin import NewTopic

from tests.support.apache_kafka import POM, ApacheKafka
from tests.support.site import Site
from tests.support.waiting import wait_for

_FILL_BATCH_EVENTS = 10_000


def add_broker_option(parser: ArgumentParser) -> None:
    parser.add_argument("--bootstrap", metavar="HOST:PORT", help="a broker to use, instead of starting one")


def broker_version(bootstrap: str | None) -> str:
    return "a broker of unknown version" if bootstrap else f"Apache Kafka {maven_versions(POM)['kafka_2.13']}"


def maven_versions(pom: Path) -> dict[str, str]:
    dependencies = ET.parse(pom).iterfind(".//{*}dependency")
    return {it.findtext("{*}artifactId", ""): it.findtext("{*}version", "") for it in dependencies}


@contextmanager
def broker(bootstrap: str | None) -> Iterator[str]:
    if bootstrap:
        yield bootstrap
        return
    with tempfile.TemporaryDirectory() as folder, ApacheKafka(folder) as kafka:
        yield kafka.bootstrap


class Topics(Site):
    """A site with one partition a topic. `borrowed` maps a stream to another site's topic, which is left alone."""

    def __init__(self, bootstrap: str, borrowed: dict[str, str] | None = None) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        borrowed = borrowed or {}
        settings = {f"topics__{stream}": name for stream, name in borrowed.items()}
        super().__init__(bootstrap, Path(self._scratch.name), **settings)
        del self.settings["kafka__session_timeout"]  # the tests shorten it
        self._own = [name for stream, name in self.topics.items() if stream not in borrowed]
        self.topics |= borrowed

    def __enter__(self) -> Self:
        for created in self.admin.create_topics([NewTopic(it, 1) for it in self._own]).values():
            created.result()
        wait_for(lambda: all(map(self._is_served, self.topics)), "the topics")
        return self

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        for deleted in self.admin.delete_topics(self._own).values():
            deleted.result()
        self._scratch.cleanup()

    def fill(self, stream: str, values: Iterator[bytes], events: int) -> None:
        """Several times quicker than `send`."""
        wanted, values = self.end(stream) + events, islice(values, events)
        producer = self.producer(**{"queue.buffering.max.messages": 0, "delivery.report.only.error": True})
        producer.list_topics(self.topics[stream])  # or it would wait a second before it asks
        while batch := [{"value": it} for it in islice(values, _FILL_BATCH_EVENTS)]:
            producer.produce_batch(self.topics[stream], batch)
            if len(producer) > 10 * _FILL_BATCH_EVENTS:
                producer.flush()
        producer.flush()
        if self.end(stream) != wanted:
            raise KafkaException(f"{self.topics[stream]} did not take every event")

    def _is_served(self, stream: str) -> bool:
        """A new topic is listed a moment before its leader answers."""
        try:
            return bool(self.partitions(stream)) and self.end(stream) >= 0
        except KafkaException:
            return False
