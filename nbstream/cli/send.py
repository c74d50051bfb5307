from enum import StrEnum
from typing import Annotated

import typer

from nbstream.cli.options import Config, File, Id, Ignore, Label, settings_from


class Stream(StrEnum):
    TRAIN = "train"
    SCORE = "score"


def send(
    file: File,
    to: Annotated[Stream, typer.Option(help="The topic to publish to.")],
    label: Label = None,
    event_id: Id = None,
    ignore: Ignore = None,
    config: Config = None,
) -> None:
    """Publish a file's events, keyed by their ids."""
    from nbstream.broker import cluster_for
    from nbstream.broker.sizes import record_size, size_limit
    from nbstream.cli.inputs import Inputs, say
    from nbstream.cli.outgoing import outgoing
    from nbstream.codecs.envelope import Envelope
    from nbstream.errors import BadEventError
    from nbstream.worker.checks import find_topic

    settings, sent = settings_from(config), 0
    with cluster_for(settings.kafka) as cluster, Inputs(settings, label, event_id, ignore) as inputs:
        topic = find_topic(cluster, settings, to).name
        limit = size_limit(cluster, topic)
        too_large = BadEventError("too_large", f"the event does not fit in {topic}, whose limit is {limit} bytes")
        with cluster.writer([limit]) as writer:
            try:
                for records in outgoing(inputs, file, Envelope.of(settings.events), with_labels=to == Stream.TRAIN):
                    fitting = [it for it in records if record_size(it.value, it.key, None) <= limit]
                    if len(fitting) < len(records):
                        inputs.report_lines({it.line: too_large for it in set(records) - set(fitting)})
                    writer.send(topic, [it.value for it in fitting], [it.key for it in fitting])
                    sent += len(fitting)
            finally:  # if the file breaks off, the user must know how much of it went
                writer.flush()
                if sent:
                    say(f"sent {sent:,} events to {topic}")
    inputs.finish()
