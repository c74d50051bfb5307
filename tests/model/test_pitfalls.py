"""Faults that users report of other classifiers."""

import random
import uuid
from datetime import timedelta

import numpy as np
import pytest

from nbstream import Classifier
from tests.support.events import messages
from tests.support.models import accuracy, field_kinds, statistics, trained
from tests.support.values import MONDAY

ITEMS, LABELS = messages(8000)
NEW_ITEMS, NEW_LABELS = messages(4000, seed=1)
BY_LABEL = sorted(range(len(LABELS)), key=LABELS.__getitem__)
SPELLINGS = [
    "%Y-%m-%d %H:%M:%S UTC",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%d/%m/%Y %H:%M",
    "%m/%d/%Y %I:%M %p",
    "%b %d %H:%M:%S",
    "%m/%d/%y %H:%M",
    "%d-%b-%y %H:%M:%S",
    "%Y-%m-%d %H:%M:%S Europe/Paris",
]


@pytest.fixture(scope="module")
def plain():
    return accuracy(trained(ITEMS, LABELS), NEW_ITEMS, NEW_LABELS)


def test_unseen_values_leave_a_rare_class_where_it_was():
    chance = random.Random(0)
    labels = ["fraud" if number % 100 == 7 else "fine" for number in range(10_000)]
    items = [{f"f{i}": chance.choice("abc" if label == "fine" else "cd") for i in range(20)} for label in labels]
    model = trained(items, labels)
    assert model.score({})["fraud"] == pytest.approx(0.01)
    for known in ({}, {"f0": "c"}):
        for unseen in (1, 3, 19):
            novel = {f"f{i}": "novel" for i in range(1, unseen + 1)} | {"new field": "some new words"}
            assert model.score(known | novel) == model.score(known)


def test_a_class_born_of_one_mistyped_label_does_not_win_on_rare_words():
    model = trained(ITEMS, LABELS)
    model.train({"text": "zebra quartz fjord vex nymph"}, "spma")
    for text in ("zebra quartz", "zebra quartz fjord vex nymph", "fjord meeting"):
        assert model.classify({"text": text}) != "spma"


def test_a_backfill_sorted_by_label_teaches_as_much(plain):
    model = trained([ITEMS[it] for it in BY_LABEL], [LABELS[it] for it in BY_LABEL])
    assert accuracy(model, NEW_ITEMS, NEW_LABELS) > plain - 0.01


@pytest.mark.parametrize("order", [range(len(LABELS)), BY_LABEL], ids=["live", "sorted"])
@pytest.mark.parametrize(
    "noise",
    [
        lambda _, chance: str(uuid.UUID(int=chance.getrandbits(128))),
        lambda number, _: 1000 + number,
        lambda number, _: 1_800_000_000_000 + 60_000 * number,
        lambda number, chance: 1_800_000_000 + 3600 * (number + chance.gauss(0, 1000)),
        lambda number, _: str(np.datetime64("2026-01-01T00:00:00") + 3600 * number),
        *(
            lambda number, _, spelling=spelling: f"{MONDAY + timedelta(minutes=7 * number):{spelling}}"
            for spelling in SPELLINGS
        ),
        lambda number, _: f"order-{number}",
        lambda number, _: f"https://shop.example.com/2026/orders/{number}.jpg",
        lambda number, _: f"t1-{900_000 - number:06}",
        lambda number, chance: f"{0x67000000 + 60 * number:x}{chance.getrandbits(64):016x}",
    ],
    ids=[
        "uuid",
        "serial",
        "milliseconds",
        "jittered",
        "iso",
        *SPELLINGS,
        "serial with a prefix",
        "serial in a URL",
        "falling serial",
        "id that sorts by time",
    ],
)
def test_an_id_or_timestamp_costs_under_a_point(plain, order, noise):
    chance = random.Random(0)
    items = [ITEMS[it] | {"noise": noise(number, chance)} for number, it in enumerate(order)]
    later = [item | {"noise": noise(len(ITEMS) + number, chance)} for number, item in enumerate(NEW_ITEMS)]
    assert accuracy(trained(items, [LABELS[it] for it in order]), later, NEW_LABELS) > plain - 0.01


def test_a_real_field_that_a_file_was_sorted_by_comes_back_with_live_events(plain):
    def kind():
        return field_kinds(model)["size"]

    order = sorted(range(7800), key=lambda it: ITEMS[it]["size"])
    model = trained([ITEMS[it] for it in order], [LABELS[it] for it in order])
    assert kind() == "clock"
    model.train_many(ITEMS[7800:], LABELS[7800:])
    assert kind() == "number"
    assert accuracy(model, NEW_ITEMS, NEW_LABELS) > plain - 0.01
    declared = trained([ITEMS[it] for it in order], [LABELS[it] for it in order], fields={"size": "number"})
    assert accuracy(declared, NEW_ITEMS, NEW_LABELS) > plain - 0.01


def test_a_time_of_day_wraps_round_and_is_no_clock():
    seconds = [it * 40 % 86_400 for it in range(5000)]
    model = trained([{"second": it} for it in seconds], ["night" if it < 20_000 else "day" for it in seconds])
    assert field_kinds(model) == {"second": "number"}
    assert [model.classify({"second": it}) for it in (9000, 50_000)] == ["night", "day"]


def test_merchants_stop_being_identifiers_once_they_repeat():
    chance, model = random.Random(0), Classifier()
    model.train_many([{"merchant": f"m{it}x"} for it in chance.sample(range(8000), 8000)], chance.choices("ab", k=8000))
    assert field_kinds(model) == {"merchant": "identifier"}
    model.train_many([{"merchant": f"m{chance.randrange(8000)}x"} for _ in range(2000)], chance.choices("ab", k=2000))
    assert field_kinds(model) == {"merchant": "category"}


def test_whole_numbers_that_name_things_are_exact_in_pairs():
    chance = random.Random(0)
    allowed = {(role, door): chance.choice("yn") for role in range(117_900, 117_915) for door in range(40_000, 40_015)}
    asked = chance.choices(list(allowed), k=5000)
    model = trained([{"role": role, "door": door} for role, door in asked], map(allowed.get, asked))
    assert accuracy(model, [{"role": role, "door": door} for role, door in allowed], allowed.values()) > 0.98


def test_a_class_whose_amount_is_always_the_same_is_recognised_by_it():
    chance = random.Random(0)
    labels = chance.choices(["subscription", "other"], [1, 9], k=3000)
    model = trained(
        [{"amount": 9.99 if it == "subscription" else round(chance.uniform(5, 15), 2)} for it in labels], labels
    )
    assert [model.classify({"amount": it}) for it in (9.99, 9.9, 10.05)] == ["subscription", "other", "other"]


def test_scale_and_one_wild_value_do_no_harm(plain):
    def scaled(items):
        return [item | {"size": item["size"] * 1e12} for item in items]

    assert accuracy(trained(scaled(ITEMS), LABELS), scaled(NEW_ITEMS), NEW_LABELS) > plain - 0.01
    assert accuracy(trained([{"size": 1e200}, *ITEMS], ["ham", *LABELS]), NEW_ITEMS, NEW_LABELS) > plain - 0.005


def test_five_digit_codes_work_as_categories():
    chance = random.Random(0)
    regions = {code: chance.choice("NSEW") for code in range(90_000, 90_300)}
    codes = chance.choices(list(regions), k=4000)
    model = trained([{"zip": it} for it in codes], [regions[it] for it in codes])
    assert accuracy(model, [{"zip": it} for it in regions], regions.values()) > 0.98


@pytest.mark.parametrize("events", [300, 3000])
@pytest.mark.parametrize("seed", range(5))
def test_one_signal_in_ten_fields_is_not_trusted_ten_times(events, seed):
    chance = random.Random(seed)
    labels = chance.choices("ab", k=events)
    signals = [label if chance.random() < 0.75 else "ab"[label == "a"] for label in labels]
    items = [{f"copy{i}": signal for i in range(10)} for signal in signals]
    model = trained(items, labels)
    confidence = np.mean([max(it.values()) for it in model.score_many(items)])
    assert confidence == pytest.approx(accuracy(model, items, labels), abs=0.05)


def test_pairs_learn_what_no_single_field_says():
    chance = random.Random(0)
    items = [{"a": chance.choice("xy"), "b": chance.choice("xy")} for _ in range(500)]
    labels = ["same" if it["a"] == it["b"] else "other" for it in items]
    assert accuracy(trained(items, labels), items, labels) == 1
    assert accuracy(trained(items, labels, pairs=0), items, labels) < 0.8


def test_fresh_identifiers_stay_within_the_memory_limit_and_cost_under_a_point(plain, tmp_path):
    def with_ids(seed):
        items, labels = messages(8000, seed)
        return [item | {"id": f"{seed}-{number}"} for number, item in enumerate(items)], labels

    model = Classifier(memory_limit="4MB")
    for seed in range(10, 20):
        model.train_many(*with_ids(seed))
    assert statistics(model).evicted_values > 50_000
    assert sum(it.nbytes for it in model._model._store.tables) < 4_000_000
    assert accuracy(model, NEW_ITEMS, NEW_LABELS) > plain - 0.01
    model.save(tmp_path / "full.nbs")
    resumed = Classifier.load(tmp_path / "full.nbs")
    for each in (model, resumed):
        each.train_many(*with_ids(20))
    assert resumed.score_many(NEW_ITEMS) == model.score_many(NEW_ITEMS)
