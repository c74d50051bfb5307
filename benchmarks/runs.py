"""One contender's run on one workload: windows of steady work, and the check of its results."""

import time
from collections.abc import Callable, Iterator
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import orjson

from benchmarks.kafka import Topics
from benchmarks.usage import cpu_seconds, paused
from benchmarks.workloads import SEED_EVENTS, Workload
from tests.support.processes import WorkerProcess

WINDOW_SECONDS, _PROBE_SECONDS = 0.5, 0.2
_MIN_WINDOWS = 3
_WARM_UP_SHARE = 0.7  # of a filled topic, at most
_FIRST_BURST_EVENTS = 200
_RESULT_KEYS = {"id", "label", "confidence", "scores"}


class Work(NamedTuple):
    """Done in a window, or until a moment."""

    events: float
    cpu_seconds: float
    seconds: float

    def since(self, earlier: "Work") -> "Work":
        return Work(*(now - then for now, then in zip(self, earlier, strict=True)))


class Run:
    def __init__(self, site: Topics, worker: WorkerProcess, workload: Workload) -> None:
        self._site, self._worker, self._workload = site, worker, workload

    def scored(self) -> float:
        """Asked of the broker, so the contender neither pays for the answer nor has a say in it."""
        return self._site.end("output")

    def learned(self) -> float:
        return max(0, self._worker.metric("model_events") - SEED_EVENTS)

    def caught_up(self) -> None:
        """Wait until it has scored and learned exactly what the topics hold."""
        ends = self._site.end("score"), self._site.end("train")
        self._worker.wait_until(lambda: self.scored() == ends[0] and self.learned() == ends[1], f"{ends} events")

    def drain(self, stream: str, warm_up_seconds: float, windows: int) -> list[Work]:
        """Watch it work through a filled topic. The warm-up and the windows shorten rather than run out of events."""
        progress, backlog = self.scored if stream == "score" else self.learned, self._site.end(stream)
        self._worker.wait_until(progress, "the first events")
        warm = time.monotonic() + warm_up_seconds
        self._worker.wait_until(lambda: time.monotonic() > warm or progress() > _WARM_UP_SHARE * backlog, "the warm-up")
        probe, marks = self._mark(progress), []
        marks.append(self._next_mark(progress, probe, _PROBE_SECONDS, backlog))
        pace = marks[0].since(probe)
        seconds_left = (backlog - marks[0].events) * pace.seconds / max(1, pace.events)
        for _ in range(windows):
            marks.append(
                self._next_mark(progress, marks[-1], min(WINDOW_SECONDS, seconds_left / (windows + 1)), backlog)
            )
        steady = [after.since(before) for before, after in pairwise(marks) if after.events < backlog]
        if len(steady) < min(windows, _MIN_WINDOWS):
            raise RuntimeError(f"{backlog:,} events were too few to time: raise --events")
        return steady

    def bursts(self, warm_up_seconds: float, windows: int) -> list[Work]:
        """Equal backlogs on both topics, time and again, each sized from the last to fill about a window.

        Filled topics will not do here: nbstream would learn all of one before it scored, and others would pick any mix.
        """
        values = {stream: self._workload.values(stream) for stream in ("score", "train")}
        self._burst(values, _FIRST_BURST_EVENTS)  # includes starting up
        done = [self._burst(values, _FIRST_BURST_EVENTS)]

        def another() -> Work:
            each = done[-1].events / 2
            done.append(self._burst(values, int(each * min(20, 1.5 * WINDOW_SECONDS / done[-1].seconds)) + 1))
            return done[-1]

        while sum(it.seconds for it in done) < warm_up_seconds:
            another()
        return [another() for _ in range(max(_MIN_WINDOWS, windows * 2 // 3))]

    def _burst(self, values: dict[str, Iterator[bytes]], each: int) -> Work:
        with paused(self._worker.process):
            for stream, source in values.items():
                self._site.fill(stream, source, each)
            before = self._mark(lambda: 0)
        self.caught_up()
        return self._mark(lambda: 2 * each).since(before)

    def _mark(self, progress: Callable[[], float]) -> Work:
        return Work(progress(), cpu_seconds(self._worker.process.pid), time.monotonic())

    def _next_mark(self, progress: Callable[[], float], last: Work, seconds: float, backlog: int) -> Work:
        time.sleep(seconds)
        while (mark := self._mark(progress)).events <= last.events < backlog:
            self._worker.wait_until(lambda: progress() > last.events, "more events")
        return mark

    def checked_accuracy(self) -> float:
        """Stop it, and check that each event up to its committed offset has one whole result. The share right."""
        self._worker.process.terminate()
        self._worker.process.wait(60)
        results = hits = 0
        for result in map(orjson.loads, (it.value() for it in self._site.scan("output"))):
            if result["id"] != results or not result.keys() >= _RESULT_KEYS:
                raise RuntimeError(f"expected the result of event {results}, not {result}")
            hits += result["label"] == self._workload.label_of(results)
            results += 1
        if results != (committed := self._site.committed()):
            raise RuntimeError(f"{committed} events were committed, but there are {results} results")
        return hits / results


def rates(windows: list[Work]) -> tuple[float, float]:
    """The medians of events per CPU-second and per second."""
    return median(it.events / it.cpu_seconds for it in windows), median(it.events / it.seconds for it in windows)
