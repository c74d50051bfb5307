"""Reading the files that a command names, with a progress bar, and reporting their bad lines."""

import io
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self, cast

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from nbstream.errors import BadEventError, NbstreamError
from nbstream.events.files import FileBatch, read_batches
from nbstream.events.paths import column, holder
from nbstream.events.shapes import Labelled
from nbstream.model.examples import Refusals
from nbstream.model.fields import declared_kind, names_in
from nbstream.model.kernels.state import IGNORED
from nbstream.model.settings import ModelSettings
from nbstream.printable import printable
from nbstream.settings import Settings

_MAX_LINES_REPORTED, _MAX_NAMES_SHOWN, _EVENTS_SAMPLED = 20, 50, 200


class Inputs:
    """On leaving, says what was skipped. `finish` then sets the exit status."""

    def __init__(self, settings: Settings, label: str | None, event_id: str | None, ignore: list[str] | None) -> None:
        self.ignored = dict.fromkeys((name.strip() for it in ignore or () for name in it.split(",")), "ignore")
        self.model_settings = ModelSettings.parse(
            settings.model.plain() | {"fields": settings.model.fields | self.ignored}
        )
        self._events = settings.events.model_copy(
            update={key: it for key, it in {"label": label, "id": event_id}.items() if it}
        )
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
        )
        self._progress = Progress(
            *columns,
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            disable=not sys.stderr.isatty(),
        )
        self._name, self._is_id_given = "", bool(event_id)
        self.bad_lines = self.blank_labels = 0

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._progress.disable:
            self._progress.stop()
        if self.blank_labels:
            say(f"skipped {self.blank_labels:,} row{'s' * (self.blank_labels > 1)} with a blank label")
        if self.bad_lines:
            shown = f" (the first {_MAX_LINES_REPORTED} are above)" if self.bad_lines > _MAX_LINES_REPORTED else ""
            say(f"error: skipped {self.bad_lines:,} bad line{'s' * (self.bad_lines > 1)}{shown}")

    def finish(self) -> None:
        if self.bad_lines:
            raise typer.Exit(1)

    def batches(self, file: str, *, needs_label: bool) -> Iterator[FileBatch]:
        self._name = "standard input" if file == "-" else file
        with _opened(file) as stream:
            size = Path(file).stat().st_size if file != "-" and stream.seekable() else None
            task = self._progress.add_task(printable(self._name), total=size)
            for number, batch in enumerate(read_batches(stream, self._name, self._events, needs_label=needs_label)):
                if number == 0:
                    self._check_names(batch, needs_label)
                yield batch
                if size and not stream.closed:
                    self._progress.update(task, completed=stream.tell())

    def _check_names(self, batch: FileBatch, needs_label: bool) -> None:
        """A mistyped name matches nothing in a file's first events."""
        paths, documents = batch.shape.settings, batch.documents[:_EVENTS_SAMPLED]
        if needs_label and sum(map(bool, documents)) > 1 and not any(holder(it, paths.label) for it in batch.documents):
            found = ", ".join(sorted(set(names_in(documents)))[:_MAX_NAMES_SHOWN])
            raise NbstreamError(f"{self._name} has no {paths.label!r}: name the label with --label. It has: {found}")
        if self._is_id_given and not any(holder(it, paths.id) for it in documents):
            say(f"warning: --id {paths.id} matches nothing at the start of {self._name}")
        features = documents if paths.is_flat else column(documents, paths.features)
        for pattern in self.ignored:
            if not any(declared_kind(it, {pattern: "ignore"}) == IGNORED for it in names_in(features)):
                say(f"warning: --ignore {pattern} matches no field at the start of {self._name}")

    def labelled(self, file: str) -> Iterator[tuple[FileBatch, Labelled]]:
        """Events that cannot be taken apart are reported here."""
        for batch in self.batches(file, needs_label=True):
            labelled = batch.shape.labelled(batch.documents, batch.refused, revisable=self.model_settings.revisions > 0)
            self.report(batch, labelled.refused)
            yield batch, labelled

    def report(self, batch: FileBatch, refused: Refusals) -> None:
        self.report_lines({batch.lines[at]: error for at, error in refused.items()})

    def report_lines(self, refused: Mapping[int, BadEventError]) -> None:
        for line in sorted(refused):
            if refused[line].reason == "blank_label":
                self.blank_labels += 1
                continue
            self.bad_lines += 1
            if self.bad_lines <= _MAX_LINES_REPORTED:
                say(f"{self._name}, line {line}: {refused[line]}")


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


@contextmanager
def _opened(file: str) -> Iterator[io.BufferedReader]:
    try:
        stream = cast("io.BufferedReader", sys.stdin.buffer) if file == "-" else Path(file).open("rb")  # noqa: SIM115
    except OSError as error:
        raise NbstreamError(f"cannot read {file}: {error.strerror}") from None
    with stream:
        yield stream
