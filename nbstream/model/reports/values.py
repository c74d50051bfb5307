"""The values that tell the classes apart."""

from contextlib import suppress
from typing import TypedDict

import numpy as np
import orjson

from nbstream.jit import ABSENT, Array
from nbstream.model.arrays import CATEGORY, EXACT, PARTS, PHRASES, SPELLING_BYTES, WORDS
from nbstream.model.counts.store import Store

_SPELT_KINDS = (CATEGORY, EXACT, WORDS, PHRASES, PARTS)
_MAX_CANDIDATES = 50_000


class TellingValue(TypedDict):
    field: str
    value: str
    events: float
    share: float  # of those events that have the class


def telling_values(store: Store, per_class: int) -> dict[str, list[TellingValue]]:
    """For each class, the values with the largest n(value, class) × log(p(class | value) / p(class))."""
    tables = store.tables
    owners, counts = tables.owners[: store.header["rows"]], tables.counts[:, : len(store.class_names)]
    rows = np.flatnonzero((owners != ABSENT) & np.isin(tables.groups["kind"], _SPELT_KINDS)[owners])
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
