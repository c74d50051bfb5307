from typing import TYPE_CHECKING, Annotated, Any

import typer

from nbstream.cli.options import Config, Json, settings_from

if TYPE_CHECKING:
    from nbstream.snapshots.format import Snapshot
    from nbstream.snapshots.generations import Entry


def snapshots(
    location: Annotated[str | None, typer.Argument(metavar="[LOCATION]", help="By default snapshots.location.")] = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """List a location's snapshots, the newest first."""
    from nbstream.display import print_json
    from nbstream.errors import SnapshotError
    from nbstream.monitoring.logs import start_logging
    from nbstream.snapshots.history import History
    from nbstream.snapshots.locations import location_at

    start_logging()
    history = History(location_at(location or settings_from(config).snapshots.location))
    if not (rows := [row for entry in history.entries() if (row := history.open(entry, _describe))]):
        raise SnapshotError(f"there is no readable snapshot at {history.location}")
    if as_json:
        print_json({"snapshots": rows})
        return
    # Plain lines, because a table would fold the names, which are there to be copied.
    cells = [("generation", "time", "events", "next offsets", "skipped", "name"), *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def _describe(entry: "Entry", snapshot: "Snapshot") -> dict[str, Any]:
    source = snapshot.source
    return {
        "generation": entry.number,
        "time": f"{entry.written:%Y-%m-%dT%H:%M:%SZ}",
        "events": snapshot.model().trained,
        "offsets": source.offsets if source else {},
        "skipped": [str(it) for it in source.left_out] if source else [],
        "name": entry.name,
    }


def _cells(row: dict[str, Any]) -> tuple[str, ...]:
    offsets = ",".join(f"{partition}:{offset}" for partition, offset in sorted(row["offsets"].items()))
    skipped = ",".join(row["skipped"]) or "-"
    return str(row["generation"]), row["time"], f"{row['events']:,}", offsets, skipped, row["name"]
