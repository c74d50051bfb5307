"""A model's life without a broker: a training topic in memory, and replicas that move only when a test says so."""

import json
from types import SimpleNamespace

from nbstream.broker.interface import OffsetLostError, Topic
from nbstream.monitoring.metrics import Metrics
from nbstream.monitoring.threads import Supervisor
from nbstream.settings import Settings
from nbstream.snapshots.history import History, snapshot_at
from nbstream.snapshots.locations import location_at
from nbstream.worker.managed_model import ManagedModel
from nbstream.worker.recover import write_starting_point
from nbstream.worker.start_up import find_starting_point
from nbstream.worker.topic_monitor import TopicStatus
from tests.support.fakes import FakeClock, FakeCluster, batch


class FakeSite(FakeCluster):
    """The topic has one partition."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.location, self.clock = folder, folder / "snapshots", FakeClock()
        self.train, self.log, self.start = Topic("nbstream.train", "1" * 32, [0]), [], 0

    def send(self, label, count=1):
        self.log += [json.dumps({"features": {"word": label}, "label": label}).encode()] * count
        return self

    def settings(self, sections):
        snapshots = {"location": str(self.location)} | sections.pop("snapshots", {})
        return Settings.parse(sections | {"snapshots": snapshots, "topics": {"train": self.train.name}})

    def replica(self, **sections):
        return Replica(self, self.settings(sections))

    def run(self, **sections):
        """Start a replica, let it learn the whole topic, and stop it."""
        return self.replica(**sections).catch_up().stop()

    def recover(self, origin=None, skips=(), **sections):
        """Into a new location, which is the site's from then on."""
        settings = self.settings(sections | {"snapshots": {"location": f"{self.location}-new"}})
        notes = "\n".join(write_starting_point(self, settings, origin and str(origin), list(skips)))
        self.location = self.folder / f"{self.location.name}-new"
        return notes

    def newest(self):
        return snapshot_at(str(self.location))

    def files(self):
        return sorted(self.location.glob("*.nbs"))

    def topic(self, _name):
        return self.train

    def start_offsets(self, _topic):
        return {0: self.start}

    def end_offsets(self, _topic):
        return {0: len(self.log)}

    def group_offsets(self, _topic):
        return {}

    def log_reader(self, _topic):
        return _LogReader(self)


class _LogReader:
    def __init__(self, site):
        self._site = site

    def add(self, offsets):
        self.positions = dict(offsets)

    def poll(self, limit, _wait):
        if (first := self.positions[0]) < self._site.start:
            raise OffsetLostError(f"the topic no longer has offset {first}")
        values = self._site.log[first : first + limit]
        self.positions = {0: first + len(values)}
        return batch(values, first_offset=first)

    def close(self):
        pass


class _Threads(Supervisor):
    def start(self, name, work):
        """Done before it returns, so that a test can look at once."""
        thread = super().start(name, work)
        thread.join()
        return thread


class Replica:
    def __init__(self, site, settings):
        self._site, self.metrics, self.threads = site, Metrics(), _Threads()
        self._monitor = SimpleNamespace(refresh=lambda: None)
        self.hear_from_kafka()
        history = History(location_at(settings.snapshots.location))
        self.start = find_starting_point(site, settings, history, site.train, site.train)
        self.managed = ManagedModel(
            settings, site, history, self.start, self._monitor, self.metrics, self.threads, site.clock
        )

    @property
    def classes(self):
        return self.managed.model.class_counts

    def metric(self, name, **labels):
        return self.metrics.registry.get_sample_value(f"nbstream_{name}", labels)

    @property
    def learned(self):
        """Since it started."""
        return self.metric("events_total", stream="train", outcome="learned")

    def hear_from_kafka(self):
        site = self._site
        self._monitor.status = TopicStatus(site.clock(), site.train, site.end_offsets(site.train), site.train)
        return self

    def catch_up(self):
        while self.managed.learn(0, is_hurried=False):
            pass
        return self

    def stop(self):
        self.managed.save_last()
        return self
