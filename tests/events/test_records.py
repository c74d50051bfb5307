"""Record bytes to events, and results to bytes."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbstream.events.records import parse_all
from nbstream.events.results import answer
from nbstream.events.shapes import Shape
from nbstream.model.examples import Examples
from nbstream.model.model import Model
from nbstream.model.settings import ModelSettings
from nbstream.settings import EventSettings, OutputSettings
from tests.support.events import messages

GOOD = b'{"id": 1, "weight": 2, "features": {"a": "x y", "n": [1.5, {"d": "2027-01-02T03:04+01"}]}, "label": "p"}'


def encoded(*events):
    return [it if isinstance(it, bytes) else json.dumps(it).encode() for it in events]


def labelled(*events, **paths):
    return Shape(EventSettings(**paths)).labelled(*parse_all(encoded(*events)), revisable=False)


def results(*events, labels=None, **output):
    model, (items, usual_labels) = Model(ModelSettings()), messages(300)
    model.learn(Examples(items, labels or usual_labels))
    questions = Shape(EventSettings()).questions(*parse_all(encoded(*events)), output.get("include", ()))
    return [json.loads(it) for it in answer(model, questions, OutputSettings(**output), {}).values]


@pytest.mark.parametrize("prefix", [b"\0\0\0\0\x07", b"\xef\xbb\xbf"], ids=["schema registry", "byte order mark"])
def test_framed_json_is_read_as_json(prefix):
    assert parse_all([prefix + GOOD]) == ([json.loads(GOOD)], {})


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        (b"", "invalid_json"),
        (b'{"features": {"a": NaN}, "label": "p"}', "invalid_json"),
        (b"[" * 5000, "too_deep"),
        (b" " * 2**20 + GOOD, "too_large"),
        (b"Obj\x01\x04", "binary_format"),
        ({"label": "p"}, "missing_features"),
        ({"features": [1], "label": "p"}, "missing_features"),
        ({"features": {}, "label": None}, "blank_label"),
        ({"features": {}, "label": 0.5}, "bad_label"),
        ({"features": {}, "label": "p", "weight": 0}, "bad_weight"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_a_bad_event_gets_its_reason_and_spares_its_neighbours(event, reason):
    batch = labelled(GOOD, event, GOOD)
    assert {at: error.reason for at, error in batch.refused.items()} == {1: reason}
    assert (batch.positions, batch.examples.weights) == ([0, 2], [2, 2])


def test_the_label_id_and_weight_are_never_features():
    event = {"data": {"a": 1, "key": 7, "truth": {"spam": True, "w": 3}}}
    paths = {"features": "data", "label": "data.truth.spam", "id": "data.key", "weight": "data.truth.w"}
    assert labelled(event, **paths).examples == Examples([{"a": 1, "truth": {}}], ["true"], [3.0])
    questions = Shape(EventSettings(**paths)).questions([event], {})
    assert (questions.features, questions.ids) == ([{"a": 1, "truth": {}}], [7])


def test_in_a_flat_event_weight_is_a_feature_unless_it_is_named():
    event = {"id": 1, "weight": 70, "label": "p"}
    assert labelled(event, features=".").examples == Examples([{"weight": 70}], ["p"])
    assert labelled(event, features=".", weight="weight").examples == Examples([{}], ["p"], [70.0])


def test_an_id_that_could_not_come_back_unchanged_is_refused():
    questions = Shape(EventSettings()).questions(*parse_all([b'{"id": 18446744073709551616, "features": {}}']))
    assert questions.refused[0].reason == "bad_id"


def test_a_result_has_the_best_classes_first_whatever_their_names():
    names = ['say "100%d"', "line\nbreak", "%b", "类"]
    labels = [names[min(number % 10, 3)] for number in range(300)]
    (result,) = results({"id": "%s", "features": {}}, labels=labels, top=2)
    assert result == {
        "id": "%s",
        "label": "类",
        "confidence": pytest.approx(0.7),
        "scores": pytest.approx({"类": 0.7, names[0]: 0.1}),
        "trained": 300,
    }
    assert list(result["scores"]) == ["类", names[0]]


def test_below_the_minimum_confidence_the_label_is_null():
    unsure, sure = results(
        {"features": {}}, {"features": {"text": "lunch meeting", "country": "dk"}}, min_confidence=0.75
    )
    assert (unsure["label"], sure["label"]) == (None, "ham")
    assert unsure["confidence"] == unsure["scores"]["ham"]


def test_fields_are_copied_and_reasons_given_on_request():
    event = {"meta": {"100%": 1}, "features": {"text": "free prize", "size": 9}}
    (result,) = results(event, include=["meta.100%", "size", "absent"], explain=2)
    assert (result["meta.100%"], result["size"], result["absent"]) == (1, 9, None)
    assert [set(it) for it in result["explanation"]] == [{"field", "value", "contribution"}] * 2


@st.composite
def mutations(draw):
    data = bytearray(GOOD)
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(data) - 1))
        data[at : at + draw(st.integers(0, 3))] = draw(
            st.binary(max_size=3) | st.sampled_from([b"[", b"{}", b'\\"', b"\\u0000", b"e999", b"-", b"null"])
        )
    return bytes(data)


@settings(max_examples=300)
@given(
    st.lists(mutations() | st.binary() | st.none(), min_size=1, max_size=10),
    st.sampled_from(["features", "."]),
    st.integers(0, 1),
)
def test_any_bytes_are_either_used_or_refused(values, features, revisions):
    model, shape = Model(ModelSettings(revisions=revisions)), Shape(EventSettings(features=features))
    model.learn(Examples([{"a": "x y", "n": 1}], ["p"]))
    batch = shape.labelled(*parse_all(values), revisable=revisions > 0)
    refused = batch.all_refused(model.learn(batch.examples, test=True))
    assert revisions or model.trained == 1 + len(values) - len(refused)
    answered = answer(model, shape.questions(*parse_all(values), ["n"]), OutputSettings(explain=3), {})
    assert all(0 < json.loads(it)["confidence"] <= 1 for it in answered.values)
