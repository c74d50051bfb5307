"""Background threads. One that dies stops the worker, which would otherwise look healthy without it."""

import logging
import threading
from collections.abc import Callable

from nbstream.errors import NbstreamError

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self) -> None:
        self.failure: str | None = None  # of the first thread that died

    def start(self, name: str, work: Callable[[], object]) -> threading.Thread:
        """Run `work` on a daemon thread. It may return, but any exception is a failure."""

        def supervised() -> None:
            try:
                work()
            except NbstreamError as error:  # its message says all
                self.failure = self.failure or str(error)
            except BaseException as error:
                self.failure = self.failure or f"the {name} thread died: {type(error).__name__}: {error}"
                log.exception("the %s thread died", name)

        thread = threading.Thread(target=supervised, name=name, daemon=True)
        thread.start()
        return thread

    def check(self) -> None:
        if self.failure:
            raise NbstreamError(self.failure)
