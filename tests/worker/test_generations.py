"""Which snapshot a worker starts from after its settings have changed, and each way out when there is none."""

import re
import shutil
from pathlib import Path

import pytest

from nbstream import Classifier
from nbstream.errors import NbstreamError
from nbstream.offsets import OffsetRange

SKIP = {"skip": ["0:10-14"]}
CLEAN, POISONED = {"a": 10, "b": 5}, {"a": 10, "poison": 5, "b": 5}
OTHER_PATH = {"id": "key"}


@pytest.fixture
def poisoned(fake_site):
    """Snapshots at offsets 8 and 20, and bad labels at 10 to 14."""
    fake_site.send("a", 8).run()
    fake_site.send("a", 2).send("poison", 5).send("b", 5).run()
    return fake_site


def refusal(site, **sections):
    before = site.files()
    with pytest.raises(NbstreamError) as failure:
        site.replica(**sections)
    assert site.files() == before
    return str(failure.value)


def test_new_settings_convert_the_newest_snapshot_and_save_at_once(poisoned):
    poisoned.start = 20
    replica = poisoned.replica(events=OTHER_PATH)
    assert (replica.classes, poisoned.newest().source.events["id"]) == (POISONED, "key")
    files = poisoned.files()
    assert poisoned.replica(events=OTHER_PATH).start.snapshot.name == files[-1].name
    assert poisoned.files() == files


def test_going_back_to_earlier_settings_learns_again_what_the_mistake_lost(fake_site):
    fake_site.send("a", 5).run()
    assert fake_site.send("b", 5).run(events={"label": "lable"}).classes == {"a": 5}
    assert fake_site.run().classes == fake_site.newest().model().class_counts == {"a": 5, "b": 5}


def test_earlier_settings_whose_snapshot_is_out_of_reach_go_on_from_the_newest_and_say_so(fake_site, caplog):
    fake_site.send("a", 5).run()
    fake_site.send("b", 5).run(events=OTHER_PATH)
    fake_site.start = 8
    assert fake_site.run().classes == {"a": 5, "b": 5}
    assert "the topic no longer reaches back to g0001-00000000000000000005" in caplog.text
    assert not fake_site.replica().start.warnings


@pytest.mark.parametrize("path", [".", "features.inner"])
def test_a_features_path_that_renames_the_fields_stops_until_recover_accepts_it(poisoned, path):
    assert re.search("other field names.*recover --from", refusal(poisoned, events={"features": path}))
    assert poisoned.run().classes == POISONED
    assert "kept under the old names" in poisoned.recover(poisoned.location, events={"features": path})
    assert poisoned.run(events={"features": path}).classes == POISONED


def test_a_features_path_that_keeps_the_field_names_changes_in_place(poisoned):
    assert poisoned.run(events={"features": "payload.features"}).classes == POISONED


def test_a_skip_goes_back_to_the_newest_snapshot_before_it_and_removing_it_goes_forward_again(poisoned):
    poisoned.start = 8
    replica = poisoned.replica(training=SKIP)
    assert poisoned.newest().source.offsets == {0: 8}
    assert (replica.catch_up().stop().classes, replica.learned) == (CLEAN, 7)
    assert poisoned.run(training=SKIP).learned == 0
    assert poisoned.run().classes == POISONED


def test_a_skip_of_events_yet_to_be_learned_needs_no_replay(poisoned):
    replica = poisoned.send("poison", 2).send("b").run(training={"skip": ["0:20-21"]})
    assert (replica.classes, replica.learned) == (POISONED | {"b": 6}, 1)


def test_a_narrower_skip_learns_the_events_that_it_gives_back(poisoned):
    assert poisoned.run(training={"skip": ["0:9-16"]}).classes == {"a": 9, "b": 3}
    assert poisoned.run(training=SKIP).classes == CLEAN


def test_a_skip_holds_in_a_new_location(poisoned):
    assert poisoned.run(training=SKIP, snapshots={"location": str(poisoned.folder / "new")}).classes == CLEAN


def test_with_no_snapshot_before_a_skip_the_topic_is_learned_again(poisoned):
    poisoned.files()[0].unlink()
    replica = poisoned.run(training=SKIP)
    assert (replica.classes, replica.learned) == (CLEAN, 15)


def test_the_topic_is_learned_again_only_on_top_of_the_seed_that_the_model_began_with(fake_site):
    seed = Classifier()
    seed.train_many([{"word": "old"}] * 3, ["old"] * 3)
    seed.save(fake_site.folder / "seed.nbs")
    seeded = {"seed": str(fake_site.folder / "seed.nbs")}
    fake_site.send("a", 10).send("poison", 5).send("b", 5).run(snapshots=seeded)
    assert "snapshots.seed is not what the model began with" in refusal(fake_site, training=SKIP)
    assert fake_site.run(training=SKIP, snapshots=seeded).classes == CLEAN | {"old": 3}


def test_a_trained_file_among_the_snapshots_is_refused_and_serves_as_a_seed(fake_site):
    fake_site.send("a").run()
    (path,), model = fake_site.files(), Classifier()
    model.train_many([{"word": "old"}], ["old"])
    model.save(path)
    assert "name it in snapshots.seed" in refusal(fake_site)
    seed = path.rename(fake_site.folder / "seed.nbs")
    assert fake_site.run(snapshots={"seed": str(seed)}).classes == {"old": 1, "a": 1}


def test_a_model_that_came_from_another_topic_is_not_thrown_away_for_a_skip(poisoned):
    poisoned.train = poisoned.train._replace(id="2" * 32)
    poisoned.recover(poisoned.location)
    poisoned.run()
    poisoned.files()[0].unlink()
    assert "cannot go back" in refusal(poisoned, training=SKIP)


def test_a_skip_whose_snapshot_is_out_of_reach_stops_and_names_it(poisoned):
    poisoned.start = 9
    message = refusal(poisoned, training=SKIP)
    assert "training.skip lists 0:10-14, which the model has learned, but the worker cannot go back" in message
    assert poisoned.run().classes == POISONED
    with pytest.raises(NbstreamError, match="already learned 0:10-14"):
        poisoned.recover(poisoned.location, training=SKIP)
    notes = poisoned.recover(re.search(r"recover --from (\S+)`", message)[1], training=SKIP)
    assert "the 1 offsets before 9 are gone" in notes
    assert poisoned.run(training=SKIP).classes == {"a": 9, "b": 5}


def test_a_skip_with_neither_a_snapshot_nor_the_topics_start_stops(poisoned):
    poisoned.files()[0].unlink()
    poisoned.start = 3
    assert "`nbstream recover` to learn only what the topic holds" in refusal(poisoned, training=SKIP)
    poisoned.recover(training=SKIP)
    assert poisoned.run(training=SKIP).classes == {"a": 7, "b": 5}


@pytest.mark.parametrize("has_earlier_snapshot", [True, False])
def test_a_skip_does_not_replay_old_events_by_new_paths(poisoned, has_earlier_snapshot):
    if not has_earlier_snapshot:
        poisoned.files()[0].unlink()
    new_shape = {"label": "verdict"}
    poisoned.log += [b'{"features": {}, "verdict": "c"}'] * 3
    poisoned.run(events=new_shape)
    assert "learned by other events.* paths" in refusal(poisoned, events=new_shape, training=SKIP)
    assert poisoned.run(events=new_shape, training={"skip": ["0:21-21"]}).classes == POISONED | {"c": 2}


def test_offsets_that_had_expired_before_the_model_began_are_no_obstacle(fake_site):
    fake_site.send("a", 10).send("poison", 5).send("b", 5).start = 4
    fake_site.run()
    assert fake_site.run(training={"skip": ["0:0-3"]}).learned == 0
    assert fake_site.run(training=SKIP).classes == {"a": 6, "b": 5}


def test_a_skip_can_be_removed_and_listed_again_once_its_events_have_expired(poisoned):
    poisoned.run(training=SKIP)
    poisoned.send("b").run(training=SKIP)
    poisoned.start = 21
    assert poisoned.run().classes == poisoned.run(training={"skip": ["0:11-12"]}).classes == CLEAN | {"b": 6}


def test_removing_a_skip_that_cannot_be_replayed_stops(fake_site):
    fake_site.send("a", 10).send("poison", 5).send("b", 5).run(training=SKIP)
    fake_site.start = 5
    assert "training.skip no longer lists 0:10-14" in refusal(fake_site)
    assert 'training.skip = ["0:10-14"]' in fake_site.recover(fake_site.location)
    assert fake_site.run().classes == CLEAN


def test_skipped_offsets_may_expire_unread(poisoned):
    poisoned.send("poison", 5).send("b").start = 25
    assert "expired before the model learned them (nbstream.train 0:20-24)" in refusal(poisoned)
    assert poisoned.run(training={"skip": ["0:20-24"]}).classes == POISONED | {"b": 6}


def test_the_skips_of_one_topic_are_not_applied_to_the_next(poisoned):
    poisoned.run(training=SKIP)
    poisoned.train = poisoned.train._replace(id="2" * 32)
    with pytest.raises(NbstreamError, match=r"remove them from training\.skip"):
        poisoned.recover(poisoned.location, training=SKIP)
    poisoned.recover(poisoned.location)
    assert poisoned.run().classes == {"a": 20, "b": 10, "poison": 5}


def test_new_events_in_a_log_that_was_cut_are_not_skipped_in_place_of_the_old(poisoned):
    poisoned.recover(poisoned.files()[0], [OffsetRange(0, 10, 14)])
    poisoned.run()
    del poisoned.log[10:]
    assert "past the end" in refusal(poisoned)
    poisoned.recover(poisoned.location)
    assert poisoned.send("c", 5).run().classes == {"a": 10, "b": 5, "c": 5}


@pytest.fixture
def from_0_1_0(fake_site):
    """0.1.0 wrote it, at offsets 0, 6 and 20, after `recover --skip 0:4-7`."""
    shutil.copytree(Path(__file__).parents[1] / "snapshots/location-0.1.0", fake_site.location)
    source = fake_site.newest().source
    fake_site.train = fake_site.train._replace(name=source.topic, id=source.topic_id)
    for offset in range(20):
        fake_site.send("poison" if 4 <= offset <= 7 else "ab"[offset % 2])
    return fake_site


def test_a_worker_goes_on_from_a_location_of_0_1_0_and_leaves_its_files_alone(from_0_1_0):
    old = {it: it.read_bytes() for it in from_0_1_0.files()}
    from_0_1_0.start = 20
    replica = from_0_1_0.send("a").run(snapshots={"keep": 1})
    assert (replica.classes, replica.learned) == ({"a": 9, "b": 8}, 1)
    seen_by_0_1_0 = [it for it in from_0_1_0.files() if re.match(r"\d{20}-", it.name)]
    assert {it: it.read_bytes() for it in seen_by_0_1_0} == old


@pytest.mark.parametrize("snapshots_lost", [0, 2])
def test_the_skips_of_0_1_0_stay_in_force_when_the_worker_goes_back(from_0_1_0, snapshots_lost):
    assert 'set training.skip = ["0:4-7"]' in from_0_1_0.run().start.warnings[0]
    for path in from_0_1_0.files()[:snapshots_lost]:
        path.unlink()
    assert from_0_1_0.run(training={"skip": ["0:10-11"]}).classes == {"a": 7, "b": 7}
