"""Predictions to one JSON result for each event. Formatting each in Python would cost as much as scoring it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import orjson

from nbstream.codecs.json_fallback import dumps
from nbstream.codecs.json_reader import values_of
from nbstream.errors import BadEventError
from nbstream.events.batch import SCORE, EventBatch
from nbstream.events.predictions import Explanations, Predictions
from nbstream.jit import ABSENT, Array, inline, kernel, step

_ID, _LABEL, _CONFIDENCE, _SCORES, _PARTITION, _OFFSET, _NULL, _FIELD, _VALUE, _AND, _CONTRIBUTION, _EXPLANATION = (
    np.frombuffer(it, np.uint8)
    for it in (
        *(b'{"id":', b',"label":', b',"confidence":', b',"scores":{', b',"partition":', b',"offset":', b"null"),
        *(b'{"field":', b',"value":"', b" & ", b'","contribution":', b',"explanation":['),
    )
)
_COMMA, _COLON, _CLOSE_OBJECT, _CLOSE_ARRAY, _NEWLINE, _ZERO = b",:}]\n0"
_ROW_BYTES, _REASON_BYTES = 200, 50  # at most, for what every row and every reason has


class _Pieces(NamedTuple):
    """Piece i is the text from bounds[i] up to bounds[i + 1]."""

    text: Array
    bounds: Array


def _pieces(pieces: list[bytes]) -> _Pieces:
    return _Pieces(np.frombuffer(b"".join(pieces), np.uint8), np.array([0, *map(len, pieces)]).cumsum())


def _numbers(values: Array) -> Array:
    """Each is followed by a comma."""
    return np.frombuffer(orjson.dumps(values.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1] + b",", np.uint8)


def result_labels(predictions: Predictions, min_confidence: float) -> Array:
    """Each event's best class, or ABSENT where the model is not confident enough."""
    return np.where(predictions.top_scores[:, 0] >= min_confidence, predictions.top_classes[:, 0], ABSENT)


def write_results(
    batch: EventBatch,
    predictions: Predictions,
    labels: Array,
    partitions: Sequence[int] = (),
    offsets: Sequence[int] = (),
) -> list[bytes]:
    """One for each event; empty for those that were not scored."""
    included = _included(batch)
    explained = _explanations(batch, predictions.explanations) if predictions.explanations else _pieces([])
    names, scores = _pieces(list(map(orjson.dumps, predictions.classes))), _numbers(predictions.top_scores)
    trained, ids = np.frombuffer(b'},"trained":%d' % predictions.trained, np.uint8), batch.parts["id"].copy()
    places = np.array([partitions, offsets], np.int64)
    row_bytes = _ROW_BYTES + (predictions.top_scores.shape[1] + 1) * (int(np.diff(names.bounds).max()) + 1)
    size = len(batch) * row_bytes + len(batch.text) + len(scores) + len(included.text) + len(explained.text)
    out = np.empty(size, np.uint8)
    columns = labels, predictions.top_classes, scores, trained, places, included, explained
    end = _write_rows(out, batch.routes, batch.text, ids, names, *columns)
    return out[:end].tobytes().split(b"\n")[:-1]


def _included(batch: EventBatch) -> _Pieces:
    rows: list[bytes] = []
    columns = [values_of(batch.text, spans) for spans in batch.included.values()]
    for position, values in enumerate(zip(*columns, strict=True)):
        try:
            rows.append(b"," + dumps(dict(zip(batch.included, values, strict=True)))[1:-1])
        except BadEventError as error:
            rows.append(b"")
            batch.refuse(position, error)
    return _pieces(rows)


def _explanations(batch: EventBatch, explanations: Explanations) -> _Pieces:
    reasons, names = explanations.reasons, _pieces(list(map(orjson.dumps, explanations.names)))
    contributions, bounds = _numbers(reasons["contribution"].copy()), np.empty(len(batch) + 1, np.int64)
    lengths = np.diff(names.bounds)[reasons["name"]] + reasons["stop"] - reasons["start"] + _REASON_BYTES
    lengths += reasons["second_stop"] - reasons["second_start"]
    out = np.empty(lengths.sum() + len(contributions) + _REASON_BYTES * len(batch), np.uint8)
    _write_reasons(out, bounds, batch.text, reasons, explanations.bounds, names, contributions)
    out.flags.writeable = False  # as other pieces are, so that one compiled kernel serves all
    return _Pieces(out[: bounds[-1]], bounds)


@inline
def _put_span(out: Array, at: int, text: Array, start: int, stop: int) -> int:
    for i in range(stop - start):
        out[np.uint64(at + i)] = text[np.uint64(start + i)]
    return at + stop - start


@inline
def _put(out: Array, at: int, text: Array) -> int:
    return _put_span(out, at, text, 0, len(text))


@inline
def _put_byte(out: Array, at: int, byte: int) -> int:
    out[np.uint64(at)] = byte
    return at + 1


@step
def _put_piece(out: Array, at: int, pieces: _Pieces, i: int) -> int:
    """Nothing, if there are no pieces."""
    return _put_span(out, at, pieces.text, pieces.bounds[i], pieces.bounds[i + 1]) if len(pieces.bounds) > 1 else at


@inline
def _put_number(out: Array, at: int, numbers: Array, start: int) -> tuple[int, int]:
    """Also returns where the next number starts."""
    while numbers[np.uint64(start)] != _COMMA:
        at, start = _put_byte(out, at, numbers[np.uint64(start)]), start + 1
    return at, start + 1


@inline
def _put_whole_number(out: Array, at: int, number: int) -> int:
    digits, rest = 1, number // 10
    while rest:
        digits, rest = digits + 1, rest // 10
    for i in range(digits):
        out[np.uint64(at + digits - 1 - i)], number = _ZERO + number % 10, number // 10
    return at + digits


@kernel
def _write_rows(
    out: Array,
    routes: Array,
    text: Array,
    ids: Array,
    names: _Pieces,
    labels: Array,
    top_classes: Array,
    scores: Array,
    trained: Array,
    places: Array,
    included: _Pieces,
    explained: _Pieces,
) -> int:
    at = score = 0
    for i in range(len(routes)):
        start = at
        at = _put(out, _put_span(out, _put(out, at, _ID), text, ids[i]["start"], ids[i]["stop"]), _LABEL)
        at = _put(out, at, _NULL) if labels[i] == ABSENT else _put_piece(out, at, names, labels[i])
        at = _put(out, _put_number(out, _put(out, at, _CONFIDENCE), scores, score)[0], _SCORES)
        for rank in range(top_classes.shape[1]):
            at = _put_piece(out, _put_byte(out, at, _COMMA) if rank else at, names, top_classes[i, rank])
            at, score = _put_number(out, _put_byte(out, at, _COLON), scores, score)
        at = _put(out, at, trained)
        if places.shape[1]:
            at = _put_whole_number(out, _put(out, at, _PARTITION), places[0, i])
            at = _put_whole_number(out, _put(out, at, _OFFSET), places[1, i])
        at = _put_byte(out, _put_piece(out, _put_piece(out, at, included, i), explained, i), _CLOSE_OBJECT)
        at = _put_byte(out, at if routes[i] == SCORE else start, _NEWLINE)
    return at


@kernel
def _write_reasons(
    out: Array, ends: Array, text: Array, reasons: Array, bounds: Array, names: _Pieces, contributions: Array
) -> None:
    at = contribution = ends[0] = 0
    for i in range(len(bounds) - 1):
        at = _put(out, at, _EXPLANATION)
        for r in range(bounds[i], bounds[i + 1]):
            reason, at = reasons[r], _put_byte(out, at, _COMMA) if r > bounds[i] else at
            at = _put(out, _put_piece(out, _put(out, at, _FIELD), names, reason["name"]), _VALUE)
            at = _put_span(out, at, text, reason["start"], reason["stop"])
            if reason["second_stop"]:
                at = _put_span(out, _put(out, at, _AND), text, reason["second_start"], reason["second_stop"])
            at, contribution = _put_number(out, _put(out, at, _CONTRIBUTION), contributions, contribution)
            at = _put_byte(out, at, _CLOSE_OBJECT)
        ends[i + 1] = at = _put_byte(out, at, _CLOSE_ARRAY)
