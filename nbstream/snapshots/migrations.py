"""From each snapshot format to the next. A migration only rewrites names and values."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nbstream.codecs.json_reader import read_features
from nbstream.events.batch import LEARN
from nbstream.hashing import name_keys
from nbstream.jit import Array
from nbstream.model.settings import max_revisions

Contents = tuple[dict[str, Any], dict[str, Array]]  # a header, and the columns by name

_EVENTS_PER_CHUNK = 2000


def _from_format_1(header: dict[str, Any], arrays: dict[str, Array]) -> Contents:
    """Format 1 held whole tables of records, with their spare room, and kept revisions in the header."""
    model, totals, slots = header["model"], arrays["tally"][0], arrays["slots"]
    classes, fields, max_pairs = len(model["classes"]), len(model["fields"]), totals["max_pairs"]
    used = np.r_[: totals["pairs"], max_pairs : max_pairs + 5 * fields]
    positions = np.full(len(slots) + 1, -1, np.int32)
    positions[used] = np.arange(len(used))
    columns = _split("header", arrays["tally"]) | _split("classes", arrays["classes"][:classes])
    columns |= _split("fields", arrays["fields"][:fields]) | _split("groups", slots[used])
    columns |= _split("samples", arrays["samples"]) | _revisions_of_format_1(header["revisions"])
    counts = arrays["counts"][:, :classes]
    of_fields = slots["totals"][max_pairs : max_pairs + 5 * fields].reshape(fields, 5)
    events = np.where(of_fields < 0, 0, counts[of_fields].sum(axis=2)).max(axis=1) / totals["unit"]
    columns |= {
        "fields.key": arrays["field_keys"][:fields],
        "fields.events": np.minimum(np.ceil(events), totals["trained"]).astype(np.int64),
        "fields.is_clock": columns["fields.is_clock"] != 0,
        "fields.is_identifier": columns["fields.is_identifier"] != 0,
        "fields.edge": columns["fields.previous"],
        "rows.key": arrays["keys"],
        "rows.group": positions[arrays["owners"]],
        "rows.spelling": arrays["spellings"],
        "rows.counts": counts,
        "samples.tokens": arrays["samples"]["atoms"],
        "tokens.code": arrays["arena"]["code"],
        "tokens.group": positions[arrays["arena"]["slot"]],
    }
    decay = dict(zip(("elapsed", "latest", "recent"), model["fading"], strict=True))
    members = {
        "classes": model["classes"],
        "fields": model["fields"],
        "group_kinds": ["category", "number", "exact", "words", "phrases", "pair"],
        "decay": decay | {"faded_events": counts[0].sum() / totals["unit"]},
        "rare_classes": {
            it: [] for it, count in zip(model["classes"], columns["classes.events"], strict=True) if count < 3
        },
    }
    settings = model["settings"]  # it took any number of revisions, and remembered as many as fitted
    settings["revisions"] = min(settings["revisions"], max_revisions(settings["memory_limit"]))
    return {"settings": settings, "source": header["source"], "model": members}, columns


def _revisions_of_format_1(revisions: list[list[Any]]) -> dict[str, Array]:
    if not revisions:
        return {}
    ids, texts, labels, weights, ticks = zip(*revisions, strict=True)
    features = [it.encode() for it in texts]
    sizes = np.array(list(map(len, features)))
    chunks = (features[at : at + _EVENTS_PER_CHUNK] for at in range(0, len(features), _EVENTS_PER_CHUNK))
    return {
        "revisions.id": name_keys(ids),
        "revisions.label": name_keys(it or "" for it in labels) * np.array([it is not None for it in labels]),
        "revisions.weight": np.array(weights, float),
        "revisions.tick": np.array(ticks, float),
        "revisions.fingerprint": np.concatenate([read_features(it, LEARN).fingerprints() for it in chunks]),
        "revisions.start": sizes.cumsum() - sizes,
        "revisions.size": sizes,
        "revised.features": np.frombuffer(b"".join(features), np.uint8),
    }


def _split(name: str, records: Array) -> dict[str, Array]:
    if not records.dtype.names:
        return {name: records}
    return {
        key: it for member in records.dtype.names for key, it in _split(f"{name}.{member}", records[member]).items()
    }


MIGRATIONS: dict[int, Callable[[dict[str, Any], dict[str, Array]], Contents]] = {1: _from_format_1}
