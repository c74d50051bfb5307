"""Training topics as they really are."""

import json
from collections import Counter

from tests.support.events import labelled, questions
from tests.support.waiting import wait_for


def test_aborted_records_markers_and_empty_partitions(site):
    site.create(train=3)
    producer = site.producer(**{"transactional.id": site.group})
    producer.init_transactions()
    for partition, events, end in (
        (0, labelled(50), producer.commit_transaction),
        (0, [{"features": {}, "label": "aborted"}] * 5, producer.abort_transaction),
        (1, [{"features": {}, "label": "aborted"}], producer.abort_transaction),
    ):
        producer.begin_transaction()
        site.send("train", events, producer, partition=partition)
        end()
    worker = site.worker().ready()
    worker.wait_until(lambda: worker.metric("lag_events") == 0, "no lag").stop()
    assert site.inspect()["classes"] == Counter(it["label"] for it in labelled(50))
    producer.begin_transaction()
    site.send("train", [{"features": {}, "label": "open"}], producer, partition=0)
    site.worker().ready().learned(50)


def test_compaction_gaps(site):
    site.create({"train": {"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0.01"}})
    producer = site.producer()
    for number, event in enumerate(labelled(40)):
        site.send("train", [event], producer, key=str(number % 10))

    def is_compacted():
        site.send("train", labelled(1), producer, key="rolls the segment")
        return sum(it.offset() < 40 for it in site.scan("train")) == 10

    wait_for(is_compacted, "compaction")
    site.configure("train", "min.compaction.lag.ms", "3600000")
    site.worker(topics__allow_compaction=True).ready().stop()
    assert site.inspect()["classes"] == Counter(json.loads(it.value())["label"] for it in site.scan("train"))


def test_partitions_added_to_either_topic_are_picked_up(site):
    site.create().send("train", labelled(50))
    worker = site.worker(kafka__score_from="latest").ready()
    site.add_partitions("train", 2)
    site.add_partitions("score", 2)
    site.send("train", labelled(7), partition=1)
    site.send("score", questions(3), partition=1)
    worker.learned(57)
    assert [it["partition"] for it in site.results(3)] == [1] * 3
