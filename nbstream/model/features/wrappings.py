"""Fields that come wrapped: in a list of keys and values, or as JSON inside a string.

They are added to an event beside the values that hold them. {"tags": [{"key": "size", "value": 3}]} gains tags.size.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import orjson

from nbstream.codecs.json_fallback import dumps, loads
from nbstream.codecs.json_reader import read_features
from nbstream.errors import BadEventError
from nbstream.events.batch import LEARN, EventBatch
from nbstream.events.limits import MAX_DEPTH, MAX_FIELD_NAME_CHARACTERS
from nbstream.model.settings import ModelSettings, declared_kind

_VALUE_KEYS, _NAME_KEYS = ("value", "Value"), ("key", "Key", "name", "Name")


def unwrapped(batch: EventBatch, settings: ModelSettings) -> EventBatch:
    """A declared field is left as it is, so nothing is taken out of one that is ignored."""
    if not batch.may_wrap or settings.method != "weighted":
        return batch
    features, found = batch.features(), [b"{}"] * len(batch)
    for position in batch.may_wrap:
        with suppress(BadEventError):  # too deep
            found[position] = dumps(_inside(loads(features[position] or b"{}"), "", settings.fields, MAX_DEPTH) or {})
    inner = read_features(found, LEARN, from_orjson=True).without(lambda it: len(it) > MAX_FIELD_NAME_CHARACTERS)
    inner.values["is_unwrapped"] = True
    return batch.with_values_of(inner)


def _inside(value: Any, name: str, declared: Mapping[str, str], depth: int) -> Any:
    """The wrapped fields alone, nested as they are in `value`."""
    if depth and isinstance(value, dict):
        inner = ((key, it) for key, it in value.items() if _may_wrap(it))
        return {key: _inside(it, f"{name}.{key}" if name else key, declared, depth - 1) for key, it in inner}
    if depth and isinstance(value, list):
        inner_values = (_inside(it, name, declared, depth - 1) for it in value if _may_wrap(it))
        return [*(_as_field(it, name, declared) for it in value if isinstance(it, dict)), *inner_values]
    if depth and isinstance(value, str) and not declared_kind(name, declared):
        with suppress(orjson.JSONDecodeError):
            return [parsed := orjson.loads(value), _inside(parsed, name, declared, depth - 1)]
    return None


def _may_wrap(value: object) -> bool:
    return value.lstrip(" ").startswith(("{", "[")) if isinstance(value, str) else isinstance(value, dict | list)


def _as_field(item: dict[str, Any], name: str, declared: Mapping[str, str]) -> dict[str, Any] | None:
    """An object with a value, and a key, a name or just one other member."""
    for value_key in filter(item.__contains__, _VALUE_KEYS):
        for key in filter(item.__contains__, item.keys() - {value_key} if len(item) == 2 else _NAME_KEYS):
            is_declared = declared and any(declared_kind(f"{name}.{it}", declared) for it in (key, value_key))
            if isinstance(item[key], str) and not is_declared:
                return {item[key]: item[value_key]}
    return None
