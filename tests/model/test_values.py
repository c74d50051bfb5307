"""How JSON values are read."""

import datetime
import random
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbstream import BadEventError, Classifier
from nbstream.events.limits import MAX_CLASSES, MAX_DEPTH, MAX_EVENT_FIELDS
from tests.support.models import accuracy, counts, field_kinds, state_of, trained


def counted(item, **settings):
    return counts(trained([item], ["x"], **settings))


def kinds(item, **settings):
    return field_kinds(trained([item], ["x"], **settings))


def number_read(value):
    return state_of(trained([{"n": value}], ["x"])).columns["fields.previous"][0]


@pytest.mark.parametrize(
    "spellings",
    [
        [
            {"a": 12},
            {"a": 12.0},
            {"a": "12"},
            {"a": "12.00"},
            {"a": "1.2e1"},
            {"a": np.int8(12)},
            {"a": Decimal(12)},
            {"a": " 12 "},
        ],
        [{"a": 0}, {"a": -0.0}, {"a": "0.0"}],
        [{"a": True}, {"a": "true"}, {"a": "TRUE"}, {"a": np.True_}],
        [{}, {"a": None}, {"a": ""}, {"a": "  "}, {"a": []}, {"a": {}}, {"a": float("nan")}],
        [{"a": ["x", "y"]}, {"a": ["y", "x", "x"]}, {"a": {"x", "y"}}, {"a": [["x"], "y"]}],
        [{"a": {"b": "x"}}, {"a.b": "x"}, {"a": [{"b": "x"}]}],
        [{"a": "2027-01-02T03:04:05"}, {"a": datetime.datetime(2027, 1, 2, 3, 4, 5)}],  # noqa: DTZ001
    ],
)
def test_these_are_one_value(spellings):
    assert all(counted(it) == counted(spellings[0]) for it in spellings)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"a_b": "c"}, {"a": "b_c"}),
        ({"a": "Cat"}, {"a": "cat"}),
        ({"a": "007"}, {"a": 7}),
        ({"a": 2**63 - 1}, {"a": 2**63 - 2}),
        ({"a": 120}, {"a": 12}),
        ({"a": 1}, {"a": True}),
        ({"a": -1}, {"a": 1}),
    ],
)
def test_these_differ(first, second):
    assert counted(first) != counted(second)


@given(st.floats(-1e300, 1e300).filter(lambda it: abs(it) > 1e-280))
def test_numbers_are_read_as_python_reads_them(number):
    assert number_read(number) == number_read(repr(number)) == pytest.approx(number, rel=1e-14)


@given(st.datetimes(datetime.datetime(1000, 1, 1)), st.integers(-720, 720))  # noqa: DTZ001
def test_date_times_are_read_as_python_reads_them(moment, minutes):
    moment = moment.replace(tzinfo=datetime.timezone(datetime.timedelta(minutes=minutes)))
    assert number_read(moment.isoformat()) == moment.replace(microsecond=0).timestamp()


def test_each_value_gets_its_kind_without_being_declared():
    item = {
        "c": "a-b",
        "n": "1.5",
        "z": "01234",
        "t": "two words",
        "long": "word " * 20,
        "zh": "好吃",
        "d": "2027-01-02",
    }
    expected = {"c": "category", "n": "number", "z": "category", "d": "number", "long": "text"}
    assert kinds(item) == expected | {"t": "category, text", "zh": "category, text"}


def test_the_most_specific_declaration_wins():
    fields = {"*": "ignore", "user.*": "category", "user.bio": "text", "size": "number", "user.debug": "ignore"}
    item = {"user": {"zip": 90210, "bio": "hi", "debug": {"x": 1}}, "size": 3, "other": 1}
    expected = {
        "user.zip": "category",
        "user.bio": "text",
        "size": "number",
        "other": "ignored",
        "user.debug.x": "ignored",
    }
    assert kinds(item, fields=fields) == expected


@pytest.mark.parametrize(
    ("good", "bad", "filler", "space"),
    [
        (["好吃", "满意"], ["难吃", "失望"], ["今天", "外卖", "我们", "觉得", "这个"], ""),
        (["おいしい", "最高"], ["まずい", "ひどい"], ["今日は", "とても", "ラーメン", "でした", "これは"], ""),
        (["อร่อย", "ดีมาก"], ["แย่", "ช้ามาก"], ["อาหาร", "วันนี้", "ร้าน", "ครับ", "นี้"], ""),
        (["दिल", "किला"], ["दाल", "केला"], ["यह", "बहुत", "खाना", "आज", "है"], " "),  # they differ only in their marks
        (["ΚΑΛΌΣ", "Gut"], ["κακός", "SCHLECHT"], ["und", "der", "είναι", "πολύ", "das"], " "),
    ],
    ids=["chinese", "japanese", "thai", "hindi", "cased"],
)
def test_text_is_learned_in_any_script(good, bad, filler, space):
    chance = random.Random(0)
    labels = [chance.choice("+-") for _ in range(500)]
    texts = [[chance.choice(good if label == "+" else bad), *chance.choices(filler, k=8)] for label in labels]
    items = [{"text": space.join(chance.sample(words, len(words)))} for words in texts]
    unseen = [{"text": it["text"].swapcase()} for it in items[300:]]
    assert accuracy(trained(items[:300], labels[:300]), unseen, labels[300:]) > 0.97


def test_a_one_word_message_is_read_as_text_where_the_field_holds_text():
    model = trained([{"text": "free prize now"}, {"text": "see you later"}] * 20, ["spam", "ham"] * 20)
    assert model.score({"text": "PRIZE"})["spam"] > 0.9


def nested(depth):
    item = {"leaf": "x"}
    for _ in range(depth - 1):
        item = {"in": item, "side": [1]} if depth > MAX_DEPTH else {"in": item}
    return item


@pytest.mark.parametrize(
    ("item", "reason"),
    [
        (nested(MAX_DEPTH + 1), "too_deep"),
        (nested(400), "too_deep"),
        ({f"f{i}": 1 for i in range(MAX_EVENT_FIELDS + 1)}, "too_many_fields"),
        ({"list": [{f"f{i}": 1} for i in range(MAX_EVENT_FIELDS + 1)]}, "too_many_fields"),
        ({"fresh": list(range(60_000))}, "too_large"),
        ({"f" * 1001: 1}, "too_large"),
        ({"a": object()}, "bad_features"),
        ("text", "bad_features"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_an_unusable_item_is_refused_whole_and_its_neighbours_are_learned(item, reason):
    neighbours = [nested(MAX_DEPTH), {"a": "x"}]
    model = Classifier()
    with pytest.raises(BadEventError, match="item 1") as refusal:
        model.train_many([neighbours[0], item, neighbours[1]], ["p", "never", "q"])
    assert refusal.value.reason == reason
    assert (model.classes, counts(model)) == ({"p": 1, "q": 1}, counts(trained(neighbours, "pq")))


def test_labels_name_classes_as_text():
    assert trained([{}] * 6, [1, 1.0, "1", np.int64(1), True, np.str_("a")]).classes == {"1": 4, "true": 1, "a": 1}


@pytest.mark.parametrize("label", [None, "", " ", 1.5, float("nan"), ["a"], "x" * 257, "\ud800"], ids=ascii)
def test_an_unusable_label_is_refused(label):
    with pytest.raises(BadEventError, match="label"):
        Classifier().train({}, label)


def test_classes_have_a_limit():
    model = trained([{"a": 1}] * 3 * MAX_CLASSES, [*range(MAX_CLASSES)] * 3, method="bayes")
    with pytest.raises(BadEventError, match="1000 classes"):
        model.train_many([{"a": 1}] * 3, ["one more"] * 3)
    assert len(model.classes) == MAX_CLASSES


def test_ignored_fields_crowd_out_no_others():
    small = Classifier(memory_limit="1MB", fields={"trace.*": "ignore"})
    small.train_many(({"trace": {str(i): 1}, "a": "x"} for i in range(500)), ["p"] * 500)
    small.train({"b": "x"}, "p")
    assert (field_kinds(small)["a"], field_kinds(small)["b"]) == ("category", "category")


@pytest.mark.parametrize("method", ["weighted", "bayes"])
def test_a_declared_category_is_compared_as_written(method):
    codes = ["1.10", "1.1", "250.00", "1e3", "1000", "12"]
    model = Classifier(method=method, fields={"code": "category"})
    model.train_many([{"code": it} for it in codes], codes)
    asked = [*codes, 12, 12.0, "12.0", 1.1]
    assert [model.classify({"code": it}) for it in asked] == [*codes, "12", "12", "12", "1.1"]
