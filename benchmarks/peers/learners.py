"""The online learners of the accuracy comparison, with default settings and River's interface."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from river import forest, tree
from vowpalwabbit import Workspace

from benchmarks.data import Item, Schema
from benchmarks.peers.river_bayes import RiverBayes
from benchmarks.peers.words import words

_VW_SYNTAX = str.maketrans(" :|", "___")


class Learner(Protocol):
    def learn_one(self, item: Item, label: str, /) -> None: ...

    def predict_proba_one(self, item: Item, /) -> dict[str, float]: ...


class VowpalWabbit:
    """One-against-all logistic regression."""

    def __init__(self, schema: Schema, options: str = "") -> None:
        self._schema = schema
        self._seen: set[str] = set()
        self._workspace = Workspace(
            f"--oaa {len(schema.classes)} --probabilities --loss_function logistic --quiet {options}"
        )

    def learn_one(self, item: Item, label: str) -> None:
        self._seen.add(label)
        self._workspace.learn(f"{self._schema.classes.index(label) + 1} {self._line(item)}")

    def predict_proba_one(self, item: Item) -> dict[str, float]:
        """Like the others, it may name only the classes that it has met."""
        scores = zip(self._schema.classes, self._workspace.predict(self._line(item)), strict=True)
        known = {label: it for label, it in scores if label in self._seen}
        total = sum(known.values())
        return {label: it / total for label, it in known.items()}

    def _line(self, item: Item) -> str:
        terms = ["|"]
        for name, value in item.items():
            if name in self._schema.texts:
                terms += (f"{name}={it}" for it in words(value))
            elif name in self._schema.numbers:
                terms.append(f"{name.translate(_VW_SYNTAX)}:{value}")
            else:
                terms.append(f"{name}={value}".translate(_VW_SYNTAX))
        return " ".join(terms)


def _tree(schema: Schema) -> Learner | None:
    return None if schema.texts else tree.HoeffdingTreeClassifier(nominal_attributes=schema.categories)


def _forest(schema: Schema) -> Learner | None:
    return None if schema.texts else forest.ARFClassifier(nominal_attributes=schema.categories, seed=0)


# None where a learner does not suit the data.
LEARNERS: dict[str, Callable[[Schema], Learner | None]] = {
    "river-nb": RiverBayes,
    "vw": VowpalWabbit,
    "vw-pairs": partial(VowpalWabbit, options="-q :: --bit_precision 22"),
    "tree": _tree,
    "forest": _forest,
}
