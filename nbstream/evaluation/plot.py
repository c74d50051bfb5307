"""An evaluation as a picture: the learning curve, calibration, the confusion matrix and the best fields."""

import warnings
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from nbstream.errors import NbstreamError
from nbstream.evaluation.report import Report
from nbstream.model.model import FieldSummary
from nbstream.printable import printable

_MAX_CLASSES, _MAX_FIELDS, _MAX_CHARACTERS = 12, 15, 30
_FONTS = (
    "DejaVu Sans",
    "Noto Sans CJK SC",
    "Noto Sans Thai",
    "Noto Sans Devanagari",
    "PingFang SC",
    "Arial Unicode MS",
)


def draw(report: Report, fields: list[FieldSummary], title: str, path: Path) -> bool:
    """Returns whether every character had a font."""
    installed = {font.name for font in font_manager.fontManager.ttflist}
    style = {"text.parse_math": False, "font.family": [it for it in _FONTS if it in installed]}
    with mpl.rc_context(style), warnings.catch_warnings(record=True) as complaints:  # type: ignore[arg-type]
        warnings.filterwarnings("always", "Glyph .* missing")
        figure = Figure(figsize=(13, 10), layout="constrained")
        curve, calibration, confusion, contributions = figure.subplots(2, 2).flat
        figures = f"accuracy {report.quality.accuracy:.1%}, log loss {report.quality.log_loss:.3f}"
        figure.suptitle(f"{printable(title)}: {report.quality.events:,} events, {figures}")
        _learning_curve(curve, report)
        _calibration(calibration, report)
        _confusion(confusion, report)
        _contributions(contributions, fields)
        try:
            figure.savefig(path, dpi=110)
        except (OSError, ValueError) as error:
            raise NbstreamError(f"cannot write {path}: {error}") from None
    return not any("Glyph" in str(it.message) for it in complaints)


def _short(text: str) -> str:
    text = printable(text)
    return text if len(text) <= _MAX_CHARACTERS else text[: _MAX_CHARACTERS - 1] + "…"


def _learning_curve(axes: Axes, report: Report) -> None:
    events, hits = report.curve[:, report.curve[0] > 0]
    axes.plot(events.cumsum(), hits / events, color="C0", alpha=0.35, label="in each stretch")
    axes.plot(events.cumsum(), hits.cumsum() / events.cumsum(), color="C0", label="so far")
    axes.axhline(report.quality.majority_accuracy, color="grey", linestyle="--", label="majority class")
    axes.set(title="Learning curve", xlabel="events", ylabel="accuracy")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()


def _calibration(axes: Axes, report: Report) -> None:
    tenths = report.bins.reshape(3, 10, -1).sum(axis=2)
    events, hits, confidence = tenths[:, tenths[0] >= min(5, tenths[0].max())]
    axes.plot((0, 1), (0, 1), color="grey", linestyle="--", label="as sure as it is right")
    axes.plot(confidence / events, hits / events, color="C0")
    axes.scatter(confidence / events, hits / events, 15 + 400 * events / events.sum(), label="events (area)")
    axes.set(title="Calibration", xlabel="confidence", ylabel="accuracy")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="upper left", markerscale=0.6)


def _confusion(axes: Axes, report: Report) -> None:
    classes = report.quality.by_class()
    names = list(classes)[:_MAX_CLASSES]
    counts = np.array([[report.quality.confusion[label, guess] for guess in names] for label in names])
    shares = counts / np.array([[classes[name]["events"]] for name in names])
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, f"{count:,}" if count else "", ha="center", va="center", color=colour, fontsize=8)
    axes.set_xticks(range(len(names)), list(map(_short, names)), rotation=35, ha="right")
    axes.set_yticks(range(len(names)), list(map(_short, names)))
    extent = f" ({len(names)} commonest of {len(classes)} classes)" if len(classes) > len(names) else ""
    axes.set(title=f"Confusion{extent}", xlabel="predicted", ylabel="true")


def _contributions(axes: Axes, fields: list[FieldSummary]) -> None:
    fields = fields[:_MAX_FIELDS][::-1]
    axes.barh(
        range(len(fields)),
        [it["contribution"] or 0 for it in fields],
        color=["C1" if it["kind"] == "pair" else "C0" for it in fields],
        tick_label=[_short(it["name"]) for it in fields],
    )
    is_measured = all(it["contribution"] is not None for it in fields)
    axes.set(
        title="What fields (blue) and pairs (orange) contribute",
        xlabel="share of the evidence" if is_measured else "only the weighted method measures this",
        ylim=(len(fields) - _MAX_FIELDS - 0.5, len(fields) - 0.5),
    )
    axes.xaxis.set_major_formatter(PercentFormatter(1))
