"""The data sets: a folder of NAME.jsonl.gz, with one training event a line."""

import gzip
import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import orjson

Item = dict[str, Any]
_TEXT_FIELDS = ("text", "review", "title", "body")
_BATCH_EVENTS, _HELD_OUT_SHARE = 5000, 0.2


class Event(NamedTuple):
    features: Item
    label: str


class Schema(NamedTuple):
    """What the peers are told."""

    classes: list[str]
    categories: list[str]
    numbers: list[str]
    texts: list[str]

    @classmethod
    def of(cls, events: Sequence[Event]) -> Self:
        samples = {name: value for event in events for name, value in event.features.items()}
        strings = [name for name, value in samples.items() if isinstance(value, str)]
        return cls(
            classes=sorted({it.label for it in events}),
            categories=[name for name in strings if name not in _TEXT_FIELDS],
            numbers=[name for name in samples if name not in strings],
            texts=[name for name in strings if name in _TEXT_FIELDS],
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(**orjson.loads((folder / "schema.json").read_bytes()))

    def write(self, folder: Path) -> None:
        (folder / "schema.json").write_bytes(orjson.dumps(self._asdict()))


def path_of(folder: Path, name: str) -> Path:
    return folder / f"{name}.jsonl.gz"


def load(folder: Path, name: str) -> list[Event]:
    with gzip.open(path_of(folder, name)) as lines:
        return parsed(lines)


def parsed(lines: Iterable[bytes]) -> list[Event]:
    return [Event(it["features"], it["label"]) for it in map(orjson.loads, lines)]


def split(events: Sequence[Event], seed: int = 0) -> tuple[list[Event], list[Event]]:
    """Shuffled: the events to learn, and those held out."""
    shuffled, held_out = random.Random(seed).sample(events, len(events)), int(len(events) * _HELD_OUT_SHARE)
    return shuffled[held_out:], shuffled[:held_out]


def batches(events: Iterable[Event], total: int) -> Iterator[list[Event]]:
    wanted = islice(events, total)
    while batch := list(islice(wanted, _BATCH_EVENTS)):
        yield batch


def columns(events: Iterable[Event]) -> tuple[Sequence[Item], Sequence[str]]:
    """The arguments of `train_many`."""
    items, labels = zip(*events, strict=True)
    return items, labels


def best(scores: dict[str, float]) -> str | None:
    return max(scores, key=scores.__getitem__, default=None)


def share_right(scores: Iterable[dict[str, float]], labels: Sequence[str]) -> float:
    return sum(best(it) == label for it, label in zip(scores, labels, strict=True)) / len(labels)
