"""Reading, writing and pruning the snapshots in one location."""

import logging
from collections.abc import Callable, Container
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from nbstream.errors import DamagedSnapshotError, SnapshotError
from nbstream.snapshots.claims import claim
from nbstream.snapshots.files import naming, read_file
from nbstream.snapshots.format import Snapshot, decode, encode
from nbstream.snapshots.generations import SUFFIX, Entry, expendable, new_entry, newest_first, number_for
from nbstream.snapshots.locations import Location, location_at

log = logging.getLogger(__name__)
Opened = TypeVar("Opened")


class History:
    def __init__(self, location: Location) -> None:
        self.location = location
        self.damaged: set[str] = set()  # passed over, and never deleted

    def entries(self) -> list[Entry]:
        """Newest first."""
        return self._entries(self.location.names())

    def _entries(self, names: list[str]) -> list[Entry]:
        return newest_first(set(names) - self.damaged)

    def open(self, entry: Entry, opener: Callable[[Entry, Snapshot], Opened]) -> Opened | None:
        """None if it has just been pruned, or is damaged."""
        if (data := self.location.read(entry.name)) is None:
            return None
        try:
            with naming(f"{self.location}/{entry.name}"):
                return opener(entry, decode(data))
        except DamagedSnapshotError as error:
            log.error("%s; passing over it", error)
            self.damaged.add(entry.name)
            return None

    def newest(
        self,
        opener: Callable[[Entry, Snapshot], Opened | None],
        preferred: str | None = None,
        excluded: Container[str] = (),
    ) -> Opened | None:
        """The first thing that `opener` makes of a snapshot, from the newest down, the `preferred` generation first.

        `opener` returns None to pass one over, and may add to the `excluded` generations.
        """
        tried: set[Entry] = set()
        readable: set[Entry] = set()

        def noting(entry: Entry, snapshot: Snapshot) -> Opened | None:
            opened = opener(entry, snapshot)
            readable.add(entry)
            return opened

        untried = self.entries()
        while untried := [it for it in untried if it not in tried and it.generation not in excluded]:
            tried.add(entry := next((it for it in untried if it.generation == preferred), untried[0]))
            if (opened := self.open(entry, noting)) is not None:
                return opened
            if entry not in readable:  # a replica that prunes one has written a newer one
                untried = self.entries()
        if (tried or self.damaged) and not readable:
            raise SnapshotError(
                f"none of the snapshots in {self.location} is readable: copy a good one there, "
                "or set snapshots.location to a new place to learn the training topic again"
            )
        return None

    def add(
        self, snapshot: Snapshot, generation: str, group: str, now: datetime, *, becomes_newest: bool = False
    ) -> Entry:
        """Write a snapshot, unless its generation has one as far on, which is then returned.

        With `becomes_newest` it is always written, and its generation is from then on the newest.
        """
        claim(self.location, group, names := self.location.names())
        assert snapshot.source
        progress, entries = sum(snapshot.source.offsets.values()), self._entries(names)
        best = next((it for it in entries if it.generation == generation), None)
        if best and best.progress >= progress and not becomes_newest:
            return best
        number = number_for(entries, generation, now, becomes_newest=becomes_newest)
        entry = new_entry(number, progress, now, generation)
        self.location.write(entry.name, encode(snapshot))
        return entry

    def prune(self, generation: str, keep: int, now: datetime) -> None:
        for entry in expendable(self.entries(), generation, keep, now):
            self.location.delete(entry.name)


def snapshot_at(address: str) -> Snapshot:
    """A snapshot file, on disk or in object storage, or the newest snapshot in a location."""
    if "://" not in address and not Path(address).is_dir():
        return read_file(Path(address))
    if "://" in address and address.endswith(SUFFIX):
        folder, _, name = address.rpartition("/")
        if (data := location_at(folder).read(name)) is not None:
            with naming(address):
                return decode(data)
    elif found := History(location_at(address)).newest(lambda _, snapshot: snapshot):
        return found
    raise SnapshotError(f"there is no snapshot at {address}")
