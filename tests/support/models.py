"""Looking at classifiers."""

from operator import eq

import numpy as np

from nbstream import Classifier
from nbstream.model.arrays import BASIC_KINDS
from nbstream.model.settings import ModelSettings
from nbstream.snapshots.format import decode


def trained(items, labels, **settings):
    model = Classifier(**settings)
    model.train_many(items, labels)
    return model


def accuracy(model, items, labels):
    return sum(map(eq, (max(it, key=it.get) for it in model.score_many(items)), labels)) / len(labels)


def counts(classifier, kinds=(*BASIC_KINDS, "pair")):
    """Every count above zero in the classes' row and in groups of these kinds, by its row's key and its class."""
    members, columns = state_of(classifier)
    is_wanted = np.isin(np.array(members["group_kinds"])[columns["groups.kind"]], kinds)
    totals = columns["groups.totals"][is_wanted]
    chosen = [0, *totals[totals >= 0], *np.flatnonzero(np.append(is_wanted, False)[columns["rows.group"]])]
    rows = zip(columns["rows.key"][chosen].tolist(), columns["rows.counts"][chosen].tolist(), strict=True)
    return {
        (key, name): count for key, row in rows for name, count in zip(members["classes"], row, strict=True) if count
    }


def state_of(classifier):
    return classifier._model.capture()()


def statistics(classifier):
    return classifier._model.statistics()


def field_kinds(classifier):
    return {it["name"]: it["kind"] for it in classifier._model.field_report()}


def converted(classifier, **changes):
    """As a worker would load it after a change of settings."""
    snapshot, result = decode(classifier.__getstate__()), Classifier()
    result._model = snapshot.model(ModelSettings.parse(snapshot.settings.plain() | changes))
    return result


def saved_bytes(model, folder):
    model.save(folder / "model.nbs")
    return (folder / "model.nbs").read_bytes()
