"""Three replicas under load, while things are really killed. `make faults` runs the long form."""

import signal
import sys
import time

import pytest

from tests.faults.audit import audit_scoring
from tests.faults.fleet import MODES, SCORE_PARTITIONS, Fleet, check_counts
from tests.faults.load import Load
from tests.support.brokers import own_broker
from tests.support.events import labelled, questions
from tests.support.site import Site
from tests.support.waiting import wait_for


@pytest.mark.parametrize(("client", "guarantee"), MODES)
def test_nothing_is_lost_whatever_fails(client, guarantee, tmp_path, request):
    rounds, events, rate = (10, 1_000_000, 5000) if request.config.getoption("long") else (1, 10_000, 1000)
    settings = {
        "kafka__client": client,
        "kafka__guarantee": guarantee,
        "kafka__session_timeout": "3s",
        "snapshots__interval": "1s",
    }
    with own_broker(tmp_path) as kafka, Site(kafka.bootstrap, tmp_path, **settings) as site:
        site.create(train=3, score=SCORE_PARTITIONS, output=3).send("train", labelled(100))
        fleet = Fleet(site, kafka, seed=MODES.index((client, guarantee)))
        faults = [fleet.kill, fleet.terminate, fleet.freeze, fleet.scale, fleet.restart_broker] * rounds
        fleet.chance.shuffle(faults)
        fleet.settle()
        with Load(site, rate) as load:
            for fault in faults:
                fault()
            wait_for(lambda: load.sent >= events, "the load", 600)
        fleet.drain()
        verdict = audit_scoring(site)
        print(f"\n{client}, {guarantee}: {len(faults)} faults, {load.sent} events; scoring: {verdict}")
        assert (verdict["events"], verdict["unanswered"], verdict["mismatched"]) == (load.sent * 4 // 5, 0, 0)
        assert guarantee == "at-least-once" or verdict["duplicated"] == 0
        assert all(line.startswith("{") for it in site.workers for line in it.log.splitlines())
        check_counts(fleet)


def test_a_rolling_restart_gives_no_duplicates_and_stops_promptly(site):
    def stop_promptly(replica):
        began = time.monotonic()
        replica.stop()
        assert time.monotonic() - began < 10

    site.create(score=SCORE_PARTITIONS).send("train", labelled(100))
    fleet = Fleet(site)
    fleet.settle()
    with Load(site, 2000) as load:
        for at in range(3):
            fleet.replace(stop_promptly, at)
        fleet.settle()
    fleet.drain()
    assert audit_scoring(site) == {"events": load.sent * 4 // 5, "unanswered": 0, "duplicated": 0, "mismatched": 0}
    assert all(it.metric("events_total", outcome="scored") for it in fleet.replicas[:2])
    assert not any("will resume from the last commit" in it.log for it in site.workers)


def test_a_replica_that_is_catching_up_holds_no_partitions(site):
    site.create(score=2).send("train", labelled(1000) * 150)
    site.send("score", questions(10))
    worker = site.worker().not_ready("catching up")
    while (samples := {it.name: it.value for it in worker.samples()})["nbstream_model_events"] < 150_000:
        assert samples["nbstream_assigned_partitions"] == 0
    assert {it["trained"] for it in site.results(10)} == {150_000}


# Dies just before its results would be sent; if told to, it has committed their offsets first.
CRASHES = """
import os, signal, sys, nbstream.cli
from nbstream.worker.scoring import Scorer

def publish(self, session, records):
    if commits_first:
        session.answered(records)
        session.finish()
    os.kill(os.getpid(), signal.SIGKILL)

commits_first = sys.argv.pop() == "True"
Scorer._publish = publish
nbstream.cli.main()
"""


@pytest.mark.parametrize("commits_first", [False, True], ids=["right order", "broken order"])
def test_the_audit_finds_the_loss_when_the_commit_order_is_broken(one_site, commits_first):
    one_site.create().send("train", labelled(100))
    one_site.send("score", questions(100))
    crashing = one_site.worker([sys.executable, "-c", CRASHES, "run", str(commits_first)], kafka__session_timeout="2s")
    assert crashing.process.wait(60) == -signal.SIGKILL
    one_site.worker().wait_until(lambda: one_site.committed() == 100, "every commit")
    assert (audit_scoring(one_site)["unanswered"] > 0) == commits_first
