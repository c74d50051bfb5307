"""A real S3 server on loopback."""

import json
import subprocess

import obstore.store

from tests.support.needs import program
from tests.support.waiting import free_port, is_listening, wait_for


class SeaweedFs:
    """`environment` points S3 clients at it, with credentials, so that they ask no metadata service."""

    url = "s3://models/snapshots"

    def __init__(self, folder):
        self._folder, self._port = folder, free_port()
        parts = ("master", "volume", "filer", "s3")
        self._ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self._port}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test-secret",
        }
        identity = {
            "name": "test",
            "credentials": [{"accessKey": "test", "secretKey": "test-secret"}],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def start(self):
        options = self._ports | {
            "s3.port": self._port,
            "s3.port.iceberg": 0,
            "s3.config": self._folder / "s3.json",
            "dir": self._folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.volumeSizeLimitMB": 64,
            "master.telemetry": "false",
        }
        command = [program("weed"), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
        with (self._folder / "weed.log").open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self._folder)
        try:
            wait_for(lambda: is_listening(self._port) and self._can_write(), "SeaweedFS to start")
        except TimeoutError:
            self.stop()
            raise
        return self

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def _can_write(self):
        """An administrator's first write creates the bucket."""
        config = {name.lower(): value for name, value in self.environment.items() if name != "AWS_ALLOW_HTTP"}
        try:
            return obstore.store.S3Store("models", config=config, client_options={"allow_http": True}).put(
                "probe", b"x"
            )
        except (obstore.exceptions.BaseError, OSError):
            return False
