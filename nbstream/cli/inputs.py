"""Reading the files that a command names, with a progress bar, and reporting their bad lines."""

import io
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Self, cast

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from nbstream.codecs.envelope import FLAT, Envelope
from nbstream.codecs.files import FileBatch, read_batches
from nbstream.errors import BadEventError, NbstreamError
from nbstream.events.batch import LEARN, Errors, EventBatch
from nbstream.model.settings import ModelSettings, declared_kind
from nbstream.printable import printable
from nbstream.settings import Settings

_MAX_LINES_REPORTED, _MAX_NAMES_SHOWN = 20, 50


class Inputs:
    """On leaving, says what was skipped. `finish` then sets the exit status."""

    def __init__(self, settings: Settings, label: str | None, event_id: str | None, ignore: list[str] | None) -> None:
        self.ignored = dict.fromkeys((name.strip() for it in ignore or () for name in it.split(",")), "ignore")
        self.model_settings = ModelSettings.parse(
            settings.model.plain() | {"fields": settings.model.fields | self.ignored}
        )
        events = settings.events.model_copy(update={key: it for key, it in (("label", label), ("id", event_id)) if it})
        self._nested = Envelope.of(events, settings.output.include)
        self._flat = Envelope.of(events.model_copy(update={"features": FLAT}), settings.output.include)
        self._read = partial(read_batches, may_be_flat="features" not in events.model_fields_set)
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
            for number, batch in enumerate(
                self._read(stream, self._name, self._nested, self._flat, needs_label=needs_label)
            ):
                if number == 0:
                    self._check_names(batch, needs_label)
                yield batch
                if size and not stream.closed:
                    self._progress.update(task, completed=stream.tell())

    def _check_names(self, first: FileBatch, needs_label: bool) -> None:
        """A mistyped name matches nothing in a file's first events."""
        paths, batch = first.envelope.paths, first.to_score()
        is_object = batch.parts["features"]["depth"] > 0
        if needs_label and is_object.sum() > 1 and not batch.parts["label"]["depth"].any():
            found = ", ".join(sorted(self._flat.to_score(first.records).field_names())[:_MAX_NAMES_SHOWN])
            raise NbstreamError(f"{self._name} has no {paths.label!r}: name the label with --label. It has: {found}")
        if self._is_id_given and not batch.parts["id"]["depth"].any():
            say(f"warning: --id {paths.id} matches nothing at the start of {self._name}")
        names = batch.field_names() if self.ignored else set()
        for pattern in self.ignored:
            if not any(declared_kind(it, {pattern: "ignore"}) for it in names):
                say(f"warning: --ignore {pattern} matches no field at the start of {self._name}")

    def is_ignored(self, name: str) -> bool:
        return declared_kind(name, self.ignored) is not None

    def labelled(self, file: str, route: int = LEARN) -> Iterator[tuple[EventBatch, Sequence[int]]]:
        """Each batch, with its events' line numbers."""
        for it in self.batches(file, needs_label=True):
            yield it.to_learn(route, revisable=self.model_settings.revisions > 0), it.lines

    def report(self, lines: Sequence[int], errors: Errors) -> None:
        self.report_lines({lines[at]: error for at, error in errors.items()})

    def report_lines(self, errors: Mapping[int, BadEventError]) -> None:
        for line in sorted(errors):
            if errors[line].reason == "blank_label":
                self.blank_labels += 1
                continue
            self.bad_lines += 1
            if self.bad_lines <= _MAX_LINES_REPORTED:
                say(f"{self._name}, line {line}: {errors[line]}")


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
