"""The checks of the topics, for `run` and for `check`: the worker stops on what `check` calls an error."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import Literal

from nbstream.broker.interface import Cluster, Topic
from nbstream.errors import NbstreamError
from nbstream.offsets import OffsetRange, between, listed, without
from nbstream.settings import Settings

log = logging.getLogger(__name__)

Finding = tuple[Literal["ok", "warning", "error"], str]

# The training topic is the model's history: it must not lose events by age, size or key.
_TRAINING_CONFIG = {"retention.ms": "-1", "retention.bytes": "-1", "cleanup.policy": "delete"}
_CREATION_SECONDS = 10


def find_topic(cluster: Cluster, settings: Settings, setting: str) -> Topic:
    """The topic that `topics.<setting>` names, created first if the settings allow it."""
    name = settings.topics.by_setting[setting]
    topic = cluster.topic(name)
    if topic is None and settings.topics.create:
        cluster.create_topic(name, _TRAINING_CONFIG if setting == "train" else {})
        log.info("created the topic %s", name)
        deadline = time.monotonic() + _CREATION_SECONDS
        while (topic := cluster.topic(name)) is None and time.monotonic() < deadline:
            time.sleep(0.1)
    if topic is None:
        raise missing_topic(settings, setting)
    return topic


def missing_topic(settings: Settings, setting: str) -> NbstreamError:
    name = settings.topics.by_setting[setting]
    return NbstreamError(
        f"the topic {name} does not exist: create it, fix topics.{setting}, or set topics.create = true"
    )


def check_topic(cluster: Cluster, settings: Settings, setting: str, topic: Topic) -> Iterator[Finding]:
    yield "ok", f"the topic {topic.name} has {len(topic.partitions)} partition{'s' * (len(topic.partitions) > 1)}"
    if setting == "train" and settings.training.skip:
        yield from _check_skips(cluster, topic, settings.training.skip)
    config = cluster.topic_config(topic.name)
    if not (policy := config.get("cleanup.policy")):
        yield "warning", f"cannot see the retention or size limit of {topic.name}: allow DescribeConfigs on it"
        return
    if "compact" in policy and setting not in ("train", "score"):
        yield "warning", f"{topic.name} is compacted, and it refuses records with no key: set cleanup.policy=delete"
    elif "compact" in policy and not settings.topics.allow_compaction:
        cure = "set cleanup.policy=delete on it, or topics.allow_compaction = true to accept that"
        yield "error", f"{topic.name} is compacted, and compaction drops events that share a key: {cure}"
    is_limited = any(config.get(it, "-1") != "-1" for it in ("retention.ms", "retention.bytes"))
    if setting == "train" and "delete" in policy and is_limited:
        cure = "back them up, or set retention.ms=-1 and retention.bytes=-1"
        yield "warning", f"{topic.name} has limited retention, so snapshots become the only copy of the model: {cure}"


def check_partitions(topic: Topic, skips: Iterable[OffsetRange]) -> None:
    for skip in skips:
        if skip.partition not in topic.partitions:
            raise NbstreamError(f"cannot skip {skip}: {topic.name} has no partition {skip.partition}")


def _check_skips(cluster: Cluster, topic: Topic, skips: list[OffsetRange]) -> Iterator[Finding]:
    check_partitions(topic, skips)
    if future := without(skips, between({}, cluster.end_offsets(topic))):
        yield (
            "warning",
            f"training.skip lists {listed(future)}, past the end of {topic.name}: new labels will be skipped",
        )
