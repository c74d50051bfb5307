"""The model's own time under `model.half_life`, in ticks: half-lives since its first event."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np

from nbstream.model.kernels.state import Array

_WITNESSES = 5  # time moves to the median of this many timestamps, so that a wild one moves nothing


@dataclass
class Fading:
    half_life: float | timedelta | None
    elapsed: float = 0.0  # events or seconds
    latest: float = 0.0  # the timestamp that `elapsed` stands for
    recent: list[float] = field(default_factory=list)

    def ticks(self, count: int, times: Sequence[float | None] | None) -> Array:
        """Move on by `count` events, and give each its tick."""
        if self.half_life is None:
            return np.zeros(count)
        if isinstance(self.half_life, timedelta):
            seconds = self.half_life.total_seconds()
            return np.array([self._moment(time) / seconds for time in times or [None] * count])
        self.elapsed += count
        return np.arange(self.elapsed - count, self.elapsed) / self.half_life

    def _moment(self, time: float | None) -> float:
        if time is None:
            return self.elapsed
        is_settled = len(self.recent) == _WITNESSES
        self.recent = [*self.recent[1 - _WITNESSES :], time]
        median = statistics.median_low(self.recent)
        if not is_settled:
            self.latest = median
        elif median > self.latest:
            self.elapsed, self.latest = self.elapsed + median - self.latest, median
        return self.elapsed - max(0.0, self.latest - time)
