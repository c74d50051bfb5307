"""Where learning resumes. The worker would rather stop than score with a model that is silently wrong."""

from typing import NamedTuple

from nbstream.broker.interface import Cluster, Offsets, Topic
from nbstream.errors import NbstreamError, SnapshotError
from nbstream.model.model import Model
from nbstream.model.settings import differences
from nbstream.settings import Settings
from nbstream.snapshots.files import naming
from nbstream.snapshots.format import Snapshot
from nbstream.snapshots.history import Entry, History, lineage_of, snapshot_at
from nbstream.snapshots.source import Source

_NEW_PLACE = "set snapshots.location to a new place"
KEEP_THE_MODEL = (
    f"To keep the model and go on from what the topic holds now, {_NEW_PLACE} "
    "and run `nbstream recover --from OLD_LOCATION`"
)
_START_OVER = f"{_NEW_PLACE} to learn the topic from its start"


class Restored(NamedTuple):
    model: Model
    source: Source
    snapshot: Entry | None


def source_for(topic: Topic, settings: Settings, offsets: Offsets) -> Source:
    return Source(topic=topic.name, topic_id=topic.id, events=settings.events.paths(), offsets=offsets)


def restore(cluster: Cluster, settings: Settings, history: History, train: Topic, score: Topic) -> Restored:
    # Asked first: a replica saves before it commits, so if there are offsets now, there is a snapshot to find next.
    group_has_run = bool(cluster.group_offsets(score))
    wanted = source_for(train, settings, {})
    found = history.newest(lambda it: _open(it, wanted, settings), lineage_of(wanted, settings.model))
    starts = cluster.start_offsets(train)
    if found is None:
        if group_has_run and any(starts.values()):
            raise NbstreamError(
                f"history has been lost: the group {settings.kafka.group_id} has run before, {train.name} no longer "
                f"starts at offset 0, and {history.location} has no snapshot. Set snapshots.location to where the "
                "snapshots are, or run `nbstream recover` to accept the loss and learn what is left"
            )
        return Restored(first_model(settings), source_for(train, settings, starts), None)
    entry, (model, source) = found
    source = source.model_copy(update={"offsets": dict.fromkeys(train.partitions, 0) | source.offsets})
    check_offsets(source, starts, cluster.end_offsets(train))
    return Restored(model, source, entry)


def first_model(settings: Settings) -> Model:
    """The seed, or an empty model."""
    if settings.snapshots.seed is None:
        return Model(settings.model)
    return model_under(settings, settings.snapshots.seed)[0]


def model_under(settings: Settings, address: str) -> tuple[Model, Source | None]:
    snapshot = snapshot_at(address)
    with naming(address):
        if changed := differences(snapshot.settings.shaping(), settings.model.shaping()):
            raise SnapshotError(f"it was trained with other settings ({changed}): use the same for both")
        return snapshot.model(settings.model), snapshot.source


def _open(snapshot: Snapshot, wanted: Source, settings: Settings) -> tuple[Model, Source]:
    if (source := snapshot.source) is None:
        raise SnapshotError("it was not learned from a topic: move it elsewhere and name it in snapshots.seed")
    if source.topic != wanted.topic:
        problem = f"it was learned from the topic {source.topic}, not {wanted.topic}"
        raise SnapshotError(f"{problem}. Mend topics.train, or {_START_OVER}. {KEEP_THE_MODEL}")
    if source.topic_id != wanted.topic_id:
        raise SnapshotError(f"{recreated(source.topic)}. {KEEP_THE_MODEL}; or just {_START_OVER}")
    model_changes = differences(snapshot.settings.shaping(), settings.model.shaping())
    if changed := ", ".join(filter(None, (model_changes, differences(source.events, wanted.events, "events.")))):
        raise SnapshotError(
            f"settings that shape the counts have changed ({changed}). Change them back, or {_START_OVER}"
        )
    return snapshot.model(settings.model), source


def recreated(topic: str) -> str:
    return f"the topic {topic} has been recreated, or is on another cluster, so the model's offsets mean nothing there"


def check_offsets(source: Source, starts: Offsets, ends: Offsets) -> None:
    for partition, offset in source.offsets.items():
        stands = f"the model stands at offset {offset} of {source.topic} partition {partition}"
        if offset < starts.get(partition, 0):
            raise NbstreamError(
                f"{stands}, but the events before {starts[partition]} have expired unlearned. {KEEP_THE_MODEL}"
            )
        if offset > ends.get(partition, 0):
            raise NbstreamError(
                f"{stands}, past the end ({ends.get(partition, 0)}): the log has lost events. {KEEP_THE_MODEL}"
            )
