"""Scoring a batch of events, and its results as JSON."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import orjson

from nbstream.events.shapes import Questions
from nbstream.events.weaving import Column, constant, numbers, scalars, woven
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
    scores = model.score(questions.features)
    refused = scores.refused | questions.refused
    shape = (min(output.top, scores.table.shape[1]), len(scores.table))
    order, best = np.empty(shape, np.intp), np.empty(shape)
    rank(scores.table, order, best)
    labels = np.where(best[0] >= output.min_confidence, order[0], ABSENT)
    names, confidences = scalars([*model.classes, None]), numbers(best[0])
    columns = [constant(b'{"id":'), scalars(questions.ids), constant(b',"label":')]
    columns += names._replace(picks=labels % names.length), constant(b',"confidence":'), confidences
    for place, ranked in enumerate(order):
        columns += constant(b"," if place else b',"scores":{'), names._replace(picks=ranked), constant(b":")
        columns.append(numbers(best[place]) if place else confidences)
    columns.append(constant(b'},"trained":%d' % model.trained))
    for key, positions in whereabouts.items():
        columns += constant(b',"%b":' % key.encode()), numbers(positions)
    extras = dict(questions.included)
    if output.explain:
        events = enumerate(zip(questions.features, scores.table, strict=True))
        extras["explanation"] = [None if i in refused else explain(model, *it, output.explain) for i, it in events]
    for key, values in extras.items():
        pieces = [_json(value, position, refused) for position, value in enumerate(values)]
        columns += constant(b",%b:" % orjson.dumps(key)), Column(b"\n".join(pieces), len(pieces))
    return Results(woven([*columns, constant(b"}")], len(labels)), labels, best[0], scores, refused)


def _json(value: object, position: int, refused: Refusals) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:  # orjson reads deeper JSON than it writes
        refused.setdefault(position, fault_error(TOO_DEEP))
        return b"null"
