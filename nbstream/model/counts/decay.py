"""The model's own time under `model.half_life`, in ticks: half-lives since its first event."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np

from nbstream.jit import Array

_MEDIAN_OF = 5  # time moves to the median of this many timestamps, so that a wild one moves nothing
# Old events fade only as new ones come to replace them. Time is paid for from a credit of at most this many ticks,
# so a pause counts as no more, and each event earns enough to fade the worth of a few others.
_MAX_CREDIT_TICKS, _FADED_PER_EVENT = 2.0, 8.0


@dataclass(slots=True)
class Decay:
    start: float = 0.0  # the tick at which the present half-life was set
    elapsed: float = 0.0  # events or seconds since then
    latest: float = 0.0  # the timestamp that `elapsed` stands for
    recent: list[float] = field(default_factory=list)
    credit: float = _MAX_CREDIT_TICKS
    faded_events: float = 0.0

    def ticks(self, half_life: float | timedelta | None, times: Sequence[float | None]) -> Array:
        """Move on by one event for each time, and give each its tick."""
        if half_life is None:
            return np.full(len(times), self.start)
        if isinstance(half_life, timedelta):
            seconds = half_life.total_seconds()
            return np.array([self.start + self._moment(time, seconds) / seconds for time in times])
        self.elapsed += len(times)
        return self.start + np.arange(self.elapsed - len(times), self.elapsed) / half_life

    def _moment(self, time: float | None, half_life: float) -> float:
        self.faded_events += 1
        self.credit = min(_MAX_CREDIT_TICKS, self.credit + _FADED_PER_EVENT / self.faded_events)
        if time is None:
            return self.elapsed
        is_settled = len(self.recent) == _MEDIAN_OF
        self.recent = [*self.recent[1 - _MEDIAN_OF :], time]
        median = sorted(self.recent)[(len(self.recent) - 1) // 2]
        if not is_settled:
            self.latest = median
        elif median > self.latest:
            passed = min(median - self.latest, self.credit * half_life)
            self.elapsed, self.latest, self.credit = self.elapsed + passed, median, self.credit - passed / half_life
            self.faded_events *= 2 ** (-passed / half_life)
        return self.elapsed - max(0.0, self.latest - time)
