"""The time before the loop turns, and the threads beside it."""

import sys

from tests.support.events import labelled
from tests.support.seaweedfs import SeaweedFs

STUCK_IMPORTING_NUMBA = """
import sys, threading, nbstream.cli

def hold_numba(event, arguments):
    if event == "import" and arguments[0] == "numba":
        threading.Event().wait()

sys.addaudithook(hold_numba)
nbstream.cli.main()
"""

WITH_A_BUG_IN_SAVING = """
import nbstream.cli, nbstream.snapshots.history
nbstream.snapshots.history.History.prune = lambda *_: 1 / 0
nbstream.cli.main()
"""


def test_the_worker_says_that_it_compiles_and_answers_before_numba_is_imported(site):
    worker = site.create().worker([sys.executable, "-c", STUCK_IMPORTING_NUMBA, "run"]).not_ready("compiling")
    worker.wait_until(lambda: "compiling" in worker.log, "the log line")
    assert worker.get("/healthz") == (200, "ok\n")
    assert "nbstream_ready 0.0" in worker.get("/metrics")[1]
    worker.stop()


def test_a_thread_that_dies_stops_the_worker_with_its_cause(one_site):
    one_site.create().send("train", labelled(50))
    worker = one_site.worker([sys.executable, "-c", WITH_A_BUG_IN_SAVING, "run"])
    assert "the snapshot thread died: ZeroDivisionError" in worker.failure()
    assert "Traceback" in worker.log


def test_start_up_waits_for_a_snapshot_location_that_is_briefly_away(one_site, tmp_path, monkeypatch):
    (tmp_path / "s3").mkdir()
    with SeaweedFs(tmp_path / "s3") as s3:
        for name, value in s3.environment.items():
            monkeypatch.setenv(name, value)
        one_site.settings["snapshots__location"] = s3.url
        one_site.create().send("train", labelled(50))
        s3.stop()
        assert "the snapshot location" in one_site.worker(kafka__startup_timeout="1ms").failure()
        worker = one_site.worker(kafka__startup_timeout="5m").not_ready("the snapshot location")
        s3.start()
        worker.ready().learned(50)
