"""Python's mappings to an EventBatch."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import orjson

from nbstream.codecs.json_reader import read_features
from nbstream.errors import BadEventError
from nbstream.events.batch import EventBatch
from nbstream.events.limits import MAX_DEPTH, too_deep

_MAX_CHECKED_OBJECTS = 1000  # on each level; a cycle can double them at every step


def read_objects(items: Sequence[object], route: int, *, may_be_none: bool = False) -> EventBatch:
    """Each item is an event's features."""
    if {*map(type, items)} == {dict}:
        try:
            return read_features(list(map(orjson.dumps, items)), route, from_orjson=True)
        except orjson.JSONEncodeError:
            pass  # most batches need none of the care in `to_json`
    features, errors = [], {}
    for position, item in enumerate(items):
        try:
            features.append(b"{}" if item is None and may_be_none else to_json(item))
        except BadEventError as error:
            features.append(b"{}")
            errors[position] = error
    batch = read_features(features, route, from_orjson=True)
    batch.parts["features"]["depth"][[position for position, item in enumerate(items) if item is None]] = 0
    for position, problem in errors.items():
        batch.refuse(position, problem)
    return batch


def to_json(item: object) -> bytes:
    if not isinstance(item, Mapping):
        raise BadEventError("bad_features", f"the features must be an object (a dict), not {type(item).__name__}")
    try:
        return orjson.dumps(dict(item), _as_json, orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError as error:
        if _is_too_deep(item):
            raise too_deep() from None
        raise BadEventError("bad_features", f"the features must be JSON values: {error}") from None


def without_fields(value: Any, is_left_out: Callable[[str], bool], prefix: str = "") -> Any:
    if isinstance(value, list):
        return [without_fields(inner, is_left_out, prefix) for inner in value]
    if not isinstance(value, dict):
        return value
    return {
        key: without_fields(it, is_left_out, f"{prefix}{key}.")
        for key, it in value.items()
        if not is_left_out(prefix + key)
    }


def _is_too_deep(item: object) -> bool:
    level: list[Any] = [item]
    for _ in range(MAX_DEPTH):
        inner = (it for outer in level for it in (outer.values() if isinstance(outer, Mapping) else outer))
        level = [it for it in inner if isinstance(it, Mapping | list | tuple)][:_MAX_CHECKED_OBJECTS]
    return bool(level)


def _as_json(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError
