"""One installation on a real broker: four fresh topics, a group, a snapshot folder, and its workers.

It talks to Kafka through confluent-kafka directly, so no test reads results with the code under test.
"""

import functools
import itertools
import json
import uuid

from confluent_kafka import Consumer, IsolationLevel, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
    OffsetSpec,
)

from tests.support.processes import WorkerProcess, nbstream
from tests.support.waiting import wait_for

STREAMS = ("train", "score", "output", "dead_letter")


def _done(futures):
    return [future.result() for future in futures.values()]


class Site:
    def __init__(self, bootstrap, folder, **settings):
        self.bootstrap, self.folder = bootstrap, folder
        self.group = f"test-{uuid.uuid4().hex[:8]}"
        self.topics = {stream: f"{self.group}.{stream}" for stream in STREAMS}
        self.snapshots = folder / "snapshots"
        self.config = {"bootstrap.servers": bootstrap, "log_level": 0, "reconnect.backoff.max.ms": 500}
        self.admin = AdminClient(self.config)
        self.settings = {
            "kafka__bootstrap_servers": bootstrap,
            "kafka__group_id": self.group,
            "kafka__session_timeout": "6s",
            "snapshots__location": self.snapshots,
            **{f"topics__{stream}": name for stream, name in self.topics.items()},
            **settings,
        }
        self.workers = []
        self._numbers = itertools.count()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()

    def create(self, configs=None, **partitions):
        """Every topic, with one partition unless told otherwise."""
        for stream in STREAMS:
            self.create_topic(stream, partitions.get(stream, 1), (configs or {}).get(stream, {}))
        return self

    def create_topic(self, stream, partitions=1, config=None):
        _done(self.admin.create_topics([NewTopic(self.topics[stream], partitions, config=config or {})]))
        wait_for(lambda: self.partitions(stream), "the topic")

    def delete_topic(self, stream):
        _done(self.admin.delete_topics([self.topics[stream]]))
        wait_for(lambda: not self.partitions(stream), "the topic to go")

    def add_partitions(self, stream, total):
        _done(self.admin.create_partitions([NewPartitions(self.topics[stream], total)]))
        wait_for(lambda: len(self.partitions(stream)) == total, "the partitions")

    def configure(self, stream, name, value):
        entry = ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", self.topics[stream], incremental_configs=[entry])
        _done(self.admin.incremental_alter_configs([resource]))

    def expire(self, stream, before, partition=0):
        """As retention would."""
        _done(self.admin.delete_records([TopicPartition(self.topics[stream], partition, before)]))

    def partitions(self, stream):
        topic = self.admin.list_topics(timeout=30).topics.get(self.topics[stream])
        return sorted(topic.partitions) if topic else []

    def committed(self):
        """The sum of the group's offsets in the scoring topic."""
        wanted = [TopicPartition(self.topics["score"], it) for it in self.partitions("score")]
        return sum(max(0, it.offset) for it in self._offsets_client.committed(wanted, 60))

    def end(self, stream, isolation=IsolationLevel.READ_UNCOMMITTED):
        """The sum of a topic's end offsets."""
        wanted = {TopicPartition(self.topics[stream], it): OffsetSpec.latest() for it in self.partitions(stream)}
        return sum(it.offset for it in _done(self.admin.list_offsets(wanted, isolation_level=isolation)))

    def has_open_transaction(self, stream):
        return self.end(stream, IsolationLevel.READ_COMMITTED) < self.end(stream)

    @functools.cached_property
    def _offsets_client(self):
        return Consumer(self.config | {"group.id": self.group, "enable.auto.commit": False})

    def producer(self, **config):
        return Producer(
            self.config
            | {"enable.idempotence": True, "message.max.bytes": 10_000_000, "queue.buffering.max.messages": 0}
            | config
        )

    def send(self, stream, values, producer=None, **record):
        """Dicts go as JSON, and anything else as it is."""
        producer, failures = self.producer() if producer is None else producer, []
        for value in values:
            data = json.dumps(value).encode() if isinstance(value, dict) else value
            producer.produce(
                self.topics[stream], data, on_delivery=lambda error, _: error and failures.append(error), **record
            )
        assert producer.flush(60) == 0
        assert not failures

    def scan(self, stream):
        """Yield every committed record that the topic holds now."""
        consumer = Consumer(
            self.config
            | {
                "group.id": "reader",
                "enable.partition.eof": True,
                "enable.auto.commit": False,
                "fetch.wait.max.ms": 10,
                "fetch.queue.backoff.ms": 10,
            }
        )
        unread = set(self.partitions(stream))
        consumer.assign([TopicPartition(self.topics[stream], it, -2) for it in unread])
        try:
            while unread:
                for message in consumer.consume(10_000, 0.02):
                    if not message.error():
                        yield message
                    elif message.error().code() == KafkaError._PARTITION_EOF:
                        unread.discard(message.partition())
                    else:
                        raise KafkaException(message.error())
        finally:
            consumer.close()

    def records(self, stream, at_least=0):
        found = []

        def has_enough():
            found[:] = self.scan(stream)
            return len(found) >= at_least

        try:
            wait_for(has_enough, f"{at_least} records in {stream}", 90)
        except TimeoutError as error:
            raise AssertionError("\n".join([f"{error}, got {len(found)}", *(it.log for it in self.workers)])) from None
        return found

    def results(self, at_least=0):
        return [json.loads(it.value()) for it in self.records("output", at_least)]

    def worker(self, command=None, **settings):
        log = self.folder / f"worker-{next(self._numbers)}.log"
        self.workers.append(WorkerProcess(log, self.settings | settings, *filter(None, [command])))
        return self.workers[-1]

    def run(self, *arguments, **settings):
        return nbstream(*arguments, **self.settings | settings)

    def inspect(self, location=None):
        done = self.run("inspect", location or self.settings["snapshots__location"], "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)
