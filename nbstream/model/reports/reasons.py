"""The kernel's reasons, in a user's words."""

import numpy as np

from nbstream.events.batch import EventBatch
from nbstream.events.predictions import Explanations
from nbstream.jit import Array
from nbstream.model.arrays import CALENDAR, POSITION, PRESENCE
from nbstream.model.counts.store import Store
from nbstream.model.features.times import HOURS

_WEEKDAYS = (b"Monday", b"Tuesday", b"Wednesday", b"Thursday", b"Friday", b"Saturday", b"Sunday")
_CALENDAR = (*(b"%02d:00-%02d:59" % (it, it) for it in range(HOURS)), *_WEEKDAYS)
_WORDS = (*_CALENDAR, b"(no value)", b"(any value)", b"(any number)")
_TEXT, _BOUNDS = np.frombuffer(b"".join(_WORDS), np.uint8), np.cumsum([0, *map(len, _WORDS)])


def in_words(store: Store, batch: EventBatch, reasons: Array, bounds: Array) -> Explanations:
    """Values that the events do not spell out are added to the batch's text."""
    reasons = reasons[: bounds[-1]]
    kinds = store.tables.groups["kind"][reasons["name"]]
    if len(worded := np.flatnonzero((kinds == CALENDAR) | (kinds == PRESENCE))):
        words = reasons["detail"][worded] + len(_CALENDAR) * (kinds[worded] == PRESENCE)
        reasons["start"][worded], reasons["stop"][worded] = len(batch.text) + _BOUNDS[[words, words + 1]]
        batch.text = np.concatenate([batch.text, _TEXT])
    places = reasons["name"].astype(np.int64) << 16 | reasons["detail"] * (kinds == POSITION)
    places, reasons["name"] = np.unique(places, return_inverse=True)
    names = [(store.group_name(it >> 16), it & 0xFFFF) for it in places.tolist()]
    return Explanations([f"{name}[{position - 1}]" if position else name for name, position in names], reasons, bounds)
