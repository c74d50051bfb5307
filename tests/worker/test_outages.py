"""When Kafka or the snapshot store fails, the worker says so, loses nothing, and goes on by itself."""

import os
import signal
import sys

import pytest

from nbstream.snapshots.locations import location_at
from tests.support.broken_link import BrokenLink
from tests.support.brokers import own_broker
from tests.support.events import labelled, questions
from tests.support.seaweedfs import SeaweedFs
from tests.support.site import Site


def resident_bytes(worker):
    return next(it.value for it in worker.samples() if it.name == "process_resident_memory_bytes")


def test_workers_wait_for_a_broker_that_is_away(tmp_path):
    """Both clients share the outage, since it is the slow part."""
    for name in ("kafka", "librdkafka", "kafka-python"):
        (tmp_path / name).mkdir()
    with (
        own_broker(tmp_path / "kafka") as kafka,
        Site(kafka.bootstrap, tmp_path / "librdkafka", kafka__client="librdkafka") as first,
        Site(kafka.bootstrap, tmp_path / "kafka-python", kafka__client="kafka-python") as second,
    ):
        sites = {first: 300_000, second: 60_000}
        for site, backlog in sites.items():
            site.create(score=2).send("train", labelled(100))
            site.send("score", questions(1000) * (backlog // 1000))
        busy = [site.worker(output__explain=1) for site in sites]  # explaining keeps them busy
        for worker in busy:
            worker.wait_until(lambda: worker.metric("events_total", outcome="scored"), "scoring")  # noqa: B023
        kafka.stop(signal.SIGKILL)
        before = list(map(resident_bytes, busy))
        late = [site.worker(kafka__startup_timeout=0) for site in sites]
        for worker in busy + late:
            assert worker.not_ready("Kafka").get("/healthz")[0] == 200
        for worker, resident in zip(busy, before, strict=True):
            worker.wait_until(lambda: worker.metric("kafka_failures_total"), "the failed commit")  # noqa: B023
            assert resident_bytes(worker) < resident + 100e6
        kafka.start()
        for site in sites:
            site.send("train", labelled(10))
        for worker in busy + late:
            worker.ready().learned(110)
        for site, backlog in sites.items():
            site.workers[0].wait_until(lambda: site.committed() == backlog, "every commit")  # noqa: B023
            assert len({(it["partition"], it["offset"]) for it in site.results()}) == backlog


@pytest.mark.parametrize(("stream", "event"), [("output", {"features": {}}), ("dead_letter", b"junk")])
def test_a_failed_result_or_dead_letter_blocks_the_commit(site, stream, event):
    site.create({stream: {"cleanup.policy": "compact"}})  # it refuses records with no key
    site.send("train", labelled(50))
    site.send("score", [event])
    worker = site.worker().not_ready(site.topics[stream])
    worker.wait_until(lambda: worker.metric("kafka_failures_total", stream="score") >= 2, "another try")
    assert site.committed() == 0
    site.configure(stream, "cleanup.policy", "delete")
    worker.wait_until(lambda: site.committed() == 1, "the commit").ready()
    assert len(site.records(stream)) == 1


def test_no_snapshot_passes_a_training_event_whose_dead_letter_failed(site):
    site.create({"dead_letter": {"cleanup.policy": "compact"}}).send("train", labelled(50))
    worker = site.worker(snapshots__interval="100ms").ready()
    worker.wait_until(lambda: site.inspect()["trained"] == 50, "a snapshot of the good events")
    site.send("train", [b"junk", *labelled(5)])
    site.send("score", questions(1))
    worker.wait_until(lambda: worker.metric("kafka_failures_total", stream="train") >= 2, "another try")
    assert len(site.results(1)) == 1
    assert site.inspect()["source"]["offsets"] == {"0": 50}
    site.configure("dead_letter", "cleanup.policy", "delete")
    worker.learned(55).wait_until(lambda: site.inspect()["trained"] == 55, "a snapshot")
    assert len(site.records("dead_letter")) == 1


def check_saving_survives(site, worker, break_store, fix_store):
    site.send("train", labelled(50))
    worker.ready().wait_until(lambda: worker.metric("unsaved_age_seconds") == 0, "the first snapshot")
    break_store()
    site.send("train", labelled(5000))
    worker.wait_until(lambda: worker.metric("snapshot_failures_total"), "the failure")
    site.send("score", questions(1))
    assert len(site.results(1)) == 1
    assert worker.metric("unsaved_age_seconds") > 0
    assert "will be tried again" in worker.log
    fix_store()
    worker.learned(5050).wait_until(lambda: worker.metric("unsaved_age_seconds") == 0, "the retry").kill()


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process")
def test_scoring_goes_on_while_the_disk_takes_no_more(one_site):
    import resource

    def limit_files(size):
        resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    worker = one_site.create().worker(snapshots__interval="200ms")
    check_saving_survives(one_site, worker, lambda: limit_files(50_000), lambda: limit_files(resource.RLIM_INFINITY))
    assert one_site.inspect()["trained"] == 5050


def test_scoring_goes_on_while_s3_is_down_and_a_new_replica_starts_from_it(one_site, tmp_path, monkeypatch):
    (tmp_path / "s3").mkdir()
    with SeaweedFs(tmp_path / "s3") as s3:
        for name, value in s3.environment.items():
            monkeypatch.setenv(name, value)
        one_site.settings |= {"snapshots__location": s3.url, "snapshots__interval": "200ms"}
        check_saving_survives(one_site, one_site.create().worker(), s3.stop, s3.start)
        replica = one_site.worker().ready().learned(5050)
        assert replica.metric("events_total", outcome="learned") == 0


def test_a_slow_download_that_breaks_is_resumed(s3, monkeypatch):
    data = os.urandom(1_000_000)
    location_at(f"{s3.url}-slow").write("model", [memoryview(data)])
    with BrokenLink(s3.environment["AWS_ENDPOINT_URL"], breaks=1, after_seconds=6) as link:
        monkeypatch.setenv("AWS_ENDPOINT_URL", link.url)
        assert location_at(f"{s3.url}-slow").read("model") == data
    assert link.breaks == 0


def test_start_up_tries_a_download_again_that_keeps_breaking(one_site, s3, monkeypatch):
    one_site.settings["snapshots__location"] = f"{s3.url}-{one_site.group}"
    one_site.create().send("train", labelled(5000))
    one_site.worker().ready().learned(5000).stop()
    with BrokenLink(s3.environment["AWS_ENDPOINT_URL"], breaks=5) as link:
        monkeypatch.setenv("AWS_ENDPOINT_URL", link.url)
        replica = one_site.worker().ready().learned(5000)
        assert (link.breaks, replica.metric("events_total", outcome="learned")) == (0, 0)


HANGS_ON_THE_FIRST_QUESTION = """
import threading, nbstream.cli, nbstream.worker.scoring
nbstream.worker.scoring.write_results = lambda *_: threading.Event().wait()
nbstream.cli.main()
"""


def test_a_hung_loop_fails_healthz(one_site):
    one_site.create().send("train", labelled(50))
    worker = one_site.worker(
        [sys.executable, "-c", HANGS_ON_THE_FIRST_QUESTION, "run"], http__liveness_timeout="3s"
    ).ready()
    one_site.send("score", questions(1))
    worker.wait_until(lambda: worker.get("/healthz")[0] == 503, "/healthz to fail")
    assert "has not turned" in worker.get("/readyz")[1]
