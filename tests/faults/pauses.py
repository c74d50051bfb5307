"""When results arrive, and a plain client to compare with."""

import threading
import time
from itertools import pairwise

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

QUICK_FAILOVER = {"socket.timeout.ms": 2000, "topic.metadata.refresh.interval.ms": 1000}


class _Loop:
    def __enter__(self):
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def _run(self):
        while not self._stop.is_set():
            if records := [it for it in self._consumer.consume(1000, 0.1) if not it.error()]:
                self._handle(records)
        self._consumer.close()


class PlainClient(_Loop):
    """Copies a topic to a site's output, waiting for nothing and guaranteeing nothing.

    It is set to fail over quickly: on librdkafka's defaults it can pause for a minute, which anything would beat.
    """

    def __init__(self, topic, site):
        config = site.config | QUICK_FAILOVER
        self._output, self._producer = site.topics["output"], Producer(config)
        self._consumer = Consumer(config | {"group.id": site.group, "auto.offset.reset": "earliest"})
        self._consumer.subscribe([topic])

    def _handle(self, records):
        for record in records:
            self._producer.produce(self._output, record.value(), record.key())
        self._producer.poll(0)


class Arrivals(_Loop):
    """The times at which a read-committed reader gets something from a site's output."""

    def __init__(self, site):
        self.times = []
        self._consumer = Consumer(site.config | QUICK_FAILOVER | {"group.id": "reader", "enable.auto.commit": False})
        partitions = site.partitions("output")
        self._consumer.assign([TopicPartition(site.topics["output"], it, OFFSET_BEGINNING) for it in partitions])

    def _handle(self, _records):
        self.times.append(time.monotonic())

    def any_since(self, moment):
        return bool(self.times) and self.times[-1] > moment

    def longest_gap(self, began, ended):
        return max(b - a for a, b in pairwise([began, *(it for it in self.times if began < it < ended), ended]))
