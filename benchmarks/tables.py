"""Figures as Markdown."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple


class Target(NamedTuple):
    """A bound, and how to write a figure that is held against it."""

    bound: float
    is_minimum: bool
    form: str

    def __str__(self) -> str:
        return f"{'≥' if self.is_minimum else '≤'} {self.bound:g}{self.form.partition('}')[2]}"

    def judge(self, figure: float) -> str:
        is_met = figure >= self.bound if self.is_minimum else figure <= self.bound
        return self.form.format(figure) + ("" if is_met else " **missed**")

    def row(self, what: str, figure: float) -> list[str]:
        return [what, self.judge(figure), str(self)]


def at_least(bound: float, form: str = "{:.2f}×") -> Target:
    return Target(bound, True, form)


def at_most(bound: float, form: str = "{:.2f}×") -> Target:
    return Target(bound, False, form)


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    if rows := list(rows):
        lines = [f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows)]
        print(f"### {title}\n", *lines, "", sep="\n", flush=True)


def verdicts(title: str, rows: Iterable[Sequence[object]]) -> None:
    table(title, ("", "measured", "target"), rows)


def environment(*packages: str, others: Iterable[str] = ()) -> None:
    """The hardware and the versions."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    versions = [f"{name} {version(name)}" for name in ("nbstream", "numba", *packages)]
    print(
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, {memory:.0f} GB.",
        f"Python {platform.python_version()}, {', '.join([*versions, *others])}.\n",
        flush=True,
    )
