"""The replicas of one site, what can happen to them, and the check of their counts."""

import random
import signal

from nbstream import Classifier
from tests.faults.audit import recount
from tests.support.models import counts, trained
from tests.support.waiting import wait_for

SCORE_PARTITIONS = 6
MODES = [("librdkafka", "exactly-once"), ("librdkafka", "at-least-once"), ("kafka-python", "at-least-once")]


class Fleet:
    def __init__(self, site, kafka=None, seed=0, replicas=3):
        self.site, self.kafka, self.chance = site, kafka, random.Random(seed)
        self.replicas = [site.worker() for _ in range(replicas)]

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
