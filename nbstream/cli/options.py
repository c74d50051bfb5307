"""The options that commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from nbstream.settings import Settings

FILE_HELP = "JSON Lines or CSV, plain or gzip; - for standard input."

File = Annotated[str, typer.Argument(metavar="FILE", help=FILE_HELP)]
Config = Annotated[Path | None, typer.Option("--config", "-c", help="A TOML file of settings.")]
Label = Annotated[str | None, typer.Option("--label", help="The label's column or path.")]
Id = Annotated[str | None, typer.Option("--id", help="The id's column or path.")]
Ignore = Annotated[
    list[str] | None, typer.Option("--ignore", help="Fields to leave out: names or globs. May be repeated.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def settings_from(config: Path | None) -> "Settings":
    from nbstream.settings import load_settings

    return load_settings(config, os.environ)
