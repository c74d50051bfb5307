from pathlib import Path
from typing import Annotated

import typer

from nbstream.cli.options import FILE_HELP, Config, Id, Ignore, Label, settings_from
from nbstream.errors import NbstreamError


def train(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=FILE_HELP)],
    path: Annotated[Path, typer.Option("--model", help="The snapshot file to write.")],
    label: Label = None,
    event_id: Id = None,
    ignore: Ignore = None,
    config: Config = None,
) -> None:
    """Learn from files and write a snapshot."""
    from nbstream.cli.inputs import Inputs, say
    from nbstream.display import without_evidence
    from nbstream.model.model import Model
    from nbstream.snapshots.files import check_replaceable, save_file

    check_replaceable(path)
    with Inputs(settings_from(config), label, event_id, ignore) as inputs:
        model = Model(inputs.model_settings)
        for file in files:
            for batch, lines in inputs.labelled(file):
                inputs.report(lines, model.learn(batch).errors)
    if not model.trained:
        raise NbstreamError("there is no labelled event to learn, so no model was written")
    save_file(model, path)
    fields = model.field_report()
    for message in (*without_evidence(fields), *(f"warning: {it}" for it in model.warnings(fields))):
        say(message)
    say(f"learned {model.trained:,} events of {len(model.classes)} classes into {path}")
    inputs.finish()
