"""What the worker relies on. Both clients pass the same tests on a real broker."""

import threading
from contextlib import ExitStack, closing

import pytest
from confluent_kafka import Consumer, Producer
from kafka import KafkaProducer
from kafka.partitioner import murmur2

from nbstream.broker.interface import OffsetLostError
from nbstream.broker.librdkafka import group_reader as librdkafka_group_reader
from nbstream.broker.librdkafka import readers as librdkafka_readers
from nbstream.broker.librdkafka import writer as librdkafka_writer
from nbstream.broker.sizes import RECORD_OVERHEAD_BYTES, size_limit
from nbstream.errors import BrokerError
from tests.support.clients import LIMIT, connect, listeners, read
from tests.support.waiting import wait_for


def test_topics_are_described_and_never_created_by_asking(site, cluster):
    name = site.topics["train"]
    assert cluster.topic(name) is None
    assert site.partitions("train") == []
    cluster.create_topic(name, {"max.message.bytes": "5000"})
    cluster.create_topic(name, {})
    assert wait_for(lambda: cluster.topic(name)).partitions == [0]
    assert size_limit(cluster, name) == 5000


def test_both_clients_give_a_topic_the_same_id(one_site):
    one_site.create()
    ids = set()
    for client in ("librdkafka", "kafka-python"):
        with connect(one_site, client) as cluster:
            ids.add(cluster.topic(one_site.topics["train"]).id)
    assert [len(bytes.fromhex(it)) for it in ids] == [16]


def test_a_record_keeps_its_parts_and_keys_go_where_java_puts_them(site, cluster):
    site.create(output=5)
    keys = [b"key-%d" % number for number in range(40)] + [b""]
    with cluster.writer(LIMIT) as writer:
        writer.send(site.topics["output"], [b"plain"] * len(keys), keys)
        writer.send(site.topics["output"], [b"headed"], [b"k"], [[("trace", b"1")]])
        writer.flush()
    with cluster.log_reader(site.topics["output"]) as reader:
        reader.add(dict.fromkeys(range(5), 0))
        records = read(reader, len(keys) + 1)
    assert {it.key: it.partition for it in records} == {key: (murmur2(key) & 0x7FFFFFFF) % 5 for key in [*keys, b"k"]}
    assert [(it.value, it.headers) for it in records if it.headers] == [(b"headed", [("trace", b"1")])]


def test_librdkafka_drops_headers_whose_name_is_not_utf8_however_often_they_are_read(one_site):
    class Latin1(str):
        def encode(self, *_):
            return super().encode("latin-1")

    topic = one_site.create().topics["score"]
    with closing(KafkaProducer(bootstrap_servers=one_site.bootstrap)) as producer:
        for _ in range(100):  # enough for Python to optimise the call
            producer.send(topic, b"x", headers=[(Latin1("é"), b"1")]).get(30)
    with connect(one_site, "librdkafka") as cluster, cluster.log_reader(topic) as reader:
        reader.add({0: 0})
        batches = [wait_for(lambda: reader.poll(1, 0.05)) for _ in range(100)]
    assert not any(headers for it in batches for headers in it.headers() + it.headers())


def test_a_time_gives_the_first_offset_at_or_after_it_or_else_the_end(site, cluster):
    site.create({"train": {"retention.ms": "-1"}}, train=3)
    for partition, times in ((0, [1000, 2000, 3000]), (1, [1000, 1500])):
        for milliseconds in times:
            site.send("train", [b"x"], partition=partition, timestamp=milliseconds)
    topic = cluster.topic(site.topics["train"])
    assert cluster.offsets_at(topic, -1) == {0: 0, 1: 0, 2: 0}
    assert cluster.offsets_at(topic, 2000) == {0: 1, 1: 2, 2: 0}
    assert cluster.offsets_at(topic, 2001) == {0: 2, 1: 2, 2: 0}


def test_flush_reports_a_record_that_the_broker_refused(site, cluster):
    site.create({"output": {"cleanup.policy": "compact"}})  # it refuses records with no key
    with cluster.writer(LIMIT) as writer:
        writer.send(site.topics["output"], [b"lost"], [None])
        writer.send(site.topics["dead_letter"], [b"fine"], [None])
        with pytest.raises(BrokerError, match=site.topics["output"]):
            writer.flush()


def test_batches_stay_under_a_small_limit_and_the_largest_record_fits(site, cluster):
    site.create({"output": {"max.message.bytes": "4000"}})
    values = [b"x" * 300] * 500 + [b"y" * (4000 - RECORD_OVERHEAD_BYTES)] * 3
    with cluster.writer([4000]) as writer:
        writer.send(site.topics["output"], values, [None] * len(values))
        writer.flush()
    assert [it.value() for it in site.records("output")] == values


def test_the_position_passes_markers_and_aborted_records(site, cluster):
    site.create(train=2)
    producer = site.producer(**{"transactional.id": site.group})
    producer.init_transactions()
    for value, end in ((b"kept", producer.commit_transaction), (b"aborted", producer.abort_transaction)):
        producer.begin_transaction()
        site.send("train", [value], producer, partition=0)
        end()
    topic = cluster.topic(site.topics["train"])
    wait_for(lambda: cluster.end_offsets(topic) == {0: 4, 1: 0})
    with cluster.log_reader(topic.name) as reader:
        reader.add({0: 0, 1: 0})
        assert [it.value for it in read(reader, 1)] == [b"kept"]
        wait_for(lambda: not reader.poll(10, 0.05) and reader.positions == {0: 4, 1: 0})


@pytest.mark.parametrize("offset", [1, 99])
def test_an_offset_out_of_range_is_never_reset_silently(site, cluster, offset):
    site.create().send("train", [b"x"] * 5)
    site.expire("train", before=3)
    assert cluster.start_offsets(cluster.topic(site.topics["train"])) == {0: 3}
    with cluster.log_reader(site.topics["train"]) as reader:
        reader.add({0: offset})
        with pytest.raises(OffsetLostError):
            read(reader, 1)


def test_a_group_is_joined_between_short_polls_and_resumes_at_its_commit(site, cluster):
    site.create().send("score", [b"0", b"1", b"2"])
    topic = cluster.topic(site.topics["score"])
    committed = []
    with cluster.group_reader(topic.name, listeners(committed=committed)) as reader:
        read(reader, 3, wait=0)
        assert reader.partitions == {0}
        assert cluster.group_offsets(topic) == {}
        reader.commit({0: 2})
        wait_for(lambda: not reader.poll(1, 0.05) and committed == [{0: 2}])
        cluster.start_group(topic, {0: 0})  # too late: it has a member
    assert cluster.group_offsets(topic) == {0: 2}
    with cluster.group_reader(topic.name, listeners()) as reader:
        assert [it.value for it in read(reader, 1)] == [b"2"]


def test_an_expired_group_offset_is_reported_and_a_missing_one_is_not(site, cluster):
    site.create(score=2)
    for partition in (0, 1):
        site.send("score", [b"x"] * 5, partition=partition)
    cluster.start_group(cluster.topic(site.topics["score"]), {1: 1})
    site.expire("score", before=3, partition=1)
    expired = []
    with cluster.group_reader(site.topics["score"], listeners(expired)) as reader:
        assert len(read(reader, 7)) == 7
    assert expired == [1]


@pytest.mark.parametrize("is_answer_lost", [False, True], ids=["before the commit", "after a commit that counted"])
def test_a_restarted_transaction_goes_on_from_what_was_really_committed(one_site, monkeypatch, is_answer_lost):
    failures = []

    class Unlucky(Producer):
        def commit_transaction(self, *arguments):
            super().commit_transaction(*arguments)
            if failures:
                raise failures.pop()

    monkeypatch.setattr(librdkafka_writer, "Producer", Unlucky)
    one_site.create().send("score", [b"0", b"1", b"2"])
    with (
        connect(one_site, "librdkafka") as cluster,
        cluster.group_reader(one_site.topics["score"], listeners()) as reader,
        cluster.transactions(LIMIT) as writer,
    ):

        def answer(records):
            writer.send(one_site.topics["output"], [it.value for it in records], [None] * len(records))
            writer.flush()
            return {0: records[-1].offset + 1}

        first, second, _ = read(reader, 3)
        writer.commit(reader, answer([first]))
        offsets = answer([second])
        if is_answer_lost:
            failures.append(TimeoutError())
            with pytest.raises(BrokerError):
                writer.commit(reader, offsets)
        writer.restart(reader)
        writer.commit(reader, answer(read(reader, 1 if is_answer_lost else 2)))
    assert [it.value() for it in one_site.records("output", 3)] == [b"0", b"1", b"2"]


def test_a_transaction_call_that_never_returns_is_given_up(one_site, monkeypatch):
    """librdkafka does this now and then when the broker restarts, which the long fault run meets."""
    released = threading.Event()

    class Stuck(Producer):
        def send_offsets_to_transaction(self, *_):
            released.wait()

    monkeypatch.setattr(librdkafka_writer, "Producer", Stuck)
    one_site.create()
    with (
        connect(one_site, "librdkafka") as cluster,
        cluster.group_reader(one_site.topics["score"], listeners()) as reader,
    ):
        with cluster.transactions(LIMIT) as writer, pytest.raises(BrokerError, match="did not answer"):
            writer.commit(reader, {0: 1})
        released.set()


@pytest.mark.filterwarnings("ignore:Producer abort_transaction")
def test_a_fenced_producer_fails_as_a_broker_error(one_site):
    """As after a transaction that timed out. confluent-kafka raises a fatal error in the midst of delivery reports."""
    topics = one_site.create().topics
    with connect(one_site, "librdkafka") as cluster:
        for _ in range(5):
            with cluster.transactions(LIMIT) as writer:
                writer.send(topics["output"], [b"x"], [None])
                writer.flush()
                Producer(one_site.config | {"transactional.id": writer._config["transactional.id"]}).init_transactions(
                    30
                )
                with pytest.raises(BrokerError):  # noqa: PT012 - either call may meet it
                    for stream in ("output", "dead_letter"):
                        writer.send(topics[stream], [b"y"] * 2000, [None] * 2000)
                    writer.flush()


def test_a_reader_that_never_gets_into_its_group_fails_but_an_idle_member_does_not(one_site, monkeypatch):
    """After a broker's restart, librdkafka now and then loses its partitions and does not join again."""

    class Stuck(Consumer):
        def subscribe(self, *_):
            pass

    def has_settled():
        for reader in readers:
            reader.poll(1, 0.02)
        return sum(len(it.partitions) == 1 for it in readers) == 2 and not any(it._is_joining for it in readers)

    topic = one_site.create(score=2).topics["score"]
    with connect(one_site, "librdkafka") as cluster, ExitStack() as stack:
        readers = [stack.enter_context(cluster.group_reader(topic, listeners()))]
        wait_for(lambda: not readers[0].poll(1, 0.05) and readers[0].partitions)
        readers += (stack.enter_context(cluster.group_reader(topic, listeners())) for _ in range(2))
        wait_for(has_settled)
        monkeypatch.setattr(librdkafka_group_reader, "_JOIN_SECONDS", -3600)
        assert has_settled()
        monkeypatch.setattr(librdkafka_readers, "Consumer", Stuck)
        with cluster.group_reader(topic, listeners()) as reader, pytest.raises(BrokerError, match="group"):
            reader.poll(1, 0)


def test_a_restart_ends_the_old_transaction_even_if_its_producer_is_stuck(one_site, monkeypatch):
    class Stuck(Producer):
        def abort_transaction(self, *_):
            pass

        def close(self):
            kept.append(self)

    kept, topics = [], one_site.create().topics
    monkeypatch.setattr(librdkafka_writer, "Producer", Stuck)
    with (
        connect(one_site, "librdkafka", options={"transaction.timeout.ms": 600_000}) as cluster,
        cluster.group_reader(topics["score"], listeners()) as reader,
        cluster.transactions(LIMIT) as writer,
    ):
        writer.send(topics["output"], [b"x"], [None])
        writer.flush()
        assert one_site.has_open_transaction("output")
        writer.restart(reader)
        wait_for(lambda: not one_site.has_open_transaction("output"), "the old transaction to end")
