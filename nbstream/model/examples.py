"""What goes into the model and what comes out, and the checks on the way in."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
import orjson

from nbstream.errors import BadEventError
from nbstream.model.kernels import scanner
from nbstream.model.kernels.state import Array
from nbstream.model.limits import MAX_DEPTH, MAX_EVENT_FIELDS, MAX_EVENT_VALUES, MAX_LABEL_CHARACTERS, MAX_WEIGHT

Features = dict[str, Any]
Refusals = dict[int, BadEventError]  # by position in the batch

_FAULTS = {
    scanner.TOO_DEEP: ("too_deep", f"the features nest deeper than {MAX_DEPTH} levels: flatten them"),
    scanner.TOO_MANY_FIELDS: ("too_many_fields", f"the event has over {MAX_EVENT_FIELDS} fields: send fewer"),
    scanner.TOO_MANY_VALUES: ("too_large", f"the event has over {MAX_EVENT_VALUES} values: shorten its text or arrays"),
    scanner.NOT_LEARNED: ("not_learned", "this event was not learned with this label and weight"),
}


@dataclass(slots=True)
class Examples:
    """Labelled events, a list for each part. With revisions, a label of None withdraws and features may be None."""

    features: Sequence[Features | None]
    labels: Sequence[str | None]
    weights: Sequence[float | None] | None = None
    ids: Sequence[object] | None = None
    times: Sequence[float | None] | None = None  # in seconds


@dataclass(slots=True)
class Lesson:
    """How a batch went. The lists hold the events that were tested: each was scored just before it was learned."""

    refused: Refusals = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    guesses: list[str | None] = field(default_factory=list)  # None while the model knows no class
    confidences: list[float] = field(default_factory=list)
    truths: list[float] = field(default_factory=list)  # the score of the true class


@dataclass(slots=True)
class Scores:
    table: Array  # events × classes
    refused: Refusals
    values: int
    unseen_values: int


def fault_error(fault: int) -> BadEventError:
    return BadEventError(*_FAULTS[fault])


def class_name(label: object) -> str:
    """A label as text: 1, 1.0 and "1" are one class, and so are "é" composed and decomposed, padded or not."""
    if isinstance(label, np.generic):
        label = label.item()
    if isinstance(label, bool):
        return "true" if label else "false"
    if isinstance(label, int) or (isinstance(label, float) and label.is_integer()):
        label = str(int(label))
    if label is None or (isinstance(label, str) and not label.strip()):
        raise BadEventError("blank_label", "the label is null or blank: give a string, a whole number or a boolean")
    if not isinstance(label, str):
        raise BadEventError("bad_label", "the label must be a string, a whole number or a boolean")
    if len(label) > MAX_LABEL_CHARACTERS:
        raise BadEventError("bad_label", f"the label is over {MAX_LABEL_CHARACTERS} characters: shorten it")
    if not label.isascii() and label.encode(errors="replace").decode() != label:
        raise BadEventError("bad_label", "the label is not valid Unicode")
    return unicodedata.normalize("NFC", str.__str__(label).strip())


def checked_weight(weight: object) -> float:
    is_number = isinstance(weight, int | float | np.number) and not isinstance(weight, bool)
    if not is_number or not 0 < weight <= MAX_WEIGHT:  # type: ignore[operator]
        raise BadEventError("bad_weight", f"the weight must be a number above 0 and at most {MAX_WEIGHT:g}")
    return float(weight)  # type: ignore[arg-type]


def checked_time(time: float) -> float:
    if not isinstance(time, int | float | np.number) or not np.isfinite(time):
        raise BadEventError("bad_time", "the time must be a number of seconds")
    return float(time)


def serialise(items: Sequence[object]) -> tuple[Array, Refusals]:
    """The events as one JSON array for the kernels. A refused event stands there as an empty object."""
    if {*map(type, items)} == {dict}:
        try:
            return np.frombuffer(orjson.dumps(items if type(items) is list else [*items]), np.uint8), {}
        except orjson.JSONEncodeError:
            pass
    parts, refused = [], {}
    for position, item in enumerate(items):
        try:
            parts.append(to_json(item))
        except BadEventError as error:
            parts.append(b"{}")
            refused[position] = error
    return np.frombuffer(b"[%b]" % b",".join(parts), np.uint8), refused


def to_json(item: object) -> bytes:
    if not isinstance(item, Mapping):
        raise BadEventError("bad_features", f"the features must be an object (a dict), not {type(item).__name__}")
    try:
        return orjson.dumps(dict(item), _as_json, orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError as error:
        if "Recursion" in str(error):
            raise fault_error(scanner.TOO_DEEP) from None
        raise BadEventError("bad_features", f"the features must be JSON values: {error}") from None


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
