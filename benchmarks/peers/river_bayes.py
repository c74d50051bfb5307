"""River's naive Bayes. It has a model for each kind of field, so those that the events need are joined."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from river import naive_bayes

from benchmarks.data import Item, Schema
from benchmarks.peers.words import words


class RiverBayes:
    def __init__(self, schema: Schema) -> None:
        kinds = (
            (naive_bayes.CategoricalNB, _picked, schema.categories),
            (naive_bayes.GaussianNB, _picked, schema.numbers),
            (naive_bayes.MultinomialNB, _words_in, schema.texts),
        )
        self._parts: list[tuple[Any, Callable[[Item], Item]]] = [
            (model(), partial(view, names)) for model, view, names in kinds if names
        ]

    def learn_one(self, item: Item, label: str) -> None:
        for model, view in self._parts:
            model.learn_one(view(item), label)

    def predict_proba_one(self, item: Item) -> dict[str, float]:
        (first, view), *others = self._parts
        logs = first.joint_log_likelihood(view(item))
        for model, view in others:
            for label, log in model.joint_log_likelihood(view(item)).items():
                logs[label] += log - math.log(model.p_class(label))  # the prior counts once
        top = max(logs.values(), default=0.0)
        odds = {label: math.exp(log - top) for label, log in logs.items()}
        total = sum(odds.values())
        return {label: it / total for label, it in odds.items()}


def _picked(names: list[str], item: Item) -> Item:
    return {name: item[name] for name in names if name in item}


def _words_in(names: list[str], item: Item) -> Item:
    return words(" ".join(item.get(name, "") for name in names))
