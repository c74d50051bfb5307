"""A proxy to an HTTP server on loopback that cuts downloads short."""

import socket
import socketserver
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

_CHUNK_BYTES = 4096


class BrokenLink(socketserver.ThreadingTCPServer):
    """The first `breaks` replies of more than a few kB stall for `after_seconds`, and are then cut."""

    daemon_threads = True

    def __init__(self, url, breaks, after_seconds=0):
        super().__init__(("127.0.0.1", 0), None)
        self._port, self.breaks, self._after_seconds = urlsplit(url).port, breaks, after_seconds
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, _address):
        replied = 0

        def forward_requests():
            nonlocal replied
            with suppress(OSError):
                while chunk := client.recv(_CHUNK_BYTES):
                    replied = 0
                    server.sendall(chunk)

        with socket.create_connection(("127.0.0.1", self._port)) as server, suppress(OSError):
            threading.Thread(target=forward_requests, daemon=True).start()
            while chunk := server.recv(_CHUNK_BYTES):
                replied += len(chunk)
                if self.breaks and replied > _CHUNK_BYTES:
                    self.breaks -= 1
                    time.sleep(self._after_seconds)
                    client.shutdown(socket.SHUT_RDWR)
                    return
                client.sendall(chunk)
