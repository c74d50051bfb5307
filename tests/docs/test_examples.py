"""The examples in the docs run, and print what they show. `...` stands for anything."""

import doctest
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from nbstream.settings import Settings
from tests.support.needs import program
from tests.support.processes import environment

ROOT = Path(__file__).parents[2]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(language, *pages):
    return [it for page in pages for it in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


def commands(page):
    """Each command with its here-document, and the output shown."""
    for block in blocks("console", page):
        yield from re.findall(r"(?ms)^\$ ([^\n]*<<'END'\n.*?\nEND|[^\n]*)\n(.*?)(?=^\$ |\Z)", block)


def shows(command, expected, folder, settings):
    variables = environment(settings) | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        command, shell=True, cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=120
    )
    assert done.returncode == 0, done.stdout
    return doctest.OutputChecker().check_output(expected, done.stdout.decode(), FLAGS)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks("pycon", ROOT / page)), {}, page, page, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=FLAGS).run(examples)
    assert attempted > failed == 0


def test_settings_examples():
    examples = blocks("toml", *ROOT.glob("docs/*.md"))
    assert examples
    for example in examples:
        assert Settings.parse(tomllib.loads(example)) != Settings()


def test_command_examples(tmp_path):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    examples = list(commands(ROOT / "docs/commands.md"))
    assert len(examples) > 3
    for command, expected in examples:
        assert shows(command, expected, tmp_path, {}), command


def test_the_walk_through(one_site, tmp_path):
    program("kcat")
    (start, _), *steps = commands(ROOT / "docs/walkthrough.md")
    assert start == "NBSTREAM_TOPICS__CREATE=true nbstream run"
    worker = one_site.worker(topics__create=True).not_ready("waiting for labels")
    ours = {"localhost:9092": one_site.bootstrap, "localhost:9464": f"127.0.0.1:{worker.settings['http__port']}"}
    ours |= {name: one_site.topics[stream] for stream, name in Settings().topics.by_setting.items()}
    for command, expected in steps:
        for theirs, instead in ours.items():
            command = command.replace(theirs, instead)
        assert shows(command, expected, tmp_path, one_site.settings), command
