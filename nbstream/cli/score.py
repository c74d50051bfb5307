import sys
from typing import Annotated

import typer

from nbstream.cli.options import Config, File, Id, Ignore, Label, settings_from
from nbstream.errors import NbstreamError


def score(
    file: File,
    path: Annotated[str, typer.Option("--model", help="A snapshot file, or a worker's snapshot location.")],
    label: Label = None,
    event_id: Id = None,
    ignore: Ignore = None,
    config: Config = None,
) -> None:
    """Score a file's events: one JSON result a line."""
    from nbstream.cli.inputs import Inputs, say
    from nbstream.codecs.json_writer import result_labels, write_results
    from nbstream.snapshots.files import naming
    from nbstream.snapshots.history import snapshot_at

    settings, snapshot = settings_from(config), snapshot_at(path)
    with naming(path):
        model = snapshot.model()
    if not model.classes:
        raise NbstreamError(f"the model {path} has learned nothing")
    output = settings.output
    with Inputs(settings, label, event_id, ignore) as inputs:
        for number, records in enumerate(inputs.batches(file, needs_label=False)):
            batch = records.to_score().without(inputs.is_ignored) if inputs.ignored else records.to_score()
            predictions = model.predict(batch, output.top, output.explain)
            results = write_results(batch, predictions, result_labels(predictions, output.min_confidence))
            inputs.report(records.lines, batch.errors)
            if number == 0 and (unknown := batch.field_names(0, 1) - set(model.field_names)):
                say(f"warning: the model does not know these fields: {', '.join(sorted(unknown)[:20])}")
            sys.stdout.buffer.write(b"\n".join([*filter(None, results), b""]))
            sys.stdout.buffer.flush()
    inputs.finish()
