"""The log: readable lines on a terminal, JSON otherwise. Nothing logs event contents or secrets."""

import json
import logging
import sys
from datetime import UTC, datetime

from nbstream.printable import printable

_QUIET_SECONDS = 30.0


class _Throttle(logging.Filter):
    """Lets one record with the same `extra={"throttle": key}` through in a while, and counts the rest."""

    def __init__(self) -> None:
        super().__init__()
        self._last: dict[object, tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if (key := getattr(record, "throttle", None)) is None:
            return True
        shown, hidden = self._last.get(key, (0.0, 0))
        if record.created - shown < _QUIET_SECONDS:
            self._last[key] = shown, hidden + 1
            return False
        self._last[key] = record.created, 0
        if hidden:
            record.msg = f"{record.msg} (and {hidden} more like it)"
        return True


class _Readable(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802 - the standard library's name
        return f"{self.formatTime(record, '%H:%M:%S')} {record.levelname.lower():7} {printable(record.message)}"


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": moment, "level": record.levelname.lower(), "message": record.getMessage()}
        return json.dumps(line | ({"traceback": self.formatException(record.exc_info)} if record.exc_info else {}))


def start_logging(level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Readable() if sys.stderr.isatty() else _Json())
    handler.addFilter(_Throttle())
    log = logging.getLogger("nbstream")
    log.handlers = [handler]
    log.setLevel(level)
