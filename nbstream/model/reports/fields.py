"""A model's fields: how each is read, what it contributes, and if nothing, why."""

from collections.abc import Iterator
from typing import TypedDict

import numpy as np

from nbstream.jit import Array, Record
from nbstream.model.arrays import CATEGORY, EXACT, IGNORED, NUMBER, PHRASES, QUANTITY, WORDS
from nbstream.model.counts.store import Store
from nbstream.model.features.bins import is_muted
from nbstream.model.methods.regression import CREDIT_MEMORY
from nbstream.model.reports.contributions import measure_contributions

CLOCK, ONE_VALUE, NO_REPEATS, UNRELATED = "clock", "one value", "no repeats", "unrelated"  # why there is no evidence
_KINDS = ("category", "number", "number", "text", "text")  # by kind of group
_READINGS = ("written number", "last digits", "position", "spelling", "spelling", "hour and weekday", "presence")
_MIN_EVENTS_TO_JUDGE = 50
_MIN_STANDARD_ERRORS = 2
_MIN_DISTINCT_SHARE = 0.8


class FieldSummary(TypedDict):
    name: str
    kind: str
    also_read_as: list[str]
    contribution: float | None  # its share of the evidence; `weighted` alone measures it
    weight: float
    values: int
    no_evidence: str | None


def describe_fields(store: Store) -> list[FieldSummary]:
    """Fields and the pairs in use, those that contribute most first."""
    means, errors = measure_contributions(store)
    floors, contributions = means - _MIN_STANDARD_ERRORS * errors, means * store.tables.groups["weight"]["average"]
    contributions[floors <= 0] = 0
    helpers: set[int] = set()
    for pair, group in enumerate(store.tables.groups[: store.header["pairs"]]):
        # A pair that says no more than one of its fields is that field's evidence, and no credit to the other.
        alone = {it: means[store.groups_of(it)][: EXACT + 1].max() for it in (group["field"], group["partner"])}
        if floors[pair] <= alone[better := max(alone, key=alone.__getitem__)]:
            contributions[store.groups_of(better).start] += contributions[pair]
            contributions[pair] = 0
        elif contributions[pair]:
            helpers |= alone.keys()
    summaries = [*_fields(store, contributions, helpers), *_pairs(store, contributions)]
    total = sum(it["contribution"] or 0 for it in summaries)
    for it in summaries:
        it["contribution"] = (it["contribution"] or 0) / (total or 1) if store.settings.method == "weighted" else None
    return sorted(summaries, key=lambda it: (-(it["contribution"] or 0), bool(it["no_evidence"]), it["name"]))


def _fields(store: Store, contributions: Array, helpers: set[int]) -> Iterator[FieldSummary]:
    tables, is_weighted = store.tables, store.settings.method == "weighted"
    for field, name in enumerate(store.field_names):
        span, record = store.groups_of(field), tables.fields[field]
        groups, has_values = tables.groups[span], tables.groups["values"][span] > 0
        kind = ", ".join(dict.fromkeys(it for it, is_used in zip(_KINDS, has_values, strict=False) if is_used))
        weights = [it["weight"]["average"] for it in groups[has_values] if not is_muted(record, it["kind"])]
        if record["declared"] == IGNORED:
            kind = "ignored"
        elif record["is_clock"] and (has_values[NUMBER] or is_muted(record, CATEGORY)):
            kind = "clock"
        elif record["is_identifier"] and kind == "category":
            kind = "identifier"
        if not contributions[span].any() and _follows_changes(record, groups):
            contributions[span.start] = store.header["mix"] * record["lead"]
        is_helpful = contributions[span].any() or field in helpers
        is_judged = kind != "ignored" and record["events"] >= _MIN_EVENTS_TO_JUDGE and len(store.class_names) > 1
        reason = _why_no_evidence(store, record, groups) if is_judged and not is_helpful else None
        if kind:
            yield FieldSummary(
                name=name,
                kind=kind,
                also_read_as=list(
                    dict.fromkeys(_READINGS[it] for it in np.flatnonzero(contributions[span][QUANTITY:]))
                ),
                contribution=float(contributions[span].sum()),
                weight=float(sum(weights)) if is_weighted else float(kind != "ignored"),
                values=int(groups["values"][[CATEGORY, EXACT, WORDS]].sum()),
                no_evidence=reason if is_weighted or reason != UNRELATED else None,
            )


def _follows_changes(field: Record, groups: Array) -> bool:
    """Where a value's meaning keeps changing, its counts say nothing and its coefficients say all."""
    is_clear = field["lead"] > 2 * _MIN_STANDARD_ERRORS * np.sqrt(field["lead_squares"] / (2 * CREDIT_MEMORY))
    return bool(is_clear and groups["values"][[CATEGORY, EXACT]].sum() > 1)


def _why_no_evidence(store: Store, field: Record, groups: Array) -> str:
    if field["is_clock"] or field["is_serial"]:
        return CLOCK
    if groups["values"][CATEGORY] + groups["values"][EXACT] == 1:
        return ONE_VALUE
    is_new = max(field["novelty"], groups["values"][CATEGORY] / field["events"]) > _MIN_DISTINCT_SHARE
    is_text = groups["values"][PHRASES] > 0 and store.settings.method == "weighted"
    return NO_REPEATS if is_new and groups["values"][CATEGORY] > groups["values"][EXACT] and not is_text else UNRELATED


def _pairs(store: Store, contributions: Array) -> Iterator[FieldSummary]:
    for pair, contribution in zip(store.tables.groups[: store.header["pairs"]], contributions.tolist(), strict=False):
        members, weight = [pair["field"], pair["partner"]], float(pair["weight"]["average"])
        if contribution:
            yield FieldSummary(
                name=" & ".join(sorted(store.field_names[it] for it in members)),
                kind="pair",
                also_read_as=[],
                contribution=contribution,
                weight=weight,
                values=int(pair["values"]),
                no_evidence=None,
            )
