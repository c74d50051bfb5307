"""`frequency` and `bayes` give their sources' figures."""

import numba
import numpy as np
import pytest
from sklearn.naive_bayes import CategoricalNB, MultinomialNB

from nbstream import Classifier
from nbstream.demo.feeds import table_events, table_row
from nbstream.model.methods.arithmetic import logarithm
from tests.support.models import trained

CAT = {"species": "Cat"}
FOUR = [(CAT, "animal")] * 3 + [(CAT, "chair")]
WHITE, BLACK = CAT | {"color": "white"}, CAT | {"color": "black"}


@pytest.mark.parametrize(
    ("events", "item", "expected"),
    [
        ([(CAT, "animal")], CAT, {"animal": 1}),
        (FOUR, CAT, {"animal": 0.75, "chair": 0.25}),
        ([*FOUR, (WHITE, "chair")], {"color": "white"}, {"animal": 0, "chair": 0.2}),
        ([(WHITE, "animal"), (BLACK, "animal")], WHITE, {"animal": 1.5}),
    ],
)
def test_frequency_sums_each_fields_share_of_the_events(events, item, expected):
    assert trained(*zip(*events, strict=True), method="frequency").score(item) == expected


@pytest.mark.parametrize("incomes", [{}, {"high": "高", "medium": "中", "low": "低"}], ids=["english", "chinese"])
@pytest.mark.parametrize(
    ("row", "alpha", "expected"),
    [
        ("<=30 medium yes fair", 0, 0.8045052),
        ("<=30 medium yes fair", 1, 0.7678286),
        ("31-40 high no fair", 0, 1),
        ("31-40 high no fair", 1, 0.751472),
    ],
)
def test_bayes_answers_who_buys_a_computer(incomes, row, alpha, expected):
    def translated(item):
        return item | {"income": incomes.get(item["income"], item["income"])}

    items, labels = zip(*table_events(), strict=True)
    model = trained(map(translated, items), labels, method="bayes", alpha=alpha)
    assert model.score(translated(table_row(row)))["Y"] == pytest.approx(expected, abs=5e-7)


def test_bayes_skips_unseen_values_and_falls_back_to_the_prior():
    items = [{"a": "x", "b": "x"}] * 3 + [{"a": "y", "b": "y"}]
    model = trained(items, "PPPQ", method="bayes", alpha=0)
    assert model.score({"a": "y", "b": "unseen"}) == {"P": 0, "Q": 1}
    assert model.score({"a": "x", "b": "y"}) == pytest.approx({"P": 0.75, "Q": 0.25})


def test_bayes_counts_only_the_events_that_have_the_field():
    model = trained([{"a": "x"}, {}, {}, {"a": "y"}], "PPPQ", method="bayes")
    assert model.score({"a": "x"})["P"] == pytest.approx(3 * (2 / 3) / (3 * (2 / 3) + 1 / 3))


def test_bayes_takes_undeclared_numbers_and_sentences_as_categories():
    model = trained([{"a": 10, "b": "good day"}, {"a": 99, "b": "bad luck"}], "PQ", method="bayes")
    assert model.score({"a": 10.01, "b": "good"}) == {"P": 0.5, "Q": 0.5}
    assert model.score({"a": "10.0"})["P"] == pytest.approx(2 / 3)


@pytest.mark.parametrize("alpha", [1, 0.3])
def test_bayes_agrees_with_scikit_learn_on_categories(alpha):
    random = np.random.default_rng(0)
    labels, weights = random.integers(4, size=600), random.uniform(0.5, 3, 600)
    table = (random.integers(5, size=(600, 8)) + labels[:, None] * random.integers(2, size=(600, 8))) % 6
    items = [{f"f{i}": f"v{value}" for i, value in enumerate(row)} for row in table]
    model = Classifier(method="bayes", alpha=alpha)
    model.train_many(items, labels, weights)
    ours = [[it[str(c)] for c in range(4)] for it in model.score_many(items)]
    assert np.abs(ours - CategoricalNB(alpha=alpha).fit(table, labels, weights).predict_proba(table)).max() < 1e-9


@pytest.mark.parametrize("alpha", [1, 0.3])
def test_bayes_agrees_with_scikit_learn_on_text(alpha):
    random = np.random.default_rng(0)
    labels, tastes = random.integers(3, size=400), random.dirichlet(np.ones(50), 3)
    table = np.array([random.multinomial(random.integers(1, 30), tastes[label]) for label in labels])
    items = [{"text": " ".join(f"word{i}" for i in np.repeat(range(50), row))} for row in table]
    model = trained(items, labels, method="bayes", alpha=alpha, fields={"text": "text"})
    ours = [[it[str(c)] for c in range(3)] for it in model.score_many(items)]
    assert np.abs(ours - MultinomialNB(alpha=alpha).fit(table, labels).predict_proba(table)).max() < 1e-9


def test_the_kernels_logarithm_agrees_with_the_librarys():
    values = np.exp(np.random.default_rng(0).uniform(-200, 200, 1000))
    assert list(map(numba.njit(lambda it: logarithm(it)), values)) == pytest.approx(np.log(values), abs=1e-12, rel=0)
