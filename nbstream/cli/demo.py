from typing import Annotated

import typer

from nbstream.cli.options import Config, Id, Ignore, Label, settings_from
from nbstream.errors import MissingExtraError


def demo(
    file: Annotated[str | None, typer.Argument(metavar="[FILE]", help="Labelled events of your own to stream.")] = None,
    stay: Annotated[bool, typer.Option("--stay", help="Keep running until Ctrl-C.")] = False,
    seconds: Annotated[float, typer.Option(min=0, help="How long the stream runs.")] = 14,
    label: Label = None,
    event_id: Id = None,
    ignore: Ignore = None,
    config: Config = None,
) -> None:
    """Watch the worker learn and answer on an embedded broker. Needs no Kafka."""
    from importlib.util import find_spec

    if not find_spec("confluent_kafka"):
        raise MissingExtraError("the demo's embedded broker", "fast")

    import logging
    import math
    from contextlib import suppress
    from itertools import chain, islice

    import orjson

    from nbstream.broker.embedded import EmbeddedBroker
    from nbstream.cli.inputs import Inputs
    from nbstream.cli.outgoing import outgoing
    from nbstream.codecs.envelope import Envelope
    from nbstream.demo.feeds import tickets
    from nbstream.demo.show import show_stream, show_table
    from nbstream.display import console
    from nbstream.errors import NbstreamError
    from nbstream.monitoring.logs import start_logging
    from nbstream.settings import EventSettings

    start_logging(logging.WARNING)
    settings, output = settings_from(config), console()
    inputs = Inputs(settings, label, event_id, ignore)
    feed = (orjson.dumps({"features": features, "label": team}) for features, team in tickets(seed=1))
    if file:
        feed = (
            it.value
            for records in outgoing(inputs, file, Envelope.of(EventSettings()), with_labels=True)
            for it in records
        )
    if not (first := list(islice(feed, 1))):
        raise NbstreamError(f"{file} has no labelled event")
    with suppress(KeyboardInterrupt), EmbeddedBroker() as broker:
        if not file:
            show_table(broker, output)
            output.print("Now a stream of made-up support tickets, routed to five teams:\n", style="bold")
        show_stream(
            broker, output, inputs.model_settings, settings.http, chain(first, feed), math.inf if stay else seconds
        )
    inputs.finish()
