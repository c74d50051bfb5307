"""Tables and JSON on standard output."""

import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import orjson
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from nbstream.printable import printable

NO_EVIDENCE = {
    "clock": "runs like a clock",
    "one value": "always the same value",
    "no repeats": "values hardly repeat",
    "unrelated": "no help so far",
}
_MAX_NAMES = 10


def console() -> Console:
    """Users' text is never taken for markup."""
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 120)


def table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """A column whose name starts with > is aligned to the right."""
    result = Table(title=Text(title, "bold"), title_justify="left", box=box.SIMPLE_HEAD, min_width=len(title))
    for column in columns:
        result.add_column(
            column.removeprefix(">"), justify="right" if column.startswith(">") else "left", overflow="fold"
        )
    for row in rows:
        result.add_row(*(Text(printable(cell)) for cell in row))
    return result


def percent(share: float) -> str:
    return "-" if math.isnan(share) else f"{share:.1%}"


def without_evidence(fields: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """A line for each reason that gets no warning."""
    for reason in ("one value", "unrelated"):
        if names := [repr(it["name"]) for it in fields if it["no_evidence"] == reason]:
            more = f" and {len(names) - _MAX_NAMES} more" if len(names) > _MAX_NAMES else ""
            yield f"no evidence ({NO_EVIDENCE[reason]}): {', '.join(names[:_MAX_NAMES])}{more}"


def print_json(value: object) -> None:
    sys.stdout.buffer.write(orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_APPEND_NEWLINE))
