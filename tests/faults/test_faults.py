"""Three replicas under load, while things are really killed. `make faults` runs the long form."""

import random
import signal
import sys
import time

import pytest

from nbstream import Classifier
from tests.faults.audit import audit_scoring, recount
from tests.faults.load import Load
from tests.support.brokers import own_broker
from tests.support.events import labelled, questions
from tests.support.models import counts, trained
from tests.support.site import Site
from tests.support.waiting import wait_for

SCORE_PARTITIONS = 6
MODES = [("librdkafka", "exactly-once"), ("librdkafka", "at-least-once"), ("kafka-python", "at-least-once")]


class Fleet:
    def __init__(self, site, kafka=None, seed=0):
        self.site, self.kafka, self.chance = site, kafka, random.Random(seed)
        self.replicas = [site.worker() for _ in range(3)]

    def holding(self):
        return [it.metric("assigned_partitions") for it in self.replicas]

    def settle(self):
        """Every replica has its share."""
        for replica in self.replicas:
            replica.wait_until(
                lambda: min(held := self.holding()) > 0 and sum(held) == SCORE_PARTITIONS, "a balanced group", 120
            )

    def replace(self, end, at=None):
        """The next fault may find the group still rebalancing."""
        at = self.chance.randrange(len(self.replicas)) if at is None else at
        end(self.replicas[at])
        self.replicas[at] = self.site.worker().ready()

    def kill(self):
        self.replace(lambda it: it.kill())

    def terminate(self):
        self.replace(lambda it: it.stop())

    def freeze(self):
        """Until the others have taken its partitions. It wakes as a zombie."""
        self.settle()
        frozen = self.replicas.pop(self.chance.randrange(len(self.replicas)))
        frozen.process.send_signal(signal.SIGSTOP)
        self.settle()
        frozen.process.send_signal(signal.SIGCONT)
        self.replicas.append(frozen)

    def scale(self):
        if len(self.replicas) > 3:
            self.replicas.pop(self.chance.randrange(len(self.replicas))).stop()
        else:
            self.replicas.append(self.site.worker().ready())

    def restart_broker(self):
        self.kafka.stop(self.chance.choice([signal.SIGTERM, signal.SIGKILL]))
        self.kafka.start()

    def drain(self):
        """A killed replica's transaction hides all later results from readers, until it times out."""
        site = self.site
        self.replicas[0].wait_until(lambda: site.committed() == site.end("score"), "every commit", 300)
        wait_for(lambda: not any(map(site.has_open_transaction, ("output", "dead_letter"))), "transactions to end", 60)


def check_counts(fleet):
    """Each replica in turn writes the only snapshot, which must equal a recount."""
    site = fleet.site
    by_label, by_country = recount(site)
    labels, countries = zip(*by_country.elements(), strict=True)
    expected = counts(trained([{"country": it} for it in countries], labels))
    for replica in fleet.replicas:
        replica.learned(by_label.total()).wait_until(lambda: replica.metric("unsaved_age_seconds") == 0, "a snapshot")  # noqa: B023
    for replica in fleet.replicas:
        replica.process.send_signal(signal.SIGSTOP)
    site.send("train", [b"moves the offsets on, so that each replica has something to save"])
    for number, replica in enumerate(fleet.replicas):
        site.snapshots.rename(site.folder / f"before-{number}")
        replica.process.send_signal(signal.SIGCONT)
        replica.wait_until(lambda: any(site.snapshots.glob("*.nbs")), "its snapshot").kill()
        model = Classifier.load(site.snapshots)
        assert model.classes == by_label
        assert counts(model).items() >= expected.items()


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
