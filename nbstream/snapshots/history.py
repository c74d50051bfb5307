"""The snapshots in one location: their names, which is newest, and which are pruned."""

import hashlib
import logging
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple, TypeVar

import orjson

from nbstream.errors import DamagedSnapshotError, SnapshotError
from nbstream.model.image import Image
from nbstream.model.settings import ModelSettings
from nbstream.snapshots.files import naming, read_file
from nbstream.snapshots.format import Snapshot, decode, encode
from nbstream.snapshots.locations import Location, location_at
from nbstream.snapshots.source import Source

log = logging.getLogger(__name__)
Opened = TypeVar("Opened")

SUFFIX = ".nbs"
_NAME = re.compile(r"(\d{20})-(\d{8}T\d{6}Z)-([0-9a-f]{12})-[0-9a-f]{8}\.nbs")
_THINNING = ((timedelta(hours=1), timedelta(days=1)), (timedelta(days=1), timedelta(weeks=1)))  # one per, for


class Entry(NamedTuple):
    """Entries sort by progress, the sum of offsets, so a replaying replica cannot displace better snapshots."""

    progress: int
    written: datetime
    lineage: str
    name: str


def lineage_of(source: Source, settings: ModelSettings) -> str:
    """The same for snapshots of the same topic and settings."""
    shape = [source.topic, source.topic_id, source.events, settings.shaping()]
    return hashlib.sha256(orjson.dumps(shape, option=orjson.OPT_SORT_KEYS)).hexdigest()[:12]


def expendable(entries: list[Entry], keep: int, now: datetime) -> list[Entry]:
    """All but the last `keep`, the first of each hour for a day, and the first of each day for a week."""
    kept = set(entries[:keep])
    for period, horizon in _THINNING:
        recent = (it for it in entries if now - it.written <= horizon)
        kept.update({it.written.timestamp() // period.total_seconds(): it for it in recent}.values())
    return [it for it in entries if it not in kept]


class History:
    def __init__(self, location: Location) -> None:
        self.location = location
        self.damaged: set[str] = set()  # passed over, and never deleted

    def entries(self, lineage: str | None = None) -> list[Entry]:
        """Newest first."""
        entries = []
        for match in filter(None, map(_NAME.fullmatch, self.location.names())):
            with suppress(ValueError):
                entries.append(Entry(int(match[1]), datetime.fromisoformat(match[2]), match[3], match[0]))
        return sorted(
            (it for it in entries if it.name not in self.damaged and lineage in (None, it.lineage)), reverse=True
        )

    def newest(self, opener: Callable[[Snapshot], Opened], lineage: str | None = None) -> tuple[Entry, Opened] | None:
        """The newest snapshot that is not damaged, of this lineage if there is one. None if there are none at all."""
        gone: set[Entry] = set()
        while entries := [it for it in self.entries() if it not in gone]:
            entry = next((it for it in entries if it.lineage == lineage), entries[0])
            if (data := self.location.read(entry.name)) is None:
                gone.add(entry)
                continue
            try:
                with naming(f"{self.location}/{entry.name}"):
                    return entry, opener(decode(data))
            except DamagedSnapshotError as error:
                log.error("%s; trying the one before", error)
                self.damaged.add(entry.name)
        if self.damaged or gone:
            raise SnapshotError(
                f"none of the snapshots in {self.location} is readable: copy a good one there, "
                "or set snapshots.location to a new place to learn the training topic again"
            )
        return None

    def add(self, image: Image, source: Source, lineage: str, now: datetime) -> Entry:
        """Write a snapshot, unless the newest is as far on. Returns whichever is newest then."""
        progress, entries = sum(source.offsets.values()), self.entries(lineage)
        if entries and entries[0].progress >= progress:
            return entries[0]
        name = f"{progress:020d}-{now.astimezone(UTC):%Y%m%dT%H%M%SZ}-{lineage}-{secrets.token_hex(4)}{SUFFIX}"
        self.location.write(name, encode(image, source))
        return Entry(progress, now, lineage, name)

    def prune(self, lineage: str, keep: int, now: datetime) -> None:
        for entry in expendable(self.entries(lineage), keep, now):
            self.location.delete(entry.name)

    def check_writable(self) -> None:
        name = f".probe-{secrets.token_hex(4)}"
        self.location.write(name, [memoryview(b"probe")])
        self.location.delete(name)


def snapshot_at(address: str) -> Snapshot:
    """A snapshot file, on disk or in object storage, or the newest snapshot in a location."""
    if "://" not in address and not Path(address).is_dir():
        return read_file(Path(address))
    if "://" in address and address.endswith(SUFFIX):
        folder, _, name = address.rpartition("/")
        if (data := location_at(folder).read(name)) is not None:
            with naming(address):
                return decode(data)
    elif found := History(location_at(address)).newest(lambda snapshot: snapshot):
        return found[1]
    raise SnapshotError(f"there is no snapshot at {address}")
