"""Everything that the worker checks as it starts, and what would hurt it later. No topic or snapshot is changed."""

from collections.abc import Iterator
from typing import Literal

from nbstream.broker import client_name, cluster_for
from nbstream.broker.interface import Cluster, Topic
from nbstream.errors import NbstreamError
from nbstream.settings import Settings
from nbstream.snapshots.history import History
from nbstream.snapshots.locations import location_at
from nbstream.worker.restoring import restore
from nbstream.worker.topics import missing_topic

Finding = tuple[Literal["ok", "warning", "error"], str]


def diagnose(settings: Settings) -> Iterator[Finding]:
    yield "ok", "the settings are valid"
    history = None
    try:
        candidate = History(location_at(settings.snapshots.location))
        candidate.check_writable()
        history = candidate
        yield "ok", f"snapshots can be written to {history.location}"
    except NbstreamError as error:
        yield "error", str(error)
    try:
        with cluster_for(settings.kafka) as cluster:
            topics = {setting: cluster.topic(name) for setting, name in settings.topics.by_setting.items()}
            yield ("ok", f"{client_name(settings.kafka)} reached Kafka at {','.join(settings.kafka.bootstrap_servers)}")
            for setting, topic in topics.items():
                yield from _topic(cluster, settings, setting, topic)
            if history and (train := topics["train"]) and (score := topics["score"]):
                model, _, snapshot = restore(cluster, settings, history, train, score)
                yield from (("warning", f"the snapshot {name} is damaged") for name in sorted(history.damaged))
                origin = f"the snapshot {snapshot.name}" if snapshot else settings.snapshots.seed or "no snapshot"
                yield "ok", f"the worker would start from {origin}, with {model.trained:,} events learned"
    except NbstreamError as error:
        yield "error", str(error)


def _topic(cluster: Cluster, settings: Settings, setting: str, topic: Topic | None) -> Iterator[Finding]:
    if topic is None:
        will_be_created = f"the topic {settings.topics.by_setting[setting]} will be created"
        yield (("ok", will_be_created) if settings.topics.create else ("error", str(missing_topic(settings, setting))))
        return
    yield ("ok", f"the topic {topic.name} has {len(topic.partitions)} partition{'s' * (len(topic.partitions) > 1)}")
    if not (config := cluster.topic_config(topic.name)):
        yield ("warning", f"cannot see the retention or size limit of {topic.name}: allow DescribeConfigs on it")
        return
    policy = config["cleanup.policy"]
    if "compact" in policy:
        harm = (
            "compaction drops events that share a key"
            if setting in ("train", "score")
            else "it refuses records with no key"
        )
        yield "warning", f"{topic.name} is compacted, and {harm}: set cleanup.policy=delete"
    if (
        setting == "train"
        and "delete" in policy
        and (config["retention.ms"], config["retention.bytes"]) != ("-1", "-1")
    ):
        cure = "back them up, or set retention.ms=-1 and retention.bytes=-1"
        yield ("warning", f"{topic.name} has limited retention, so snapshots become the only copy of the model: {cure}")
