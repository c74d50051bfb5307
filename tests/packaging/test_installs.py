"""nbstream as users get it: built, then installed outside the checkout with nothing but its own dependencies."""

import json
import shutil
import subprocess
import tarfile
import zipfile

import pytest
from uv import find_uv_bin

from nbstream import Classifier, __version__
from tests.deploy.files import ROOT
from tests.deploy.programs import output_of
from tests.support.events import labelled, messages, questions
from tests.support.processes import environment

pytestmark = pytest.mark.timeout(1200)  # each new install compiles

SUPPORTED_PYTHONS = ">=3.11,<3.15"  # orjson has no wheel for 3.15
CODECS = ("gzip", "snappy", "lz4", "zstd")


def uv(*arguments):
    return output_of(find_uv_bin(), "--no-python-downloads", *arguments)


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    """A repository of the checkout as it stands, committed or not."""
    monkeypatch.chdir(tmp_path)
    clutter = shutil.ignore_patterns(".git", ".venv*", ".*cache", "__pycache__")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=clutter)
    git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=no")
    for command in (["init"], ["add", "."], ["commit", "--message", "All"]):
        output_of(*git, *command)
    return source


def build(source):
    """The sdist, and the wheel that is made from it."""
    uv("build", source)
    return next(source.glob("dist/*.tar.gz")), next(source.glob("dist/*.whl"))


def install(folder, choose, requirement):
    """Returns its nbstream command. `choose` picks among the Pythons of this machine."""
    pythons = json.loads(uv("python", "list", SUPPORTED_PYTHONS, "--only-installed", "--output-format", "json"))
    python = choose(pythons, key=lambda it: it["version_parts"]["minor"])
    print("Python", python["version"])
    uv("venv", folder / "venv", "--python", python["path"])
    uv("pip", "install", "--python", folder / "venv", requirement)
    return folder / "venv/bin/nbstream"


def assert_scores_as_the_checkout_does(site, events):
    model = Classifier()
    model.train_many(*messages(events))
    expected = model.score_many(it["features"] for it in questions(events))
    assert [it["scores"] for it in site.results(events)] == [pytest.approx(it) for it in expected]


def test_the_wheel_and_the_sdist_hold_the_whole_package_and_declare_its_types(source):
    sdist, wheel = build(source)
    package = {str(it.relative_to(source)) for it in source.glob("nbstream/**/*") if it.is_file()}
    assert "nbstream/py.typed" in package
    with tarfile.open(sdist) as sources, zipfile.ZipFile(wheel) as built:
        assert {it.partition("/")[2] for it in sources.getnames()} >= package
        assert {it for it in built.namelist() if ".dist-info/" not in it} == package


def test_a_plain_wheel_on_the_oldest_python_reads_every_codec_and_names_missing_extras(source, one_site, tmp_path):
    nbstream, site = install(tmp_path, min, build(source)[1]), one_site.create()
    assert output_of(nbstream, "--version") == f"nbstream {__version__}\n"

    for stream, events in (("train", labelled(400)), ("score", questions(400))):
        for at, codec in enumerate(CODECS):
            producer = site.producer(**{"compression.type": codec, "linger.ms": 100})
            site.send(stream, events[100 * at : 100 * (at + 1)], producer)
    worker = site.worker([nbstream, "run"]).compiled()
    assert_scores_as_the_checkout_does(site, 400)
    assert worker.metric("build_info", client="kafka-python") == 1
    worker.stop()

    for extra, arguments, settings in (
        ("fast", ["run"], {"kafka__guarantee": "exactly-once"}),
        ("object-storage", ["run"], {"snapshots__location": "memory:///"}),
        ("plot", ["evaluate", "events.jsonl", "--plot", "plot.png"], {}),
    ):
        variables = environment(worker.settings | settings)
        done = subprocess.run([nbstream, *arguments], env=variables, capture_output=True, text=True, timeout=60)
        assert done.returncode == 1
        assert f'pip install ".[{extra}]"' in done.stderr.replace('\\"', '"')  # the worker's log is JSON
        assert "Traceback" not in done.stderr


def test_a_git_url_with_every_extra_on_the_newest_python_scores_and_plots(source, one_site, tmp_path):
    nbstream = install(tmp_path, max, f"nbstream[fast,object-storage,plot] @ git+{source.as_uri()}")
    site = one_site.create()
    site.send("train", labelled(400))
    site.send("score", questions(400))
    worker = site.worker([nbstream, "run"], kafka__guarantee="exactly-once", snapshots__location="memory:///")
    worker.compiled()
    assert_scores_as_the_checkout_does(site, 400)
    worker.stop()

    output_of(nbstream, "evaluate", "-", "--plot", "plot.png", input="\n".join(map(json.dumps, labelled(400))))
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
