"""The demo's two acts: a small table learned and answered, then a live view of a stream."""

import random
import socket
import time
from collections import deque
from collections.abc import Iterator
from itertools import count, islice
from typing import Any

import orjson
from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from nbstream.broker.embedded import EmbeddedBroker
from nbstream.demo import feeds
from nbstream.demo.feeds import Features
from nbstream.demo.stage import Stage, staged
from nbstream.display import percent, table
from nbstream.model.settings import ModelSettings
from nbstream.settings import HttpSettings

_TICK_SECONDS = 0.1
_FIRST_LABELS_PER_TICK, _LABEL_GROWTH, _MAX_LABELS_PER_TICK = 3, 1.05, 300
_QUESTIONS_PER_TICK = 500
_BARS = "▁▂▃▄▅▆▇█"


def show_table(broker: EmbeddedBroker, console: Console) -> None:
    events, questions = feeds.table_events(), list(map(feeds.table_row, feeds.TABLE_QUESTIONS))
    rows = [(*features.values(), label) for features, label in events]
    console.print(
        table(
            'Who buys a computer? These go to a training topic (method "bayes")', (*feeds.TABLE_COLUMNS, "buys"), rows
        )
    )
    topics = {name: f"table.{name}" for name in ("train", "score", "output", "dead_letter")}
    wanted = {"topics": topics, "kafka": {"group_id": "table"}, "model": {"method": "bayes"}, "http": {"port": 0}}
    with console.status("Starting a worker (the first run compiles for a while)"), staged(broker, wanted) as stage:
        stage.send("train", [orjson.dumps({"features": features, "label": label}) for features, label in events])
        while stage.worker.model.trained < len(events):
            stage.results(_TICK_SECONDS)
        stage.send("score", [orjson.dumps({"id": number, "features": it}) for number, it in enumerate(questions)])
        results: dict[int, dict[str, Any]] = {}
        while len(results) < len(questions):
            results |= {it["id"]: it for it in stage.results(_TICK_SECONDS)}
    answers = [(*it.values(), results[n]["label"], percent(results[n]["confidence"])) for n, it in enumerate(questions)]
    console.print(
        table(
            "These go to a scoring topic, and come back answered",
            (*feeds.TABLE_COLUMNS, "buys", ">confidence"),
            answers,
        )
    )


def show_stream(
    broker: EmbeddedBroker,
    console: Console,
    model: ModelSettings,
    http: HttpSettings,
    feed: Iterator[bytes],
    seconds: float,
) -> None:
    """Send the feed's labelled events for training, ever faster, and each one also to be scored."""
    with socket.socket() as probe:
        port = 0 if probe.connect_ex((http.host, http.port)) == 0 else http.port
    with staged(broker, {"model": model.plain(), "http": {"host": http.host, "port": port}}) as stage:
        topics = stage.settings.topics
        console.print(f"Broker   {broker.address}  (topics {topics.train}, {topics.score}, {topics.output})")
        console.print(f"Metrics  {stage.url}/metrics\n")
        view, ids = _View(stage), count()
        deadline, labels = time.monotonic() + seconds, float(_FIRST_LABELS_PER_TICK)
        upcoming = deque(islice(feed, _QUESTIONS_PER_TICK))
        with Live(console=console, auto_refresh=False) as live:
            while (began := time.monotonic()) < deadline:
                # Questions are events that have not been learned yet, for as long as there are any.
                asked = {
                    next(ids): orjson.loads(it)["features"]
                    for it in (upcoming if view.is_flowing else islice(upcoming, 1))
                }
                stage.send("score", [orjson.dumps({"id": number, "features": it}) for number, it in asked.items()])
                stage.send("train", [upcoming.popleft() for _ in range(min(int(labels), len(upcoming)))])
                upcoming.extend(islice(feed, _QUESTIONS_PER_TICK - len(upcoming)))
                labels = min(labels * _LABEL_GROWTH, _MAX_LABELS_PER_TICK)
                time.sleep(max(0.0, began + _TICK_SECONDS - time.monotonic()))
                if (line := view.update(asked, stage.results(0))) and not console.is_terminal:
                    console.print(line)
                live.update(view.render(), refresh=console.is_terminal)


class _View:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._asked: dict[int, Features] = {}
        self._recent: deque[tuple[object, ...]] = deque(maxlen=6)
        self._accuracies: deque[float] = deque(maxlen=60)
        self._scored, self._rate = 0, 0.0
        self._mark = (time.monotonic(), 0)

    @property
    def is_flowing(self) -> bool:
        return self._scored > 0

    def update(self, asked: dict[int, Features], results: list[dict[str, Any]]) -> str | None:
        """Once a second, returns a line of figures."""
        self._asked |= asked
        self._scored += len(results)
        answered = [(self._asked.pop(it["id"], "(sent from outside)"), it) for it in results]
        if answered:
            features, result = random.choice(answered)  # of a short file, the last would always be the same
            self._recent.appendleft(
                (orjson.dumps(features).decode()[:90], result["label"], percent(result["confidence"]))
            )
        if (elapsed := time.monotonic() - self._mark[0]) < 1:
            return None
        self._rate, self._mark = (self._scored - self._mark[1]) / elapsed, (time.monotonic(), self._scored)
        if (quality := self._stage.metrics.quality.quality()).events:
            self._accuracies.append(quality.accuracy)
        return self._figures()

    def _figures(self) -> str:
        accuracy = percent(self._accuracies[-1]) if self._accuracies else "-"
        scored = f"{self._scored:,} ({self._rate:,.0f} a second)"
        return f"learned {self._stage.worker.model.trained:,}   scored {scored}   accuracy {accuracy}"

    def render(self) -> Group:
        bars = "".join(_BARS[min(int(it * len(_BARS)), len(_BARS) - 1)] for it in self._accuracies)
        recent = table("Recent results", ("event", "label", ">confidence"), self._recent)
        return Group(Text.assemble((self._figures(), "bold"), "  ", (bars, "green"), "\n"), recent)
