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
    from nbstream.events.results import answer
    from nbstream.model.fields import names_in, without
    from nbstream.snapshots.files import naming
    from nbstream.snapshots.history import snapshot_at

    settings, snapshot = settings_from(config), snapshot_at(path)
    with naming(path):
        model = snapshot.model()
    if not model.classes:
        raise NbstreamError(f"the model {path} has learned nothing")
    with Inputs(settings, label, event_id, ignore) as inputs:
        for number, batch in enumerate(inputs.batches(file, needs_label=False)):
            questions = batch.shape.questions(batch.documents, batch.refused, settings.output.include)
            if inputs.ignored:
                questions.features = without(questions.features, inputs.ignored)
            results = answer(model, questions, settings.output, {})
            inputs.report(batch, results.refused)
            kept = [at for at in range(len(results.values)) if at not in results.refused]
            if (
                number == 0
                and kept
                and (unknown := set(names_in(questions.features[kept[0]])) - model.store.fields.keys())
            ):
                say(f"warning: the model does not know these fields: {', '.join(sorted(unknown)[:20])}")
            sys.stdout.buffer.write(b"\n".join([*(results.values[at] for at in kept), b""]))
            sys.stdout.buffer.flush()
    inputs.finish()
