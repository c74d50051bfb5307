"""CSV as people save it: any common delimiter, a title above the header, blank rows, local number formats."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from nbstream.codecs.envelope import Paths
from nbstream.errors import BadEventError, NbstreamError
from nbstream.events.limits import MAX_EVENT_BYTES

_DELIMITERS = ",;\t|"
_SAMPLE_LINES = 200
_WHOLE = re.compile(r"(0|-?[1-9]\d{0,17})(?:\.0+)?")
_DECIMAL_COMMA = re.compile(r" *-?(\d+|[1-9]\d{0,2}([.\s]\d{3})+)(,\d+)?([eE][-+]?\d+)? *")
_DECIMAL_POINT = re.compile(r" *-?(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)? *")


class CsvReader:
    """Yields each row's line number with a flat event, or with the reason that it is none."""

    def __init__(self, lines: Iterator[str], paths: Paths, *, needs_label: bool) -> None:
        csv.field_size_limit(MAX_EVENT_BYTES)
        sample = list(islice(lines, _SAMPLE_LINES))
        self._delimiter = max(_DELIMITERS, key=lambda it: _regularity(_rows(sample, it)))
        rows = _rows(sample, self._delimiter)
        self._lines, self._paths = chain(sample, lines), paths
        self._header = _find_header(rows, paths.label)
        self._columns = _column_names(self._header, paths)
        if needs_label and paths.label not in self._columns:
            found = ", ".join(filter(None, self._columns))
            raise NbstreamError(
                f"there is no column {paths.label!r}: name the label with --label. The columns are: {found}"
            )
        self._number = _number_reader(chain.from_iterable(rows), self._delimiter)

    def __iter__(self) -> Iterator[tuple[int, dict[str, Any] | BadEventError]]:
        reader = csv.reader(self._lines, delimiter=self._delimiter, skipinitialspace=True, strict=True)
        has_begun = False
        while True:
            line = reader.line_num + 1
            try:
                if (row := next(reader, None)) is None:
                    return
                if row == self._header:  # it comes again in files that were joined
                    has_begun = True
                elif has_begun and "".join(row).strip():
                    yield line, self._event(row)
            except csv.Error as error:
                if has_begun:
                    yield (line, BadEventError("invalid_csv", f"the row is not valid CSV ({error}): check its quotes"))
            except BadEventError as error:
                yield line, error

    def _event(self, row: list[str]) -> dict[str, Any]:
        width, paths = len(self._columns), self._paths
        if len(row) < width or "".join(row[width:]).strip():
            problem = f"the row has {len(row)} cells, but the header has {width}"
            raise BadEventError("invalid_csv", f"{problem}: quote cells that hold a {self._delimiter!r}")
        event: dict[str, Any] = dict(zip(self._columns, self._number(row), strict=False))
        event.pop("", None)  # a column with no name, such as a data frame's index
        if (label := event.get(paths.label)) is not None:
            label = label.strip()
            event[paths.label] = label.lower() if label.lower() in ("true", "false") else _whole(label)
        if (event_id := event.get(paths.id)) is not None:
            event[paths.id] = _whole(event_id.strip()) if event_id.strip() else None
        if paths.weight in event:
            event[paths.weight] = _weight(event[paths.weight])
        return event


def _rows(lines: list[str], delimiter: str) -> list[list[str]]:
    try:
        return [row for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True) if "".join(row).strip()]
    except csv.Error:
        return []


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    return max(Counter(map(len, rows)).items(), key=lambda it: it[::-1], default=(0, 0))


def _regularity(rows: list[list[str]]) -> tuple[int, int]:
    width, count = _usual_width(rows)
    return (count, width) if width > 1 else (0, 0)


def _find_header(rows: list[list[str]], label: str) -> list[str]:
    """The first row that names the label, or else the first that fills most of the table's width."""
    if not rows:
        raise NbstreamError("there are no rows: give JSON Lines, or CSV with a header")
    width = _usual_width(rows)[0]
    full = [row for row in rows if 2 * sum(bool(cell.strip()) for cell in row) > width]
    naming_the_label = (row for row in full[:10] if label.casefold() in (cell.strip().casefold() for cell in row))
    return next(chain(naming_the_label, (row for row in full if len(row) >= width), rows))


def _column_names(header: list[str], paths: Paths) -> list[str]:
    names = [cell.strip() for cell in header]
    while not names[-1]:
        names.pop()
    for wanted in {paths.label, paths.id, paths.weight or ""} - set(names):
        names = [wanted if name.casefold() == wanted.casefold() else name for name in names]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise NbstreamError(
            f"two columns are called {repeated[0]!r}: rename one, or add a header if the first row is data"
        )
    return names


def _number_reader(cells: Iterable[str], delimiter: str) -> Callable[[list[str]], list[str]]:
    """Rewrites 1.234,5 or 1,234.5 as 1234.5. Numbers that can be read only one way say which the file uses."""
    readings = {(bool(_DECIMAL_COMMA.fullmatch(it)), bool(_DECIMAL_POINT.fullmatch(it))) for it in cells}
    if delimiter != "," and (True, False) in readings and (False, True) not in readings:
        return lambda row: [
            re.sub(r"[.\s]", "", it).replace(",", ".") if _DECIMAL_COMMA.fullmatch(it) else it for it in row
        ]
    has_decimal_points = delimiter == "," or (False, True) in readings

    def read(cell: str) -> str:
        is_comma, is_point = _DECIMAL_COMMA.fullmatch(cell), _DECIMAL_POINT.fullmatch(cell)
        if is_point and is_comma and not has_decimal_points:
            problem = f"{cell.strip()} may have a decimal comma or a thousands separator"
            raise BadEventError("invalid_csv", f"{problem}: save numbers with a decimal point and no separators")
        if is_point:
            return cell.replace(",", "")
        return cell.replace(".", "").replace(",", ".") if is_comma and not has_decimal_points else cell

    return lambda row: [read(it) if "," in it else it for it in row] if "," in "".join(row) else row


def _whole(cell: str) -> int | str:
    return int(match[1]) if (match := _WHOLE.fullmatch(cell)) else cell


def _weight(cell: str) -> float | str | None:
    try:
        return float(cell) if math.isfinite(float(cell)) else cell
    except ValueError:
        return cell.strip() or None
