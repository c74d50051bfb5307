import typer

from nbstream.cli.options import Config, settings_from


def check(config: Config = None) -> None:
    """Check the settings, connection, topics and snapshot, and say how to fix what is wrong."""
    from nbstream.monitoring.logs import start_logging
    from nbstream.printable import printable
    from nbstream.worker.diagnosis import diagnose

    start_logging()
    has_failed = False
    for verdict, message in diagnose(settings_from(config)):
        print(f"{verdict:8}{printable(message)}", flush=True)
        has_failed |= verdict == "error"
    raise typer.Exit(has_failed)
