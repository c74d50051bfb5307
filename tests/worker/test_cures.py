"""Doing what a dead letter or a warning says makes it go away."""

import json

import pytest

from tests.support.events import labelled
from tests.worker.test_dead_letters import facts


def test_raising_limits_in_place_lets_in_what_they_refused(one_site):
    site = one_site.create()
    heavy = {"features": {"a": 1}, "label": "heavy", "weight": 1e9}
    wide = {"features": {"a": list(map("v{}".format, range(5000)))}, "label": "wide"}
    corrected = [*({"id": it, "features": {"a": 1}, "label": "old"} for it in range(3)), {"id": 0, "label": "new"}]
    site.send("train", [*labelled(20), heavy, wide, *corrected])
    worker = site.worker(model__memory_limit="1MB", model__revisions=2)
    messages = [facts(it)["message"] for it in site.records("dead_letter", 3)]
    cures = ["raise events.max_weight", "model.memory_limit: raise the limit", "raise model.revisions"]
    assert [cure in message for cure, message in zip(cures, messages, strict=True)] == [True] * 3
    worker.learned(23).stop()

    site.send("train", [heavy, wide, *corrected])
    site.worker(events__max_weight=1e9, model__memory_limit="64MB", model__revisions=3).ready().learned(26).stop()
    classes = site.inspect()["classes"]
    assert [classes[it] for it in ("heavy", "wide", "old", "new")] == [1, 1, 3, 1]
    assert len(site.records("dead_letter")) == 3


def test_the_findings_of_check_go_once_their_cures_are_applied(one_site):
    site = one_site
    for stream in ("train", "score"):
        site.create_topic(stream)
    site.create_topic("output", config={"cleanup.policy": "compact"})
    report = site.run("check").stdout
    assert all(it in report for it in ("retention.ms=-1", "cleanup.policy=delete", "does not exist: create it"))
    site.configure("train", "retention.ms", "-1")
    site.configure("output", "cleanup.policy", "delete")
    site.create_topic("dead_letter")
    assert {line.split()[0] for line in site.run("check").stdout.splitlines()} == {"ok"}


def test_a_result_fits_once_the_topics_limit_is_raised(one_site):
    site, event = one_site.create({"output": {"max.message.bytes": "100000"}}), {"id": "i" * 150_000, "features": {}}
    site.send("train", labelled(20))
    site.send("score", [event])
    worker = site.worker()
    assert "raise max.message.bytes" in facts(site.records("dead_letter", 1)[0])["message"]
    site.configure("output", "max.message.bytes", "1000000")
    worker.stop()
    site.send("score", [event])
    site.worker()
    assert site.results(1)[0]["id"] == event["id"]


@pytest.mark.parametrize(
    ("event", "cure", "sections"),
    [
        ({"a": 1, "label": "p"}, "set events.features", {"events": {"features": "."}}),
        ({"features": {}, "verdict": "p"}, "set events.label", {"events": {"label": "verdict"}}),
        ({"features": {}, "id": {}, "key": 1, "label": "p"}, "set events.id", {"events": {"id": "key"}}),
    ],
    ids=["features", "label", "id"],
)
def test_setting_a_path_lets_in_what_the_default_refused(fake_site, caplog, event, cure, sections):
    fake_site.log.append(json.dumps(event).encode())
    assert fake_site.run(model={"revisions": 5}).classes == {}
    assert cure in caplog.text
    elsewhere = {"location": str(fake_site.folder / "new")}
    assert fake_site.run(model={"revisions": 5}, snapshots=elsewhere, **sections).classes == {"p": 1}


def test_a_correction_says_that_it_needs_revisions(fake_site, caplog):
    events = [b'{"id": 1, "features": {"a": 1}, "label": "p"}', b'{"id": 1, "label": "q"}']
    fake_site.log += events
    assert fake_site.run().classes == {"p": 1}
    assert "set model.revisions" in caplog.text
    fake_site.log += [it.replace(b'"id": 1', b'"id": 2') for it in events]
    assert fake_site.run(model={"revisions": 5}).classes == {"p": 1, "q": 1}
