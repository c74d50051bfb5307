"""Looking at classifiers."""

from operator import eq

from nbstream import Classifier
from nbstream.model.settings import ModelSettings
from nbstream.snapshots.format import decode


def trained(items, labels, **settings):
    model = Classifier(**settings)
    model.train_many(items, labels)
    return model


def accuracy(model, items, labels):
    return sum(map(eq, (max(it, key=it.get) for it in model.score_many(items)), labels)) / len(labels)


def counts(classifier):
    """Every count above zero, by its row's key and its class."""
    members, columns = state_of(classifier)
    rows = zip(columns["rows.key"].tolist(), columns["rows.counts"].tolist(), strict=True)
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
