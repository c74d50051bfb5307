"""Sends made-up support tickets to be scored, and the labels of some, until it is stopped."""

import json
import os
import signal
import time

from confluent_kafka import Producer

from nbstream.demo.feeds import tickets
from nbstream.settings import load_settings

TICKETS_A_SECOND = 50
LABELLED_ONE_IN, BROKEN_ONE_IN = 3, 500


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))  # a container's first process has no default action
    settings = load_settings(None, os.environ)
    producer = Producer({"bootstrap.servers": ",".join(settings.kafka.bootstrap_servers)})
    for number, (features, label) in enumerate(tickets(seed=time.time_ns())):
        producer.produce(settings.topics.score, json.dumps({"id": number, "features": features}))
        if number % LABELLED_ONE_IN == 0:
            producer.produce(settings.topics.train, json.dumps({"features": features, "label": label}))
        if number % BROKEN_ONE_IN == 0:  # something for the dead-letter panels to show
            producer.produce(settings.topics.score, "not JSON")
        producer.poll(0)
        time.sleep(1 / TICKETS_A_SECOND)


if __name__ == "__main__":
    main()
