"""Looking at classifiers."""

from operator import eq

from nbstream import Classifier


def trained(items, labels, **settings):
    model = Classifier(**settings)
    model.train_many(items, labels)
    return model


def accuracy(model, items, labels):
    return sum(map(eq, (max(it, key=it.get) for it in model.score_many(items)), labels)) / len(labels)


def counts(classifier):
    """Every count above zero, by its row's key and its class."""
    store = classifier._model.store
    rows = zip(store.state.keys.tolist(), store.state.counts[: store.tally["rows"]].tolist(), strict=False)
    return {(key, name): row[c] for key, row in rows for name, c in store.classes.items() if row[c]}


def saved_bytes(model, folder):
    model.save(folder / "model.nbs")
    return (folder / "model.nbs").read_bytes()
