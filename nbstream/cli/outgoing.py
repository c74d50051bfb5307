"""A file's events as records in the topics' own envelope."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from nbstream.cli.inputs import Inputs
from nbstream.codecs.envelope import Envelope, Paths
from nbstream.codecs.files import FileBatch
from nbstream.codecs.json_fallback import dumps
from nbstream.codecs.json_reader import values_of
from nbstream.errors import BadEventError
from nbstream.events.batch import EventBatch


class Outgoing(NamedTuple):
    line: int
    key: bytes | None
    value: bytes


def outgoing(inputs: Inputs, file: str, target: Envelope, *, with_labels: bool) -> Iterator[list[Outgoing]]:
    """A line that already has that envelope goes as it is, with whatever else it holds."""
    for lines in inputs.batches(file, needs_label=with_labels):
        source = lines.envelope.paths
        batch = _labelled(lines, inputs.model_settings.revisions > 0) if with_labels else lines.to_score()
        goes_as_it_is = source == target.paths and not (lines.is_csv or inputs.ignored)
        ids = values_of(batch.text, batch.parts["id"])
        features = [] if goes_as_it_is else values_of(batch.text, batch.parts["features"])
        hidden = {source.within_features(it) for it in source[1:] if it}

        def is_left_out(name: str, hidden: set[str | None] = hidden) -> bool:
            return name in hidden or (bool(inputs.ignored) and inputs.is_ignored(name))

        records = []
        for at in (it for it in range(len(batch)) if it not in batch.errors):
            try:
                if goes_as_it_is:
                    value = lines.records[at].strip()
                else:
                    kept = _without(features[at], is_left_out) if batch.parts["features"]["depth"][at] else None
                    value = dumps(_event(target.paths, batch, at, kept, ids[at]))
                records.append(Outgoing(lines.lines[at], None if ids[at] is None else str(ids[at]).encode(), value))
            except BadEventError as error:
                batch.refuse(at, error)
        inputs.report(lines.lines, batch.errors)
        yield records


def _labelled(lines: FileBatch, revisable: bool) -> EventBatch:
    """An id with only a label is a correction, whether or not this command has been told of `model.revisions`."""
    batch, corrections = lines.to_learn(revisable=False), lines.to_learn(revisable=True)
    has_features = corrections.parts["features"]["depth"] > 0
    # A CSV row with blank cells is an event with nothing in it, unless the file has no other columns.
    may_be_bare = revisable or not (lines.is_csv and len(batch.values))
    is_correction = (corrections.parts["id"]["start"] > 0) & (revisable | (~has_features & may_be_bare))
    batch.labels = [corrections.labels[at] if it else batch.labels[at] for at, it in enumerate(is_correction)]
    batch.parts["features"]["depth"][is_correction & ~has_features] = 0
    batch.errors = {at: it for at, it in batch.errors.items() if not is_correction[at]}
    batch.errors |= {at: it for at, it in corrections.errors.items() if is_correction[at]}
    return batch


def _without(value: Any, is_left_out: Callable[[str], bool], prefix: str = "") -> Any:
    if isinstance(value, list):
        return [_without(inner, is_left_out, prefix) for inner in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _without(it, is_left_out, f"{prefix}{key}.") for key, it in value.items() if not is_left_out(prefix + key)
    }


def _event(paths: Paths, batch: EventBatch, at: int, features: dict[str, Any] | None, event_id: object) -> object:
    event = features or {} if paths.is_flat else {}
    weight = batch.weights[at] if batch.weights else None
    for path, value in (
        (None if paths.is_flat else paths.features, features),
        (paths.id, event_id),
        (paths.weight, weight),
    ):
        if path and value is not None:
            _place(event, path, value)
    if batch.labels:
        _place(event, paths.label, batch.labels[at])  # also if null, which withdraws the event
    return event


def _place(event: dict[str, Any], path: str, value: object) -> None:
    *parents, key = path.split(".")
    for parent in parents:
        if not isinstance(event.get(parent), dict):
            event[parent] = {}
        event = event[parent]
    event[key] = value
