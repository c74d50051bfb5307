"""Weights, fading, corrections, forgetting, merging and explaining."""

import copy
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

from nbstream import BadEventError, Classifier, NbstreamError
from tests.support.events import messages
from tests.support.models import accuracy, counts, saved_bytes, trained

ITEMS, LABELS = messages(3000)
DAY = 86_400


def test_a_weight_counts_as_so_many_events():
    weighted = Classifier()
    weighted.train(ITEMS[0], "spam", 3)
    assert counts(weighted) == counts(trained([ITEMS[0]] * 3, ["spam"] * 3))


@pytest.mark.parametrize("weight", [0, -1, float("nan"), float("inf"), "2", True])
def test_an_unusable_weight_is_refused(weight):
    with pytest.raises(BadEventError, match="weight"):
        Classifier().train({}, "x", weight)


def test_a_half_life_follows_a_change():
    flipped = [{"spam": "ham", "ham": "spam"}[it] for it in LABELS]
    items, labels = ITEMS + ITEMS[:1000], LABELS + flipped[:1000]
    assert accuracy(trained(items, labels, half_life=200), ITEMS[1000:], flipped[1000:]) > 0.8
    fading, keeping = (
        trained(items, labels, method="bayes", fields={"text": "text"}, half_life=it) for it in (200, None)
    )
    assert accuracy(fading, ITEMS[1000:], flipped[1000:]) > 0.8
    assert accuracy(keeping, ITEMS[1000:], flipped[1000:]) < 0.4


def test_events_one_half_life_old_count_half():
    model = Classifier(half_life="7d", method="frequency")
    for label, day in (("old", 0), ("new", 7)):
        model.train_many([{"a": "x"}] * 1000, [label] * 1000, times=[1e9 + day * DAY] * 1000)
    assert model.score({"a": "x"})["old"] == pytest.approx(1 / 3, abs=0.001)


@pytest.mark.parametrize("position", [0, 500])
@pytest.mark.parametrize("wild", [0, 1e15])
def test_one_wild_timestamp_does_not_wipe_out_the_model(position, wild):
    times = [1e9 + second for second in range(1000)]
    times[position] = wild
    model = Classifier(half_life="1d")
    model.train_many([{}] * 1000, ["early"] * 500 + ["late"] * 500, times=times)
    assert model.score({})["early"] == pytest.approx(0.5, abs=0.01)


def revisable(label_of_first, **settings):
    model = Classifier(revisions=1000, **settings)
    model.train_many(ITEMS[:500], [label_of_first, *LABELS[1:500]], ids=range(500))
    return model


@pytest.mark.parametrize("settings", [{}, {"method": "bayes"}, {"half_life": 100}], ids=str)
def test_one_correction_delivered_three_times_equals_the_right_label_once(settings, tmp_path):
    once, thrice, right = revisable("typo", **settings), revisable("typo", **settings), revisable("ham", **settings)
    once.train(None, "ham", id=0)
    for _ in range(3):
        thrice.train(None, "ham", id=0)
    assert saved_bytes(thrice, tmp_path) == saved_bytes(once, tmp_path)
    assert (thrice.classes, counts(thrice)) == (right.classes, pytest.approx(counts(right)))


def test_a_revision_lays_its_fields_over_the_remembered_ones(tmp_path):
    model = Classifier(revisions=10)
    model.train({"a": "x", "user": {"b": "y", "c": "z"}}, "p", id="7")
    model.save(tmp_path / "model.nbs")
    model = Classifier.load(tmp_path / "model.nbs")
    model.train({"user": {"b": "new"}}, "q", id=7)
    assert counts(model) == counts(trained([{"a": "x", "user": {"b": "new", "c": "z"}}], "q"))
    for _ in range(2):
        model.train(None, None, id=7)
    assert (model.trained, counts(model), model.classify({})) == (0, {}, None)


def test_a_refused_revision_and_an_unknown_id_change_nothing():
    model = Classifier(revisions=2)
    model.train_many(ITEMS[:3], "pqr", ids=[1, 2, 3])
    before = counts(model)
    with pytest.raises(BadEventError, match="no remembered event"):
        model.train(None, "q", id=1)
    with pytest.raises(BadEventError, match="fields"):
        model.train({str(i): 1 for i in range(2000)}, "q", id=3)
    assert counts(model) == before


def test_without_revisions_an_id_may_repeat():
    model = Classifier()
    model.train_many(ITEMS[:2], "pq", ids=["customer", "customer"])
    assert model.classes == {"p": 1, "q": 1}


@pytest.mark.parametrize(("item", "label"), [({"a": "y"}, "p"), ({"a": "x", "b": 1}, "p"), ({"a": "x"}, "r")])
def test_forgetting_what_was_never_learned_is_refused(item, label):
    model = trained([{"a": "x"}, {"a": "y"}], "pq")
    before = counts(model)
    with pytest.raises(BadEventError, match="not learned"):
        model.forget(item, label)
    assert counts(model) == before


def test_models_that_each_saw_one_class_merge_into_a_good_one():
    spam, ham = ([item for item, label in zip(ITEMS, LABELS, strict=True) if label == it] for it in ("spam", "ham"))
    model = trained(spam, ["spam"] * len(spam))
    model.merge(trained(ham, ["ham"] * len(ham)))
    unseen = messages(3000, seed=1)
    assert accuracy(model, *unseen) > accuracy(trained(ITEMS, LABELS), *unseen) - 0.01


def test_models_with_different_settings_are_not_merged():
    with pytest.raises(NbstreamError, match=r"model\.method"):
        Classifier().merge(Classifier(method="bayes"))


def test_an_explanation_names_the_deciding_word_and_adds_up():
    item = {"text": 'the "prize" for you', "country": "atlantis"}
    assert trained(ITEMS, LABELS).explain(item)[0] | {"contribution": 0} == {
        "field": "text",
        "value": "prize",
        "contribution": 0,
    }
    model = trained(ITEMS, LABELS, method="bayes", fields={"text": "text"})
    scores, classes = model.score(item), model.classes
    lead = math.log(scores["spam"] / scores["ham"]) - math.log(classes["spam"] / classes["ham"])
    assert sum(it["contribution"] for it in model.explain(item)) == pytest.approx(lead)


def test_threads_may_share_a_classifier():
    model = Classifier(pairs=0)

    def work(part):
        for item, label in zip(ITEMS[part::4], LABELS[part::4], strict=True):
            model.train(item, label)
            model.explain(item)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))
    assert counts(model) == counts(trained(ITEMS, LABELS, pairs=0))


def test_a_misspelt_keyword_and_uneven_batches_are_refused():
    with pytest.raises(ValueError, match="did you mean 'alpha'"):
        Classifier(alpah=1)
    with pytest.raises(ValueError, match="as many labels"):
        Classifier().train_many([{}, {}], ["x"])


def test_a_forgotten_event_can_be_learned_again_under_its_id():
    model = Classifier(revisions=10)
    model.train({"a": "p", "b": 1}, "x", id=1)
    model.forget({"b": 1, "a": "p"}, "x")
    assert model.trained == 0
    model.train({"a": "p", "b": 1}, "x", id=1)
    assert model.classes == {"x": 1}


def test_a_copy_scores_alike_and_goes_its_own_way():
    items, labels = messages(100)
    model = trained(items, labels)
    copied = pickle.loads(pickle.dumps(model))
    assert copied.score_many(items) == model.score_many(items)
    copied.train(items[0], "other")
    assert model.trained == 100


@pytest.mark.parametrize("method", ["weighted", "bayes"])
def test_scores_follow_every_change_however_often_the_same_item_was_scored(method):
    items, labels = messages(300)
    model = Classifier(method=method)
    for change in (lambda: model.train_many(items, labels), lambda: model.forget(items[0], labels[0])) * 2:
        model.score_many(items)
        change()
        assert model.score_many(items) == copy.deepcopy(model).score_many(items)


def test_a_value_that_rules_a_class_out_has_a_finite_contribution():
    model = trained([{"a": "p"}, {"a": "q"}], ["x", "y"], method="bayes", alpha=0)
    assert model.explain({"a": "p"}) == [{"field": "a", "value": "p", "contribution": 1000}]
