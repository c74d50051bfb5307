"""The commands that need a process of their own."""

import json
import re
import subprocess
import sys

import pytest

from nbstream import __version__
from tests.support.events import labelled
from tests.support.processes import nbstream


def test_help_and_version_load_nothing_heavy():
    assert nbstream("--version").stdout == f"nbstream {__version__}\n"
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "nbstream", "--help"], capture_output=True, text=True
    )
    assert "typer" in imports.stderr
    assert not re.search(r"\b(numba|numpy|pydantic|kafka)\b", imports.stderr)


def test_a_mistake_gets_one_line_and_no_traceback():
    done = nbstream("evaluate", "no-such-file.csv")
    assert (done.returncode, done.stderr) == (1, "error: cannot read no-such-file.csv: No such file or directory\n")


def test_standard_input_is_a_file():
    done = nbstream("evaluate", "-", "--json", stdin="\n".join(map(json.dumps, labelled(30))))
    assert json.loads(done.stdout)["events"] == 30


def test_send_puts_events_in_the_topics_shape_keyed_by_id(site, tmp_path):
    (tmp_path / "a.csv").write_text("id,size,debug,Spam\n1,3,x,yes\n2,4,x,\n3,5\n")
    (tmp_path / "b.jsonl").write_text('{"features": {"size": 3}, "more": 1}\n')
    done = site.create().run("send", tmp_path / "a.csv", "--to", "train", "--label", "spam", "--ignore", "debug")
    assert done.returncode == 1
    assert "line 4" in done.stderr
    sent = [(it.key(), json.loads(it.value())) for it in site.records("train")]
    assert sent == [(b"1", {"id": 1, "features": {"size": "3"}, "label": "yes"})]
    assert site.run("send", tmp_path / "b.jsonl", "--to", "score").returncode == 0
    assert [it.value() for it in site.records("score")] == [b'{"features": {"size": 3}, "more": 1}']


@pytest.mark.parametrize("told", [{}, {"model__revisions": 10}], ids=["untold", "told of revisions"])
def test_send_keeps_corrections_as_they_are(one_site, tmp_path, told):
    corrections = [{"id": 7, "label": None}, {"id": 8, "label": "ham"}]
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(it) + "\n" for it in corrections))
    (tmp_path / "b.csv").write_text("id,label\n9,spam\n")
    one_site.create()
    for file in ("a.jsonl", "b.csv"):
        assert one_site.run("send", tmp_path / file, "--to", "train", **told).returncode == 0
    assert [json.loads(it.value()) for it in one_site.records("train")] == [*corrections, {"id": 9, "label": "spam"}]


def test_the_demo_answers_the_table_then_learns_a_stream():
    done = nbstream("demo", "--seconds", "8", http__port=0)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(r"<=30 +medium +yes +fair +Y +76.8%", done.stdout)
    assert re.search(r"Broker +127.0.0.1:\d+.*\nMetrics +http://127.0.0.1:\d+/metrics", done.stdout)
    figures = re.findall(r"scored ([\d,]+) .* accuracy ([\d.]+)%", done.stdout)
    assert figures[-1][0] != "0"
    assert float(figures[-1][1]) > float(figures[0][1])


def test_the_demo_takes_a_users_own_file(tmp_path):
    (tmp_path / "own.csv").write_text("colour,kind\n" + "red,hot\nblue,cold\n" * 20)
    done = nbstream("demo", tmp_path / "own.csv", "--label", "kind", "--seconds", "8", http__port=0)
    assert done.returncode == 0
    assert "learned 40" in done.stdout
    assert re.search(r'\{"colour":"(red"\} +hot|blue"\} +cold)', done.stdout)
