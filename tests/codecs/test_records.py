"""Record bytes to events, and results to bytes."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbstream.codecs.envelope import Envelope
from nbstream.codecs.json_reader import values_of
from nbstream.codecs.json_writer import result_labels, write_results
from nbstream.events.batch import BOTH, LEARN, REFUSED
from nbstream.settings import EventSettings, OutputSettings
from tests.support.events import messages
from tests.support.models import trained

GOOD = b'{"id": 1, "weight": 2, "features": {"a": "x y", "n": [1.5, {"d": "2027-01-02T03:04+01"}]}, "label": "p"}'


def encoded(*events):
    return [it if isinstance(it, bytes) else json.dumps(it).encode() for it in events]


def envelope(include=(), **paths):
    return Envelope.of(EventSettings(**paths), include)


def labelled(*events, **paths):
    return envelope(**paths).to_learn(encoded(*events), revisable=False)


def values(batch):
    return {batch.field_name(it["key"]): batch.text[it["start"] : it["stop"]].tobytes() for it in batch.values}


def answers(model, batch, output):
    predictions = model.predict(batch, output.top, output.explain)
    return write_results(batch, predictions, result_labels(predictions, output.min_confidence))


def results(*events, labels=None, **output):
    items, usual_labels = messages(300)
    batch = envelope(output.get("include", ())).to_score(encoded(*events))
    return list(
        map(json.loads, answers(trained(items, labels or usual_labels)._model, batch, OutputSettings(**output)))
    )


@pytest.mark.parametrize("prefix", [b"\0\0\0\0\x07", b"\xef\xbb\xbf"], ids=["schema registry", "byte order mark"])
def test_framed_json_is_read_as_json(prefix):
    batch = labelled(prefix + GOOD)
    assert (batch.errors, batch.labels, json.loads(batch.features()[0])) == ({}, ["p"], json.loads(GOOD)["features"])


@pytest.mark.parametrize("repeat", [b"", b'"b": 0, '], ids=["scanner", "orjson"])
def test_what_json_dumps_writes_for_nan_and_half_an_emoji_is_read(repeat):
    features = {"a": float("nan"), "b": [float("inf"), -float("inf")], "c\ud83d": "NaN \ude00\\ud83d😀\ud83d"}
    record = json.dumps({"features": features, "label": "p\ud83d", "id": float("nan")}).encode()
    batch = labelled(record.replace(b'"b"', repeat + b'"b"'))
    assert (batch.errors, batch.labels, values(batch)) == ({}, ["p�"], {"c�": "NaN �\\\\ud83d😀�".encode()})
    (result,) = results(record, include=["b"])
    assert (result["id"], result["b"]) == (None, [None, None])


def test_a_weight_over_the_limit_is_refused_unless_the_setting_allows_it():
    events = [{"features": {}, "label": "p", "weight": it} for it in (1000, 1e9)]
    assert {at: (it.reason, "events.max_weight" in str(it)) for at, it in labelled(*events).errors.items()} == {
        1: ("bad_weight", True)
    }
    assert labelled(*events, max_weight=1e9).weights == [1000, 1e9]


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        (b"", "invalid_json"),
        (b'{"features": {"a": nan}, "label": "p"}', "invalid_json"),
        (b'{"features": {"a": 1e999}, "label": "p"}', "invalid_json"),
        (b'{"features": {}, "label": NaN}', "blank_label"),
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
    assert {at: error.reason for at, error in batch.errors.items()} == {1: reason}
    assert (batch.routes.tolist(), batch.weights[::2]) == ([LEARN, REFUSED, LEARN], [2, 2])


def test_the_label_id_and_weight_are_never_features():
    event = {"data": {"a": 1, "key": 7, "truth": {"spam": True, "w": 3}}}
    paths = {"features": "data", "label": "data.truth.spam", "id": "data.key", "weight": "data.truth.w"}
    batch = labelled(event, **paths)
    assert (values(batch), batch.labels, batch.weights) == ({"a": b"1"}, ["true"], [3.0])
    assert json.loads(batch.features()[0]) == {"a": 1, "key": None, "truth": {"spam": None, "w": None}}
    batch = envelope(**paths).to_score(encoded(event))
    assert (values(batch), values_of(batch.text, batch.parts["id"])) == ({"a": b"1"}, [7])


def test_in_a_flat_event_weight_is_a_feature_unless_it_is_named():
    event = {"id": 1, "weight": 70, "label": "p"}
    unnamed, named = labelled(event, features="."), labelled(event, features=".", weight="weight")
    assert (values(unnamed), unnamed.labels, unnamed.weights) == ({"weight": b"70"}, ["p"], None)
    assert (values(named), named.labels, named.weights) == ({}, ["p"], [70.0])


def test_an_id_that_could_not_come_back_unchanged_is_refused():
    batch = envelope().to_score(encoded(*({"id": it, "features": {}} for it in (2**64, 2**64 - 1, -5, 1.5, True, {}))))
    assert {at: error.reason for at, error in batch.errors.items()} == dict.fromkeys([0, 4, 5], "bad_id")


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


def test_explanations_in_a_batch_are_those_of_the_python_api():
    model, items = (
        trained(*messages(300)),
        [*messages(20, seed=1)[0], {}, {"text": 'a "free\n' + "é" * 90, "size": 1e-7}],
    )
    model.train_many([items[-1]] * 3, ["spam"] * 3)
    batch = envelope().to_score(encoded(*({"features": it} for it in items)))
    explained = [json.loads(it)["explanation"] for it in answers(model._model, batch, OutputSettings(explain=4, top=1))]
    assert explained == [model.explain(it)[:4] for it in items]
    assert "é" * 80 in [it["value"] for it in model.explain(items[-1])]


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
def test_any_bytes_are_either_used_or_refused(records, features, revisions):
    model, reader = (
        trained([{"a": "x y", "n": 1}], ["p"], revisions=revisions)._model,
        envelope(["n"], features=features),
    )
    batch = reader.to_learn(records, BOTH, revisable=revisions > 0)
    errors = model.learn(batch).errors
    has_label, last = {}, None  # one id is remembered
    for at in (it for it in range(len(records)) if it not in errors):
        key = batch.ids[at] if revisions else None
        if key is None or last is None or str(key) != last[0]:
            last = last if key is None else (str(key), at)
            has_label[at] = True
        else:
            has_label[last[1]] = batch.labels[at] is not None
    assert model.trained == 1 + sum(has_label.values())
    answered = answers(model, batch := reader.to_score(records), OutputSettings(explain=3))
    assert [at for at, it in enumerate(answered) if not it] == sorted(batch.errors)
    assert all(0 < json.loads(it)["confidence"] <= 1 for it in answered if it)
