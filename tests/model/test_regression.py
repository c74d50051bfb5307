"""The coefficients follow a changing world, and the order of the labels must not mislead them."""

import random

import pytest

from nbstream import Classifier
from tests.support.events import messages
from tests.support.models import accuracy, state_of, statistics, trained

EVENTS, NEW = list(zip(*messages(4000), strict=True)), messages(4000, seed=1)
OTHER = {"spam": "ham", "ham": "spam"}


def learned(events, **settings):
    return trained(*zip(*events, strict=True), **settings)


def test_one_value_that_changes_sides_is_followed_with_no_setting():
    def events(count, is_bad):
        merchants = chance.choices(range(20), k=count)
        return [({"merchant": f"m{it}"}, "fraud" if is_bad(it) else "fine") for it in merchants]

    chance = random.Random(0)
    stream = events(20_000, lambda it: it < 5) + events(1000, lambda it: it < 6)
    assert learned(stream).classify({"merchant": "m5"}) == "fraud"
    assert learned(stream, method="bayes").classify({"merchant": "m5"}) == "fine"


def in_runs(events):
    by_label = sorted(events, key=lambda it: it[1])
    runs = [by_label[at : at + 300] for at in range(0, len(events), 300)]
    return [it for run in random.Random(0).sample(runs, len(runs)) for it in run]


@pytest.mark.parametrize(
    "arrange",
    [in_runs, lambda it: it + it, lambda it: random.Random(0).sample(it + it, 2 * len(it))],
    ids=["runs", "twice", "twice, shuffled"],
)
def test_the_way_a_file_is_sent_costs_under_a_point(arrange):
    assert accuracy(learned(arrange(EVENTS)), *NEW) > accuracy(learned(EVENTS), *NEW) - 0.01


@pytest.mark.parametrize("is_withdrawn", [False, True], ids=["revised", "withdrawn"])
@pytest.mark.parametrize(
    ("wrong", "tolerance"), [(range(3990, 3991), 0.005), (range(3700, 4000), 0.03)], ids=["one", "many"]
)
def test_wrong_labels_that_are_corrected_leave_almost_no_trace(wrong, tolerance, is_withdrawn):
    items, labels = zip(*EVENTS, strict=True)
    model = Classifier(revisions=len(EVENTS))
    model.train_many(items, [OTHER[it] if at in wrong else it for at, it in enumerate(labels)], ids=range(len(items)))
    assert len(wrong) == 1 or accuracy(model, *NEW) < 0.7
    model.train_many([None] * len(wrong), [None if is_withdrawn else labels[it] for it in wrong], ids=wrong)
    assert accuracy(model, *NEW) > accuracy(learned(EVENTS), *NEW) - tolerance


def test_with_many_classes_coefficients_stay_within_the_memory_limit():
    def events(count):
        labels = [chance.randrange(40) for _ in range(count)]
        return [({"word": f"w{it}x", "id": f"x{chance.random()}"}, str(it)) for it in labels]

    chance = random.Random(0)
    model = learned(events(20_000), memory_limit="4MB")
    assert 0 < len(state_of(model).columns["coefficients.value"]) < statistics(model).values
    assert statistics(model).memory_bytes < sum(it.nbytes for it in model._model._store.tables) * 1.2 < 4_800_000
    assert accuracy(model, *zip(*events(500), strict=True)) == 1
