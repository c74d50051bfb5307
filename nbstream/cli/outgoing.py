"""A file's events as records in the topics' own envelope."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from nbstream.cli.inputs import Inputs
from nbstream.codecs.envelope import Envelope, Paths
from nbstream.codecs.files import FileBatch
from nbstream.codecs.json_fallback import dumps
from nbstream.codecs.json_reader import values_of
from nbstream.codecs.objects import without_fields
from nbstream.errors import BadEventError
from nbstream.events.batch import EventBatch


class Outgoing(NamedTuple):
    line: int
    key: bytes | None
    value: bytes


class _Event(NamedTuple):
    features: dict[str, Any] | None  # None in a correction that has only an id and a label
    id: object
    label: str | None  # None withdraws the event
    weight: float | None


def outgoing(inputs: Inputs, file: str, target: Envelope, *, with_labels: bool) -> Iterator[list[Outgoing]]:
    """A line that already has that envelope goes as it is, with whatever else it holds."""
    for lines in inputs.batches(file, needs_label=with_labels):
        source = lines.envelope.paths
        events = _to_learn(lines, inputs.model_settings.revisions > 0) if with_labels else _events(lines.to_score())
        goes_as_it_is = source == target.paths and not (lines.is_csv or inputs.ignored)
        is_left_out = partial(_is_left_out, inputs, {source.within_features(it) for it in source[1:] if it})
        records, errors = [], {}
        for line, text, event in zip(lines.lines, lines.records, events, strict=True):
            if isinstance(event, BadEventError):
                errors[line] = event
                continue
            try:
                value = text.strip() if goes_as_it_is else _record(target.paths, event, is_left_out, with_labels)
                records.append(Outgoing(line, _key(event.id), value))
            except BadEventError as error:
                errors[line] = error
        inputs.report_lines(errors)
        yield records


def _to_learn(lines: FileBatch, has_revisions: bool) -> list[_Event | BadEventError]:
    """An id with no features is a correction, whether or not this command has been told of `model.revisions`.

    An id with features and a null label is one only under that setting. Without it, the event just has no label yet.
    """
    revisable = lines.to_learn(revisable=True)
    has_id, has_features = revisable.parts["id"]["start"] > 0, revisable.parts["features"]["depth"] > 0
    may_correct = has_id & (has_revisions | ~has_features)
    readings = zip(may_correct, _events(revisable), _events(lines.to_learn(revisable=False)), strict=True)
    return [correction if is_correction else event for is_correction, correction, event in readings]


def _events(batch: EventBatch) -> list[_Event | BadEventError]:
    spans, blanks = batch.parts["features"], [None] * len(batch)
    features = [it if depth else None for it, depth in zip(values_of(batch.text, spans), spans["depth"], strict=True)]
    ids = values_of(batch.text, batch.parts["id"])
    events = map(_Event, features, ids, batch.labels or blanks, batch.weights or blanks)
    return [batch.errors.get(position, event) for position, event in enumerate(events)]


def _key(event_id: object) -> bytes | None:
    return None if event_id is None else event_id.encode() if isinstance(event_id, str) else dumps(event_id)


def _record(paths: Paths, event: _Event, is_left_out: Callable[[str], bool], with_label: bool) -> bytes:
    features = without_fields(event.features, is_left_out)
    record = features or {} if paths.is_flat else {}
    nested = None if paths.is_flat else features
    for path, value in ((paths.features, nested), (paths.id, event.id), (paths.weight, event.weight)):
        if path and value is not None:
            _place(record, path, value)
    if with_label:
        _place(record, paths.label, event.label)  # also if it is null
    return dumps(record)


def _is_left_out(inputs: Inputs, envelope_names: set[str | None], name: str) -> bool:
    return name in envelope_names or (bool(inputs.ignored) and inputs.is_ignored(name))


def _place(event: dict[str, Any], path: str, value: object) -> None:
    *parents, key = path.split(".")
    for parent in parents:
        if not isinstance(event.get(parent), dict):
            event[parent] = {}
        event = event[parent]
    event[key] = value
