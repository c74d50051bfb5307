"""Field names: finding them in an event, and matching them to `model.fields`."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from nbstream.model.kernels.state import AS_CATEGORY, AS_NUMBER, AS_TEXT, IGNORED, UNDECLARED

_KINDS = {"category": AS_CATEGORY, "number": AS_NUMBER, "text": AS_TEXT, "ignore": IGNORED}


def names_in(value: object) -> Iterator[str]:
    """The dotted name of every value that is not missing."""
    waiting: list[tuple[object, str | None]] = [(value, None)]
    while waiting:
        value, path = waiting.pop()
        if isinstance(value, dict):
            waiting += ((inner, key if path is None else f"{path}.{key}") for key, inner in value.items())
        elif isinstance(value, list):
            waiting += ((inner, path) for inner in value)
        elif value is not None and str(value).strip(" ") and path is not None:
            yield path


def declared_kind(name: str, declarations: Mapping[str, str]) -> int:
    """The exact name wins, then the match with the most literal characters. An object's name covers its fields."""
    if name in declarations:
        return _KINDS[declarations[name]]
    matches = [it for it in declarations if fnmatchcase(name, it) or name.startswith(it + ".")]
    if not matches:
        return UNDECLARED
    return _KINDS[declarations[max(matches, key=lambda it: (len(it) - it.count("*") - it.count("?"), it))]]


def without(value: Any, ignored: Mapping[str, str], prefix: str = "") -> Any:
    """A copy of `value` that lacks the ignored fields."""
    if isinstance(value, list):
        return [without(inner, ignored, prefix) for inner in value]
    if not isinstance(value, dict):
        return value
    kept = (key for key in value if declared_kind(prefix + key, ignored) != IGNORED)
    return {key: without(value[key], ignored, f"{prefix}{key}.") for key in kept}
