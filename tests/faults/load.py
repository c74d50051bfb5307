"""A steady stream of training and scoring events, a few of them broken."""

import itertools
import json
import threading
import time

from tests.support.events import labelled, messages

_TICK_SECONDS = 0.05
_BROKEN_ONE_IN = 997


class Load:
    def __init__(self, site, events_per_second, **producer_config):
        self.sent = 0
        self._site, self._per_tick = site, int(events_per_second * _TICK_SECONDS)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._producer = site.producer(**producer_config)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        assert self._producer.flush(120) == 0

    def _run(self):
        labels = itertools.cycle([json.dumps(it) for it in labelled(5000)])
        items = itertools.cycle([json.dumps(it) for it in messages(5000, seed=1)[0]])
        due = time.monotonic()
        while not self._stop.wait(max(0, due - time.monotonic())):
            due += _TICK_SECONDS
            for number in range(self.sent, self.sent + self._per_tick):
                stream = "score" if number % 5 else "train"
                value = f'{{"id": {number}, "features": {next(items)}}}' if number % 5 else next(labels)
                self._producer.produce(
                    self._site.topics[stream], value if number % _BROKEN_ONE_IN else "{", str(number)
                )
            self._producer.poll(0)
            self.sent += self._per_tick
