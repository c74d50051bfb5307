"""Events with a vocabulary of any size, and the million-value model."""

from collections.abc import Iterable, Iterator
from itertools import count, cycle, islice
from pathlib import Path

from benchmarks.commands import inspected
from benchmarks.data import Event, batches, columns
from nbstream import Classifier

MILLION = 1_000_000
_WORDS_PER_EVENT = 10


def with_words(events: Iterable[Event], vocabulary: int) -> Iterator[Event]:
    """Repeats the events without end, adding an array whose words take turns through the vocabulary."""
    words = (f"w{it % vocabulary:07}" for it in count())
    for features, label in cycle(events):
        yield Event(features | {"tags": list(islice(words, _WORDS_PER_EVENT))}, label)


def save_million_values(events: Iterable[Event], path: Path) -> int:
    """A million words, and the events' own values. Returns how many values that makes."""
    model = Classifier()
    for batch in batches(with_words(events, MILLION), MILLION // _WORDS_PER_EVENT):
        model.train_many(*columns(batch))
    model.save(path)
    if (values := inspected(path)["values"]) < MILLION:
        raise RuntimeError(f"the model kept only {values:,} values")
    return values
