"""Ranges of a topic's offsets, as `training.skip` lists them."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple


class OffsetRange(NamedTuple):
    partition: int
    first: int
    last: int

    def __str__(self) -> str:
        return f"{self.partition}:{self.first}-{self.last}"


def parse_range(text: object) -> OffsetRange:
    match = re.fullmatch(r"(\d{1,9}):(\d{1,18})-(\d{1,18})", str(text))
    if not match or int(match[2]) > int(match[3]):
        raise ValueError("write the partition and its first and last offset, as in 0:1200-1350")
    return OffsetRange(*map(int, match.groups()))


def merged(ranges: Iterable[OffsetRange]) -> list[OffsetRange]:
    """Sorted, with those that touch joined: two lists of the same offsets become equal."""
    result: list[OffsetRange] = []
    for it in sorted(ranges):
        if result and result[-1].partition == it.partition and it.first <= result[-1].last + 1:
            result[-1] = result[-1]._replace(last=max(it.last, result[-1].last))
        else:
            result.append(it)
    return result


def without(ranges: Iterable[OffsetRange], others: Iterable[OffsetRange]) -> list[OffsetRange]:
    """The offsets of `ranges` that are not in `others`."""
    rest = merged(ranges)
    for other in others:
        same = [it for it in rest if it.partition == other.partition]
        before = (it._replace(last=min(it.last, other.first - 1)) for it in same)
        after = (it._replace(first=max(it.first, other.last + 1)) for it in same)
        rest = [it for it in rest if it not in same] + [it for it in (*before, *after) if it.first <= it.last]
    return sorted(rest)


def between(starts: Mapping[int, int], ends: Mapping[int, int]) -> list[OffsetRange]:
    """In each partition, from its start, or else from 0, up to but not including its end."""
    ranges = (OffsetRange(partition, starts.get(partition, 0), end - 1) for partition, end in ends.items())
    return sorted(it for it in ranges if it.first <= it.last)


def below(ranges: Iterable[OffsetRange], ends: Mapping[int, int]) -> list[OffsetRange]:
    """The offsets of `ranges` that come before these ends."""
    cut = (it._replace(last=min(it.last, ends.get(it.partition, 0) - 1)) for it in merged(ranges))
    return [it for it in cut if it.first <= it.last]


def listed(ranges: Iterable[OffsetRange]) -> str:
    return ", ".join(map(str, ranges))


def as_setting(ranges: Iterable[OffsetRange]) -> str:
    return f"training.skip = {json.dumps([str(it) for it in merged(ranges)])}"
