"""The snapshot file."""

import hashlib
import json
import random
import struct
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from nbstream import Classifier, NbstreamError
from nbstream.errors import DamagedSnapshotError, SettingsError, SnapshotError
from nbstream.snapshots.format import VERSION, Snapshot, decode, encode
from tests.support.events import messages
from tests.support.models import accuracy, counts, saved_bytes, statistics
from tests.support.values import KINDS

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
        decode(signed(small[:8] + struct.pack("<I", VERSION + 1) + small[12:-32]))
    assert not isinstance(refusal.value, DamagedSnapshotError)


def test_nonsense_under_a_valid_checksum_raises_only_our_own_errors(small):
    chance, opened = random.Random(0), 0
    header_end = 20 + struct.unpack_from("<Q", small, 12)[0]
    for _ in range(3000):
        body = bytearray(small[:-32])
        at = chance.randrange(8, chance.choice([header_end, header_end + 600, len(body)]))
        body[at] = chance.choice([0, 255, body[at] ^ 1, chance.randrange(256), *b'0129-"[]'])
        with suppress(NbstreamError):
            (model := Classifier()).__setstate__(signed(body))
            model.score_many(messages(2)[0])
            model.train_many(*messages(2), ids=[1, 2])
            opened += 1
    assert 300 < opened < 2700


def test_a_committed_snapshot_of_format_1_gives_its_recorded_scores():
    """Never write these two files again: a change that fails here needs a new format and a migration."""
    recorded, model = json.loads((HERE / "format-1.json").read_text()), Classifier.load(HERE / "format-1.nbs")
    assert model.classes == recorded["classes"]
    assert model.score_many(recorded["items"]) == [pytest.approx(it, abs=1e-9) for it in recorded["scores"]]
    model.train(None, None, id=recorded["remembered_id"])
    assert model.trained == sum(recorded["classes"].values()) - 1


@pytest.mark.parametrize("name", ["weighted", "bayes", "frequency"])
def test_each_method_of_format_1_opens_with_the_same_counts_and_goes_on(name):
    """Release 0.1.0 wrote these and recorded what it then did. Between them they have each kind of half-life."""
    recorded = json.loads((HERE / "format-1" / f"{name}.json").read_text())
    model = Classifier.load(HERE / "format-1" / f"{name}.nbs")

    def digest():
        return hashlib.sha256(repr(sorted(counts(model).items())).encode()).hexdigest()

    assert (model.classes, digest()) == (recorded["classes"], recorded["counts"])
    assert model.score_many(recorded["items"]) == [pytest.approx(it, abs=1e-9) for it in recorded["scores"]]
    for item, label, key, time in recorded["later"]:
        model.train(item, label, id=key, time=time)
    assert model.classes == recorded["later_classes"]
    assert sum(counts(model)[0, it] for it in model.classes) == pytest.approx(recorded["later_total"])
    if name != "weighted":  # whose weights go their own way
        assert model.score_many(recorded["items"]) == [pytest.approx(it, abs=1e-9) for it in recorded["later_scores"]]


def test_format_1_scores_the_same_until_it_learns_the_further_readings():
    """Release 0.1.0 learned every kind of value, each in a field of its own, and recorded these scores."""
    recorded = json.loads((HERE / "format-1" / "kinds.json").read_text())
    model, chance = Classifier.load(HERE / "format-1" / "kinds.nbs"), random.Random(0)
    assert model.score_many(recorded["items"]) == [pytest.approx(it, abs=1e-9) for it in recorded["scores"]]
    model.forget(*recorded["learned"])
    labels = chance.choices("01", k=400)
    items = [{"e-mail": KINDS["e-mail"](chance, int(it))} for it in labels]
    model.train_many(items[:300], labels[:300])
    assert accuracy(model, items[300:], labels[300:]) > 0.95


def test_format_1_opens_with_settings_that_it_could_write_but_not_read_or_keep():
    model = Classifier.load(HERE / "format-1" / "extreme.nbs")  # a half-life of 36500d, and 10¹² revisions
    model.train(None, "ham", id=0)
    assert model.classes == {"ham": 2}


def rewritten(snapshot, change):
    end = 20 + struct.unpack_from("<Q", snapshot, 12)[0]
    change(header := json.loads(snapshot[20:end]))
    text = json.dumps(header).encode()
    return signed(snapshot[:12] + struct.pack("<Q", len(text)) + text + snapshot[end:-32])


@pytest.mark.parametrize(("key", "value"), [("mood", "good"), ("method", "psychic")])
def test_a_setting_of_a_later_release_is_named_and_is_no_damage(small, key, value):
    with pytest.raises(SnapshotError, match=rf"model\.{key}.*upgrade nbstream") as refusal:
        decode(rewritten(small, lambda it: it["settings"].update({key: value})))
    assert not isinstance(refusal.value, DamagedSnapshotError)


def test_what_a_later_release_adds_is_passed_over_and_what_an_earlier_one_lacks_has_a_default(small):
    def change(header):
        header["default_settings"]["mood"] = header["model"]["mood"] = header["mood"] = "good"
        header["arrays"] = {name.replace("fields.jumps", "fields.mood"): it for name, it in header["arrays"].items()}
        del header["model"]["decay"], header["default_settings"]["alpha"]

    original, changed = Classifier(), Classifier()
    original.__setstate__(small)
    changed.__setstate__(rewritten(small, change))
    assert changed.score_many(messages(5)[0]) == original.score_many(messages(5)[0])


durations = st.builds(
    "{}{}".format, st.integers(0, 10**14) | st.floats(0, 1e9), st.sampled_from(["ms", "s", "m", "h", "d", "w"])
)
any_settings = st.fixed_dictionaries(
    {},
    optional={
        "method": st.sampled_from(["weighted", "bayes", "frequency"]),
        "alpha": st.floats(0, 1e9),
        "fields": st.dictionaries(st.text(), st.sampled_from(["category", "number", "text", "ignore"]), max_size=2),
        "pairs": st.integers(0, 1000),
        "half_life": st.just("36500d") | durations | st.floats(0) | st.integers(0) | st.timedeltas(timedelta(0)),
        "memory_limit": st.integers(10**6, 64 * 10**9),
        "revisions": st.integers(0, 10**7),
        "aliases": st.dictionaries(st.text(min_size=1) | st.just("spam"), st.text(min_size=1), max_size=2),
    },
)


@settings(max_examples=150)
@given(any_settings, st.lists(st.tuples(st.floats(1e-300, 1e12), st.floats(-1e18, 1e18)), max_size=8))
def test_whatever_saves_loads(chosen, weights_and_times):
    try:
        model = Classifier(**chosen)
    except SettingsError:
        reject()
    items, labels = messages(8)
    for key, (weight, time) in enumerate(weights_and_times):
        model.train(items[key], labels[key], weight, id=key % 5, time=time)
    (loaded := Classifier()).__setstate__(saved := model.__getstate__())
    assert loaded.__getstate__() == saved
    assert loaded.score_many(items) == model.score_many(items)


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
    expected, evicted = saved_bytes(model, tmp_path), statistics(model).evicted_values
    capture = model._model.capture()
    learn(6000)
    assert statistics(model).evicted_values > evicted
    assert b"".join(encode(Snapshot(capture(), model._model.settings))) == expected
