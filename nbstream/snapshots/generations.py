"""The names of snapshots, their order, and which are pruned.

A generation is the snapshots that were made with the same settings. Each has its own names, so replicas with old and
new settings can share a location. The number in a name says which generation was started, or taken up again, last.
"""

import hashlib
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import orjson

from nbstream.settings import Settings

SUFFIX = ".nbs"
# 0.1.0 wrote no number, and does not see names that have one: its replicas can go on beside newer ones.
_NAME = re.compile(r"(?:g(\d{4,})-)?(\d{20})-(\d{8}T\d{6}Z)-([0-9a-f]{12})-[0-9a-f]{8}\.nbs")
_THINNING = ((timedelta(hours=1), timedelta(days=1)), (timedelta(days=1), timedelta(weeks=1)))  # one per, for
_UNDO_PERIOD = timedelta(weeks=1)
_ABANDONED_AFTER = timedelta(hours=1)


class Entry(NamedTuple):
    number: int
    progress: int  # the sum of the offsets
    written: datetime
    generation: str
    name: str


def generation_of(settings: Settings) -> str:
    """Settings at their defaults take no part, so that a release that adds one starts no generation."""
    defaults = _shaping(Settings())
    changed = {key: value for key, value in _shaping(settings).items() if value != defaults.get(key)}
    return hashlib.sha256(orjson.dumps(changed, option=orjson.OPT_SORT_KEYS)).hexdigest()[:12]


def _shaping(settings: Settings) -> dict[str, Any]:
    return {
        **{f"model.{key}": value for key, value in settings.model.shaping().items()},
        **{f"events.{key}": value for key, value in settings.events.paths().items()},
        "training.skip": [str(it) for it in settings.training.skip],
    }


def new_entry(number: int, progress: int, now: datetime, generation: str) -> Entry:
    name = f"g{number:04d}-{progress:020d}-{now.astimezone(UTC):%Y%m%dT%H%M%SZ}-{generation}-{secrets.token_hex(4)}"
    return Entry(number, progress, now.replace(microsecond=0), generation, name + SUFFIX)


def newest_first(names: Iterable[str]) -> list[Entry]:
    """By generation, then by progress and not by time, so that a replaying replica displaces nothing."""
    entries = []
    for match in filter(None, map(_NAME.fullmatch, names)):
        with suppress(ValueError):
            time = datetime.fromisoformat(match[3])
            entries.append(Entry(int(match[1] or 0), int(match[2]), time, match[4], match[0]))
    numbers = _numbers(entries)
    return sorted(entries, key=lambda it: (numbers[it.generation], it.progress, it), reverse=True)


def _numbers(entries: list[Entry]) -> dict[str, int]:
    """Each generation's highest."""
    return {it.generation: it.number for it in sorted(entries)}


def number_for(entries: list[Entry], generation: str, now: datetime, *, becomes_newest: bool) -> int:
    """The number of this generation's next snapshot."""
    numbers = _numbers(entries)
    own, highest = numbers.get(generation), max(numbers.values(), default=0)
    return highest + 1 if becomes_newest or not own or _has_outlived_the_newest(entries, generation, now) else own


def _has_outlived_the_newest(entries: list[Entry], generation: str, now: datetime) -> bool:
    """After a rollout that was given up, the newest generation stands still while an earlier one goes on."""
    newest = [it for it in entries if it.generation == entries[0].generation]
    last_write = max(it.written for it in newest)
    ahead = (it for it in entries if it.generation == generation and it.progress > newest[0].progress)
    return any(last_write <= it.written < now - _ABANDONED_AFTER for it in ahead)


def expendable(entries: list[Entry], generation: str, keep: int, now: datetime) -> list[Entry]:
    """What a worker of this generation deletes, in order."""
    return _earlier_generations(entries, generation, now) + _thinned(entries, generation, keep, now)


def _earlier_generations(entries: list[Entry], generation: str, now: datetime) -> list[Entry]:
    """Those that have been replaced, and not written to, for as long as a change can be undone."""
    numbers, old = _numbers(entries), [it for it in entries if now - it.written > _UNDO_PERIOD]
    replaced_below = min(max((it.number for it in old), default=0), numbers.get(generation, 0))
    in_use = {it.generation for it in entries if it not in old}
    return [it for it in reversed(old) if numbers[it.generation] < replaced_below and it.generation not in in_use]


def _thinned(entries: list[Entry], generation: str, keep: int, now: datetime) -> list[Entry]:
    """All but the last `keep`, the first of each hour for a day, and the first of each day for a week."""
    own = [it for it in entries if it.generation == generation]
    kept = {*own[:keep], *sorted(own)[-1:]}  # the one with the highest number holds the generation's place
    for period, horizon in _THINNING:
        recent = (it for it in own if now - it.written <= horizon)
        kept.update({it.written.timestamp() // period.total_seconds(): it for it in recent}.values())
    return [it for it in own if it not in kept]
