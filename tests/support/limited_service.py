"""A proxy that makes one Apache Kafka broker as limited as some hosted services are."""

import socket
import socketserver
import struct
import threading
from contextlib import suppress

_METADATA, _FIND_COORDINATOR, _API_VERSIONS, _DESCRIBE_CONFIGS = 3, 10, 18, 32
MAX_REQUEST_BYTES = 1_046_528  # that of Azure Event Hubs


def _frames(connection):
    with suppress(OSError), connection.makefile("rb") as stream:
        while size := stream.read(4):
            yield stream.read(int.from_bytes(size))


def _without_describe_configs(reply, version):
    """An ApiVersions reply is an id, an error, and an array of APIs, which has another form from version 3."""
    start, width = (7, 7) if version >= 3 else (10, 6)
    for at in range(start, start + width * (reply[start - 1] - (version >= 3)), width):
        if int.from_bytes(reply[at : at + 2]) == _DESCRIBE_CONFIGS:
            return reply[: start - 1] + bytes([reply[start - 1] - 1]) + reply[start:at] + reply[at + width :]
    return reply


class LimitedService(socketserver.ThreadingTCPServer):
    """It has no DescribeConfigs, and hangs up on a request over `max_request_bytes`."""

    daemon_threads = True

    def __init__(self, broker, max_request_bytes=MAX_REQUEST_BYTES):
        super().__init__(("127.0.0.1", 0), None)
        host, _, port = broker.partition(":")
        self._broker, self._max_request_bytes = (host, int(port)), max_request_bytes
        self.bootstrap = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, _address):
        asked = {}
        with socket.create_connection(self._broker) as broker, suppress(OSError):
            threading.Thread(target=self._answer, args=(broker, client, asked), daemon=True).start()
            for request in _frames(client):
                if len(request) > self._max_request_bytes:
                    break
                asked[request[4:8]] = struct.unpack_from(">hh", request)
                broker.sendall(len(request).to_bytes(4) + request)
            broker.shutdown(socket.SHUT_RDWR)

    def _answer(self, broker, client, asked):
        theirs, ours = (b"127.0.0.1" + it[1].to_bytes(4) for it in (self._broker, self.server_address))
        with suppress(OSError):
            for reply in _frames(broker):
                api, version = asked.pop(reply[:4])
                if api == _API_VERSIONS and reply[4:6] == b"\0\0":
                    reply = _without_describe_configs(reply, version)
                elif api in (_METADATA, _FIND_COORDINATOR):
                    reply = reply.replace(theirs, ours)
                client.sendall(len(reply).to_bytes(4) + reply)
