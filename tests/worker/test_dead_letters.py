"""Bad records are set aside with their cause, and nothing else suffers."""

import json

from nbstream.broker.interface import Record
from nbstream.errors import BadEventError
from nbstream.worker.dead_letters import letter_for
from tests.support.events import labelled, questions

BAD = {
    "invalid_json": (b'{"features": {"secret-field": ', "not valid JSON"),
    "invalid_utf8": (b'{"features": {"a": "caf\xe9"}, "label": "ham"}', "not UTF-8"),
    "not_an_object": (b"[1, 2]", "an array"),
    "tombstone": (None, "tombstone"),
    "binary_format": (b"\x00\x00\x00\x00\x2a\x06ham\x02\x08spam", "Avro"),
    "too_deep": (b'{"label": "ham", "features": ' + b'{"a":' * 300 + b"1" + b"}" * 301, "nest deeper"),
    "too_many_fields": (
        json.dumps({"label": "ham", "features": dict.fromkeys(range(1001), 1)}).encode(),
        "1000 fields",
    ),
}
UNLABELLED = {"missing_label": (b'{"features": {"a": 1}}', "events.label")}


def facts(record):
    return {name.removeprefix("nbstream.error."): value.decode() for name, value in record.headers() if value}


def test_each_bad_record_becomes_a_dead_letter_that_names_the_cause(site):
    site.create()
    expected = {}
    for stream, bad, good in (("train", BAD | UNLABELLED, labelled(20)), ("score", BAD, questions(20))):
        mixed = [value for pair in zip(good, (it[0] for it in bad.values()), strict=False) for value in pair]
        site.send(stream, mixed + good[len(bad) :], key=b"key", headers=[("origin", b"app")])
        expected |= {(site.topics[stream], str(2 * number + 1)): it for number, it in enumerate(bad.items())}
    worker = site.worker()
    assert [(it["id"], it["trained"]) for it in site.results(20)] == [(number, 20) for number in range(20)]
    for letter in site.records("dead_letter", len(expected)):
        said = facts(letter)
        reason, (value, cause) = expected.pop((said["topic"], said["offset"]))
        assert (said["reason"], said["partition"], said["origin"]) == (reason, "0", "app")
        assert (letter.key(), letter.value()) == (b"key", value)
        assert cause in said["message"]
    assert "secret-field" not in worker.log


def test_records_with_nothing_in_them_do_not_wedge_the_worker(site):
    site.create().send("train", labelled(20))
    site.send("score", [None, b""], headers=[("traceparent", None)])
    site.send("score", questions(1), headers=[("traceparent", None)])
    site.worker()
    assert len(site.results(1)) == 1
    assert [facts(it)["reason"] for it in site.records("dead_letter", 2)] == ["tombstone", "invalid_json"]


def test_records_near_the_size_limit_do_not_wedge_the_worker(site):
    site.create({"output": {"max.message.bytes": "100000"}})
    brim = b"x" * 1_048_500
    site.send("train", [brim, *labelled(20)])
    site.send("score", [brim, {"id": "i" * 150_000, "features": {}}, *questions(1)])
    worker = site.worker()
    assert [it["id"] for it in site.results(1)] == [0]
    letters = [
        (facts(it)["reason"], facts(it).get("truncated"), not it.value()) for it in site.records("dead_letter", 3)
    ]
    assert letters == [("invalid_json", "true", True)] * 2 + [("result_too_large", None, False)]
    worker.wait_until(lambda: site.committed() == 3, "the commit")


def test_a_letter_sheds_the_value_then_the_headers_then_the_key():
    record = Record(b"v" * 1000, b"k" * 1000, [("h", b"h" * 1000), ("nbstream.error.reason", b"old")], 0, 0, 0)
    letters = [letter_for(record, "t", BadEventError("new", "why"), limit) for limit in (4000, 3000, 2000, 1000)]
    kept = [(bool(it.value), "h" in dict(it.headers), bool(it.key)) for it in letters]
    assert kept == [(True, True, True), (False, True, True), (False, False, True), (False, False, False)]
    assert [value for name, value in letters[0].headers if name.endswith("reason")] == [b"new"]


def test_a_flood_of_bad_events_does_not_flood_the_log(one_site):
    one_site.create().send("train", [*labelled(20), *[b"junk"] * 20_000])
    one_site.send("score", [b"junk"] * 20_000)
    worker = one_site.worker()
    worker.wait_until(lambda: worker.metric("dead_letters_total") == 40_000, "the dead letters")
    assert 2 <= worker.log.count("dead letter") <= 6


def test_an_id_of_any_depth_is_a_dead_letter_under_revisions(fake_site):
    fake_site.log.append(b'{"features": {}, "label": "p", "id": ' + b"[" * 1023 + b"]" * 1023 + b"}")
    replica = fake_site.send("a").run(model={"revisions": 5})
    assert (replica.classes, replica.metric("dead_letters_total", stream="train", reason="bad_id")) == ({"a": 1}, 1)


def test_a_bare_label_for_an_unknown_id_is_not_learned_when_ids_are_among_the_features(fake_site):
    events = [({"ref": 1, "a": "x"}, "p"), ({"ref": 1}, "q"), ({"ref": 2}, "r")]
    fake_site.log += [json.dumps({"order": order, "label": label}).encode() for order, label in events]
    replica = fake_site.run(model={"revisions": 5}, events={"features": "order", "id": "order.ref"})
    assert (replica.classes, replica.metric("dead_letters_total", stream="train", reason="unknown_id")) == ({"q": 1}, 1)
