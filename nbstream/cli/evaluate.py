from pathlib import Path
from typing import Annotated, Any

import typer

from nbstream.cli.options import Config, File, Id, Ignore, Json, Label, settings_from
from nbstream.errors import MissingExtraError, NbstreamError

_MAX_CLASSES_SHOWN = 30


def evaluate(
    file: File,
    delay: Annotated[int, typer.Option(min=0, metavar="N", help="Labels arrive this many events late.")] = 0,
    shuffle: Annotated[bool, typer.Option("--shuffle", help="Take the events in a seeded random order.")] = False,
    as_json: Json = False,
    plot: Annotated[Path | None, typer.Option(metavar="PNG", help="Draw the figures too.")] = None,
    label: Label = None,
    event_id: Id = None,
    ignore: Ignore = None,
    config: Config = None,
) -> None:
    """Is it any good on this data? Scores each event, then learns it."""
    from importlib.util import find_spec

    from nbstream.cli.inputs import Inputs, say
    from nbstream.display import print_json, without_evidence
    from nbstream.evaluation.prequential import test_then_train
    from nbstream.evaluation.report import Report
    from nbstream.events.batch import BOTH
    from nbstream.model.model import Model

    if plot and not find_spec("matplotlib"):
        raise MissingExtraError("--plot", "plot")
    with Inputs(settings_from(config), label, event_id, ignore) as inputs:
        model, report = Model(inputs.model_settings), Report(delay)
        for result, lines in test_then_train(model, inputs.labelled(file, BOTH), delay, shuffle=shuffle):
            report.add(result)
            inputs.report(lines, result.errors)
    if report.warm_up and not report.quality.events:
        raise NbstreamError(f"all {report.warm_up:,} events came before the first label: lower --delay")
    if not report.quality.events:
        raise NbstreamError("there is no labelled event to evaluate")
    summary: dict[str, Any] = report.summary(model) | {
        "blank_labels": inputs.blank_labels,
        "bad_lines": inputs.bad_lines,
    }
    (print_json if as_json else _show)(summary)
    for message in (*without_evidence(summary["fields"]), *(f"warning: {it}" for it in summary["warnings"])):
        say(message)
    if plot:
        from nbstream.evaluation.plot import draw

        if not draw(report, summary["fields"], Path(file).name, plot):
            say("warning: no font has some of the names' characters, so the plot shows boxes: install the Noto fonts")
    inputs.finish()


def _show(summary: dict[str, Any]) -> None:
    from nbstream.display import console, percent, table

    baselines, classes = summary["baselines"], list(summary["classes"].items())
    overall = [
        ("nbstream", percent(summary["accuracy"]), f"{summary['log_loss']:.3f}"),
        ("always the commonest class", percent(baselines["majority"]), ""),
        ("always the previous label", percent(baselines["previous_label"]), ""),
    ]
    by_class = [(name, f"{it['events']:,}", percent(it["precision"]), percent(it["recall"])) for name, it in classes]
    coverage = [(it["min_confidence"], percent(it["coverage"]), percent(it["accuracy"])) for it in summary["coverage"]]
    extent = f" ({_MAX_CLASSES_SHOWN} of {len(classes)}; --json has all)" if len(classes) > _MAX_CLASSES_SHOWN else ""
    title = f"{summary['events']:,} events, each scored before it was learned"
    title += f", after {summary['warm_up']:,} with no label yet" if summary["warm_up"] else ""
    console().print(
        table(title, ("", ">accuracy", ">log loss"), overall),
        table(f"By class{extent}", ("class", ">events", ">precision", ">recall"), by_class[:_MAX_CLASSES_SHOWN]),
        table("Choosing output.min_confidence", (">at least", ">answered", ">accuracy"), coverage),
    )
