from typing import Annotated, Any

import typer

from nbstream.cli.options import Config, Json, settings_from

_VALUES_PER_CLASS, _MAX_ROWS = 5, 30
_FIELD_COLUMNS = ("read as", ">share of the evidence", ">values")


def inspect(
    path: Annotated[
        str | None, typer.Argument(metavar="[PATH]", help="A snapshot file or location; by default snapshots.location.")
    ] = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Show what a snapshot has learned."""
    from nbstream.display import print_json
    from nbstream.snapshots.files import naming
    from nbstream.snapshots.history import snapshot_at

    location = settings_from(config).snapshots.location
    snapshot = snapshot_at(path or location)
    with naming(path or location):
        model = snapshot.model()
    statistics = model.statistics()
    summary = {
        "trained": model.trained,
        "classes": dict(sorted(model.class_counts.items(), key=lambda it: -it[1])),
        "fields": model.field_report(),
        "telling_values": model.telling_values(_VALUES_PER_CLASS),
        "values": statistics.values,
        "evicted_values": statistics.evicted_values,
        "waiting_events": statistics.waiting_events,
        "dropped_events": statistics.dropped_events,
        "memory_bytes": statistics.memory_bytes,
        "settings": model.settings.plain(),
        "source": snapshot.source and snapshot.source.model_dump(),
    }
    (print_json if as_json else _show)(summary)


def _contribution(field: dict[str, Any]) -> str:
    from nbstream.display import NO_EVIDENCE, percent

    if field["no_evidence"]:
        return f"none: {NO_EVIDENCE[field['no_evidence']]}"
    return "" if field["contribution"] is None else percent(field["contribution"])


def _show(summary: dict[str, Any]) -> None:
    from nbstream.display import console, percent, table

    facts = [
        ("events", f"{summary['trained']:,}"),
        ("values", f"{summary['values']:,} ({summary['evicted_values']:,} evicted)"),
    ]
    facts += [
        ("memory", f"{summary['memory_bytes'] / 1e6:.1f} MB"),
        *((f"model.{k}", it) for k, it in summary["settings"].items()),
    ]
    if summary["waiting_events"] or summary["dropped_events"]:
        facts.append(
            ("events of rare labels", "{waiting_events:,} waiting, {dropped_events:,} dropped".format(**summary))
        )
    if source := summary["source"]:
        facts += [("topic", source["topic"]), ("next offsets", source["offsets"])]
    classes = [
        (name, f"{events:,}", percent(events / summary["trained"])) for name, events in summary["classes"].items()
    ]
    fields = [
        (it["name"], ", ".join([it["kind"], *it["also_read_as"]]), _contribution(it), f"{it['values']:,}")
        for it in summary["fields"]
    ]
    pairs = [it for it in fields if it[1] == "pair"]
    telling = [
        (name, it["field"], it["value"], f"{it['events']:,.0f}", percent(it["share"]))
        for name in summary["classes"]
        for it in summary["telling_values"][name]
    ]
    output = console()
    output.print(table("Model", ("", ""), facts))
    for title, columns, rows, limit in (
        ("Classes", ("class", ">events", ">share"), classes, _MAX_ROWS),
        ("Fields", ("field", *_FIELD_COLUMNS), [it for it in fields if it[1] != "pair"], 2 * _MAX_ROWS),
        ("Pairs", ("fields", *_FIELD_COLUMNS), pairs, _VALUES_PER_CLASS),
        ("Most telling values", ("class", "field", "value", ">events", ">in the class"), telling, _MAX_ROWS),
    ):
        if rows:
            extent = f" ({limit} of {len(rows)}; --json has all)" if len(rows) > limit else ""
            output.print(table(title + extent, columns, rows[:limit]))
