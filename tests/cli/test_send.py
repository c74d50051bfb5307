"""What `send` makes of each line. Two tests in test_commands.py take it to a real topic."""

import json

import pytest

from nbstream.cli.inputs import Inputs
from nbstream.cli.outgoing import outgoing
from nbstream.codecs.envelope import Envelope
from nbstream.settings import Settings

RELABEL, WITHDRAW = {"id": 7, "label": "ham"}, {"id": 7, "label": None}
NESTED, FLAT = {"id": 1, "features": {"a": "x"}, "label": "spam"}, {"id": 1, "a": "x", "label": "spam"}


@pytest.fixture
def sent(tmp_path):
    """The records' values, and how many lines were bad or had a blank label."""

    def sent(content, ignore=None, **sections):
        text = content if isinstance(content, str) else "".join(json.dumps(it) + "\n" for it in content)
        (tmp_path / "data").write_text(text)
        settings = Settings.parse(sections)
        with Inputs(settings, None, None, ignore) as inputs:
            batches = list(outgoing(inputs, str(tmp_path / "data"), Envelope.of(settings.events), with_labels=True))
        return [json.loads(it.value) for batch in batches for it in batch], inputs.bad_lines, inputs.blank_labels

    return sent


@pytest.mark.parametrize("revisions", [0, 10])
@pytest.mark.parametrize("ignore", [None, ["b"]])
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ([RELABEL, WITHDRAW], [RELABEL, WITHDRAW]),
        ([NESTED, RELABEL, WITHDRAW], [NESTED, RELABEL, WITHDRAW]),
        ([FLAT, RELABEL, WITHDRAW], [NESTED, RELABEL, WITHDRAW]),
        ("id,label\n7,ham\n", [RELABEL]),
        ("id,a,label\n1,x,spam\n7,,ham\n", [NESTED, RELABEL]),
    ],
    ids=["alone", "nested", "flat", "csv", "csv with blank cells"],
)
def test_an_id_with_only_a_label_is_sent_as_a_correction(sent, content, expected, ignore, revisions):
    assert sent(content, ignore, model={"revisions": revisions}) == (expected, 0, 0)


def test_features_with_a_null_label_withdraw_only_under_revisions_and_with_an_id(sent):
    lines = [NESTED | {"label": None}, {"features": {"a": "x"}, "label": None}]
    assert sent(lines) == ([], 0, 2)
    assert sent(lines, model={"revisions": 10}) == (lines[:1], 0, 1)


def test_a_correction_follows_the_topics_paths(sent):
    paths = {"features": "order", "id": "order.ref", "label": "review.verdict"}
    expected = [{"order": {"ref": 7}, "review": {"verdict": "ham"}}]
    assert sent("order.ref,review.verdict\n7,ham\n", events=paths) == (expected, 0, 0)


def test_an_id_too_deep_to_be_a_key_is_a_bad_line(sent):
    deep = '{"features": {}, "label": "p", "id": ' + "[" * 1023 + "]" * 1023 + "}\n"
    assert sent(deep + json.dumps(NESTED)) == ([NESTED], 1, 0)
