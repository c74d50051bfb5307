"""A poll returns a bounded number of bytes, and what it holds back is neither lost nor repeated."""

import pytest

from nbstream.broker.interface import BATCH_BYTES
from tests.support.clients import LIMIT, connect, listeners, read
from tests.support.waiting import wait_for

RECORD_BYTES, RECORDS = 300_000, 60  # in each of two partitions


def fill(site):
    """Compressed, so that one fetch brings many batches' worth."""
    site.create(score=2)
    producer = site.producer(**{"compression.type": "zstd"})
    for partition in (0, 1):
        site.send("score", [b"x" * RECORD_BYTES] * RECORDS, producer, partition=partition)
    return site.topics["score"]


def drain(reader, after_poll=lambda _: None):
    """The offsets of each partition, in the order of their coming."""
    found = {0: [], 1: []}

    def has_all():
        records = reader.poll(2000, 0.05)
        assert sum(map(len, records.values())) < BATCH_BYTES + RECORD_BYTES
        for partition, offset in zip(records.partitions, records.offsets, strict=True):
            found[partition].append(offset)
        after_poll(found)
        return all(RECORDS - 1 in it for it in found.values())

    wait_for(has_all, "the last records")
    return found


EVERYTHING = {partition: list(range(RECORDS)) for partition in (0, 1)}


def test_a_log_readers_position_never_passes_what_it_holds_back(site, cluster):
    def check_positions(found):
        assert reader.positions == {partition: len(offsets) for partition, offsets in found.items()}

    with cluster.log_reader(fill(site)) as reader:
        reader.add({0: 0, 1: 0})
        assert drain(reader, check_positions) == EVERYTHING


def test_a_group_reader_gives_every_record_once_and_in_order(site, cluster):
    with cluster.group_reader(fill(site), listeners()) as reader:
        assert drain(reader) == EVERYTHING


def test_a_record_larger_than_a_batch_comes_alone(site, cluster):
    site.create({"train": {"max.message.bytes": "9000000"}}).send("train", [b"x" * 4 * BATCH_BYTES, b"y"])
    with cluster.log_reader(site.topics["train"]) as reader:
        reader.add({0: 0})
        assert wait_for(lambda: reader.poll(10, 0.05)).offsets == [0]
        assert [it.value for it in read(reader, 1)] == [b"y"]


def test_nothing_held_back_comes_from_a_partition_that_has_gone(one_site):
    """Only librdkafka rebalances while records are held back."""
    topic = fill(one_site)
    with connect(one_site, "librdkafka") as cluster, cluster.group_reader(topic, listeners()) as first:
        taken = {(it.partition, it.offset) for it in read(first, 2)}

        def has_shared():
            records = first.poll(1, 0)
            taken.update(zip(records.partitions, records.offsets, strict=True))
            second.poll(1, 0)
            return len(first.partitions) == len(second.partitions) == 1

        with cluster.group_reader(topic, listeners()) as second:
            wait_for(has_shared, "the rebalance")
            (kept,) = first.partitions
            remaining = [(kept, it) for it in range(RECORDS) if (kept, it) not in taken]
            assert [(it.partition, it.offset) for it in read(first, len(remaining))] == remaining


def test_going_back_to_the_commit_drops_what_was_held_back(one_site):
    topic = fill(one_site)
    with connect(one_site, "librdkafka") as cluster, cluster.group_reader(topic, listeners()) as reader:
        read(reader, 2)
        reader.rewind({0, 1})
        assert drain(reader) == EVERYTHING


@pytest.mark.parametrize("headers", [None, [[("name", b"value")]] * 60])
def test_a_writer_takes_more_than_its_queue_holds(site, cluster, headers):
    site.create()
    with cluster.writer(LIMIT) as writer:
        writer.send(site.topics["output"], [b"x" * 500_000] * 60, [None] * 60, headers)
        writer.flush()
    assert site.end("output") == 60
