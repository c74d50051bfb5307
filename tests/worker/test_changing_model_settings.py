"""Model settings change in place, also after the training topic has expired."""

import json
from collections import Counter

import pytest

from nbstream.errors import NbstreamError
from tests.support.events import labelled, questions

CLASSES = Counter(it["label"] for it in labelled(300))


def field_names(summary):
    return {it["name"] for it in summary["fields"] if it["kind"] != "pair" and it["values"]}


@pytest.fixture
def trained(fake_site):
    fake_site.log += [json.dumps(it).encode() for it in labelled(300)]
    fake_site.run()
    return fake_site


def test_a_rolling_restart_changes_model_settings_after_the_topic_has_expired(one_site):
    site = one_site.create(score=2)
    site.settings["snapshots__interval"] = "200ms"
    site.send("train", labelled(300))
    old = site.worker().ready().learned(300)
    site.expire("train", before=300)
    changed = {
        "model__half_life": "7d",
        "model__pairs": 3,
        "model__revisions": 100,
        "model__fields": {"country": "ignore"},
        "model__aliases": {"spam": "junk"},
    }
    new = site.worker(**changed).ready().learned(300)
    site.send("train", labelled(20, seed=2))
    new.learned(320)
    old.learned(320).stop()
    site.send("score", questions(10))
    assert {name for it in site.results(10) for name in it["scores"]} == {"junk", "ham"}
    new.stop()
    summary, labels = site.inspect(), Counter(it["label"] for it in labelled(300) + labelled(20, seed=2))
    assert summary["classes"] == {"junk": labels["spam"], "ham": labels["ham"]}
    assert field_names(summary) == {"text", "size", "known"}
    assert site.worker(**changed).ready().learned(320).metric("events_total", outcome="learned") == 0


def test_a_change_of_a_fields_kind_stops_and_recover_keeps_every_other_field(one_site):
    site, changed = one_site.create(), {"model__fields": {"size": "category"}}
    site.send("train", labelled(300))
    site.worker().ready().learned(300).stop()
    site.expire("train", before=300)
    before, message = site.inspect(), site.worker(**changed).failure()
    assert all(it in message for it in ("size", "recover --from"))
    assert "country" not in message

    site.settings["snapshots__location"] = site.folder / "new"
    notes = site.run("recover", "--from", site.snapshots, **changed).stdout
    assert "reset the counts of size" in notes
    assert "country" not in notes
    site.worker(**changed).ready().learned(300).stop()
    after = site.inspect()
    assert (after["classes"], field_names(after)) == (before["classes"], {"text", "country", "known"})
    values = [{it["name"]: it["values"] for it in summary["fields"]} for summary in (before, after)]
    assert all(values[0][it] == values[1][it] for it in field_names(after))


@pytest.mark.parametrize(
    "model",
    [{"half_life": "7d"}, {"half_life": 1000}, {"pairs": 0}, {"revisions": 10}, {"fields": {"country": "ignore"}}],
    ids=str,
)
def test_each_change_is_applied_on_loading_and_can_be_taken_back(trained, model):
    trained.start = 300
    replica = trained.run(model=model)
    assert (replica.classes, replica.learned) == (CLASSES, 0)
    assert trained.newest().settings == replica.managed.model.settings
    assert trained.run().start.snapshot.name.startswith("g0001-")


def test_bayes_and_frequency_share_their_counts(fake_site):
    fake_site.send("a", 3).send("b", 2).run(model={"method": "bayes"})
    fake_site.start = 5
    assert fake_site.run(model={"method": "frequency"}).classes == {"a": 3, "b": 2}


@pytest.mark.parametrize("fixed", [{}, {"c": "b"}], ids=["removed", "corrected"])
def test_a_mistyped_alias_is_undone(fake_site, fixed):
    fake_site.send("a", 3).send("b", 2).send("c").run()
    assert fake_site.send("a").run(model={"aliases": {"a": "b"}}).classes == {"b": 6, "c": 1}
    fake_site.start = 6
    expected = {"a": 4, "b": 3} if fixed else {"a": 4, "b": 2, "c": 1}
    assert fake_site.run(model={"aliases": fixed}).classes == expected


def test_a_merged_class_can_be_renamed_in_place(fake_site):
    fake_site.send("a", 3).send("b", 2).send("c").run(model={"aliases": {"a": "b"}})
    fake_site.start = 6
    assert fake_site.run(model={"aliases": {"a": "d", "b": "d"}}).classes == {"d": 5, "c": 1}


def test_an_alias_that_cannot_be_undone_stops_until_recover_accepts_it(fake_site):
    fake_site.send("a", 3).send("b", 2).run()
    fake_site.send("a", 4).run(model={"aliases": {"a": "b"}})
    fake_site.start = 9
    with pytest.raises(NbstreamError, match=r"no longer maps 'a' to 'b'.*cannot go back"):
        fake_site.run()
    assert "stay in that class" in fake_site.recover(fake_site.location)
    assert fake_site.send("a").run().classes == {"b": 9, "a": 1}
