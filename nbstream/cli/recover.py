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
    """Give an empty snapshots.location a starting point: move a model there, or accept lost events or counts."""
    from nbstream.broker import cluster_for
    from nbstream.offsets import parse_range
    from nbstream.printable import printable
    from nbstream.worker.recover import write_starting_point

    skips = []
    for text in skip or ():
        try:
            skips.append(parse_range(text))
        except ValueError as error:
            raise NbstreamError(f"--skip {text}: {error}") from None
    settings = settings_from(config)
    with cluster_for(settings.kafka) as cluster:
        for note in write_starting_point(cluster, settings, origin, skips):
            print(printable(note))
