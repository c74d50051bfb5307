"""Waiting longer after each failure in a row."""

import time
from collections.abc import Callable

_FIRST_SECONDS, _LONGEST_SECONDS = 0.5, 15.0


class Retry:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self.problem: str | None = None  # the latest failure, until something succeeds
        self._delay, self._not_before = _FIRST_SECONDS, 0.0

    @property
    def is_due(self) -> bool:
        return self._clock() >= self._not_before

    def failed(self, error: Exception) -> None:
        self.problem, self._not_before = str(error), self._clock() + self._delay
        self._delay = min(2 * self._delay, _LONGEST_SECONDS)

    def succeeded(self) -> None:
        self.problem, self._delay = None, _FIRST_SECONDS
