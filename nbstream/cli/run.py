import typer

from nbstream.cli.options import Config, settings_from
from nbstream.errors import NbstreamError


def run(config: Config = None) -> None:
    """Run the worker until SIGTERM or Ctrl-C."""
    import faulthandler
    import logging
    import os
    import signal
    import threading

    from nbstream.monitoring.logs import start_logging

    def on_signal(handler: object) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, handler)  # type: ignore[arg-type]

    on_signal(lambda *_: os._exit(0))  # until the loop starts, there is nothing to commit or save
    faulthandler.enable()  # so that a crash in a library leaves a trace
    start_logging()
    log, stop = logging.getLogger(__name__), threading.Event()

    from nbstream.broker import cluster_for
    from nbstream.worker.launch import launched

    try:
        settings = settings_from(config)
        with cluster_for(settings.kafka) as cluster, launched(settings, cluster) as (worker, url):
            on_signal(lambda *_: stop.set())
            log.info("serving %s/metrics", url)
            worker.run(stop)
    except NbstreamError as error:
        log.error("%s", error)
        raise typer.Exit(1) from None
