"""Sending events at a steady rate, and timing each until its result is read."""

import time
from collections.abc import Iterator

import orjson
from confluent_kafka import Consumer, KafkaException, TopicPartition

from benchmarks.kafka import Topics
from benchmarks.workloads import Workload

EVENTS_PER_SECOND = 1000
_PATIENCE_SECONDS = 30


class Pacer:
    def __init__(self, site: Topics, workload: Workload) -> None:
        self._topics, self._sent = site.topics, 0
        self._values: dict[str, Iterator[bytes]] = {it: workload.values(it) for it in ("score", "train")}
        prompt = {"socket.nagle.disable": True}
        self._producer = site.producer(**prompt, **{"linger.ms": 0})
        self._consumer = Consumer(site.config | prompt | {"group.id": "pacer", "enable.auto.commit": False})
        self._consumer.assign([TopicPartition(site.topics["output"], 0, 0)])

    def milliseconds(self, seconds: float, *, label_every: int = 0) -> list[float]:
        """Each event's wait, from when it was due: a sender that falls behind must not hide a stall."""
        first, events, began = self._sent, int(seconds * EVENTS_PER_SECOND), time.perf_counter()
        waits: dict[int, float] = {}

        def due(number: int) -> float:
            return began + (number - first) / EVENTS_PER_SECOND

        while len(waits) < events:
            while self._sent < first + events and due(self._sent) <= time.perf_counter():
                self._send("score")
                if label_every and self._sent % label_every == 0:
                    self._send("train")
                self._sent += 1
            if time.perf_counter() > began + seconds + _PATIENCE_SECONDS:
                raise TimeoutError(f"only {len(waits)} of {events} events were answered")
            self._producer.poll(0)
            if (message := self._consumer.poll(1 / EVENTS_PER_SECOND)) is not None:
                if message.error():
                    raise KafkaException(message.error())
                number = orjson.loads(message.value())["id"]
                waits[number] = 1000 * (time.perf_counter() - due(number))
        return list(waits.values())

    def close(self) -> None:
        self._producer.flush()
        self._consumer.close()

    def _send(self, stream: str) -> None:
        self._producer.produce(self._topics[stream], next(self._values[stream]))
