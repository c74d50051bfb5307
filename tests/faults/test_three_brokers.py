"""Each mode on three brokers with replication 3, while leaders and coordinators are killed and frozen.

The modes share one cluster and its faults with a plain client, so that their pauses can be compared.
"""

import signal
import time
from contextlib import ExitStack, suppress

import pytest
from confluent_kafka.admin import AdminClient

from tests.faults.audit import audit_scoring
from tests.faults.fleet import MODES, SCORE_PARTITIONS, Fleet, check_counts
from tests.faults.load import Load
from tests.faults.pauses import QUICK_FAILOVER, Arrivals, PlainClient
from tests.support.brokers import three_brokers
from tests.support.events import labelled
from tests.support.site import Site
from tests.support.waiting import wait_for

FAULT_SECONDS = 20  # about twice what Kafka takes to give a silent broker up
COORDINATED_BY = {"group coordinator": "__consumer_offsets", "transaction coordinator": "__transaction_state"}
FAULTS = [(how, role) for how in ("frozen", "killed") for role in (*COORDINATED_BY, "leader")]


class Brokers:
    def __init__(self, nodes):
        self._nodes = nodes
        self.bootstrap = ",".join(it.bootstrap for it in nodes.values())
        self._admin = AdminClient({"bootstrap.servers": self.bootstrap, "log_level": 0} | QUICK_FAILOVER)

    def _topics(self):
        return self._admin.list_topics(timeout=60).topics

    def is_whole(self):
        partitions = [it for topic in self._topics().values() for it in topic.partitions.values()]
        return all(len(it.isrs) == 3 and it.leader == it.replicas[0] for it in partitions)

    def node_in(self, role):
        """Every node leads partitions of every site. The "leader" is one that coordinates nothing."""
        coordinators = {it: self._topics()[topic].partitions[0].leader for it, topic in COORDINATED_BY.items()}
        return self._nodes[coordinators.get(role) or min(self._nodes.keys() - coordinators.values())]


def suffer(brokers, how, role, arrivals):
    """Returns each one's longest gap. The node stays away until all have gone on without it, or for 90 s."""
    node, began = brokers.node_in(role), time.monotonic()
    node.process.send_signal(signal.SIGKILL if how == "killed" else signal.SIGSTOP)
    with suppress(TimeoutError):
        wait_for(lambda: all(it.any_since(began + FAULT_SECONDS) for it in arrivals), timeout=90)
    if how == "killed":
        node.start()
    else:
        node.process.send_signal(signal.SIGCONT)
    wait_for(brokers.is_whole, "the broker to lead again", 120)
    back = time.monotonic()
    wait_for(lambda: all(it.any_since(back + 2) for it in arrivals), "results", 120)
    return [it.longest_gap(began, time.monotonic()) for it in arrivals]


@pytest.mark.long
def test_nothing_is_lost_and_results_pause_at_most_twice_as_long_as_a_plain_clients(tmp_path):
    names = ["plain client", *map(" ".join, MODES)]
    with ExitStack() as stack:
        brokers = Brokers(stack.enter_context(three_brokers(tmp_path)))
        sites = []
        for name in names:
            (folder := tmp_path / name).mkdir()
            site = Site(brokers.bootstrap, folder, kafka__session_timeout="30s", snapshots__interval="1s")
            sites.append(stack.enter_context(site).create(train=3, score=SCORE_PARTITIONS, output=3))
        plain, *ours = sites
        for site, (client, guarantee) in zip(ours, MODES, strict=True):
            site.settings |= {"kafka__client": client, "kafka__guarantee": guarantee}
            site.send("train", labelled(100))
        fleets = [Fleet(site, replicas=1) for site in ours]
        with ExitStack() as running:
            loads = [running.enter_context(Load(site, 200, **QUICK_FAILOVER)) for site in sites]
            running.enter_context(PlainClient(plain.topics["score"], plain))
            arrivals = [running.enter_context(Arrivals(site)) for site in sites]
            wait_for(lambda: all(it.times for it in arrivals) and brokers.is_whole(), "results", 180)
            print(f"\n\n| longest gap in results, s | {' | '.join(names)} |\n{'|---' * (1 + len(names))}|")
            gaps = []
            for how, role in FAULTS:
                gaps.append(suffer(brokers, how, role, arrivals))
                print(f"| {role} {how} | {' | '.join(f'{it:.1f}' for it in gaps[-1])} |", flush=True)
        for fleet, load, mode in zip(fleets, loads[1:], MODES, strict=True):
            fleet.drain()
            verdict = audit_scoring(fleet.site)
            print(f"{', '.join(mode)}: {verdict}")
            # In a failover, the load's own producer can write an event twice. Each copy must be answered.
            assert len({it.key() for it in fleet.site.scan("score")}) == load.sent * 4 // 5
            assert (verdict["unanswered"], verdict["mismatched"]) == (0, 0)
            assert "at-least-once" in mode or verdict["duplicated"] == 0
            check_counts(fleet)
    plains, *longest = map(max, zip(*gaps, strict=True))
    assert max(longest) <= 2 * plains
