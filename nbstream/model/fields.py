"""Field names: finding them in an event, and matching them to `model.fields`."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from nbstream.model.kernels.state import AS_CATEGORY, AS_NUMBER, AS_TEXT, IGNORED, UNDECLARED

_KINDS = {"category": AS_CATEGORY, "number": AS_NUMBER, "text": AS_TEXT, "ignore": IGNORED}


def names_in(value: object, path: str | None = None) -> Iterator[str]:
    """The dotted name of every value that is not missing."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from names_in(inner, key if path is None else f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from names_in(inner, path)
    elif value is not None and value != "" and path is not None:
        yield path


def declared_kind(name: str, declarations: Mapping[str, str]) -> int:
    """The exact name wins, then the match with the most literal characters. An object's name covers its fields."""
    if name in declarations:
        return _KINDS[declarations[name]]
    matches = [it for it in declarations if fnmatchcase(name, it) or name.startswith(it + ".")]
    if not matches:
        return UNDECLARED
    return _KINDS[declarations[max(matches, key=lambda it: (len(it) - it.count("*") - it.count("?"), it))]]
