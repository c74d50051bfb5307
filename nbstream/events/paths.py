"""Dotted paths into JSON objects."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

from nbstream.events.records import Document


def holder(document: object, path: str) -> tuple[Document, str] | None:
    """The object that holds the value at `path`, and its key there. A key may itself contain dots."""
    while isinstance(document, dict):
        if path in document:
            return document, path
        head, dot, path = path.partition(".")
        document = document.get(head) if dot else None
    return None


def column(documents: Sequence[Document], path: str, *, remove: bool = False, absent: object = None) -> list[Any]:
    """Each document's value at `path`."""
    fetch = dict.pop if remove else dict.get
    if "." not in path:
        return list(map(fetch, documents, repeat(path), repeat(absent)))
    return [fetch(*found) if (found := holder(it, path)) else absent for it in documents]


def place(document: Document, path: str, value: object) -> None:
    *parents, key = path.split(".")
    for parent in parents:
        if not isinstance(document.get(parent), dict):
            document[parent] = {}
        document = document[parent]
    document[key] = value
