"""A node of Apache Kafka from Maven Central, on loopback. `make kafka` runs this module."""

import fcntl
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

from tests.support.waiting import free_port, is_listening, wait_for

POM = Path(__file__).with_name("pom.xml")
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "nbstream"
ONE_QUICK_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "log.cleaner.backoff.ms": 500,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "auto.create.topics.enable": "false",
}


def is_available():
    return bool(shutil.which("java") and shutil.which("mvn"))


def fetch_jars():
    jars = CACHE / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not jars.exists():
            partial = jars.with_suffix(".partial")
            copy = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={partial}"]
            subprocess.run(["mvn", "-q", "-B", "-f", POM, *copy], check=True)
            partial.rename(jars)
    return jars


def new_cluster_id():
    return uuid.uuid4().hex[:21] + "A"


class ApacheKafka:
    """`listeners` maps further listener names to (protocol, port).

    `properties` override ours, and None means Kafka's default. With no `cluster_id`, the node is a cluster by itself.
    """

    def __init__(
        self, folder, port=None, properties=None, listeners=None, format_arguments=(), jvm=(), cluster_id=None
    ):
        self.port = port or free_port()
        self.bootstrap = f"127.0.0.1:{self.port}"
        self.log = Path(folder) / "broker.log"
        self.process = None
        self._config = Path(folder) / "server.properties"
        self._java = ["java", "-Xmx1g", "-XX:+UseSerialGC", *jvm, "-cp", f"{fetch_jars()}/*"]
        controller = (listeners or {}).get("CONTROLLER", (None, free_port()))[1]
        listeners = {
            "PLAINTEXT": ("PLAINTEXT", self.port),
            "CONTROLLER": ("PLAINTEXT", controller),
            **(listeners or {}),
        }
        addresses = ",".join(f"{name}://127.0.0.1:{port}" for name, (_, port) in listeners.items())
        settings = {
            **ONE_QUICK_NODE,
            "log.dirs": Path(folder) / "data",
            "listeners": addresses,
            "advertised.listeners": addresses,
            "listener.security.protocol.map": ",".join(f"{name}:{it[0]}" for name, it in listeners.items()),
            "controller.quorum.bootstrap.servers": f"127.0.0.1:{controller}",
            **(properties or {}),
        }
        self._config.write_text("".join(f"{key}={value}\n" for key, value in settings.items() if value is not None))
        storage = [
            "kafka.tools.StorageTool",
            "format",
            *(["-t", cluster_id] if cluster_id else ["--standalone", "-t", new_cluster_id()]),
        ]
        with self.log.open("a") as log:
            command = [*self._java, *storage, "-c", self._config, *format_arguments]
            subprocess.run(command, check=True, stdout=log, stderr=log)

    def start(self):
        earlier = self.log.stat().st_size
        with self.log.open("a") as log:
            self.process = subprocess.Popen([*self._java, "kafka.Kafka", self._config], stdout=log, stderr=log)

        def has_started():
            written = self.log.read_bytes()[earlier:].decode()
            if self.process.poll() is not None:
                raise RuntimeError(f"Kafka did not start:\n{written[-3000:]}")
            return "Kafka Server started" in written

        wait_for(has_started, "Kafka to start", timeout=120)
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)


def main():
    port = int(os.environ.get("KAFKA_PORT", 9092))
    if not is_available():
        sys.exit("make kafka needs Java 17 or newer and Maven on the PATH")
    if is_listening(port):
        sys.exit(f"port {port} is in use: choose another with KAFKA_PORT")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder, ApacheKafka(folder, port) as kafka:
        print(f"Apache Kafka is listening on {kafka.bootstrap} (log: {kafka.log}). Ctrl-C stops it.", flush=True)
        try:
            kafka.process.wait()
        except KeyboardInterrupt:
            return
        sys.exit("Kafka stopped:\n" + kafka.log.read_text()[-3000:])


if __name__ == "__main__":
    main()
