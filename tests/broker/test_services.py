"""Brokers that are not set up as the tests' usual one is."""

import os
import signal
from contextlib import ExitStack
from datetime import timedelta

import pytest

from nbstream.errors import SettingsError
from tests.support.brokers import own_broker
from tests.support.clients import connect, listeners, read
from tests.support.events import labelled, questions
from tests.support.limited_service import MAX_REQUEST_BYTES, LimitedService
from tests.support.site import Site
from tests.support.waiting import wait_for

CLIENTS = ("librdkafka", "kafka-python")
KAFKAS_DEFAULTS = {"auto.create.topics.enable": "true", "group.min.session.timeout.ms": 6000}


@pytest.mark.parametrize("limit", [MAX_REQUEST_BYTES, 200_000], ids=["assumed limit", "limit from an option"])
def test_a_service_without_describe_configs_that_hangs_up_on_large_requests(site, client, limit):
    site.create().send("train", labelled(50))
    site.send("score", [b"x" * (limit - 100), b"y" * (limit // 2), b"z" * (limit // 2), *questions(1)])
    option = "message.max.bytes" if client == "librdkafka" else "max_request_size"
    with LimitedService(site.bootstrap, limit) as service:
        site.settings["kafka__bootstrap_servers"] = service.bootstrap
        worker = site.worker(kafka__options={} if limit == MAX_REQUEST_BYTES else {option: limit})
        worker.wait_until(lambda: site.committed() == 4, "every commit")
        assert worker.metric("kafka_failures_total") == 0
        assert [len(it.value() or b"") for it in site.records("dead_letter")] == [0, limit // 2, limit // 2]
        assert len(site.results()) == 1
        if limit == MAX_REQUEST_BYTES:
            assert site.run("check").returncode == 0


def test_a_broker_with_default_settings(tmp_path, subtests):
    """The cases share a broker, since starting it is the slow part."""
    with own_broker(tmp_path, properties=KAFKAS_DEFAULTS) as kafka:
        for case in (a_missing_topic_is_not_created, a_refused_session_timeout_is_named):
            for client in CLIENTS:
                with subtests.test(case.__name__, client=client), Site(kafka.bootstrap, tmp_path) as site:
                    case(site, client)
        with subtests.test("a cut log is read on from the cut"):
            a_cut_log_is_read_on_from_the_cut(kafka, tmp_path)


def a_missing_topic_is_not_created(site, client):
    with connect(site, client) as cluster, cluster.log_reader(site.topics["train"]) as reader:
        reader.add({0: 0})
        site.create_topic("score")
        site.send("score", [b"x"])
        with cluster.group_reader(site.topics["score"], listeners()) as other:
            wait_for(lambda: not reader.poll(1, 0.05) and other.poll(1, 0.05), "both readers to have been at work")
    assert site.partitions("train") == []


def a_refused_session_timeout_is_named(site, client):
    site.create().send("train", labelled(50))
    site.settings |= {
        "kafka__client": client,
        "kafka__session_timeout": "3s",
        "snapshots__location": site.folder / client,
    }
    report = site.run("check")
    assert report.returncode == 1
    assert "kafka.session_timeout" in report.stdout
    assert "(6 to 1800 s)" in report.stdout
    assert "kafka.session_timeout" in site.worker().failure()
    with (  # where the limits cannot be seen beforehand
        connect(site, client, session_timeout=timedelta(seconds=3)) as cluster,
        cluster.group_reader(site.topics["score"], listeners()) as reader,
        pytest.raises(SettingsError, match=r"kafka\.session_timeout"),
    ):
        read(reader, 1)


def a_cut_log_is_read_on_from_the_cut(kafka, folder):
    """As after an unclean leader election."""
    sites, expired = [Site(kafka.bootstrap, folder) for _ in CLIENTS], []
    with ExitStack() as stack:
        readers, cuts = [], {}
        for site, client in zip(sites, CLIENTS, strict=True):
            site.create().send("score", [b"kept"] * 1000)
            (segment,) = (folder / "data" / f"{site.topics['score']}-0").glob("*.log")
            cuts[segment] = segment.stat().st_size
            site.send("score", [b"cut"] * 10)
            readers.append(
                stack.enter_context(connect(site, client).group_reader(site.topics["score"], listeners(expired)))
            )
            read(readers[-1], 1010)
        kafka.stop(signal.SIGKILL)
        for segment, size in cuts.items():
            os.truncate(segment, size)
        kafka.start()
        for site, reader in zip(sites, readers, strict=True):
            site.send("score", [b"new"] * 20)
            assert [(it.offset, it.value) for it in read(reader, 20)] == [(it, b"new") for it in range(1000, 1020)]
    assert expired == []
