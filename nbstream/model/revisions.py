"""The last `model.revisions` events by id, so that a later event can correct one."""

from collections import OrderedDict
from typing import Any, NamedTuple

import orjson

from nbstream.errors import BadEventError
from nbstream.model.examples import Features, to_json
from nbstream.model.limits import MAX_EVENT_BYTES

_ENTRY_BYTES = 400  # Python's own cost of remembering an event


class Version(NamedTuple):
    features: bytes  # JSON with sorted keys, so that equal events compare equal
    label: str | None  # None once withdrawn
    weight: float
    tick: float


def revise(earlier: Version | None, features: Features | None, label: str | None, weight: float | None) -> Version:
    """An event laid over its earlier version, if it has one."""
    if earlier is None:
        if features is None or label is None:
            raise BadEventError(
                "unknown_id", "no remembered event has this id: send its features and label, or raise model.revisions"
            )
        earlier = Version(b"{}", None, 1.0, 0.0)
    merged = _overlay(orjson.loads(earlier.features), orjson.loads(to_json({} if features is None else features)))
    text = orjson.dumps(merged, option=orjson.OPT_SORT_KEYS)
    if len(text) > MAX_EVENT_BYTES:
        raise BadEventError("too_large", f"the revised event is over {MAX_EVENT_BYTES} bytes: send less")
    return Version(memoryview(text).tobytes(), label, weight or earlier.weight, earlier.tick)  # orjson over-allocates


def _overlay(below: object, above: object) -> object:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: _overlay(below.get(key), value) for key, value in above.items()}
    return above


class Revisions:
    def __init__(self, max_events: int, max_bytes: float) -> None:
        self.versions: OrderedDict[str, Version] = OrderedDict()
        self.bytes_used = 0
        self._max_events, self._max_bytes = max_events, max_bytes

    def key_of(self, features: Any, label: str, weight: float) -> str | None:
        """The id of the latest such event."""
        wanted = revise(None, features, label, weight)[:3]
        return next((key for key, it in reversed(self.versions.items()) if it[:3] == wanted), None)

    def remember(self, key: str, version: Version) -> None:
        if earlier := self.versions.pop(key, None):
            self.bytes_used -= _size(key, earlier)
        self.versions[key] = version
        self.bytes_used += _size(key, version)
        while len(self.versions) > self._max_events or self.bytes_used > self._max_bytes:
            self.bytes_used -= _size(*self.versions.popitem(last=False))


def _size(key: str, version: Version) -> int:
    return _ENTRY_BYTES + len(key) + len(version.features)
