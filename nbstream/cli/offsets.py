from datetime import UTC, datetime
from typing import Annotated

import typer

from nbstream.cli.options import Config, settings_from
from nbstream.errors import NbstreamError


def offsets(
    since: Annotated[
        str, typer.Option(metavar="TIME", help="As 2027-01-04T09:30, in UTC unless it ends in a zone such as +01:00.")
    ],
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="The end, which is left out; by default now.")
    ] = None,
    config: Config = None,
) -> None:
    """Find the training events of a span of time, and print the setting that skips them."""
    from nbstream.broker import cluster_for
    from nbstream.offsets import as_setting, between
    from nbstream.worker.checks import missing_topic

    start, end = _time("--since", since), _time("--until", until) if until else None
    if end and end <= start:
        raise NbstreamError("--until must be later than --since")
    settings = settings_from(config)
    with cluster_for(settings.kafka) as cluster:
        if (topic := cluster.topic(settings.topics.train)) is None:
            raise missing_topic(settings, "train")
        ends = cluster.offsets_at(topic, _milliseconds(end)) if end else cluster.end_offsets(topic)
        ranges = between(cluster.offsets_at(topic, _milliseconds(start)), ends)
    span = f"from {start.isoformat()} until {end.isoformat() if end else 'now'}"
    if not ranges:
        raise NbstreamError(f"{topic.name} holds no events {span}")
    typer.echo(f"{topic.name} has {sum(it.last + 1 - it.first for it in ranges):,} offsets {span}", err=True)
    print(as_setting(settings.training.skip + ranges))


def _time(option: str, text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise NbstreamError(
            f"{option} {text}: write a time such as 2027-01-04T09:30 or 2027-01-04T10:30+01:00"
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _milliseconds(time: datetime) -> int:
    return max(0, round(time.timestamp() * 1000))  # Kafka gives negative times other meanings
