"""Ranges of a topic's offsets, as `training.skip` lists them."""

import re
from collections.abc import Iterable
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
