"""What holds for any events, under every method."""

import copy
import math
import random
import tempfile
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbstream import BadEventError, Classifier
from nbstream.codecs.objects import read_objects
from nbstream.events.batch import BOTH, SCORE
from tests.support.events import messages
from tests.support.models import counts, saved_bytes, trained
from tests.support.values import KINDS

scalars = st.one_of(
    st.sampled_from(["x", "y", "two words", "好吃", "12", "2027-01-02T03:04:05Z", "", " ", None, True, 12, -0.5]),
    st.text(max_size=80),
    st.floats(),
    st.integers(-(2**63), 2**64 - 1),
)
names = st.sampled_from(["a", "b", "c", "d", "a.b", 'q"\\', "é", ""])
values = st.recursive(
    scalars, lambda it: st.lists(it, max_size=3) | st.dictionaries(names, it, max_size=3), max_leaves=4
)
items = st.dictionaries(names, values, max_size=4)
events = st.lists(st.tuples(items, st.sampled_from(["spam", "ham", 3])), min_size=1, max_size=8)

methods = pytest.mark.parametrize("method", ["weighted", "bayes", "frequency"])
variants = pytest.mark.parametrize(
    "settings",
    [{}, {"method": "bayes"}, {"method": "frequency"}, {"half_life": 0.1, "pairs": 9}, {"revisions": 20}],
    ids=str,
)
ORDINARY = list(zip(*messages(60), strict=True))  # enough for the weights to be on the move


def learned(events, **settings):
    return trained([item for item, _ in events], [label for _, label in events], **settings)


def fingerprint(model):
    with tempfile.TemporaryDirectory() as folder:
        return saved_bytes(model, Path(folder))


def reversed_fields(value):
    if isinstance(value, dict):
        return {key: reversed_fields(value[key]) for key in reversed(value)}
    return [reversed_fields(it) for it in value] if isinstance(value, list) else value


@variants
@given(events)
def test_a_batch_equals_one_by_one(settings, events):
    events = [*events, *ORDINARY, *events]
    single, batch, asked = Classifier(**settings), learned(events, **settings), [item for item, _ in events]
    for item, label in events:
        single.train(item, label)
    assert fingerprint(single) == fingerprint(batch)
    assert [batch.score(it) for it in asked] == batch.score_many(asked)


@pytest.mark.parametrize("settings", [{"revisions": 4}, {"revisions": 30, "half_life": 9}], ids=str)
@given(
    st.lists(
        st.tuples(
            st.none() | items | st.just({"too many": list(range(60_000))}),
            st.sampled_from([None, "spam", "ham", "rare"]),
            st.none() | st.integers(0, 8),
        ),
        max_size=25,
    )
)
def test_a_batch_of_corrections_equals_one_by_one(settings, events):
    events = [*events, *((*it, number) for number, it in enumerate(ORDINARY[:25])), *events]
    single, batch, refused = Classifier(**settings), Classifier(**settings), 0
    for item, label, key in events:
        try:
            single.train(item, label, id=key)
        except BadEventError:
            refused += 1
    with pytest.raises(BadEventError, match=f"{refused} refused in all") if refused else nullcontext():
        batch.train_many(*([it[part] for it in events] for part in (0, 1)), ids=[it[2] for it in events])
    assert fingerprint(single) == fingerprint(batch)


@variants
@given(events, st.integers(0, 60))
def test_save_load_and_continue_equals_never_stopping(settings, events, cut):
    events = [*events, *ORDINARY, *events]
    with tempfile.TemporaryDirectory() as folder:
        learned(events[:cut], **settings).save(f"{folder}/model.nbs")
        resumed = Classifier.load(f"{folder}/model.nbs")
    resumed.train_many(*zip(*events[cut:], strict=True))
    assert fingerprint(resumed) == fingerprint(learned(events, **settings))


@methods
@given(events)
def test_the_order_of_fields_is_irrelevant(method, events):
    events = [*events, *ORDINARY, *events]
    mirrored = [(reversed_fields(item), label) for item, label in events]
    scores = learned(events, method=method).score_many(item for item, _ in events)
    assert learned(mirrored, method=method).score_many(item for item, _ in mirrored) == scores


@methods
@given(events, items)
def test_scoring_changes_nothing(method, events, item):
    model = learned(ORDINARY + events, method=method)
    before = fingerprint(model)
    model.score(item)
    model.explain(item)
    assert fingerprint(model) == before


@methods
@given(events)
def test_forget_undoes_train_in_the_counts(method, events):
    model = learned(ORDINARY, method=method)
    before, classes, scores = counts(model), model.classes, model.score_many(item for item, _ in ORDINARY + events)
    for item, label in events:
        model.train(item, label, 2)
    for item, label in events:
        model.forget(item, label, 2)
    assert (counts(model), model.classes) == (before, classes)
    if method != "weighted":  # its weights keep what they learned meanwhile
        assert model.score_many(item for item, _ in ORDINARY + events) == scores


@methods
@given(events, events)
def test_merged_counts_equal_those_of_one_model(method, first, second):
    """For `weighted`, while there is room for every pair."""
    settings = {"method": method, "pairs": 200}
    merged, whole = learned(first + ORDINARY, **settings), learned(first + ORDINARY + second, **settings)
    merged.merge(learned(second, **settings))
    assert (counts(merged), merged.classes) == (counts(whole), whole.classes)
    if method != "weighted":
        assert merged.score_many(item for item, _ in first + second) == whole.score_many(
            item for item, _ in first + second
        )


@methods
@given(events)
def test_counts_do_not_depend_on_the_order_of_events(method, events):
    """For `weighted`, while there is room for every pair."""
    settings, stream = {"method": method, "pairs": 200}, events + ORDINARY
    assert counts(learned(stream[::-1], **settings)) == counts(learned(stream, **settings))


@pytest.mark.parametrize("settings", [{}, {"method": "bayes", "alpha": 0}, {"half_life": 0.01}], ids=str)
@given(events, items, st.sampled_from([1e-300, 1e-9, 1, 1e12]))
def test_probabilities_are_finite_and_sum_to_one(settings, events, item, weight):
    model = learned(ORDINARY, **settings)
    model.train_many(*zip(*events * 3, strict=True), [weight] * (3 * len(events)))
    for scores in model.score_many([item, *(item for item, _ in events)]):
        assert all(0 <= it <= 1 for it in scores.values())
        assert math.fsum(scores.values()) == pytest.approx(1)


def of_every_kind(count):
    chance = random.Random(0)
    labels = [chance.randrange(2) for _ in range(count)]
    return [({it: KINDS[it](chance, label) for it in chance.sample(list(KINDS), 4)}, label) for label in labels]


@pytest.mark.parametrize("settings", [{}, {"half_life": 200}, {"memory_limit": "1MB"}], ids=str)
def test_further_readings_depend_neither_on_batches_nor_on_saving(settings):
    events, resumed = of_every_kind(900), Classifier(**settings)
    for number, (item, label) in enumerate(events):
        resumed.train(reversed_fields(item), label)
        if number % 97 == 0:
            resumed = copy.copy(resumed)
    whole, asked = learned(events, **settings), [item for item, _ in of_every_kind(1000)[900:]]
    assert whole.score_many(asked) == resumed.score_many(asked)


def test_scoring_explaining_and_testing_before_training_give_the_same_scores():
    model = Classifier()._model
    for item, label in [*of_every_kind(400), *ORDINARY * 3]:
        plain, explained = (model.predict(read_objects([item], SCORE), reasons=it) for it in (0, 1))
        batch = read_objects([item], BOTH)
        batch.labels = [str(label)]
        assert (plain.scores.tolist(), plain.unseen_values) == (explained.scores.tolist(), explained.unseen_values)
        scores = dict(zip(plain.classes, plain.scores[0].tolist(), strict=True))
        assert model.learn(batch).true_scores == [scores.get(str(label), 0)]
