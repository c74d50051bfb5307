"""The feature work that a peer's user would do. nbstream gets the events as they are."""

from collections.abc import Sequence

from benchmarks.data import Event, Item

_CLOCKS = ("created_at", "PolicyNumber")
_GRAM_SIZES = (2, 3, 4)


def prepared(name: str, events: Sequence[Event]) -> list[Event]:
    return [Event(_prepared(name, it.features), it.label) for it in events]


def _prepared(name: str, item: Item) -> Item:
    if name == "dga_domains":
        domain = f"^{item['domain']}$"
        grams = (domain[at : at + size] for size in _GRAM_SIZES for at in range(len(domain) - size + 1))
        return {"text": " ".join(it.encode().hex() for it in grams)}  # in hex, each stays one word
    if name == "employee_access":  # its numbers are ids
        return {key: str(it) for key, it in item.items()}
    return {key: it for key, it in item.items() if key not in _CLOCKS}
