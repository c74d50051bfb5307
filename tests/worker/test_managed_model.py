"""When a model is ready, and when it is saved."""

import pytest

from nbstream.errors import BrokerError, NbstreamError


def test_a_model_is_ready_with_two_classes_the_whole_topic_and_a_snapshot(fake_site):
    replica = fake_site.send("a", 5).replica().catch_up()
    assert "waiting for labels: the model knows 1 of the 2" in replica.managed.obstacle()

    fake_site.send("b").clock.now += 1
    assert "catching up" in replica.catch_up().managed.obstacle(), "the end offsets are older than the second class"
    fake_site.send("b", 3)
    assert "catching up" in replica.hear_from_kafka().managed.obstacle()
    assert (replica.metric("lag_events", stream="train"), fake_site.files()) == (3, [])

    assert replica.catch_up().managed.obstacle() == "saving the first snapshot"
    assert (replica.managed.obstacle(), fake_site.newest().source.offsets) == (None, {0: 9})
    fake_site.send("a", 100)
    assert replica.hear_from_kafka().managed.obstacle() is None, "later lag does not stop scoring"


def test_a_model_is_not_ready_until_its_first_snapshot_is_written(fake_site):
    replica = fake_site.send("a").send("b").replica().catch_up()
    fake_site.location.write_text("a file in the way")
    assert "the snapshot folder" in replica.hear_from_kafka().managed.obstacle()
    fake_site.location.unlink()
    assert replica.managed.obstacle()
    assert fake_site.files() == [], "it waits before it tries again"
    fake_site.clock.now += 1
    replica.managed.obstacle()
    assert (replica.managed.obstacle(), replica.metric("snapshot_failures_total")) == (None, 1)


def test_a_snapshot_is_written_once_an_interval_and_only_of_something_new(fake_site):
    fake_site.send("a").run()
    replica = fake_site.send("b").replica().catch_up()
    for now, snapshots, unsaved in ((0, 1, 0), (29, 1, 29), (30, 2, 0), (300, 2, 0)):
        fake_site.clock.now = now
        replica.managed.save_if_due()
        assert (len(fake_site.files()), replica.metric("unsaved_age_seconds")) == (snapshots, unsaved)


def test_a_snapshot_comes_after_the_dead_letters_of_its_events(fake_site):
    fake_site.send("a").run()
    fake_site.log.append(b"junk")
    fake_site.failures["flush"] = BrokerError("refused")
    replica = fake_site.replica().catch_up()
    fake_site.clock.now += 60
    replica.managed.save_if_due()
    replica.stop()
    assert fake_site.newest().source.offsets == {0: 1}
    replica.catch_up().managed.save_if_due()
    assert (fake_site.calls[-1], fake_site.newest().source.offsets) == ("flush", {0: 2})


def test_what_was_learned_is_saved_before_the_worker_stops_on_lost_offsets(fake_site):
    replica = fake_site.send("a", 3).replica().catch_up()
    fake_site.send("a", 5).start = 6
    with pytest.raises(NbstreamError, match="recover --from"):
        replica.catch_up()
    assert fake_site.newest().source.offsets == {0: 3}


def test_of_two_groups_that_start_on_an_empty_location_the_second_to_write_stops(fake_site):
    first, second = (fake_site.send("a").send("b").replica(kafka={"group_id": it}) for it in ("first", "second"))
    first.catch_up().stop()
    assert second.catch_up().hear_from_kafka().managed.obstacle()
    with pytest.raises(NbstreamError, match="belongs to the group first"):
        second.threads.check()
    assert len(fake_site.files()) == 1


@pytest.mark.parametrize("no_id", [None, "0" * 32])
@pytest.mark.parametrize("who", ["running", "starting", "recover"])
def test_a_topic_that_gains_an_id_is_the_same_topic_and_a_later_id_is_not(fake_site, no_id, who):
    def set_id(topic_id):
        fake_site.train = fake_site.train._replace(id=topic_id)

    set_id(no_id)
    replica = fake_site.send("a", 40).run()
    set_id("a" * 32)
    if who == "running":
        replica.hear_from_kafka().catch_up()
        set_id(no_id)  # from a broker that is yet to be upgraded
        replica.hear_from_kafka().catch_up().stop()
    elif who == "starting":
        assert fake_site.run().learned == 0
    else:
        fake_site.recover(fake_site.location)
    assert fake_site.newest().source.topic_id == "a" * 32
    assert fake_site.run().classes == {"a": 40}
    set_id("b" * 32)
    with pytest.raises(NbstreamError, match="has been recreated"):
        fake_site.run()
