"""The recover command: a first snapshot for a new location, accepting what the worker would not."""

from collections.abc import Iterator
from contextlib import nullcontext
from datetime import UTC, datetime

from nbstream.broker.interface import Cluster, Offsets, Topic
from nbstream.errors import NbstreamError
from nbstream.model.model import Model
from nbstream.offsets import OffsetRange, as_setting, below, between, listed, merged, without
from nbstream.settings import Settings
from nbstream.snapshots.files import naming
from nbstream.snapshots.format import Snapshot
from nbstream.snapshots.generations import generation_of
from nbstream.snapshots.history import History, snapshot_at
from nbstream.snapshots.locations import location_at
from nbstream.snapshots.source import Source
from nbstream.worker.changes import following, renamed_fields, reset_fields, undone_aliases
from nbstream.worker.checks import check_partitions, find_topic
from nbstream.worker.start_up import first_model, first_source


def write_starting_point(
    cluster: Cluster, settings: Settings, origin: str | None, skips: list[OffsetRange]
) -> Iterator[str]:
    """Bind the model at `origin`, or a new one, to what the training topic holds now. Yields what that means."""
    history = History(location_at(settings.snapshots.location))
    if history.entries():
        raise NbstreamError(
            f"{history.location} has snapshots, which would outrank this one: set snapshots.location to a new place"
        )
    snapshot = snapshot_at(origin) if origin else None
    with naming(origin) if snapshot else nullcontext():
        model = snapshot.model(settings.model) if snapshot else first_model(settings)
    topic = find_topic(cluster, settings, "train")
    check_partitions(topic, skips + settings.training.skip)
    starts, ends = cluster.start_offsets(topic), cluster.end_offsets(topic)
    old = _carried_over(snapshot.source if snapshot else None, topic, model, ends, settings)
    if learned := without(below(skips + settings.training.skip, old.offsets), old.left_out):
        raise NbstreamError(
            f"that snapshot has already learned {listed(learned)}: choose an earlier one from `nbstream snapshots`"
        )
    source = following(old.model_copy(update={"skips": merged(old.skips + skips)}), settings, starts)
    entry = history.add(Snapshot.of(model, source), generation_of(settings), settings.kafka.group_id, datetime.now(UTC))
    if snapshot:
        yield from _accepted_changes(snapshot, settings)
    for partition, first, last in between(old.offsets, starts):
        gone = f"the {last + 1 - first:,} offsets before {last + 1} are gone"
        yield f"partition {partition}: {gone}, and will not be learned"
    yield f"wrote {history.location}/{entry.name}: {model.trained:,} events learned, next offsets {source.offsets}"
    if unlisted := without(source.skips, between({}, starts) + source.training_skip):
        yield f"this location always skips {listed(unlisted)}. For any later location to do so, set:"
        yield as_setting(unlisted + source.training_skip)


def _carried_over(old: Source | None, topic: Topic, model: Model, ends: Offsets, settings: Settings) -> Source:
    """What the old source still says about this topic."""
    if old is None:
        return first_source(topic, model)
    if old.topic != topic.name or old.has_other_id(topic.id):
        if stale := [it for it in settings.training.skip if not without([it], old.left_out)]:
            raise NbstreamError(f"{listed(stale)} are offsets of the earlier topic: remove them from training.skip")
        return first_source(topic, model)
    offsets = {it: min(old.offsets.get(it, 0), end) for it, end in ends.items()}
    if between(offsets, old.offsets):  # the log was cut: new events will take these offsets, and the old ones are gone
        cut = {"skips": below(old.skips, offsets), "base_events": model.trained}
        old = old.model_copy(update=cut)
    return old.with_id(topic.id).model_copy(update={"offsets": offsets})


def _accepted_changes(snapshot: Snapshot, settings: Settings) -> Iterator[str]:
    if fields := reset_fields(snapshot, settings):
        yield f"reset the counts of {fields}; every other field is kept"
    if reason := renamed_fields(snapshot.source, settings):
        yield f"{reason}: the counts are kept under the old names, and a field with a new name starts with none"
    if reason := undone_aliases(snapshot, settings):
        yield f"{reason}: the events learned so far stay in that class"
