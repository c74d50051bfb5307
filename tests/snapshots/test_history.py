"""Which snapshots are written, read and kept, in a folder and on a real S3 server."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from nbstream import Classifier
from nbstream.errors import SnapshotError, StorageError
from nbstream.model.image import image_of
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


def add(history, offset, lineage=OURS, now=NOW):
    source = Source(topic="t", topic_id=None, events={}, offsets={0: offset})
    return history.add(image_of(trained([{}], [offset])._model), source, lineage, now)


def newest_offset(history, lineage=OURS):
    return history.newest(lambda it: it.source.offsets[0], lineage)[1]


def test_a_replaying_replica_cannot_displace_a_better_snapshot(history):
    assert history.newest(id) is None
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
    foreign = add(history, 1, THEIRS, NOW - timedelta(days=30))
    for step in range(9 * 48 + 1):
        now = NOW - timedelta(days=9) + step * timedelta(minutes=30)
        add(history, step, now=now)
        history.prune(OURS, 3, now)
    ages = [(NOW - it.written) / timedelta(hours=1) for it in history.entries(OURS)]
    assert ages == [0, 0.5, 1, *(hour + 0.5 for hour in range(1, 24)), *(12.5 + 24 * day for day in range(1, 7))]
    assert history.entries(THEIRS) == [foreign]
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


def test_refused_credentials_are_an_error_and_never_an_empty_location(s3, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    with pytest.raises(StorageError, match="403") as failure:
        History(location_at(s3.url)).entries()
    assert "wrong-secret" not in str(failure.value)
