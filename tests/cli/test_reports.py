"""What `evaluate`, `train` and `inspect` say about the fields."""

import base64
import json
import random

import pytest

from tests.cli.test_files import as_lines, evaluation
from tests.support.events import messages
from tests.support.values import junk

ROWS = [item | {"label": label} for item, label in zip(*messages(600), strict=True)]


def with_field(make, rows=ROWS):
    chance = random.Random(0)
    return [row | {"extra": make(row["label"], chance)} for row in rows]


@pytest.mark.parametrize(
    ("make", "reason", "words"),
    [
        (lambda *_: "v2", "one value", "always the same value"),
        (lambda _, chance: chance.choice("abc"), "unrelated", "no help so far"),
        (lambda _, chance: junk(chance), "no repeats", "hardly repeat"),
    ],
    ids=["constant", "noise", "id"],
)
def test_a_field_with_no_evidence_comes_last_and_is_named_with_the_reason(run, make, reason, words):
    rows = with_field(make)
    for command in (["evaluate", "data"], ["train", "data", "--model", "model.nbs"]):
        (line,) = (it for it in run(*command, data=as_lines(rows))[2].splitlines() if "'extra'" in it)
        assert words in line
    assert words in run("inspect", "model.nbs")[1]
    fields = json.loads(run("inspect", "model.nbs", "--json")[1])["fields"]
    assert (fields[0]["name"], fields[-1]["name"], fields[-1]["no_evidence"]) == ("text", "extra", reason)
    assert (sum(it["contribution"] for it in fields), fields[-1]["contribution"]) == (pytest.approx(1), 0)
    assert [it["no_evidence"] for it in fields[:-1]] == [None] * (len(fields) - 1)


def test_fields_that_help_only_as_a_pair_are_not_called_useless(run):
    chance = random.Random(0)
    rows = [{"a": a, "b": b, "label": a == b} for a, b in (chance.choices("xy", k=2) for _ in range(400))]
    fields = evaluation(run, rows)["fields"]
    assert (fields[0]["name"], {it["no_evidence"] for it in fields}) == ("a & b", {None})


def test_a_field_whose_meaning_keeps_changing_is_not_called_useless(run):
    chance = random.Random(0)
    rows = [{"k": (k := chance.choice("ab")), "label": (k == "a") ^ (at // 500 % 2)} for at in range(4000)]
    (field,) = evaluation(run, rows)["fields"]
    assert (field["no_evidence"], field["contribution"]) == (None, 1)


def test_encoded_decimals_get_a_warning(run):
    def encoded(label, chance):
        cents = chance.randrange(100, 20_000) * (1 if label == "ham" else 300)
        return base64.b64encode(cents.to_bytes(cents.bit_length() // 8 + 1)).decode()

    (warning,) = evaluation(run, with_field(encoded))["warnings"]
    assert "'extra' looks like base64" in warning


@pytest.mark.parametrize(
    "make",
    [
        lambda label, chance: label.upper() if chance.random() < 0.2 else "open",
        lambda label, chance: label if chance.random() < 0.4 else chance.choice(["spam", "ham"]),
        lambda label, chance: {"spam": "junk", "ham": "inbox"}[label] if chance.random() < 0.2 else None,
        lambda label, chance: junk(chance) if label == "spam" and chance.random() < 0.5 else None,
    ],
    ids=["or a filler", "or a guess", "or nothing", "by being there"],
)
def test_a_field_that_repeats_the_label_in_some_events_gets_a_warning(run, make):
    (warning,) = evaluation(run, with_field(make))["warnings"]
    assert "'extra' gives the label away" in warning
    assert evaluation(run, with_field(make), "--ignore", "extra")["warnings"] == []


@pytest.mark.parametrize("spelling", [int, "row-{}".format], ids=["number", "text"])
def test_a_row_number_left_over_from_a_sorted_file_gets_a_warning(run, spelling):
    rows = [row | {"row": spelling(at)} for at, row in enumerate(sorted(ROWS, key=lambda it: it["label"]), 70_000)]
    (warning,) = evaluation(run, random.Random(0).sample(rows, len(rows)))["warnings"]
    assert "'row' gives the label away" in warning


def test_a_delay_longer_than_the_file_is_an_error(run):
    status, _, message = run("evaluate", "data", "--delay", "600", data=as_lines(ROWS))
    assert (status, "lower --delay" in message) == (1, True)
