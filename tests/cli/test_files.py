"""train, score, evaluate and inspect, on files as people save them."""

import csv
import gzip
import io
import json

import pytest

from nbstream import Classifier
from tests.support.events import labelled, messages
from tests.support.models import counts, trained

ITEMS, LABELS = messages(200)
ROWS = [item | {"label": label} for item, label in zip(ITEMS, LABELS, strict=True)]


def as_csv(rows=ROWS, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], **{"lineterminator": "\n"} | dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_lines(events):
    return "".join(json.dumps(it) + "\n" for it in events)


SAVED_AS = {
    "csv": as_csv(),
    "bom and crlf": "\ufeff" + as_csv(lineterminator="\r\n"),
    "blank rows": as_csv().replace("\n", "\n\n,,,,\n"),
    "semicolons": as_csv(delimiter=";"),
    "decimal commas": as_csv(delimiter=";").replace(".", ","),
    "tabs": as_csv(delimiter="\t"),
    "padded": as_csv().replace(",", " , "),
    "a title": "Messages, May\nexported by the mail team,,,,\n\n" + as_csv(),
    "Label": as_csv().replace("label", "Label"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "an index column": as_csv([{"": number} | row for number, row in enumerate(ROWS)]),
    "two files joined": as_csv(ROWS[:90]) + as_csv(ROWS[90:]),
    "gzip": gzip.compress(as_csv().encode(), mtime=0),
    "json lines": as_lines(labelled(200)),
    "flat json lines": as_lines(ROWS),
    "untidy json lines": "\ufeff" + as_lines(labelled(200)).replace("\n", "\r\n\r\n").rstrip(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_gives_the_same_model_and_results_however_it_was_saved(run, form):
    assert run("train", "data", "--model", "model.nbs", data=SAVED_AS[form])[0] == 0
    expected = trained(ITEMS, LABELS)
    assert counts(Classifier.load("model.nbs")) == counts(expected)
    status, output, messages = run("score", "data", "--model", "model.nbs")
    assert (status, messages) == (0, "")
    assert [json.loads(it)["scores"] for it in output.splitlines()] == expected.score_many(ITEMS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (as_csv().replace("label", "verdict"), "The columns are: text, country, size, known, verdict"),
        ("a,label\ncafé,x\n".encode("cp1252"), "not UTF-8"),
        (as_csv().encode("utf-16"), "UTF-16"),
        ("a,a,label\n1,2,x\n", "two columns are called 'a'"),
        ("a;label\n1,234;x\n", "decimal comma or a thousands separator"),
        (json.dumps(ROWS), "one JSON array"),
        (json.dumps(ROWS[0], indent=2), "spread over many lines"),
        (gzip.compress(as_csv().encode(), mtime=0)[:-20], "ended before"),
        (as_lines(ROWS).replace("\n", "\r").encode(), "bare carriage returns"),
        ("", "no rows"),
    ],
    ids=lambda it: "" if isinstance(it, bytes) or "\n" in it or len(it) > 60 else it,
)
def test_a_file_that_cannot_be_read_gets_its_cause_and_no_model(run, tmp_path, content, cause):
    status, _, messages = run("train", "data", "--model", "model.nbs", data=content)
    assert status == 1
    assert cause in messages
    assert not (tmp_path / "model.nbs").exists()


@pytest.mark.parametrize(
    "content",
    [
        'a,label\n"two\nlines",p\n1,2,3\nx,\ny,q\n',
        '{"a": 1, "label": "p"}\n\n{"label": ""}\n{oops\n{"a": 2, "label": "q"}',
    ],
    ids=["csv", "json"],
)
def test_bad_lines_are_numbered_and_fail_the_command_and_blank_labels_are_counted(run, content):
    status, _, messages = run("train", "data", "--model", "model.nbs", data=content)
    assert status == 1
    assert "data, line 4: " in messages
    assert "skipped 1 row with a blank label" in messages
    assert Classifier.load("model.nbs").classes == {"p": 1, "q": 1}


def test_csv_labels_and_ids_mean_what_they_would_in_json(run):
    data = "Key,a,Spam\n7,x,TRUE\n007,y,1.0\n"
    run("train", "data", "--model", "model.nbs", "--label", "spam", "--id", "key", data=data)
    output = run("score", "data", "--model", "model.nbs", "--label", "spam", "--id", "key")[1]
    assert [(it["id"], it["label"]) for it in map(json.loads, output.splitlines())] == [(7, "true"), ("007", "1")]


def test_nan_and_half_an_emoji_are_read_as_the_python_api_reads_them(run):
    rows = [row | {"size": float("nan"), "mark": "\ud83d"} for row in ROWS]
    assert run("train", "data", "--model", "model.nbs", data=as_lines(rows))[0] == 0
    expected = trained([it | {"size": None, "mark": "\ufffd"} for it in ITEMS], LABELS)
    assert counts(Classifier.load("model.nbs")) == counts(expected)


def test_one_heavy_row_is_a_bad_line(run):
    heavy = as_lines([*labelled(200), {"features": ITEMS[0], "label": "spam", "weight": 1e9}])
    assert "line 201: the weight is over 1000" in run("train", "data", "--model", "model.nbs", data=heavy)[2]
    assert counts(Classifier.load("model.nbs")) == counts(trained(ITEMS, LABELS))


def test_corrections_at_the_start_of_a_file_do_not_make_it_flat(run, monkeypatch):
    monkeypatch.setenv("NBSTREAM_MODEL__REVISIONS", "10")
    data = as_lines([{"id": "x" * 1000, "label": None}] * 300 + labelled(200))
    run("train", "data", "--model", "model.nbs", data=data)
    assert counts(Classifier.load("model.nbs")) == counts(trained(ITEMS, LABELS))


def test_a_model_never_overwrites_a_data_file(run, tmp_path):
    assert "is not a snapshot" in run("train", "data", "--model", "data", data=as_csv())[2]
    assert (tmp_path / "data").read_text() == as_csv()


def evaluation(run, rows, *options):
    status, output, _ = run("evaluate", "data", "--json", *options, data=as_lines(rows))
    assert status == 0
    return json.loads(output)


@pytest.mark.parametrize("delay", [0, 7])
def test_evaluate_scores_each_event_before_it_is_learned(run, delay):
    model, hits = Classifier(), 0
    for number, (item, label) in enumerate(zip(ITEMS, LABELS, strict=True)):
        if number >= delay:
            hits += model.classify(item) == label
            model.train(ITEMS[number - delay], LABELS[number - delay])
    report = evaluation(run, ROWS, "--delay", str(delay))
    events = 200 - delay
    assert [report[it] for it in ("warm_up", "events", "accuracy", "warnings")] == [delay, events, hits / events, []]
    repeats = sum(a == b for a, b in zip(LABELS, LABELS[delay + 1 :], strict=False))
    assert report["baselines"] == {"majority": LABELS[delay:].count("ham") / events, "previous_label": repeats / events}
    assert report["coverage"][0] == {"min_confidence": 0, "coverage": 1, "accuracy": hits / events}
    assert sum(it["recall"] * it["events"] for it in report["classes"].values()) == pytest.approx(hits)


def test_evaluate_warns_of_a_sorted_file_and_of_a_field_that_gives_the_label_away(run):
    by_label = sorted(ROWS, key=lambda it: it["label"])
    assert "sorted by label" in evaluation(run, by_label)["warnings"][0]
    assert evaluation(run, by_label, "--shuffle")["warnings"] == []
    leaking = [row | {"folder": {"spam": "junk", "ham": "inbox"}[row["label"]]} for row in ROWS]
    assert "'folder' gives the label away" in evaluation(run, leaking)["warnings"][0]
    ignoring, without = evaluation(run, leaking, "--ignore", "folder"), evaluation(run, ROWS)
    assert ignoring["fields"].pop()["kind"] == "ignored"
    assert ignoring == without | {"log_loss": pytest.approx(without["log_loss"], rel=1e-14)}  # summed in other batches


@pytest.mark.parametrize("save", [as_csv, as_lines])
def test_padding_and_composition_make_no_new_class_and_case_gets_a_warning(run, save):
    rows = [{"a": "x", "label": it} for it in ("café", " café ", "cafe\u0301", "Café")]
    messages = run("train", "data", "--model", "model.nbs", data=save(rows))[2]
    assert Classifier.load("model.nbs").classes == {"café": 3, "Café": 1}
    assert "the labels 'café' and 'Café' are different classes" in messages


@pytest.mark.parametrize("data", [as_csv(), as_lines(ROWS), as_lines(labelled(200))], ids=["csv", "flat", "nested"])
def test_a_mistyped_name_is_pointed_out(run, data):
    assert "warning" not in run("evaluate", "data", "--ignore", "count*", data=data)[2]
    messages = run("evaluate", "data", "--ignore", "cuontry", "--id", "key")[2]
    assert "--ignore cuontry matches no field" in messages
    assert "--id key matches nothing" in messages
    status, _, messages = run("evaluate", "data", "--label", "verdict")
    assert (status, messages.count("\n"), "country" in messages, "--label" in messages) == (1, 0, True, True)


def test_a_half_life_in_time_is_said_to_do_nothing_on_a_file(run, monkeypatch):
    monkeypatch.setenv("NBSTREAM_MODEL__HALF_LIFE", "1h")
    assert "nothing faded" in evaluation(run, ROWS)["warnings"][0]


def test_a_plot_says_when_it_has_no_font_for_a_name(run):
    assert "font" not in run("evaluate", "data", "--plot", "plot.png", data=as_csv())[2]
    assert "no font" in run("evaluate", "data", "--plot", "plot.png", data=as_csv().replace("spam", "\U00012000"))[2]


def test_users_text_stays_text_in_tables_and_plots(run, tmp_path):
    names = {"spam": "[red]$\\frac{$", "ham": "\x1b[2J类"}
    data = as_lines(row | {"label": names[row["label"]]} for row in ROWS)
    evaluated = run("evaluate", "data", "--plot", "plot.png", data=data)[1]
    run("train", "data", "--model", "model.nbs")
    for output in (evaluated, run("inspect", "model.nbs")[1]):
        assert names["spam"] in output
        assert "\\x1b[2J类" in output
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_inspect_shows_classes_fields_and_telling_values(run):
    run("train", "data", "data", "--model", "model.nbs", data=as_csv())
    summary = json.loads(run("inspect", "model.nbs", "--json")[1])
    assert (summary["trained"], summary["classes"]["spam"]) == (400, 2 * LABELS.count("spam"))
    kinds = {it["name"]: it["kind"] for it in summary["fields"] if it["kind"] != "pair"}
    assert kinds == {"text": "category, text", "country": "category", "size": "number", "known": "category"}
    assert ("country", "xx") in [(it["field"], it["value"]) for it in summary["telling_values"]["spam"]]


def test_a_file_of_corrections_is_never_learned_as_empty_events(run, monkeypatch):
    files = {"events": as_lines([{"id": 1, "a": "x", "label": "p"}]), "fixes": as_lines([{"id": 1, "label": "q"}])}
    status, _, messages = run("train", *files, "--model", "model.nbs", **files)
    assert (status, "set model.revisions" in messages, Classifier.load("model.nbs").classes) == (1, True, {"p": 1})
    monkeypatch.setenv("NBSTREAM_MODEL__REVISIONS", "10")
    assert run("train", *files, "--model", "model.nbs")[0] == 0
    assert Classifier.load("model.nbs").classes == {"q": 1}


@pytest.mark.parametrize(
    ("labels", "cure", "setting", "value"),
    [
        (["spam", "Spam"], "merge them with model.aliases", "MODEL__ALIASES", '{"Spam": "spam"}'),
        (["a", "b"] * 200 + [*range(40)], "events.label names the label", "EVENTS__LABEL", "kind"),
    ],
    ids=["twins", "one-off labels"],
)
def test_a_warning_about_labels_goes_with_its_cure(run, monkeypatch, labels, cure, setting, value):
    data = as_lines([{"features": {}, "label": label, "kind": at % 2} for at, label in enumerate(labels)])
    assert cure in run("train", "data", "--model", "model.nbs", data=data)[2]
    monkeypatch.setenv(f"NBSTREAM_{setting}", value)
    status, _, messages = run("train", "data", "--model", "model.nbs")
    assert (status, "warning" in messages) == (0, False)
