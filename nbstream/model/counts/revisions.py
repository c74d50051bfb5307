"""The last `model.revisions` ids, each with the latest version of its event.

Both are logs. A new version is appended and its predecessor marked dead, so the oldest ids, and the oldest features,
are always at the start. Features go first when memory is short: the id alone still tells a repeat.
"""

from typing import NamedTuple

import numpy as np

from nbstream.hashing import enter, find_all, index_of
from nbstream.jit import ABSENT, Array, record_type
from nbstream.model.arrays import resized
from nbstream.model.settings import ID_BYTES, ModelSettings

WITHDRAWN = 0  # in place of a label's key
VERSION = record_type(label="u8", weight="f8", tick="f8", fingerprint="u8", start="i8", size="i8")  # dead: weight 0


class Version(NamedTuple):
    label: int
    weight: float
    tick: float
    fingerprint: int
    start: int  # of its features, counted from the first byte that was ever logged
    size: int


class Revisions:
    def __init__(self, settings: ModelSettings) -> None:
        self.max_ids, self._max_bytes = settings.revisions, settings.revision_bytes
        self.count = self._first = self._stop = 0
        self._ids, self._versions = np.zeros(0, np.uint64), np.zeros(0, VERSION)
        self._index = index_of(np.zeros(1, np.uint64), 0)
        self.features, self._features_start = bytearray(), 0

    @property
    def bytes_used(self) -> int:
        return ID_BYTES * self.count + len(self.features)

    @property
    def features_stop(self) -> int:
        return self._features_start + len(self.features)

    def find(self, ids: Array) -> tuple[Array, list[Version | None]]:
        """Each id's row, or ABSENT, and its version."""
        rows = find_all(self._index, self._ids, ids)
        rows[rows < self._first] = ABSENT
        found = iter(map(Version._make, self._versions[rows[rows != ABSENT]].tolist()))
        return rows, [None if it == ABSENT else next(found) for it in rows.tolist()]

    def oldest_rows(self, count: int) -> Array:
        window = count
        while True:
            rows = self._first + np.flatnonzero(self._versions["weight"][self._first : self._first + window])
            if len(rows) >= count or self._first + window >= self._stop:
                return rows[:count]
            window *= 2

    def features_of(self, version: Version, added_ids: int = 0) -> bytes | None:
        """None if they no longer fit, once this many more ids are remembered."""
        if version.start < self._first_byte(self.count + added_ids):
            return None
        start = version.start - self._features_start
        return bytes(self.features[start : start + version.size])

    def append_features(self, features: bytes) -> int:
        """Returns their start."""
        self.features += features
        return self.features_stop - len(features)

    def cut_features(self, stop: int) -> None:
        del self.features[stop - self._features_start :]

    def remember(self, ids: Array, versions: Array) -> None:
        """The ids must differ from each other, and the versions' features must have been appended."""
        replaced = find_all(self._index, self._ids, ids)
        replaced = replaced[replaced >= self._first]
        self._versions["weight"][replaced] = 0
        self.count += len(ids) - len(replaced)
        is_full = self._stop + len(ids) > len(self._ids)
        if is_full:
            self._compact(len(ids))
        start, self._stop = self._stop, self._stop + len(ids)
        self._ids[start : self._stop], self._versions[start : self._stop] = ids, versions
        enter(self._index, self._ids, start, self._stop)
        if self.count > self.max_ids:
            self._first, self.count = int(self.oldest_rows(self.count - self.max_ids)[-1]) + 1, self.max_ids
        self._drop_features(self._first_byte(self.count))
        if is_full:  # those of ids that have gone
            starts = self._versions["start"][self._live_rows()]
            self._drop_features(int(starts[starts >= self._features_start].min(initial=self.features_stop)))

    def contents(self) -> tuple[Array, Array, Array]:
        """Copies of the ids, their versions and their features, oldest first. Features that are gone start at -1."""
        rows = self._live_rows()
        versions = self._versions[rows]
        has_features = versions["start"] >= self._features_start
        start = int(versions["start"][has_features].min(initial=self.features_stop))
        versions["start"] = np.where(has_features, versions["start"] - start, ABSENT)
        return self._ids[rows], versions, np.frombuffer(self.features[start - self._features_start :], np.uint8)

    def add_contents(self, ids: Array, versions: Array, features: Array) -> None:
        versions, start = versions.copy(), self.features_stop
        self.features += features.data
        versions["start"] = np.where(versions["start"] < 0, ABSENT, versions["start"] + start)
        self.remember(ids, versions)

    def relabel(self, old: int, new: int) -> None:
        self._versions["label"][self._versions["label"] == old] = new

    def latest_with(self, label: int, weight: float, fingerprint: int) -> tuple[int, Version] | None:
        versions = self._versions[self._first : self._stop]
        is_same = (
            (versions["label"] == label) & (versions["weight"] == weight) & (versions["fingerprint"] == fingerprint)
        )
        rows = self._first + np.flatnonzero(is_same)
        return (int(self._ids[rows[-1]]), Version(*self._versions[rows[-1]].item())) if len(rows) else None

    def _live_rows(self) -> Array:
        return self._first + np.flatnonzero(self._versions["weight"][self._first : self._stop])

    def _first_byte(self, ids: int) -> int:
        return max(self._features_start, self.features_stop - (self._max_bytes - ID_BYTES * min(ids, self.max_ids)))

    def _drop_features(self, before: int) -> None:
        if before > self._features_start:
            del self.features[: before - self._features_start]
            self._features_start = before

    def _compact(self, more: int) -> None:
        rows = self._live_rows()
        length = len(rows) + more + len(rows) // 4 + 64
        self._ids, self._versions = (resized(it[rows], length, len(rows)) for it in (self._ids, self._versions))
        self._first, self._stop, self._index = 0, len(rows), index_of(self._ids, len(rows))
