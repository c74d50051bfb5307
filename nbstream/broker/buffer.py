"""Batches bounded by bytes. The clients take only a number of records, so what is too much waits here."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

from nbstream.broker.interface import BATCH_BYTES, Getters, Offsets, Records


class RecordBuffer:
    def __init__(self, getters: Getters) -> None:
        self._getters = getters
        self._native: list[Any] = []

    def __len__(self) -> int:
        return len(self._native)

    def add(self, native: Iterable[Any]) -> None:
        self._native += native

    def take(self, limit: int) -> Records:
        """The oldest records: `limit` of them, or up to the one that reaches BATCH_BYTES."""
        records = Records(self._native[:limit], self._getters)
        if records.size > BATCH_BYTES:
            sizes = list(accumulate(len(it or b"") for it in records.values()))
            records = Records(self._native[: bisect_left(sizes, BATCH_BYTES) + 1], self._getters)
        del self._native[: len(records)]
        return records

    def drop(self, partitions: set[int]) -> None:
        self._native = [it for it in self._native if self._getters.partition(it) not in partitions]

    def first_offsets(self) -> Offsets:
        """Where the partitions that have records waiting stand, although the client has read further."""
        return {self._getters.partition(it): self._getters.offset(it) for it in reversed(self._native)}
