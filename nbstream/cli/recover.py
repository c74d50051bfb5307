import re
from typing import Annotated

import typer

from nbstream.cli.options import Config, settings_from
from nbstream.errors import NbstreamError


def recover(
    origin: Annotated[
        str | None, typer.Option("--from", metavar="PATH", help="The snapshot, or the location, whose model to keep.")
    ] = None,
    skip: Annotated[
        list[str] | None,
        typer.Option(metavar="PARTITION:FIRST-LAST", help="Training offsets never to learn. May be repeated."),
    ] = None,
    config: Config = None,
) -> None:
    """Give an empty snapshots.location a starting point: accept lost events, or go back and skip bad labels."""
    from nbstream.broker import cluster_for
    from nbstream.printable import printable
    from nbstream.worker.recovering import write_starting_point

    skips = []
    for text in skip or ():
        if not (match := re.fullmatch(r"(\d+):(\d+)-(\d+)", text)) or int(match[2]) > int(match[3]):
            raise NbstreamError(f"--skip {text}: write the partition and its first and last offset, as in 0:1200-1350")
        skips.append((int(match[1]), int(match[2]), int(match[3])))
    settings = settings_from(config)
    with cluster_for(settings.kafka) as cluster:
        for note in write_starting_point(cluster, settings, origin, skips):
            print(printable(note))
