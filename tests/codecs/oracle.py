"""What a record must mean, worked out with orjson and no code of the scanner's."""

import json
import math
import re
from codecs import BOM_UTF8

import orjson

from nbstream.codecs.envelope import Envelope, Paths
from nbstream.codecs.json_reader import values_of
from nbstream.events.limits import MAX_DEPTH

NESTED = Envelope(Paths("features", "label", "id", "weight"), ["a"])
FLAT = Envelope(Paths(".", "label", "id", None), ["a"])


def event_of(record):
    """None if it is to be refused."""
    text = record[5:] if record[:1] == b"\0" else record.removeprefix(BOM_UTF8)
    try:
        event = orjson.loads(text)
    except orjson.JSONDecodeError:
        event = _as_json_dumps_writes(text)
    return event if isinstance(event, dict) else None


def _as_json_dumps_writes(text):
    """Python's own parser also takes NaN, Infinity and half a surrogate pair."""

    def finite(number):
        if math.isinf(float(number)):
            raise ValueError(number)
        return orjson.loads(number)

    try:
        pairs = json.loads(
            text.decode(),
            parse_constant=lambda _: None,
            parse_float=finite,
            parse_int=finite,
            object_pairs_hook=lambda pairs: {_whole(key): value for key, value in pairs},
        )
        return orjson.loads(_whole(json.dumps(pairs, ensure_ascii=False)))
    except (ValueError, RecursionError):
        return None


def _whole(text):
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def features_of(event, envelope):
    """None if the event is to be refused."""
    if event is None:
        return None
    key = event.get("id")
    if isinstance(key, bool | list | dict) or (isinstance(key, float) and abs(key) >= 2**53):
        return None
    is_flat = envelope is FLAT
    features = (
        {name: it for name, it in event.items() if name not in ("id", "label")} if is_flat else event.get("features")
    )
    return features if isinstance(features, dict) and _depth(features) <= MAX_DEPTH else None


def _depth(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return 0 if inner is None else 1 + max(map(_depth, inner), default=0)


def _flattened(value, path=None):
    if isinstance(value, dict):
        return [
            it for key, inner in value.items() for it in _flattened(inner, key if path is None else f"{path}.{key}")
        ]
    if isinstance(value, list):
        return [it for inner in value for it in _flattened(inner, path)]
    text = orjson.dumps(value.strip(" "))[1:-1] if isinstance(value, str) else orjson.dumps(value)
    return [] if value is None or not text else [(path, text)]


def check(records, envelope):
    """Decode the records, and compare. Returns the batch, and each record's features or None."""
    batch, events = envelope.to_score(records), list(map(event_of, records))
    expected = [features_of(it, envelope) for it in events]
    ids, included = (values_of(batch.text, it) for it in (batch.parts["id"], batch.included["a"]))
    for at, (record, event, features) in enumerate(zip(records, events, expected, strict=True)):
        assert (at in batch.errors) == (features is None), (record, batch.errors.get(at))
        if features is not None:
            values = batch.values[batch.bounds[at] : batch.bounds[at + 1]]
            read = [(batch.field_name(it["key"]), batch.text[it["start"] : it["stop"]].tobytes()) for it in values]
            assert read == _flattened(features), record
            assert (ids[at], included[at]) == (event.get("id"), event.get("a", features.get("a"))), record
    return batch, expected
