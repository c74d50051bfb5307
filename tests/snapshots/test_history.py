"""Which snapshots are written, read and kept, in a folder and on a real S3 server."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from nbstream import Classifier
from nbstream.errors import NbstreamError, SnapshotError, StorageError
from nbstream.settings import Settings
from nbstream.snapshots.claims import check_writable, claim
from nbstream.snapshots.format import Snapshot
from nbstream.snapshots.generations import generation_of
from nbstream.snapshots.history import History
from nbstream.snapshots.locations import location_at
from nbstream.snapshots.source import Source
from tests.support.models import trained

NOW = datetime(2027, 1, 20, 12, 30, tzinfo=UTC)
OURS, THEIRS = "a" * 12, "b" * 12


@pytest.fixture(params=["folder", "bucket"])
def history(request, tmp_path):
    root = request.getfixturevalue("s3").url if request.param == "bucket" else tmp_path
    return History(location_at(f"{root}/{uuid.uuid4().hex}"))


def add(history, offset, generation=OURS, now=NOW, group="group", **options):
    source = Source(topic="t", topic_id=None, events={}, offsets={0: offset})
    return history.add(Snapshot.of(trained([{}], [offset])._model, source), generation, group, now, **options)


def newest_offset(history, generation=OURS):
    return history.newest(lambda _, it: it.source.offsets[0], generation)


def entries(history, generation):
    return [it for it in history.entries() if it.generation == generation]


def test_a_replaying_replica_cannot_displace_a_better_snapshot(history):
    assert newest_offset(history) is None
    best = add(history, 100)
    assert add(history, 40, now=NOW + timedelta(hours=1)) == add(history, 100) == best
    assert history.entries() == [best]
    assert (
        Classifier.load(str(history.location)).classes
        == Classifier.load(f"{history.location}/{best.name}").classes
        == {"100": 1}
    )


def test_pruning_keeps_the_last_few_and_a_thinning_past_of_its_own_kind(tmp_path):
    history = History(location_at(str(tmp_path)))
    (tmp_path / "notes.txt").write_text("mine")
    add(history, 0, now=NOW - timedelta(days=31))
    later_generation = add(history, 10_000, THEIRS, NOW - timedelta(days=30))
    for step in range(9 * 48 + 1):
        now = NOW - timedelta(days=9) + step * timedelta(minutes=30)
        add(history, step, now=now)
        history.prune(OURS, 3, now)
    ages = [(NOW - it.written) / timedelta(hours=1) for it in entries(history, OURS)]
    assert ages == [0, 0.5, 1, *(hour + 0.5 for hour in range(1, 24)), *(12.5 + 24 * day for day in range(1, 7))]
    assert entries(history, THEIRS) == [later_generation]
    assert (tmp_path / "notes.txt").exists()


def test_a_damaged_snapshot_is_passed_over_kept_and_replaced(history, caplog):
    add(history, 1)
    broken = add(history, 2)
    history.location.write(broken.name, [memoryview(b"nbstream, cut short")])
    assert newest_offset(history) == 1
    assert broken.name in caplog.text
    add(history, 2)
    history.prune(OURS, 1, NOW + timedelta(days=30))
    assert newest_offset(history) == 2
    assert broken.name in history.location.names()


def test_with_only_damaged_snapshots_nothing_starts_afresh(history):
    history.location.write(add(history, 1).name, [memoryview(b"junk")])
    with pytest.raises(SnapshotError, match="none of the snapshots"):
        newest_offset(history)


def test_replicas_can_write_prune_and_read_one_location_at_once(history):
    def replica(number):
        own = History(history.location)
        for offset in range(number, 45, 3):
            add(own, offset)
            own.prune(OURS, 1, NOW + timedelta(days=30))
            assert newest_offset(own) >= offset
        return own.damaged

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(replica, range(3))) == [set()] * 3
    assert newest_offset(history) == 44


def test_old_replicas_go_on_writing_and_displace_no_newer_generation(history):
    add(history, 100)
    add(history, 40, THEIRS, becomes_newest=True)
    add(history, 200, now=NOW + timedelta(minutes=1))
    assert [newest_offset(history, it) for it in (OURS, THEIRS, None, "c" * 12)] == [200, 40, 40, 40]
    add(history, 200, becomes_newest=True)
    add(history, 300, THEIRS, now=NOW + timedelta(minutes=2))
    history.prune(OURS, 1, NOW + timedelta(days=30))
    assert newest_offset(history, None) == 200


def test_a_generation_that_was_given_up_does_not_stay_the_newest(history):
    add(history, 100)
    add(history, 100, THEIRS, becomes_newest=True)
    for minutes, expected in ((1, 100), (30, 100), (70, 170)):
        add(history, 100 + minutes, now=NOW + timedelta(minutes=minutes))
        assert newest_offset(history, None) == expected


def test_an_earlier_generation_is_kept_for_a_week_from_the_change_however_old_it_is(tmp_path):
    history = History(location_at(str(tmp_path)))
    earlier = [add(history, offset, THEIRS, NOW - timedelta(days=30 - offset)) for offset in (1, 2)]
    for hours in range(0, 7 * 24 + 1, 6):
        add(history, 2 + hours, now=NOW + timedelta(hours=hours))
        history.prune(OURS, 1, NOW + timedelta(hours=hours))
        assert entries(history, THEIRS) == earlier[::-1]
    history.prune(OURS, 1, NOW + timedelta(days=7, hours=1))
    assert entries(history, THEIRS) == []


def test_an_earlier_generation_that_is_still_written_is_not_deleted(tmp_path):
    history = History(location_at(str(tmp_path)))
    add(history, 1, THEIRS)
    add(history, 1)
    add(history, 2, THEIRS, later := NOW + timedelta(days=8))
    history.prune(OURS, 1, later)
    assert len(entries(history, THEIRS)) == 2


def test_a_generation_changes_with_what_shapes_the_counts_and_nothing_else():
    def generation(**sections):
        return generation_of(Settings.parse(sections))

    changes = [{}, {"model": {"pairs": 3}}, {"events": {"label": "verdict"}}, {"training": {"skip": ["0:1-2"]}}]
    assert len({generation(**it) for it in changes}) == len(changes)
    assert generation(model={"memory_limit": "9MB"}, events={"max_weight": 5, "weight": "weight"}) == generation()
    # Pinned: a release that adds a setting must leave these as they are.
    assert (generation(), generation(model={"pairs": 3})) == ("44136fa355b3", "6468b861a1bb")


def test_the_first_group_to_write_claims_the_location(history):
    check_writable(history.location, "other")
    first = add(history, 1)
    for attempt in (lambda: add(history, 2, group="other"), lambda: check_writable(history.location, "other")):
        with pytest.raises(NbstreamError, match="belongs to the group group, not other"):
            attempt()
    assert history.entries() == [first]


def test_of_two_groups_that_claim_at_once_one_gives_way(history):
    seen_by_both = history.location.names()
    claim(history.location, "group", seen_by_both)
    with pytest.raises(NbstreamError, match="belongs to the group group"):
        claim(history.location, "other", seen_by_both)
    assert add(history, 1).progress == 1


def test_a_source_opens_with_members_that_a_later_release_added():
    source = Source.model_validate(
        {"topic": "t", "topic_id": None, "events": {}, "offsets": {"0": 9}, "skips": [[0, 1, 2]], "later": 1}
    )
    assert (source.offsets, source.left_out) == ({0: 9}, [(0, 1, 2)])


def test_refused_credentials_are_an_error_and_never_an_empty_location(s3, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    with pytest.raises(StorageError, match="403") as failure:
        History(location_at(s3.url)).entries()
    assert "wrong-secret" not in str(failure.value)


def test_the_snapshot_that_a_skip_went_back_to_stays_for_a_week_while_old_replicas_prune(tmp_path):
    history = History(location_at(str(tmp_path)))
    add(history, 100, THEIRS)
    before_the_skip = add(history, 40, becomes_newest=True)
    for hours in range(1, 7 * 24 + 2):
        assert before_the_skip in history.entries()
        for generation in (OURS, THEIRS):
            add(history, 100 + hours, generation, now := NOW + timedelta(hours=hours))
            history.prune(generation, 1, now)
    assert before_the_skip not in history.entries()
