"""The worker stops rather than score with a wrong model, and each stop has a way out that deletes nothing."""

import hashlib
import shutil
import signal

import pytest

from tests.support.events import labelled, questions


def run_once(site, learned, **settings):
    site.worker(**settings).ready().learned(learned).stop()


@pytest.fixture
def used(site):
    """With each client: a group that has run, and a snapshot at offset 100."""
    return with_history(site)


def with_history(site):
    site.create().send("train", labelled(100))
    site.send("score", questions(1))
    worker = site.worker()
    site.results(1)
    worker.stop()
    return site


def newest(site):
    return max(site.snapshots.glob("*.nbs"))


def recover(site, *arguments):
    """Move to a new location, leaving the old one as it is."""
    before = {it: it.read_bytes() for it in site.snapshots.iterdir()}
    site.settings["snapshots__location"] = site.folder / "recovered"
    done = site.run("recover", *arguments)
    assert done.returncode == 0, done.stderr
    assert {it: it.read_bytes() for it in site.snapshots.iterdir()} == before
    return done.stdout


def test_a_damaged_snapshot_falls_back_loudly_and_none_readable_stops(one_site):
    site = with_history(one_site)
    site.send("train", labelled(50))
    run_once(site, 150)
    newest(site).write_bytes(newest(site).read_bytes()[:-1])
    worker = site.worker().ready().learned(150)
    assert (worker.metric("damaged_snapshots"), worker.metric("events_total", outcome="learned")) == (1, 50)
    assert '"level": "error"' in worker.log
    worker.stop()
    for snapshot in site.snapshots.iterdir():
        snapshot.write_bytes(b"")
    assert "none of the snapshots" in site.worker().failure()
    run_once(site, 150, snapshots__location=site.folder / "new")
    shutil.copy(max((site.folder / "new").glob("*.nbs")), site.snapshots)
    assert site.worker().ready().learned(150).metric("events_total", outcome="learned") == 0


def test_no_snapshot_and_lost_history_stops(used):
    used.expire("train", before=60)
    assert "history has been lost" in used.worker(snapshots__location=used.folder / "empty").failure()
    run_once(used, 100, snapshots__location=used.snapshots)
    assert "the 60 offsets before 60 are gone" in recover(used)
    run_once(used, 40)


def test_a_new_group_on_a_topic_that_has_lost_its_start_is_no_false_stop(one_site):
    one_site.create().send("train", labelled(100))
    one_site.expire("train", before=60)
    run_once(one_site, 40)


def test_expired_offsets_stop(used):
    used.send("train", labelled(50))
    used.expire("train", before=120)
    message = used.worker().failure()
    assert "have expired" in message
    assert "nbstream recover" in message
    assert "have expired" in used.run("check").stdout
    recover(used, "--from", used.snapshots)
    run_once(used, 130)


def test_offsets_that_expire_under_a_running_worker_stop_it(used):
    worker = used.worker().ready()
    worker.process.send_signal(signal.SIGSTOP)
    used.send("train", labelled(1))  # answers the fetch that was under way
    used.send("train", labelled(20_000))
    used.expire("train", before=20_100)
    worker.process.send_signal(signal.SIGCONT)
    assert "no longer has" in worker.failure()
    kept = used.inspect()["trained"]
    recover(used, "--from", used.snapshots)
    run_once(used, kept + 1)


def test_offsets_past_the_end_stop(used):
    """A real broker loses its tail only in an unclean election, so here the snapshot is moved ahead instead."""
    body = newest(used).read_bytes()[:-32].replace(b'"offsets":{"0":100}', b'"offsets":{"0":900}')
    newest(used).write_bytes(body + hashlib.sha256(body).digest())
    assert "past the end (100)" in used.worker().failure()
    recover(used, "--from", used.snapshots)
    used.send("train", labelled(5))
    run_once(used, 105)


def test_a_recreated_topic_stops_a_running_worker_and_a_new_one(used):
    worker = used.worker().ready()
    worker.process.send_signal(signal.SIGSTOP)
    used.delete_topic("train")
    used.create_topic("train")
    used.send("train", labelled(300))
    worker.process.send_signal(signal.SIGCONT)
    assert "recreated" in worker.failure()
    assert "has been recreated" in used.worker().failure()
    recover(used, "--from", used.snapshots)
    run_once(used, 400)


def test_another_topic_stops_until_the_setting_is_fixed_or_the_model_is_moved(one_site):
    site = with_history(one_site)
    other = site.topics["train"] + "2"
    assert f"learned from the topic {site.topics['train']}" in site.worker(topics__train=site.topics["score"]).failure()
    run_once(site, 100, model__memory_limit="100MB", output__top=1)
    site.topics["train"] = site.settings["topics__train"] = other
    site.create_topic("train")
    site.send("train", labelled(7))
    recover(site, "--from", site.snapshots)
    run_once(site, 107)


def test_a_newer_format_stops(one_site):
    site = with_history(one_site)
    body = b"nbstream\x63" + newest(site).read_bytes()[9:-32]
    newest(site).write_bytes(body + hashlib.sha256(body).digest())
    assert "upgrade nbstream" in site.worker().failure()


def test_a_location_belongs_to_one_group_and_recover_copies_its_model_for_another(one_site):
    site = with_history(one_site)
    owner, before = site.group, set(site.snapshots.iterdir())
    site.settings["kafka__group_id"] = f"{owner}-staging"
    assert f"belongs to the group {owner}, not {owner}-staging" in site.worker().failure()
    assert "belongs to the group" in site.run("check").stdout
    assert set(site.snapshots.iterdir()) == before
    assert site.run("check", kafka__group_id=owner).returncode == 0
    recover(site, "--from", site.snapshots)
    run_once(site, 100)


@pytest.mark.parametrize("stream", ["train", "score"])
def test_a_compacted_topic_stops_until_that_is_changed(one_site, stream):
    site = one_site.create({stream: {"cleanup.policy": "compact"}})
    message, report = site.worker().failure(), site.run("check")
    assert f"{site.topics[stream]} is compacted" in message
    assert (report.returncode, f"error   {message}" in report.stdout) == (1, True)
    site.configure(stream, "cleanup.policy", "delete")
    site.worker().not_ready("waiting for labels")


def test_bad_labels_are_undone_by_going_back_and_skipping_them(one_site):
    site = with_history(one_site)
    earlier = newest(site)
    site.send("train", labelled(10) + [{"features": {}, "label": "poison"}] * 20 + labelled(5))
    run_once(site, 135)
    assert "would outrank" in site.run("recover", "--from", earlier, "--skip", "0:110-129").stderr
    too_late = site.run(
        "recover", "--from", newest(site), "--skip", "0:110-129", snapshots__location=site.folder / "new"
    )
    assert "choose an earlier one" in too_late.stderr
    assert 'training.skip = ["0:110-129"]' in recover(site, "--from", earlier, "--skip", "0:110-129")
    run_once(site, 115)
    assert "only this location's snapshots skip 0:110-129" in site.workers[-1].log
    assert set(site.inspect()["classes"]) == {"spam", "ham"}


def test_expired_scoring_offsets_are_logged_and_counted(used):
    used.send("score", questions(10, first_id=1))
    used.expire("score", before=8)
    worker = used.worker()
    assert [it["id"] for it in used.results(4)] == [0, 8, 9, 10]
    worker.wait_until(lambda: worker.metric("expired_offsets_total") == 1, "the count")
    assert "never scored" in worker.log


def test_an_idle_topic_and_a_switch_of_client_are_no_false_stop(used, client):
    used.expire("train", before=100)
    written = newest(used)
    run_once(used, 100, kafka__client={"librdkafka": "kafka-python", "kafka-python": "librdkafka"}[client])
    assert list(used.snapshots.glob("*.nbs")) == [written]
