"""The command line: one module a command. Each imports its heavy parts when it runs, so that --help is quick."""

import sys
from typing import Annotated

import typer

from nbstream import __version__
from nbstream.cli import check, demo, evaluate, inspect, offsets, recover, run, score, send, snapshots, train
from nbstream.errors import NbstreamError
from nbstream.printable import printable

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    run.run,
    demo.demo,
    check.check,
    send.send,
    train.train,
    score.score,
    evaluate.evaluate,
    inspect.inspect,
    snapshots.snapshots,
    offsets.offsets,
    recover.recover,
):
    app.command()(command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"nbstream {__version__}")
        raise typer.Exit


@app.callback()
def _nbstream(
    _: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """A naive Bayes classifier that lives on Kafka.

    Settings come from --config and from NBSTREAM_<SECTION>__<KEY> variables.
    """


def main() -> None:
    try:
        app(prog_name="nbstream")
    except NbstreamError as error:
        sys.exit(f"error: {printable(error)}")
