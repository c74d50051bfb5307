"""/metrics, /healthz and /readyz."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from socketserver import TCPServer

from prometheus_client import CollectorRegistry, MetricsHandler

from nbstream.errors import NbstreamError
from nbstream.settings import HttpSettings


class Health:
    """Reported by the worker's loop, read by the HTTP server."""

    def __init__(self) -> None:
        self.obstacle: str | None = "starting"  # why scoring may not go on
        self._last_turn: float | None = None

    def turn(self) -> None:
        self._last_turn = time.monotonic()

    def seconds_since_turn(self) -> float:
        """Zero until the loop starts: compiling and loading a snapshot take as long as they take."""
        return 0.0 if self._last_turn is None else time.monotonic() - self._last_turn


@contextmanager
def serving(settings: HttpSettings, metrics: CollectorRegistry, health: Health) -> Iterator[str]:
    """Serve in the background, and yield the base URL."""

    class Handler(MetricsHandler):
        registry = metrics
        timeout = 10

        def do_GET(self) -> None:  # noqa: N802 - the standard library's name
            path, stalled = self.path.partition("?")[0], health.seconds_since_turn()
            hung = (
                f"the loop has not turned for {stalled:.0f} s"
                if stalled > settings.liveness_timeout.total_seconds()
                else None
            )
            if path == "/metrics":
                super().do_GET()
            elif path in ("/healthz", "/readyz"):
                problem = hung or (health.obstacle if path == "/readyz" else None)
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
            """A client that hangs up is no news."""

    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    try:
        server = Server((settings.host, settings.port), Handler)
    except OSError as error:
        raise NbstreamError(
            f"cannot listen on {host}:{settings.port}: {error.strerror} (set http.port or http.host)"
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, name="http", daemon=True).start()
        try:
            yield f"http://{host}:{server.server_address[1]}"
        finally:
            server.shutdown()
