"""The floor: what reading, parsing, encoding and writing cost with no model, at least once."""

import gc
import os
import signal
import threading
import time

import orjson
from confluent_kafka import Consumer, KafkaException, Producer

_BATCH_EVENTS, _COMMIT_SECONDS = 1000, 1.0
_SCORES = {"yes": 0.8045052292839903, "no": 0.1954947707160097}


def main() -> None:
    cluster = {"bootstrap.servers": os.environ["NBSTREAM_KAFKA__BOOTSTRAP_SERVERS"]}
    reading = {
        "group.id": os.environ["NBSTREAM_KAFKA__GROUP_ID"],
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
        "check.crcs": True,
        "queued.min.messages": 20_000,
        "fetch.queue.backoff.ms": 5,
    }
    failures: list[object] = []
    writing = {
        "enable.idempotence": True,
        "queue.buffering.max.messages": 0,  # each commit empties the queue
        "delivery.report.only.error": True,
        "on_delivery": lambda error, _: failures.append(error),
    }
    consumer, producer, stop = Consumer(cluster | reading), Producer(cluster | writing), threading.Event()
    output = os.environ["NBSTREAM_TOPICS__OUTPUT"]
    gc.disable()  # nothing here makes cycles
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    consumer.subscribe([os.environ["NBSTREAM_TOPICS__SCORE"]])
    while not stop.is_set():
        due, sent = time.monotonic() + _COMMIT_SECONDS, 0
        while time.monotonic() < due and not stop.is_set():
            batch = [{"key": it.key(), "value": _result(it.value())} for it in consumer.consume(_BATCH_EVENTS, 0.05)]
            sent += producer.produce_batch(output, batch)
        if producer.flush() or failures:
            raise KafkaException(*failures[:1])
        if sent:
            consumer.commit(asynchronous=False)
    consumer.close()


def _result(value: bytes) -> bytes:
    event = orjson.loads(value)
    return orjson.dumps({"id": event["id"], "label": "yes", "confidence": _SCORES["yes"], "scores": _SCORES})


if __name__ == "__main__":
    main()
