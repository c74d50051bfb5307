"""The feature work that a peer's user would do. nbstream gets the events as they are."""

from collections.abc import Sequence

from benchmarks.data import Event, Item

_CLOCKS = ("created_at", "PolicyNumber")
_GRAM_SIZES = (2, 3, 4)


def prepared(name: str, events: Sequence[Event]) -> list[Event]:
    named = {key for event in events for key, it in event.features.items() if isinstance(it, str)}
    return [Event(_prepared(name, it.features, named), it.label) for it in events]


def _prepared(name: str, item: Item, named: set[str]) -> Item:
    if name == "dga_domains":
        domain = f"^{item['domain']}$"
        grams = (domain[at : at + size] for size in _GRAM_SIZES for at in range(len(domain) - size + 1))
        return {"text": " ".join(it.encode().hex() for it in grams)}  # in hex, each stays one word
    has_ids = name == "employee_access"
    return {key: str(it) if has_ids or key in named else it for key, it in item.items() if key not in _CLOCKS}
