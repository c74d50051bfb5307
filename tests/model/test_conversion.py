"""A trained model follows a change of settings."""

import pytest

from nbstream import Classifier, NbstreamError
from nbstream.model.settings import ModelSettings
from nbstream.snapshots.format import decode
from tests.support.events import messages
from tests.support.models import accuracy, converted, counts, field_kinds, trained

ITEMS, LABELS = messages(3000)
UNSEEN = messages(2000, seed=1)


def conflicts(model, **settings):
    return set(decode(model.__getstate__()).conflicts(ModelSettings.parse(settings)))


def test_an_ignored_field_leaves_no_counts_and_the_others_get_their_weight_back():
    leaking = [item | {"folder": label} for item, label in zip(ITEMS, LABELS, strict=True)]
    model, clean = converted(trained(leaking, LABELS), fields={"folder": "ignore"}), trained(ITEMS, LABELS)
    assert (counts(model), field_kinds(model)["folder"]) == (counts(clean), "ignored")
    assert accuracy(model, *UNSEEN) > accuracy(clean, *UNSEEN) - 0.01
    model = converted(model, fields={})
    model.train_many(leaking[:200], LABELS[:200])
    assert model.score({"folder": "spam"})["spam"] > 2 * model.score({})["spam"]


def test_pairs_are_dropped_and_taken_up():
    events = ITEMS[:1000], LABELS[:1000]
    model = converted(trained(*events), pairs=0)
    assert counts(model) == counts(trained(*events, pairs=0))
    model = converted(model, pairs=66)
    model.train_many(*events)
    assert counts(model).keys() == counts(trained(*events)).keys()


@pytest.mark.parametrize("before", [None, 5000, "30d"])
@pytest.mark.parametrize("after", [None, 100, "100s"])
def test_a_new_half_life_changes_no_score_and_applies_from_then_on(before, after):
    old = Classifier(method="frequency", half_life=before)
    old.train_many([{"a": "x"}] * 1000, ["old"] * 1000, times=range(10**9, 10**9 + 10**6, 1000))
    model = converted(old, half_life=after)
    assert model.score({"a": "x"}) == old.score({"a": "x"})
    model.train_many([{"a": "x"}] * 1000, ["new"] * 1000, times=range(2 * 10**9, 2 * 10**9 + 1000))
    share = model.score({"a": "x"})["old"]
    assert share < 0.01 if after else 0.46 < share <= 0.5


def test_revisions_are_turned_on_cut_down_and_turned_off():
    model = converted(trained(ITEMS, LABELS), revisions=100)
    model.train_many(ITEMS[:100] * 2, LABELS[:100] * 2, ids=[*range(100)] * 2)
    model = converted(model, revisions=10)
    model.train_many(ITEMS[90:100] + ITEMS[:1], LABELS[90:100] + LABELS[:1], ids=[*range(90, 100), 0])
    assert model.trained == 3101
    model = converted(model, revisions=0)
    model.train(ITEMS[0], LABELS[0], id=0)
    assert model.trained == 3102


def test_aliases_merge_and_rename_classes_and_map_later_labels_and_corrections():
    labels = ["Spam" if label == "spam" and number % 2 else label for number, label in enumerate(LABELS)]
    model, renamed = Classifier(revisions=3000), [{"ham": "fine"}.get(it, it) for it in LABELS]
    model.train_many(ITEMS, labels, ids=range(3000))
    model = converted(model, aliases={"Spam": "junk", "junk": "spam", "ham": "fine"})
    assert counts(model) == counts(trained(ITEMS, renamed))
    model.train_many(ITEMS, labels, ids=range(3000))
    model.train(None, "ham", id=labels.index("Spam", 2900))
    renamed[labels.index("Spam", 2900)] = "fine"
    assert counts(model) == counts(trained(ITEMS, renamed))
    assert accuracy(model, ITEMS, renamed) > accuracy(trained(ITEMS, renamed), ITEMS, renamed) - 0.01


def test_aliases_in_a_circle_are_refused():
    with pytest.raises(NbstreamError, match="circle"):
        Classifier(aliases={"a": "b", "b": "a"})


def test_a_field_is_in_conflict_only_if_its_values_would_have_been_counted_differently():
    model = trained(ITEMS, LABELS)
    assert conflicts(model, fields={"size": "number", "country": "category", "text": "ignore", "new": "text"}) == set()
    assert conflicts(model, fields={"size": "category", "country": "text"}) == {"size", "country"}
    assert conflicts(model, method="bayes") == {"size", "text"}
    textbook = trained(ITEMS, LABELS, method="bayes")
    assert conflicts(textbook, method="frequency") == set()
    assert conflicts(textbook, method="bayes", fields={"size": "number"}) == {"size"}
    assert conflicts(textbook) == {"size", "text"}


@pytest.mark.parametrize(("before", "after"), [("weighted", "bayes"), ("bayes", "weighted")])
def test_under_another_method_the_categories_keep_their_counts(before, after):
    model = converted(trained(ITEMS, LABELS, method=before), method=after, pairs=0)
    expected = trained([{key: it[key] for key in ("country", "known")} for it in ITEMS], LABELS, method=after, pairs=0)
    assert counts(model) == counts(expected)
    model.train_many(ITEMS[:500], LABELS[:500])
    assert accuracy(model, *UNSEEN) > accuracy(trained(ITEMS[:500], LABELS[:500], method=after), *UNSEEN) - 0.02


def test_a_number_that_was_taken_for_a_clock_gives_evidence_once_it_is_declared():
    order = sorted(range(3000), key=lambda it: ITEMS[it]["size"])
    model = trained([ITEMS[it] for it in order], [LABELS[it] for it in order])
    declared = converted(model, fields={"size": "number"})
    assert (field_kinds(model)["size"], field_kinds(declared)["size"]) == ("clock", "number")
    assert declared.score({"size": 8})["spam"] > model.score({"size": 8})["spam"] + 0.1
