"""The check command: the worker's start-up, with every finding reported. No topic or snapshot is changed."""

from collections.abc import Iterator

from nbstream.broker import client_name, cluster_for
from nbstream.broker.connection import check_session_timeout
from nbstream.broker.interface import Cluster
from nbstream.errors import NbstreamError
from nbstream.settings import Settings
from nbstream.snapshots.claims import check_writable
from nbstream.snapshots.history import History
from nbstream.snapshots.locations import location_at
from nbstream.worker.checks import Finding, check_topic, missing_topic
from nbstream.worker.start_up import find_starting_point


def diagnose(settings: Settings) -> Iterator[Finding]:
    yield "ok", "the settings are valid"
    history = None
    try:
        check_writable(location := location_at(settings.snapshots.location), settings.kafka.group_id)
        history = History(location)
        yield "ok", f"snapshots can be written to {location}"
    except NbstreamError as error:
        yield "error", str(error)
    try:
        with cluster_for(settings.kafka) as cluster:
            yield from _diagnose_kafka(cluster, settings, history)
    except NbstreamError as error:
        yield "error", str(error)


def _diagnose_kafka(cluster: Cluster, settings: Settings, history: History | None) -> Iterator[Finding]:
    topics = {setting: cluster.topic(name) for setting, name in settings.topics.by_setting.items()}
    yield "ok", f"{client_name(settings.kafka)} reached Kafka at {','.join(settings.kafka.bootstrap_servers)}"
    for setting, topic in topics.items():
        if topic:
            yield from check_topic(cluster, settings, setting, topic)
        elif settings.topics.create:
            yield "ok", f"the topic {settings.topics.by_setting[setting]} will be created"
        else:
            yield "error", str(missing_topic(settings, setting))
    check_session_timeout(cluster, settings.kafka)
    if history and (train := topics["train"]) and (score := topics["score"]):
        start = find_starting_point(cluster, settings, history, train, score)
        yield from (("warning", f"the snapshot {name} is damaged") for name in sorted(history.damaged))
        yield from (("warning", it) for it in start.warnings)
        origin = f"the snapshot {start.snapshot.name}" if start.snapshot else settings.snapshots.seed or "no snapshot"
        yield "ok", f"the worker would start from {origin}, with {start.model.trained:,} events learned"
