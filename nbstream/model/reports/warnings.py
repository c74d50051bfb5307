"""What a model shows to be wrong with the data that it learned."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from nbstream.model.arrays import CATEGORY
from nbstream.model.counts.rare_classes import PROOF_EVENTS, RareClasses
from nbstream.model.counts.store import Store
from nbstream.model.reports.fields import CLOCK, NO_REPEATS, FieldSummary
from nbstream.model.reports.leaks import leaking_fields

_BASE64 = re.compile(rb"([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_VALUES_LOOKED_AT = 30


def warnings_about(store: Store, rare: RareClasses, fields: list[FieldSummary]) -> list[str]:
    checks = _one_off_labels(rare), _twin_labels(store), _unused_fields(store, fields), _leaks(store), _timeless(store)
    return [warning for check in checks for warning in check]


def _one_off_labels(rare: RareClasses) -> Iterator[str]:
    if events := rare.waiting_events + rare.dropped_events:
        cure = "check that --label or events.label names the label"
        yield f"{events:,} events are not counted, since their labels came fewer than {PROOF_EVENTS} times: {cure}"


def _timeless(store: Store) -> Iterator[str]:
    if isinstance(store.settings.half_life, timedelta):
        yield "a file has no record timestamps, so nothing faded: to try a half-life here, give it in events"


def _twin_labels(store: Store) -> Iterator[str]:
    spellings = defaultdict(list)
    for name in store.class_names:
        spellings[unicodedata.normalize("NFKC", name).casefold().rstrip(".")].append(name)
    for names in spellings.values():
        if len(names) > 1:
            twins = " and ".join(map(repr, names))
            yield f"the labels {twins} are different classes: if they are one, merge them with model.aliases"


def _unused_fields(store: Store, fields: list[FieldSummary]) -> Iterator[str]:
    """Those that may hold more than the model can read."""
    encoded = set(_base64_fields(store))
    for name, kind, reason in ((it["name"], it["kind"], it["no_evidence"]) for it in fields):
        if name in encoded:
            cure = "if it holds numbers, as Kafka Connect's decimals do, send them as numbers"
            yield f"the field {name!r} looks like base64, and its values hardly repeat: {cure}"
        elif kind == CLOCK:
            cure = 'if the file is merely sorted by it, declare it a "number" in model.fields'
            yield f"the field {name!r} runs like a clock or a serial number, so its size gives no evidence: {cure}"
        elif reason == CLOCK:
            cure = "if the file is merely sorted by it, shuffle the file"
            yield f"the field {name!r} runs like a serial number, so it gives no evidence: {cure}"
        elif reason == NO_REPEATS:
            cure = "if it is an id, leave it out with --ignore; if it is encoded, send what it stands for"
            yield f"the field {name!r} gives no evidence, because its values hardly repeat: {cure}"


def _base64_fields(store: Store) -> Iterator[str]:
    """Judged by each field's first values."""
    tables, owners = store.tables, store.tables.owners[: store.header["rows"]]
    for field, name in enumerate(store.field_names):
        group = store.groups_of(field).start + CATEGORY
        if tables.groups["values"][group] >= max(_VALUES_LOOKED_AT, tables.fields["events"][field] / 2):
            rows = np.flatnonzero(owners == group)[:_VALUES_LOOKED_AT]
            values = [it.tobytes().rstrip(b"\0") for it in tables.spellings[rows]]
            if all(map(_BASE64.fullmatch, values)) and re.search(rb"[=+]", b"".join(values)):
                yield name


def _leaks(store: Store) -> Iterator[str]:
    cure = "if it is not known at scoring time, leave it out with --ignore"
    for name in leaking_fields(store):
        yield f"the field {name!r} gives the label away: {cure}"
