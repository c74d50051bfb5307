"""A rolling upgrade from the real 0.1.0, and back, on one location."""

import subprocess
from collections import Counter

import pytest

from tests.support.events import labelled, questions
from tests.support.needs import missing
from tests.support.processes import environment
from tests.support.release import released_nbstream


@pytest.fixture
def old_nbstream(tmp_path):
    return released_nbstream(tmp_path / "0.1.0") or missing("this checkout lacks the history of 0.1.0")


@pytest.mark.long  # it compiles 0.1.0
def test_a_rolling_upgrade_from_0_1_0_loses_nothing_and_can_be_undone(one_site, old_nbstream):
    site, good, asked = one_site.create(score=2), [], 0
    site.settings["snapshots__interval"] = "200ms"

    def old_worker():
        worker = site.worker([*old_nbstream, "run"])
        return worker.wait_until(lambda: worker.get("/readyz")[0] == 200, "0.1.0 to compile", timeout=900)

    def traffic(*workers):
        nonlocal asked
        good.extend(events := labelled(100, seed=len(good)))
        site.send("train", events)
        site.send("score", questions(100, first_id=asked))
        asked += 100
        for worker in workers:
            worker.learned(len(good))

    site.send("train", [{"features": {}, "label": "poison"}] * 10)
    subprocess.run([*old_nbstream, "recover", "--skip", "0:0-9"], env=environment(site.settings), check=True)
    traffic()
    first, second = old_worker(), old_worker()
    traffic(first, second)
    first.stop()
    assert all(it.name[0].isdigit() for it in site.snapshots.iterdir()), "0.1.0 wrote these"
    site.expire("train", before=210)

    first = site.worker().ready()
    assert first.metric("events_total", outcome="learned") == 0
    traffic(first, second)
    second.kill()
    second = old_worker()  # restarts among the new files
    traffic(first, second)
    second.stop()
    second = site.worker().ready()
    traffic(first, second)
    first.wait_until(lambda: site.committed() == asked, "every commit").stop()
    second.stop()
    assert site.inspect()["classes"] == Counter(it["label"] for it in good)
    assert site.inspect()["source"]["skips"] == [[0, 0, 9]]
    assert {it["id"] for it in site.results()} == set(range(asked))

    downgraded = old_worker().learned(len(good))
    traffic(downgraded)
    downgraded.stop()
    site.expire("train", before=10 + len(good))
    site.worker().ready().learned(len(good))
