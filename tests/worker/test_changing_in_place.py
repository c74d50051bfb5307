"""Rolling restarts with new settings, on one location and a real broker."""

import json
import tomllib
from collections import Counter

from tests.support.events import labelled, questions

POISON = [{"features": {}, "label": "poison"}]
START = 1_700_000_000_000  # 2023-11-14T22:13:20Z
FOR_EVER = {"train": {"retention.ms": "-1"}}


def test_a_rolling_restart_changes_a_path_after_the_topic_has_expired(one_site):
    site = one_site.create(score=2)
    site.settings["snapshots__interval"] = "200ms"
    site.send("train", labelled(100))
    old = site.worker().ready().learned(100)
    site.expire("train", before=100)
    new = site.worker(events__id="key").ready().learned(100)
    site.send("train", labelled(20))
    old.learned(120).stop()
    site.worker().ready().learned(120).stop()  # an old replica restarts in mid-rollout
    site.worker(events__id="key").ready().learned(120)
    site.send("score", [{"key": "k", "features": {}}])
    assert [(it["id"], it["trained"]) for it in site.results(1)] == [("k", 120)]
    assert new.process.poll() is None
    assert site.inspect()["source"]["events"]["id"] == "key"


def test_bad_labels_are_found_by_time_and_rolled_back_in_a_rolling_restart(one_site):
    site = one_site.create(FOR_EVER, train=2)
    site.settings["snapshots__interval"] = "200ms"
    site.send("train", labelled(100), partition=0, timestamp=START)
    old = site.worker().ready().learned(100)
    for partition in (0, 1):
        site.send("train", POISON * 10, partition=partition, timestamp=START + 60_000)
    site.send("train", labelled(5), partition=0, timestamp=START + 120_000)
    old.learned(125).wait_until(lambda: site.inspect()["trained"] == 125, "a snapshot with the bad labels")

    found = site.run("offsets", "--since", "2023-11-14T22:14", "--until", "2023-11-14T23:15+01:00")
    skip = tomllib.loads(found.stdout)["training"]["skip"]
    assert skip == ["0:100-109", "1:0-9"]
    assert "going back" in site.run("check", training__skip=skip).stdout

    new = site.worker(training__skip=skip).ready().learned(105)
    assert new.metric("events_total", outcome="learned") == 5
    site.send("train", labelled(1), partition=0)
    new.learned(106).stop()
    old.learned(126).stop()  # writes last, and displaces nothing
    assert site.inspect()["classes"] == Counter(it["label"] for it in labelled(100) + labelled(5) + labelled(1))

    listed = json.loads(site.run("snapshots", "--json").stdout)["snapshots"]
    summary = [(it["generation"], it["events"], it["offsets"], it["skipped"]) for it in listed]
    assert summary[0] == (2, 106, {"0": 116, "1": 10}, skip)
    assert (1, 126, {"0": 116, "1": 10}, []) in summary
    lines = site.run("snapshots", site.snapshots).stdout.splitlines()
    assert lines[1].split() == ["2", listed[0]["time"], "106", "0:116,1:10", ",".join(skip), listed[0]["name"]]

    site.send("score", questions(1))
    site.worker(training__skip=skip, snapshots__location=site.folder / "new")
    assert set(site.results(1)[0]["scores"]) == {"spam", "ham"}


def test_mistakes_in_a_skip_or_a_span_of_time_are_named(one_site):
    site = one_site.create()
    site.send("train", labelled(5))
    assert "has no partition 3" in site.worker(training__skip="3:0-1").failure()
    assert "0:5-99, past the end" in site.run("check", training__skip="0:3-99").stdout
    assert "write a time such as" in site.run("offsets", "--since", "yesterday").stderr
    assert "holds no events" in site.run("offsets", "--since", "2999-01-01").stderr
    assert '["0:0-4"]' in site.run("offsets", "--since", "1900-01-01").stdout
    assert "no readable snapshot" in site.run("snapshots").stderr
