"""The HTTP endpoints tell the truth, also when a part of the worker fails."""

import socket
import struct
import threading
from urllib.parse import urlsplit

import pytest
from prometheus_client import CollectorRegistry, Gauge

from nbstream.errors import NbstreamError
from nbstream.monitoring.endpoints import Health, serving
from nbstream.settings import HttpSettings
from tests.support.processes import http_get

ANY_PORT = HttpSettings(port=0)


def test_a_thread_that_dies_fails_both_probes_and_stops_the_loop(caplog):
    health = Health()
    health.obstacle = None
    with serving(ANY_PORT, CollectorRegistry(), health) as url:
        health.threads.start("brief", lambda: None).join()
        health.turn()
        assert http_get(f"{url}/readyz")[0] == 200
        health.threads.start("monitor", lambda: 1 / 0).join()
        cause = "the monitor thread died: ZeroDivisionError: division by zero"
        assert http_get(f"{url}/readyz") == http_get(f"{url}/healthz") == (503, cause + "\n")
    with pytest.raises(NbstreamError, match=cause):
        health.turn()
    assert "Traceback" in caplog.text


def test_an_error_in_a_handler_is_logged_and_answered_with_500(caplog):
    registry = CollectorRegistry()
    Gauge("broken", "", registry=registry).set_function(lambda: 1 / 0)
    with serving(ANY_PORT, registry, Health()) as url:
        assert http_get(f"{url}/metrics")[0] == 500
    assert "ZeroDivisionError" in caplog.text


def test_a_client_that_hangs_up_is_not_logged(caplog):
    registry, is_asked, has_gone, handlers = CollectorRegistry(), threading.Event(), threading.Event(), []

    def slow_value():
        handlers.append(threading.current_thread())
        is_asked.set()
        return has_gone.wait(60)

    Gauge("slow", "", registry=registry).set_function(slow_value)
    with serving(ANY_PORT, registry, Health()) as url:
        with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as client:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # close with a reset
            client.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            assert is_asked.wait(60)
        has_gone.set()
        handlers[0].join()
    assert caplog.text == ""
