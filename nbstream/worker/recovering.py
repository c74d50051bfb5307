"""The way out when the worker has stopped: a first snapshot for a new location. Nothing is deleted."""

from collections.abc import Iterator
from datetime import UTC, datetime

from nbstream.broker.interface import Cluster
from nbstream.errors import NbstreamError
from nbstream.model.image import image_of
from nbstream.settings import Settings
from nbstream.snapshots.history import History, lineage_of
from nbstream.snapshots.locations import location_at
from nbstream.worker.restoring import first_model, model_under, source_for
from nbstream.worker.topics import find_topic


def write_starting_point(
    cluster: Cluster, settings: Settings, origin: str | None, skips: list[tuple[int, int, int]]
) -> Iterator[str]:
    """Bind the model at `origin`, or a new one, to what the training topic holds now. Yields what that means."""
    history = History(location_at(settings.snapshots.location))
    if history.entries():
        raise NbstreamError(
            f"{history.location} has snapshots, which would outrank this one: set snapshots.location to a new place"
        )
    model, old = model_under(settings, origin) if origin else (first_model(settings), None)
    topic = find_topic(cluster, settings, "train")
    starts, ends = cluster.start_offsets(topic), cluster.end_offsets(topic)
    learned = {}
    if old and (old.topic, old.topic_id) == (topic.name, topic.id):
        learned, skips = old.offsets, [*old.skips, *skips]
    offsets = {it: min(max(learned.get(it, 0), starts[it]), ends[it]) for it in topic.partitions}
    for partition, first, last in skips:
        if partition not in offsets:
            raise NbstreamError(f"{topic.name} has no partition {partition}")
        if first < learned.get(partition, 0) and (not old or (partition, first, last) not in old.skips):
            raise NbstreamError(
                f"that snapshot has already learned offset {first} of partition {partition}: choose an earlier one"
            )
    source = source_for(topic, settings, offsets).model_copy(update={"skips": skips})
    entry = history.add(image_of(model), source, lineage_of(source, settings.model), datetime.now(UTC))
    for partition, offset in offsets.items():
        if missed := max(0, offset - learned.get(partition, 0)):
            yield f"partition {partition}: the {missed:,} offsets before {offset} are gone, and will not be learned"
    yield f"wrote {history.location}/{entry.name}: {model.trained:,} events learned, next offsets {offsets}"
