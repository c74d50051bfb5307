"""The broker interface in memory, for orders of events that a real broker cannot be made to give on demand."""

from collections import deque
from operator import itemgetter

from nbstream.broker.interface import Getters, GroupReader, Record, Records, Transactions, Writer

_GETTERS = Getters(*map(itemgetter, range(len(Record._fields))))


class FakeClock:
    def __init__(self):
        self.now = 0.0

    def __call__(self):
        return self.now


def batch(values, partition=0, first_offset=0):
    return Records([Record(it, None, None, partition, at, 0) for at, it in enumerate(values, first_offset)], _GETTERS)


class FakeCluster:
    """`calls` lists what its readers and writers did. A call named in `failures` raises that error instead, once."""

    max_request_bytes = None

    def __init__(self):
        self.calls, self.failures = [], {}
        self.unread = deque()  # of Record

    def deliver(self, records):
        self.unread.extend(records[at] for at in range(len(records)))

    def do(self, name, *details):
        if error := self.failures.pop(name, None):
            raise error
        self.calls.append((name, *details) if details else name)

    def topic_config(self, _name):
        return {}

    def broker_config(self):
        return {}

    def group_reader(self, _topic, events):
        self.events = events
        return FakeGroupReader(self, events)

    def writer(self, _limits):
        return FakeWriter(self)

    def transactions(self, _limits):
        return FakeTransactions(self)


class FakeGroupReader(GroupReader):
    partitions = frozenset({0, 1})

    def __init__(self, cluster, events):
        self._cluster, self._events = cluster, events

    def poll(self, limit, _wait):
        unread = self._cluster.unread
        return Records([unread.popleft() for _ in range(min(limit, len(unread)))], _GETTERS)

    def commit(self, offsets):
        self._cluster.do("commit", dict(offsets))
        self._events.committed(offsets)

    def close(self):
        pass


class FakeWriter(Writer):
    def __init__(self, cluster):
        self._cluster = cluster

    def send(self, topic, values, _keys, _headers=None):
        self._cluster.do("send", topic, len(values))

    def flush(self):
        self._cluster.do("flush")

    def close(self):
        pass


class FakeTransactions(FakeWriter, Transactions):
    def commit(self, _reader, offsets):
        self._cluster.do("commit", dict(offsets))

    def abort(self):
        self._cluster.do("abort")

    def restart(self, _reader):
        self._cluster.do("restart")
