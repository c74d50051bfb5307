"""Batches bounded by time: as many events as the pace of the last batch allows."""

_MAX_EVENTS = 2000


class BatchLimit:
    def __init__(self) -> None:
        self._events_per_second = 0.0

    def events_in(self, seconds: float) -> int:
        return max(1, min(int(seconds * self._events_per_second), _MAX_EVENTS))

    def measured(self, events: int, seconds: float) -> None:
        self._events_per_second = events / max(seconds, 1e-6)
