"""The snapshot file."""

import hashlib
import json
import random
import struct
from contextlib import suppress
from pathlib import Path

import pytest

from nbstream import Classifier, NbstreamError
from nbstream.errors import DamagedSnapshotError, SnapshotError
from nbstream.model.examples import Examples
from nbstream.model.image import exposure_of
from nbstream.snapshots.format import decode, encode
from tests.support.events import messages
from tests.support.models import saved_bytes

HERE = Path(__file__).parent


@pytest.fixture
def small(tmp_path):
    model = Classifier(revisions=2, pairs=3)
    model.train_many(*messages(3), ids=range(3))
    return saved_bytes(model, tmp_path)


def signed(body):
    return bytes(body) + hashlib.sha256(body).digest()


def test_a_snapshot_cut_or_changed_at_any_byte_is_refused(small):
    assert decode(small).model().trained == 3
    for at in range(len(small)):
        for damaged in (small[:at], small[:at] + bytes([small[at] ^ 1]) + small[at + 1 :]):
            with pytest.raises(DamagedSnapshotError):
                decode(damaged)


def test_a_newer_format_is_told_from_damage(small):
    with pytest.raises(SnapshotError, match="upgrade nbstream") as refusal:
        decode(signed(small[:8] + struct.pack("<I", 2) + small[12:-32]))
    assert not isinstance(refusal.value, DamagedSnapshotError)


def test_nonsense_under_a_valid_checksum_raises_only_our_own_errors(small):
    chance, opened = random.Random(0), 0
    header_end = 20 + struct.unpack_from("<Q", small, 12)[0]
    for _ in range(3000):
        body = bytearray(small[:-32])
        at = chance.randrange(8, chance.choice([header_end, header_end + 600, len(body)]))
        body[at] = chance.choice([0, 255, body[at] ^ 1, chance.randrange(256), *b'0129-"[]'])
        with suppress(NbstreamError):
            model = decode(signed(body)).model()
            model.score(messages(2)[0])
            model.learn(Examples(*messages(2)))
            opened += 1
    assert 300 < opened < 2700


def test_a_committed_snapshot_of_format_1_gives_its_recorded_scores():
    """Never write these two files again: a change that fails here needs a new format and a migration."""
    recorded, model = json.loads((HERE / "format-1.json").read_text()), Classifier.load(HERE / "format-1.nbs")
    assert model.classes == recorded["classes"]
    assert model.score_many(recorded["items"]) == [pytest.approx(it, abs=1e-9) for it in recorded["scores"]]
    model.train(None, None, id=recorded["remembered_id"])
    assert model.trained == sum(recorded["classes"].values()) - 1


def test_a_failed_save_leaves_the_earlier_file_and_no_litter(small, tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(NbstreamError, match="No space left"):
        Classifier().save(tmp_path / "model.nbs")
    assert [it.read_bytes() for it in tmp_path.iterdir()] == [small]


def test_learning_and_evicting_while_a_snapshot_is_written_do_not_change_it(tmp_path):
    def learn(first):
        items, labels = messages(6000, seed=first)
        model.train_many([it | {"serial": f"s{at}"} for at, it in enumerate(items, first)], labels)

    model = Classifier(memory_limit="1MB")
    learn(0)
    expected, evicted = saved_bytes(model, tmp_path), model._model.store.tally["evicted"]
    exposure = exposure_of(model._model)
    learn(6000)
    assert model._model.store.tally["evicted"] > evicted
    assert b"".join(encode(exposure())) == expected
