"""The references say what the code does."""

import re
from pathlib import Path

import numpy as np
import pytest
import typer

from nbstream.cli import app
from nbstream.events.predictions import LearningResult
from nbstream.monitoring.metrics import Metrics
from nbstream.settings import Settings, load_settings

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def text_of(page):
    return (ROOT / "docs" / page).read_text()


def rows(text):
    """The cells of each table row that starts with code."""
    return [[it.strip() for it in line.split("|")[1:-1]] for line in text.splitlines() if line.startswith("| `")]


def codes(text):
    return re.findall(r"`([^`]+)`", text)


def test_every_setting_is_listed_with_its_default():
    listed = {key.strip("`"): default.strip("`") for key, default, _ in rows(text_of("settings.md"))}
    defaults = {f"{name}.{key}": it for name, section in Settings().model_dump().items() for key, it in section.items()}
    assert listed.keys() == defaults.keys()
    for key, shown in listed.items():
        if not shown:
            assert not defaults[key], key
        elif not key.startswith(("kafka.sasl", "kafka.ssl")):  # these may not be set without their protocol
            variable = "NBSTREAM_" + key.replace(".", "__")
            assert load_settings(None, {variable: shown}).model_dump() == Settings().model_dump(), key
        else:
            assert shown.lower() == str(defaults[key]).lower()


def test_the_settings_marked_as_shaping_the_counts_are_those_that_do():
    marked = {key.strip("`") for key, _, meaning in rows(text_of("settings.md")) if meaning.startswith("†")}
    settings = Settings()
    assert marked == {f"model.{it}" for it in settings.model.shaping()} | {
        f"events.{it}" for it in settings.events.paths()
    } | {"training.skip"}


def test_every_metric_is_listed_with_its_type_and_labels():
    metrics = Metrics()
    metrics.process.describe("client", "method", "guarantee")
    metrics.lag.labels("train")
    metrics.dead_letters.labels("train", "reason")
    metrics.quality.add(LearningResult({}, ["a"], ["a"], [1.0], [1.0]))
    metrics.predictions.count(["a"], np.array([0]))
    served = {
        it.name + {"counter": "_total", "info": "_info"}.get(it.type, ""): (it.type, {*it.samples[-1].labels} - {"le"})
        for it in metrics.registry.collect()
        if it.name.startswith("nbstream")
    }
    listed = (row for row in rows(text_of("metrics.md")) if row[0].startswith("`nbstream_"))
    assert {name.strip("`"): (kind, set(codes(labels))) for name, kind, labels, _ in listed} == served


def test_every_dead_letter_reason_is_listed():
    source = "".join(it.read_text() for it in ROOT.glob("nbstream/**/*.py"))
    raised = set(re.findall(r'BadEventError\(\s*"(\w+)"', source))
    never_in_a_topic = {"invalid_csv", "bad_time", "not_learned"}
    table = text_of("events.md").partition("| reason |")[2].partition("\n\n")[0]
    assert {code for row in rows(table) for code in codes(row[0])} == raised - never_in_a_topic


def test_every_command_and_option_is_listed():
    text = text_of("commands.md")
    for name, command in typer.main.get_command(app).commands.items():
        assert f"| `nbstream {name}" in text
        options = {it.opts[0] for it in command.params if it.opts[0].startswith("--")} - {"--config"}
        assert {it for it in options if it not in text} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda it: it.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings]
