"""What a model knows: its fields with their kinds and weights, and the values that tell the classes apart."""

from contextlib import suppress
from typing import TypedDict

import numpy as np
import orjson

from nbstream.jit import ABSENT, Array
from nbstream.model.arrays import IGNORED, NUMBER, PAIR, PHRASES, SPELLING_BYTES
from nbstream.model.counts.store import Store
from nbstream.model.features.bins import MIN_EARNED_WEIGHT

_KINDS = ("category", "number", "number", "text", "text")  # by group
_MAX_CANDIDATES = 50_000


class FieldSummary(TypedDict):
    name: str
    kind: str
    weight: float
    values: int


class TellingValue(TypedDict):
    field: str
    value: str
    events: float
    share: float  # of those events that have the class


def describe_fields(store: Store) -> list[FieldSummary]:
    """Fields and the pairs in use, heaviest first."""
    summaries = []
    tables, is_weighted = store.tables, store.settings.method == "weighted"
    for field, name in enumerate(store.field_names):
        groups, record = tables.groups[store.groups_of(field)], tables.fields[field]
        groups = groups[groups["values"] > 0]
        kind = ", ".join(dict.fromkeys(_KINDS[it] for it in groups["kind"]))
        weight = float(groups["weight"]["average"].sum()) if is_weighted else 1.0
        if record["declared"] == IGNORED or record["is_clock"]:
            kind, weight = "clock" if record["is_clock"] else "ignored", 0.0
        elif record["is_identifier"] and kind == "category":
            kind = "identifier"
        values = int(groups["values"][~np.isin(groups["kind"], (NUMBER, PHRASES))].sum())
        if kind:
            summaries.append(FieldSummary(name=name, kind=kind, weight=weight, values=values))
    for pair in tables.groups[: store.header["pairs"]]:
        members, weight = [pair["field"], pair["partner"]], float(pair["weight"]["average"])
        if weight >= MIN_EARNED_WEIGHT and not tables.fields["is_clock"][members].any():
            name = " & ".join(sorted(store.field_names[it] for it in members))
            summaries.append(FieldSummary(name=name, kind="pair", weight=weight, values=int(pair["values"])))
    return sorted(summaries, key=lambda it: (-it["weight"], it["name"]))


def telling_values(store: Store, per_class: int) -> dict[str, list[TellingValue]]:
    """For each class, the values with the largest n(value, class) × log(p(class | value) / p(class))."""
    tables = store.tables
    owners, counts = tables.owners[: store.header["rows"]], tables.counts[:, : len(store.class_names)]
    rows = np.flatnonzero((owners != ABSENT) & ~np.isin(tables.groups["kind"], (NUMBER, PAIR))[owners])
    totals = counts[: len(owners)].sum(axis=1)[rows] / store.header["unit"]
    common = np.argsort(-totals, kind="stable")[: min(_MAX_CANDIDATES, np.count_nonzero(totals))]
    rows, totals, telling = rows[common], totals[common], {}
    groups = tables.groups[owners[rows]]
    group_totals = np.maximum(counts[groups["totals"]].sum(axis=1), np.finfo(float).tiny)
    for name, c in store.class_numbers.items():
        hits, expected = counts[rows, c] / store.header["unit"], counts[groups["totals"], c] / group_totals
        merit = hits * np.log((hits + 1) / ((totals + 1) * expected + 1 - expected))
        telling[name] = [
            TellingValue(
                field=store.field_names[groups["field"][i]],
                value=_spelling(tables.spellings[rows[i]]),
                events=float(totals[i]),
                share=float(hits[i] / totals[i]),
            )
            for i in np.argsort(-merit, kind="stable")[:per_class]
            if merit[i] > 0
        ]
    return telling


def _spelling(stored: Array) -> str:
    """The stored start of a JSON string, which may end in the middle of a character or an escape."""
    raw = stored.tobytes().rstrip(b"\0")
    ellipsis = "…" * (len(raw) == SPELLING_BYTES)
    for length in range(len(raw), 0, -1):
        with suppress(orjson.JSONDecodeError):
            return str(orjson.loads(b'"%b"' % raw[:length])) + ellipsis
    return ellipsis
