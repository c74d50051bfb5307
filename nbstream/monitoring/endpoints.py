"""/metrics, /healthz and /readyz."""

import logging
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from socketserver import TCPServer

from prometheus_client import CollectorRegistry, MetricsHandler

from nbstream.errors import NbstreamError
from nbstream.monitoring.threads import Supervisor
from nbstream.settings import HttpSettings

log = logging.getLogger(__name__)

_HANG_UPS = (ConnectionError, TimeoutError)


class Health:
    """Reported by the worker's loop, read by the HTTP server."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.obstacle: str | None = "starting"  # why scoring may not go on
        self.threads = Supervisor()
        self._clock = clock
        self._last_turn: float | None = None

    def turn(self) -> None:
        """Raises if a background thread has died."""
        self.threads.check()
        self._last_turn = self._clock()

    def fault(self, timeout: float) -> str | None:
        """What only a restart cures. Before the loop starts nothing is late: compiling and loading take their time."""
        stalled = 0.0 if self._last_turn is None else self._clock() - self._last_turn
        return self.threads.failure or (f"the loop has not turned for {stalled:.0f} s" if stalled > timeout else None)


@contextmanager
def serving(settings: HttpSettings, metrics: CollectorRegistry, health: Health) -> Iterator[str]:
    """Serve in the background, and yield the base URL."""

    class Handler(MetricsHandler):
        registry = metrics
        timeout = 10

        def do_GET(self) -> None:  # noqa: N802 - the standard library's name
            try:
                self._route(self.path.partition("?")[0])
            except _HANG_UPS:
                raise
            except Exception:
                log.exception("an HTTP request failed", extra={"throttle": "http"})
                self._reply(HTTPStatus.INTERNAL_SERVER_ERROR, "the request failed: see the worker's log")

        def _route(self, path: str) -> None:
            if path == "/metrics":
                super().do_GET()
            elif path in ("/healthz", "/readyz"):
                problem = health.fault(settings.liveness_timeout.total_seconds())
                problem = problem or (health.obstacle if path == "/readyz" else None)
                self._reply(HTTPStatus.SERVICE_UNAVAILABLE if problem else HTTPStatus.OK, problem or "ok")
            else:
                self._reply(HTTPStatus.NOT_FOUND, "nbstream serves /metrics, /healthz and /readyz")

        def _reply(self, status: HTTPStatus, text: str) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(f"{text}\n".encode())

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        server_bind = TCPServer.server_bind  # HTTPServer's would wait for a reverse DNS look-up

        def handle_error(self, *_: object) -> None:
            if not isinstance(error := sys.exception(), _HANG_UPS):
                log.error("an HTTP request failed", exc_info=error, extra={"throttle": "http"})

    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    try:
        server = Server((settings.host, settings.port), Handler)
    except OSError as error:
        raise NbstreamError(
            f"cannot listen on {host}:{settings.port}: {error.strerror} (set http.port or http.host)"
        ) from None
    with server:
        health.threads.start("HTTP", server.serve_forever)
        try:
            yield f"http://{host}:{server.server_address[1]}"
        finally:
            server.shutdown()
