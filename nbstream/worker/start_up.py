"""Where learning resumes: the newest snapshot that suits the settings, and that the topic still reaches back to."""

from typing import NamedTuple

from nbstream.broker.interface import Cluster, Offsets, Topic
from nbstream.errors import SnapshotError
from nbstream.model.model import Model
from nbstream.offsets import OffsetRange, as_setting, between, listed, without
from nbstream.settings import Settings
from nbstream.snapshots.files import naming
from nbstream.snapshots.format import Snapshot
from nbstream.snapshots.generations import Entry, generation_of
from nbstream.snapshots.history import History, snapshot_at
from nbstream.snapshots.source import Source
from nbstream.worker import stops
from nbstream.worker.changes import cannot_follow, following, needs_replay, paths_since, reset_fields


class StartingPoint(NamedTuple):
    model: Model
    source: Source
    snapshot: Entry | None  # that the model came from
    is_change: bool = False  # the location's newest snapshot is of another generation, or says something else
    warnings: tuple[str, ...] = ()


def find_starting_point(
    cluster: Cluster, settings: Settings, history: History, train: Topic, score: Topic
) -> StartingPoint:
    """Writes nothing."""
    # Asked first: a replica saves before it commits, so if there are offsets now, there is a snapshot to find next.
    group_has_run = bool(cluster.group_offsets(score))
    search = _Search(cluster, settings, history, train)
    if found := history.newest(search.consider, search.generation, search.exhausted):
        return found
    if search.passed:
        return search.from_the_topics_start()
    starts = cluster.start_offsets(train)
    if group_has_run and any(starts.values()):
        raise stops.lost_history(settings.kafka.group_id, train.name, history.location)
    model = first_model(settings)
    return StartingPoint(model, following(first_source(train, model), settings, starts), None)


def first_model(settings: Settings) -> Model:
    """The seed, or an empty model."""
    if settings.snapshots.seed is None:
        return Model(settings.model)
    seed = snapshot_at(settings.snapshots.seed)
    with naming(settings.snapshots.seed):
        if reason := reset_fields(seed, settings):
            raise stops.conflicting_settings(reason, is_seed=True)
        return seed.model(settings.model)


def first_source(topic: Topic, model: Model) -> Source:
    """For a model that has learned nothing of this topic."""
    return Source(topic=topic.name, topic_id=topic.id, events={}, offsets={}, base_events=model.trained)


class _Passed(NamedTuple):
    """A snapshot that would not do."""

    entry: Entry
    source: Source
    events: int
    needs_replay: str | None
    expired: list[OffsetRange]


class _Search:
    def __init__(self, cluster: Cluster, settings: Settings, history: History, train: Topic) -> None:
        self._cluster, self._settings, self._history, self._train = cluster, settings, history, train
        self.generation = generation_of(settings)
        self.passed: list[_Passed] = []
        self.exhausted: set[str] = set()  # generations whose older snapshots are even further out of reach

    def consider(self, entry: Entry, snapshot: Snapshot) -> StartingPoint | None:
        settings, source = self._settings, self._checked_source(snapshot)
        starts = self._cluster.start_offsets(self._train)
        reason, expired = needs_replay(snapshot, source, settings, starts), self._expired(source, starts)
        if reason or expired:
            self.passed.append(_Passed(entry, source, snapshot.model().trained, reason, expired))
            self.exhausted.update([] if reason else [entry.generation])
            return None
        _check_ends(source, self._cluster.end_offsets(self._train))  # asked after the read: a replica may be ahead
        if reason := cannot_follow(snapshot, settings):
            raise stops.conflicting_settings(reason, is_seed=False)
        if self.passed and source.events != settings.events.paths():
            self._check_paths(source, entry)
        ours = following(source.with_id(self._train.id), settings, starts)
        newest = next(iter(self._history.entries()), entry)
        is_change = {entry.generation, newest.generation} != {self.generation} or ours.topic_id != source.topic_id
        return StartingPoint(snapshot.model(settings.model), ours, entry, is_change, self._warnings(ours, starts))

    def from_the_topics_start(self) -> StartingPoint:
        """The last resort, which is taken only if it loses nothing that the model has learned."""
        newest = self._newest_passed()
        if not newest.needs_replay:
            which = f"{newest.source.topic} {listed(newest.expired)}"
            raise stops.lost_events(f"events have expired before the model learned them ({which})")
        starts, source = self._cluster.start_offsets(self._train), newest.source.model_copy(update={"offsets": {}})
        if gone := self._expired(source, starts):
            if earlier := next((it for it in self.passed if not it.needs_replay), None):
                obstacle = f"events after the last snapshot from before that have expired ({listed(earlier.expired)})"
                raise stops.cannot_go_back(newest.needs_replay, obstacle, self._address(earlier.entry))
            obstacle = f"there is no snapshot from before that, and the topic's start has expired ({listed(gone)})"
            raise stops.cannot_go_back(newest.needs_replay, obstacle, None)
        self._check_paths(source, None)
        model = first_model(self._settings)
        if not _began_with(newest, model.trained):
            obstacle = "there is no snapshot from before that, and snapshots.seed is not what the model began with"
            raise stops.cannot_go_back(newest.needs_replay, obstacle, None)
        source = source.with_id(self._train.id).model_copy(update={"base_events": model.trained})
        ours = following(source, self._settings, starts)
        return StartingPoint(model, ours, None, True, self._warnings(ours, starts))

    def _check_paths(self, source: Source, entry: Entry | None) -> None:
        """Going back to `source` must not read events by other paths than the model did."""
        newest = self._newest_passed()
        reread = between(source.offsets, paths_since(newest.source, self._settings))
        if newest.needs_replay and (reread := without(reread, source.skips + self._settings.training.skip)):
            obstacle = f"events were learned by other events.* paths, and may now be dead letters ({listed(reread)})"
            raise stops.cannot_go_back(newest.needs_replay, obstacle, entry and self._address(entry))

    def _address(self, entry: Entry) -> str:
        return f"{self._history.location}/{entry.name}"

    def _newest_passed(self) -> _Passed:
        order = [it.generation for it in self._history.entries()] + [it.entry.generation for it in self.passed]
        return min(self.passed, key=lambda it: order.index(it.entry.generation))

    def _checked_source(self, snapshot: Snapshot) -> Source:
        if (source := snapshot.source) is None:
            raise SnapshotError("it was not learned from a topic: move it elsewhere and name it in snapshots.seed")
        if source.topic != self._train.name:
            raise stops.other_topic(source.topic, self._train.name)
        if source.has_other_id(self._train.id):
            raise stops.recreated(source.topic)
        return source

    def _expired(self, source: Source, starts: Offsets) -> list[OffsetRange]:
        return without(between(source.offsets, starts), source.skips + self._settings.training.skip)

    def _warnings(self, source: Source, starts: Offsets) -> tuple[str, ...]:
        warnings = []
        if reason := next(filter(None, (it.needs_replay for it in self.passed)), None):
            warnings.append(f"{reason}: going back to before that, and learning everything since again")
        if own := next((it for it in self.passed if it.entry.generation == self.generation and it.expired), None):
            warnings.append(
                f"the topic no longer reaches back to {own.entry.name}, the last snapshot with these settings: "
                "going on from a later one, which keeps what other settings made of the events since"
            )
        if unlisted := without(source.skips, between({}, starts) + source.training_skip):
            setting = as_setting(unlisted + source.training_skip)
            warnings.append(f"only this location's snapshots skip {listed(unlisted)}: for any other, set {setting}")
        return tuple(warnings)


def _began_with(passed: _Passed, events: int) -> bool:
    if passed.source.base_events is None:  # all that can be told of 0.1.0's is whether the topic could account for it
        return passed.events <= events + sum(passed.source.offsets.values())
    return passed.source.base_events == events


def _check_ends(source: Source, ends: Offsets) -> None:
    for partition, offset in source.offsets.items():
        if offset > (end := ends.get(partition, 0)):
            stands = f"the model stands at offset {offset} of {source.topic} partition {partition}"
            raise stops.lost_events(f"{stands}, past the end ({end}): the log has lost events")
