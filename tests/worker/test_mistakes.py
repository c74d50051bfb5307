"""Each mistake in setting up gets one clear message."""

import socket

import pytest

from tests.support.processes import nbstream
from tests.support.waiting import free_port


def only_message(worker):
    message = worker.failure()
    assert len(worker.log.splitlines()) == 1
    return message


def test_an_unreachable_broker(client, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    settings = {
        "kafka__client": client,
        "kafka__bootstrap_servers": address,
        "snapshots__location": tmp_path,
        "http__port": 0,
    }
    done = nbstream("run", kafka__startup_timeout="1s", **settings)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert f"cannot reach Kafka at {address}" in line
    assert "refused" in line.lower()


def test_a_missing_topic(site):
    for stream in ("train", "score", "output"):
        site.create_topic(stream)
    assert f"the topic {site.topics['dead_letter']} does not exist" in only_message(site.worker())
    report = site.run("check")
    assert report.returncode == 1
    assert f"error   the topic {site.topics['dead_letter']} does not exist" in report.stdout


def test_a_misspelt_setting(one_site):
    assert "unknown setting 'grop_id' (did you mean 'group_id'?)" in only_message(one_site.worker(kafka__grop_id="x"))


def test_a_busy_port(one_site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot listen on 127.0.0.1:{port}" in only_message(one_site.worker(http__port=port))
        one_site.create().worker(http__port=free_port()).not_ready("waiting for labels")


def test_an_unwritable_snapshot_folder(one_site, tmp_path):
    (tmp_path / "file").touch()  # permissions would not stop root
    folder = tmp_path / "file" / "snapshots"
    assert f"cannot write to the snapshot folder {folder}" in only_message(one_site.worker(snapshots__location=folder))


def test_exactly_once_with_kafka_python(one_site):
    worker = one_site.worker(kafka__client="kafka-python", kafka__guarantee="exactly-once")
    assert "needs librdkafka, because" in only_message(worker)


@pytest.mark.parametrize(("option", "complaint"), [("acks", "guarantee"), ("no.such.option", "no.such.option")])
def test_a_client_option_that_is_unsafe_or_unknown(site, option, complaint):
    assert complaint in only_message(site.worker(kafka__options={option: "1"}))


def test_check_warns_of_retention_and_compaction(site):
    site.create({"output": {"cleanup.policy": "compact"}})
    report = site.run("check")
    assert report.returncode == 0
    assert f"{site.topics['train']} has limited retention" in report.stdout
    assert f"{site.topics['output']} is compacted" in report.stdout
