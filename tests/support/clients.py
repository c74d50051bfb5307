"""The broker interface, as the tests of its two adapters use it."""

from nbstream.broker import cluster_for
from nbstream.broker.interface import GroupEvents
from nbstream.settings import KafkaSettings
from tests.support.waiting import wait_for

LIMIT = [1_000_000]


def connect(site, client, **settings):
    return cluster_for(KafkaSettings(bootstrap_servers=site.bootstrap, client=client, group_id=site.group, **settings))


def read(reader, count, wait=0.05):
    found = []

    def has_all():
        records = reader.poll(1000, wait)
        found.extend(records[at] for at in range(len(records)))
        return len(found) >= count

    wait_for(has_all, f"{count} records")
    return found


def listeners(expired=None, committed=None):
    def into(told):
        return ([] if told is None else told).append

    return GroupEvents(into(committed), lambda _: None, lambda: None, into(expired))
