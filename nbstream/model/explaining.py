"""Why an event got its label."""

from collections import defaultdict
from typing import TypedDict

import numpy as np
import orjson

from nbstream.model.examples import serialise
from nbstream.model.kernels.scoring import explain_terms
from nbstream.model.kernels.state import ABSENT, Array
from nbstream.model.model import Model

_MAX_VALUE_CHARACTERS = 80


class Reason(TypedDict):
    field: str
    value: str
    contribution: float


def explain(model: Model, item: object, scores: Array, limit: int | None = None) -> list[Reason]:
    """The values that moved the best class's lead over the second best, strongest first."""
    if len(scores) < 2:
        return []
    store, (text, _) = model.store, serialise([item])
    winner, rival = np.argsort(-scores, kind="stable")[:2].tolist()
    work, contributions = store.work, np.empty(len(store.work.terms))
    explain_terms(store.state, work, text, winner, rival, contributions)
    event, raw = work.event[0], text.tobytes()
    fields = store.state.slots["field"][work.atoms["slot"][: event["atoms"]]].tolist()
    spans, terms = work.spans[: event["atoms"]].tolist(), work.terms[: event["terms"]]
    values = [(field, raw[start:stop]) for field, (start, stop) in zip(fields, spans, strict=True)]
    # A number and its exact value, or a word that is also the whole value, are one reason.
    totals: dict[tuple[tuple[int, bytes], ...], float] = defaultdict(float)
    columns = terms["atom"].tolist(), terms["partner"].tolist(), contributions[: len(terms)].tolist()
    for atom, partner, contribution in zip(*columns, strict=True):
        if contribution:
            totals[(values[atom],) if partner == ABSENT else (values[atom], values[partner])] += contribution
    return [
        Reason(
            field=" & ".join(store.field_names[field] for field, _ in parts),
            value=" & ".join(orjson.loads(b'"%b"' % value)[:_MAX_VALUE_CHARACTERS] for _, value in parts),
            contribution=contribution,
        )
        for parts, contribution in sorted(totals.items(), key=lambda it: -abs(it[1]))[:limit]
    ]
