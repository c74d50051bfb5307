"""A file's events as records in the topics' own shape."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

from nbstream.cli.inputs import Inputs
from nbstream.errors import BadEventError
from nbstream.events.paths import column
from nbstream.events.shapes import Shape
from nbstream.model.examples import to_json
from nbstream.model.fields import without
from nbstream.settings import EventSettings


class Outgoing(NamedTuple):
    line: int
    key: bytes | None
    value: bytes


def outgoing(inputs: Inputs, file: str, events: EventSettings, *, with_labels: bool) -> Iterator[list[Outgoing]]:
    """A line that already has that shape goes as it is, with whatever else it holds."""
    target = Shape(events)
    for batch in inputs.batches(file, needs_label=with_labels):
        ids = column(batch.documents, batch.shape.settings.id)
        parts: tuple[Sequence[Any] | None, ...]
        if with_labels:
            labelled = batch.shape.labelled(
                batch.documents, batch.refused, revisable=inputs.model_settings.revisions > 0
            )
            positions, refused, examples = labelled.positions, labelled.refused, labelled.examples
            parts = examples.features, examples.labels, examples.weights
        else:
            questions = batch.shape.questions(batch.documents, batch.refused)
            positions, refused = ([at for at in range(len(ids)) if at not in questions.refused], questions.refused)
            parts = [questions.features[at] for at in positions], None, None
        raw = batch.raw if batch.shape.settings.paths() == events.paths() and not inputs.ignored else None
        records = []
        for at, features, label, weight in zip(positions, *(it or repeat(None) for it in parts), strict=False):
            try:
                kept = without(features, inputs.ignored) if inputs.ignored else features
                value = raw[at].strip() if raw else to_json(target.document(kept or {}, ids[at], label, weight))
                records.append(Outgoing(batch.lines[at], None if ids[at] is None else str(ids[at]).encode(), value))
            except BadEventError as error:
                refused[at] = error
        inputs.report(batch, refused)
        yield records
