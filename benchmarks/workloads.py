"""Endless streams of events as JSON, made from the data sets."""

import json
import random
from collections.abc import Iterator
from itertools import count, cycle, islice
from pathlib import Path

import orjson

from benchmarks.data import Event, Schema, load

CHANGING = "changing"
WORKLOADS = ("adult", "mushroom", "sms_spam", "banking77", CHANGING)
SPELLINGS = {"orjson": orjson.dumps, "json.dumps": lambda it: json.dumps(it).encode()}
SEED_EVENTS = 5000
_DROPPED_SHARE, _EXTRA_FIELDS = 0.15, 20
# Marks for what is filled in as each event is sent.
_FRESH = {b'"@id"': b"%d", b'"@session"': b'"%032x"', b'"@amount"': b"%.2f"}


class Workload:
    """A data set, shuffled and repeated, with each event's number as its id.

    In `changing`, adult's events lose some fields, gain others and come in any key order, and every event sent has a
    session id and an amount that are new. The peers ignore the id, as their users would. nbstream is told nothing.
    """

    def __init__(self, data: Path, name: str, spelling: str = "orjson") -> None:
        self.name, self._chance = name, random.Random(0)
        events = load(data, "adult" if name == CHANGING else name)
        self._chance.shuffle(events)
        self.events = [self._varied(it) for it in events] if name == CHANGING else events
        self.schema = Schema.of(self.events)
        if name == CHANGING:
            self.schema.categories.remove("session")
            self.schema.categories.remove("amount")
            self.schema.numbers.append("amount")
        self._templates = {
            "score": [_template({"features": it.features}, spelling) for it in self.events],
            "train": [_template(it._asdict(), spelling) for it in self.events],
        }

    def values(self, stream: str) -> Iterator[bytes]:
        """For the "score" or the "train" topic."""
        numbered = zip(count(), cycle(self._templates[stream]))
        if self.name != CHANGING:
            return (template % number for number, template in numbered)
        bits, fraction = self._chance.getrandbits, self._chance.random
        return (template % (number, bits(128), 1e6 * fraction()) for number, template in numbered)

    def label_of(self, event_id: int) -> str:
        return self.events[event_id % len(self.events)].label

    def write(self, file: Path, events: int) -> Path:
        with file.open("wb") as lines:
            lines.writelines(it + b"\n" for it in islice(self.values("train"), events))
        return file

    def lay_out(self, folder: Path) -> Path:
        """What a contender starts from: the events to learn first, and for the peers the schema."""
        folder.mkdir()
        self.write(folder / "seed.jsonl", SEED_EVENTS)
        self.schema.write(folder)
        return folder

    def _varied(self, event: Event) -> Event:
        chance = self._chance
        fields = [it for it in event.features.items() if chance.random() > _DROPPED_SHARE]
        fields += [(f"extra-{it}", chance.choice("abcde")) for it in chance.sample(range(_EXTRA_FIELDS), 2)]
        chance.shuffle(fields)
        return Event(dict(fields, session="@session", amount="@amount"), event.label)


def _template(event: dict[str, object], spelling: str) -> bytes:
    template = SPELLINGS[spelling]({"id": "@id"} | event).replace(b"%", b"%%")
    for mark, conversion in _FRESH.items():
        template = template.replace(mark, conversion)
    return template
