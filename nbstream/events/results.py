"""Scoring a batch of events, and its results as JSON."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from nbstream.events.shapes import Questions
from nbstream.model.examples import Refusals, Scores, fault_error
from nbstream.model.explaining import explain
from nbstream.model.kernels.scanner import TOO_DEEP
from nbstream.model.kernels.scoring import rank
from nbstream.model.kernels.state import ABSENT, Array
from nbstream.model.model import Model
from nbstream.settings import OutputSettings


@dataclass(slots=True)
class Results:
    """One entry for each event. Those of refused events mean nothing."""

    values: list[bytes]
    labels: Array  # class numbers; ABSENT where the model is not confident enough
    confidences: Array
    scores: Scores
    refused: Refusals


def answer(
    model: Model, questions: Questions, output: OutputSettings, whereabouts: dict[str, Sequence[int]]
) -> Results:
    """Results are put together a column at a time: a dict for each would cost more than scoring it."""
    scores = model.score(questions.features)
    refused = scores.refused | questions.refused
    shape = (min(output.top, scores.table.shape[1]), len(scores.table))
    order, best = np.empty(shape, np.intp), np.empty(shape)
    rank(scores.table, order, best)
    labels = np.where(best[0] >= output.min_confidence, order[0], ABSENT)
    names = np.array([*map(orjson.dumps, model.classes), b"null"], object)
    numbers = [orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].split(b",") for row in best]

    template = b'{"id":%b,"label":%b,"confidence":%b,"scores":{' + b",".join([b"%b:%b"] * len(best))
    template += b'},"trained":%d' % model.trained
    columns: list[Iterable[Any]] = [map(orjson.dumps, questions.ids), names[labels].tolist(), numbers[0]]
    for ranked_names, ranked_numbers in zip(names[order].tolist(), numbers, strict=True):
        columns += ranked_names, ranked_numbers
    for key, positions in whereabouts.items():
        template += b',"%b":%%d' % key.encode()
        columns.append(positions)
    extras = dict(questions.included)
    if output.explain:
        events = enumerate(zip(questions.features, scores.table, strict=True))
        extras["explanation"] = [None if i in refused else explain(model, *it, output.explain) for i, it in events]
    for key, values in extras.items():
        template += b",%b:%%b" % orjson.dumps(key).replace(b"%", b"%%")
        columns.append([_json(value, position, refused) for position, value in enumerate(values)])
    return Results(list(map((template + b"}").__mod__, zip(*columns, strict=True))), labels, best[0], scores, refused)


def _json(value: object, position: int, refused: Refusals) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:  # orjson reads deeper JSON than it writes
        refused.setdefault(position, fault_error(TOO_DEEP))
        return b"null"
