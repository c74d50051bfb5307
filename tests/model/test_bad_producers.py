"""One producer's mistake does not ruin the model."""

import copy
import random

import pytest

from nbstream import BadEventError, Classifier, NbstreamError
from tests.support.events import messages
from tests.support.models import accuracy, counts, field_kinds, saved_bytes, statistics, trained

ITEMS, LABELS = messages(3000)
UNSEEN = messages(2000, seed=1)
DAY = 86_400


def junk_labels(count=1100):
    return messages(count, seed=2)[0], [f"order-{number}" for number in range(count)]


def test_objects_keyed_by_ids_make_way_for_a_real_new_field():
    model = trained(ITEMS, LABELS, memory_limit="4MB")
    before, (items, labels) = accuracy(model, *UNSEEN), messages(3000, seed=3)
    items = [it | {"cart": {f"sku-{number}-{i}": 1 for i in range(3)}} for number, it in enumerate(items)]
    model.train_many(items[:2000], labels[:2000])
    model.train_many(
        [it | {"real": label} for it, label in zip(items[2000:], labels[2000:], strict=True)], labels[2000:]
    )
    assert model.trained == 6000
    assert statistics(model).fields <= 500
    assert [model.classify({"real": it}) for it in ("spam", "ham")] == ["spam", "ham"]
    assert field_kinds(model).keys() >= ITEMS[0].keys()
    assert accuracy(model, *UNSEEN) > before - 0.02
    assert copy.deepcopy(model).score_many(items[-50:]) == model.score_many(items[-50:])


def test_an_event_with_more_fields_than_fit_is_learned_as_far_as_they_do():
    model = trained([{f"f{i}": "x" for i in range(400)}], ["p"], memory_limit="1MB")
    assert (model.trained, statistics(model).fields) == (1, 125)


@pytest.mark.parametrize("method", ["weighted", "bayes"])
def test_one_off_labels_cost_no_values_and_a_real_new_class_gets_in_whole(method):
    items = [it | {"tags": [f"{number}-{i}" for i in range(10)]} for number, it in enumerate(ITEMS)]
    model, clean = (trained(items, LABELS, memory_limit="16MB", method=method) for _ in range(2))
    model.train_many(*junk_labels())
    assert (counts(model), statistics(model).evicted_values) == (counts(clean), 0)
    assert statistics(model).waiting_events + statistics(model).dropped_events == 1100
    assert accuracy(model, *UNSEEN) > accuracy(clean, *UNSEEN) - 0.005
    for number in range(50):
        model.train_many([{"text": "parcel is late"}, {}], ["delivery", f"more-{number}"])
    assert model.classes == clean.classes | {"delivery": 50}
    assert model.classify({"text": "parcel is late"}) == "delivery"


def test_one_off_labels_that_came_first_give_way_too():
    model = trained(*junk_labels())
    model.train_many(ITEMS, LABELS)
    assert model.classes == trained(ITEMS, LABELS).classes
    assert accuracy(model, *UNSEEN) > accuracy(trained(ITEMS, LABELS), *UNSEEN) - 0.01


def test_a_few_mistyped_labels_give_way_before_any_value_is_evicted():
    items = [it | {"tags": [f"{number}-{i}" for i in range(2)]} for number, it in enumerate(ITEMS)]
    model = trained(*junk_labels(12), memory_limit="1MB", method="bayes")
    model.train_many(items[:1500], LABELS[:1500])
    assert (statistics(model).evicted_values, statistics(model).waiting_events, len(model.classes)) == (0, 12, 2)


def test_events_that_wait_are_saved_merged_and_corrected(tmp_path):
    items, labels = junk_labels(40)
    model = trained(ITEMS, LABELS, revisions=100)
    model.train_many(items, labels, ids=range(40))
    model = copy.deepcopy(model)
    model.train(None, "ham", id=39)
    model.merge(trained(items[:2], [labels[0]] * 2, revisions=100))
    model.train_many(items[:2], [labels[39]] * 2)
    assert model.classes == {"spam": LABELS.count("spam"), "ham": LABELS.count("ham") + 1, labels[0]: 3}
    assert statistics(model).waiting_events == 40


def test_a_flood_of_labels_gives_the_same_model_in_any_batches(tmp_path):
    events = [*zip(*junk_labels(60), strict=True), *zip(ITEMS[:1200], LABELS, strict=False)] * 2
    whole, single = trained(*zip(*events, strict=True)), Classifier()
    for number, (item, label) in enumerate(events):
        single = copy.deepcopy(single) if number % 500 == 0 else single
        single.train(item, label)
    assert saved_bytes(single, tmp_path) == saved_bytes(whole, tmp_path)


def test_a_repeat_never_counts_twice_even_when_its_features_no_longer_fit():
    items, labels = messages(20_000)
    items, model = [it | {"note": "x" * 500} for it in items], Classifier(revisions=20_000, memory_limit="32MB")
    for _ in range(2):
        model.train_many(items, labels, ids=range(20_000))
        model = copy.deepcopy(model)
    assert model.trained == 20_000
    assert statistics(model).memory_bytes < 32e6
    model.train(None, labels[0], id=0)
    model.train(None, "other", id=19_999)
    for item, label, key, limit in (
        (None, "other", 0, "memory_limit"),
        ({"text": "changed"}, labels[0], 0, "memory_limit"),
        (None, "other", 20_000, "revisions"),
    ):
        with pytest.raises(BadEventError, match=rf"model\.{limit}") as refusal:
            model.train(item, label, id=key)
        assert refusal.value.reason == "unknown_id"
    assert (model.trained, model.classes["other"]) == (20_000, 1)


def test_only_a_number_of_revisions_whose_ids_cannot_fit_is_refused():
    model = Classifier(revisions=4000, memory_limit="1MB", method="bayes")
    model.train_many([{"a": "x"}] * 8000, ["p"] * 8000, ids=[*range(4000)] * 2)
    assert model.trained == 4000
    with pytest.raises(NbstreamError, match=r"room for the ids of 4,557 revisions"):
        Classifier(revisions=5000, memory_limit="1MB")


@pytest.mark.parametrize(("labels", "days_apart"), [(3, 0), (30, 0), (30, 7)], ids=["three", "thirty", "a trickle"])
def test_a_pause_does_not_erase_the_model(labels, days_apart):
    model = Classifier(half_life="7d")
    model.train_many(ITEMS, LABELS, times=[1e9 + 60 * it for it in range(3000)])
    before = accuracy(model, *UNSEEN)
    later = random.Random(0).choices(ITEMS, k=labels)
    model.train_many(later, ["spam"] * labels, times=[1e9 + (180 + days_apart * it) * DAY for it in range(labels)])
    assert accuracy(model, *UNSEEN) > before - 0.03
    assert model.score({})["ham"] > 0.5
