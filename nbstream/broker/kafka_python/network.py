"""Building a kafka-python client, with the faults of its network layer fixed."""

import socket
import ssl
from contextlib import suppress
from typing import Any

from kafka import errors
from kafka.net.inet import KafkaNetSocket

from nbstream.broker.interface import REQUEST_SECONDS
from nbstream.broker.kafka_python.calls import Config, trying
from nbstream.errors import BrokerError

_QUICK_TRIES, _QUICK_TRY_MS = 3, 1000


class _DirectConnection(KafkaNetSocket):
    """kafka-python leaves a socket that fails to connect to the garbage collector, which may not run for hours.

    A class for a kind of proxy is its one hook for making connections, so this one stands for no proxy.
    """

    SCHEMES = ("direct",)

    async def sock_connect(self, net: Any, sock: socket.socket, sockaddr: Any, timeout_at: float | None = None) -> Any:
        try:
            return await super().sock_connect(net, sock, sockaddr, timeout_at)  # type: ignore[no-untyped-call]
        except BaseException:
            sock.close()
            raise


class _TlsSocket(ssl.SSLSocket):
    """It leaves a socket whose handshake fails open too."""

    def do_handshake(self, block: bool = False) -> None:
        try:
            super().do_handshake(block)
        except (ssl.SSLWantReadError, ssl.SSLWantWriteError):
            raise
        except OSError:
            self.close()
            raise


def build(client: Any, config: Config) -> Any:
    """kafka-python waits for one random server for all its time, so a frozen one is first given only a little."""
    for _ in range(_QUICK_TRIES if len(config["bootstrap_servers"]) > 1 else 0):
        with suppress(BrokerError):
            return _build(client, {"bootstrap_timeout_ms": _QUICK_TRY_MS} | config)
    return _build(client, {"bootstrap_timeout_ms": int(REQUEST_SECONDS * 1000)} | config)


def _build(client: Any, config: Config) -> Any:
    """A client with the options that its kind knows. One that fails to connect would leave its IO thread running."""
    networks = []

    def network(**options: object) -> object:
        networks.append(client.DEFAULT_CONFIG["kafka_client"](**options))
        networks[-1].cluster.config["allow_auto_create_topics"] = False  # the option of this name is not passed on
        return networks[-1]

    if context := config.get("ssl_context"):
        context.sslsocket_class = _TlsSocket
    known = {name: it for name, it in ({"proxy_url": "direct://"} | config).items() if name in client.DEFAULT_CONFIG}
    with trying("connect to Kafka"):
        try:
            return client(**known, kafka_client=network)
        except errors.KafkaError:
            for opened in networks:
                opened.close()
            raise
