"""Labelled events in, results out."""

import json
import signal
import stat
import subprocess
from collections import Counter

import pytest

from nbstream import Classifier
from nbstream.snapshots.generations import newest_first
from tests.support.events import labelled, messages, questions
from tests.support.needs import program


def test_events_from_kcat_get_the_python_apis_scores(site):
    site.create(score=3, output=2)
    for stream, events in (("train", labelled(3000)), ("score", questions(3000))):
        command = [program("kcat"), "-P", "-b", site.bootstrap, "-t", site.topics[stream]]
        subprocess.run(command, input="\n".join(map(json.dumps, events)), text=True, check=True)
    site.worker()
    model = Classifier()
    model.train_many(*messages(3000))
    results = sorted(site.results(3000), key=lambda it: it["id"])
    assert [it["scores"] for it in results] == model.score_many(it["features"] for it in questions(3000))
    assert {it["trained"] for it in results} == {3000}
    asked = {(it.partition(), it.offset()): json.loads(it.value())["id"] for it in site.records("score")}
    assert {(it["partition"], it["offset"]): it["id"] for it in results} == asked


def test_a_result_keeps_the_key_its_schema_id_and_the_trace_headers(site):
    site.create().send("train", labelled(50))
    headers = [("traceparent", b"00-ab-cd-01"), ("authorization", b"secret"), ("tracestate", b"a=b")]
    headers += [("__key_schema_id", b"\x01key"), ("__value_schema_id", b"\x01value")]
    site.send("score", [{"id": 2**63 + 1, "features": {}}], key=b"\xffkey", headers=headers)
    site.worker()
    (record,) = site.records("output", 1)
    assert (record.key(), record.headers()) == (b"\xffkey", [headers[0], *headers[2:4]])
    assert json.loads(record.value())["id"] == 2**63 + 1


def test_scoring_waits_for_two_classes_and_then_improves_with_each_label(site):
    site.create().send("score", questions(1))
    site.send("train", [{"features": {"known": True}, "label": "ham"}])
    worker = site.worker().learned(1).not_ready("waiting for labels")
    assert worker.get("/healthz")[0] == 200
    assert worker.metric("assigned_partitions") == 0
    assert site.results() == []
    site.send("train", [{"features": {"known": False}, "label": "spam"}])
    assert [it["trained"] for it in site.results(1)] == [2]
    site.send("train", labelled(100))
    worker.learned(102)
    site.send("score", questions(1))
    assert [it["trained"] for it in site.results(2)] == [2, 102]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT], ids=["SIGTERM", "Ctrl-C"])
def test_a_clean_stop_commits_and_saves_everything(site, how):
    site.create().send("train", labelled(100))
    worker = site.worker().ready()
    site.send("train", labelled(50, seed=2))
    site.send("score", questions(20))
    site.results(20)
    worker.learned(150).stop(how)
    assert site.committed() == 20
    assert site.inspect()["trained"] == 150
    assert {stat.S_IMODE(it.stat().st_mode) for it in site.snapshots.iterdir()} == {0o600}


def test_after_kill_9_in_mid_stream_counts_are_exact_and_every_event_has_a_result(site):
    site.create(train=3, score=3).send("train", labelled(200))
    worker = site.worker(snapshots__interval="200ms").ready()
    worker.wait_until(lambda: worker.metric("assigned_partitions") == 3, "partitions")
    worker.process.send_signal(signal.SIGSTOP)
    site.send("score", questions(60_000))
    site.send("train", labelled(30_000, seed=2))
    # The last labels wait in an open transaction, so that the worker is in mid-stream however fast or slow it is.
    producer = site.producer(**{"transactional.id": site.group, "transaction.timeout.ms": 600_000})
    producer.init_transactions()
    producer.begin_transaction()
    site.send("train", labelled(30_000, seed=3), producer)
    worker.process.send_signal(signal.SIGCONT)

    def has_saved_new_events():
        return any(entry.progress > 200 for entry in newest_first(it.name for it in site.snapshots.iterdir()))

    worker.wait_until(has_saved_new_events, "a snapshot in mid-stream").kill()
    producer.commit_transaction()
    assert 200 < site.inspect()["trained"] < 60_200
    worker = site.worker().learned(60_200)
    worker.wait_until(lambda: site.committed() == 60_000, "every commit").stop()
    assert site.inspect()["classes"] == Counter(json.loads(it.value())["label"] for it in site.records("train"))
    assert {it["id"] for it in site.results()} == set(range(60_000))


def test_topics_in_every_codec_are_read(site):
    site.create()
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        producer = site.producer(**{"compression.type": codec, "linger.ms": 100})
        site.send("train", labelled(100), producer)
        site.send("score", questions(100), producer)
    site.worker()
    assert [it["trained"] for it in site.results(400)] == [400] * 400


def test_a_new_group_can_start_from_the_latest_event(site):
    site.create().send("train", labelled(50))
    site.send("score", questions(5))
    site.worker(kafka__score_from="latest").ready().kill()
    site.send("score", questions(1, first_id=100))
    site.worker(kafka__score_from="latest")
    assert [it["id"] for it in site.results(1)] == [100]


def test_topics_are_created_on_request_and_training_is_kept_for_ever(site):
    site.worker(topics__create=True).not_ready("waiting for labels")
    report = site.run("check")
    assert (report.returncode, report.stdout.count("1 partition"), report.stdout.count("warning")) == (0, 4, 0)


def test_a_trained_file_seeds_a_new_worker_once(one_site, tmp_path):
    model = Classifier()
    model.train_many(*messages(300))
    model.save(tmp_path / "seed.nbs")
    one_site.create().send("train", labelled(10))
    for _ in range(2):
        one_site.worker(snapshots__seed=tmp_path / "seed.nbs").ready().learned(310).stop()
    changed = {"snapshots__location": tmp_path / "new", "model__fields": {"size": "category"}}
    message = one_site.worker(snapshots__seed=tmp_path / "seed.nbs", **changed).failure()
    assert "size" in message
    assert "`nbstream recover --from SEED`" in message
    assert "reset the counts of" in one_site.run("recover", "--from", tmp_path / "seed.nbs", **changed).stdout
    one_site.worker(snapshots__seed=tmp_path / "seed.nbs", **changed).ready().learned(310)


def test_flat_events_with_corrections_and_a_half_life(one_site):
    settings = {
        "events__features": ".",
        "events__label": "verdict.spam",
        "model__revisions": 100,
        "model__half_life": "7d",
    }
    events = [{"id": number, "word": "ab"[number % 2], "verdict": {"spam": number % 2 == 0}} for number in range(10)]
    events += [
        {"id": 0, "verdict": {"spam": False}},
        {"id": 2, "verdict": {"spam": None}},
        {"id": 99, "verdict": {"spam": True}},
    ]
    one_site.create().send("train", events)
    one_site.send("score", [{"id": "q", "word": "b", "note": "hi"}])
    worker = one_site.worker(output__include="note", output__explain=True, **settings)
    (result,) = one_site.results(1)
    assert (result["id"], result["label"], result["note"], result["explanation"][0]["value"]) == (
        "q",
        "false",
        "hi",
        "b",
    )
    worker.stop()
    assert one_site.inspect()["classes"] == {"false": 6, "true": 3}
    assert dict(one_site.records("dead_letter", 1)[0].headers())["nbstream.error.reason"] == b"unknown_id"


def test_a_producer_whose_clock_is_years_ahead_does_not_age_the_model(one_site):
    one_site.create({"train": {"message.timestamp.after.max.ms": str(2**62)}})
    one_site.send("train", [{"features": {"word": "a"}, "label": "old"}] * 100)
    one_site.send("train", [{"features": {"word": "a"}, "label": "new"}] * 10, timestamp=5_000_000_000_000)
    one_site.send("score", [{"features": {}}])
    one_site.worker(model__half_life="1d")
    assert one_site.results(1)[0]["scores"]["old"] == pytest.approx(100 / 110, abs=0.01)


def test_metrics_tell_what_happened(one_site):
    one_site.create().send("train", [*labelled(2000), b"{"])
    one_site.send("score", [*questions(300), {"features": {"country": "atlantis"}}])
    worker = one_site.worker(output__min_confidence=0.7)
    results = one_site.results(301)
    worker.wait_until(lambda: one_site.committed() == 301 and worker.metric("lag_events") == 0, "no lag")
    assert worker.metric("events_total", stream="train", outcome="learned") == worker.metric("model_events") == 2000
    assert worker.metric("dead_letters_total", stream="train", reason="invalid_json") == 1
    assert worker.metric("events_total", outcome="scored") == worker.metric("latency_seconds_count") == 301
    labels = Counter(it["label"] for it in results)
    assert worker.metric("abstentions_total") == labels[None] > 0
    assert worker.metric("predictions_total", **{"class": "spam"}) == labels["spam"] > 0
    assert worker.metric("confidence_ratio_sum") == pytest.approx(sum(it["confidence"] for it in results))
    assert worker.metric("unseen_values_total") == 1
    assert 1 > worker.metric("accuracy_ratio") > worker.metric("majority_accuracy_ratio") + 0.1
    assert worker.metric("build_info", method="weighted") == worker.metric("ready") == 1
