"""The first real broker to be had."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import docker
from testcontainers.core.container import DockerContainer

from tests.support import apache_kafka
from tests.support.needs import missing
from tests.support.waiting import free_port, wait_for

IMAGE = "apache/kafka:4.2.2"


@contextmanager
def any_broker(folder):
    """Yields its bootstrap address."""
    if address := os.environ.get("NBSTREAM_TEST_BOOTSTRAP"):
        yield address
    elif _has_image():
        with _in_container() as address:
            yield address
    else:
        with own_broker(folder) as kafka:
            yield kafka.bootstrap


def own_broker(folder, jvm=(), **options):
    """A broker that the test may restart or configure."""
    if not apache_kafka.is_available():
        missing("this needs Apache Kafka: install Java 17+ and Maven (most tests also take NBSTREAM_TEST_BOOTSTRAP)")
    return apache_kafka.ApacheKafka(folder, jvm=["-XX:TieredStopAtLevel=1", *jvm], **options)


@contextmanager
def three_brokers(folder):
    """Yields them by node id. Topics have three replicas, and failures are noticed at Kafka's default pace."""
    controllers = {node: free_port() for node in (1, 2, 3)}
    cluster_id = apache_kafka.new_cluster_id()
    properties = {
        "controller.quorum.bootstrap.servers": None,
        "controller.quorum.voters": ",".join(f"{node}@127.0.0.1:{port}" for node, port in controllers.items()),
        "default.replication.factor": 3,
        "offsets.topic.replication.factor": 3,
        "transaction.state.log.replication.factor": 3,
        "min.insync.replicas": 2,
        "transaction.state.log.min.isr": 2,
        "transaction.abort.timed.out.transaction.cleanup.interval.ms": None,
        "group.initial.rebalance.delay.ms": None,
        "leader.imbalance.check.interval.seconds": 2,  # so that a broker that is back soon leads again
    }

    def prepare(node):
        (home := folder / f"broker-{node}").mkdir()
        options = {"properties": properties | {"node.id": node}, "cluster_id": cluster_id}
        return own_broker(home, ["-Xmx384m"], listeners={"CONTROLLER": ("PLAINTEXT", controllers[node])}, **options)

    with ThreadPoolExecutor(3) as pool:
        brokers = dict(zip(controllers, pool.map(prepare, controllers), strict=True))
        try:
            list(pool.map(apache_kafka.ApacheKafka.start, brokers.values()))  # none starts without a quorum
            yield brokers
        finally:
            for broker in brokers.values():
                if broker.process:
                    broker.stop(signal.SIGKILL)


def _has_image():
    try:
        images = docker.from_env().images
        return bool(images.list(IMAGE) or images.pull(IMAGE))
    except docker.errors.DockerException:
        return False


@contextmanager
def _in_container():
    port = free_port()
    properties = apache_kafka.ONE_QUICK_NODE | {
        "listeners": f"PLAINTEXT://:{port},CONTROLLER://localhost:9093",
        "advertised.listeners": f"PLAINTEXT://127.0.0.1:{port}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
        "controller.quorum.voters": "1@localhost:9093",
    }
    container = DockerContainer(IMAGE).with_bind_ports(port, ("127.0.0.1", port))
    for name, value in properties.items():
        container.with_env("KAFKA_" + name.upper().replace(".", "_"), str(value))
    with container:
        wait_for(lambda: b"Kafka Server started" in container.get_logs()[0], "Kafka to start", timeout=120)
        yield f"127.0.0.1:{port}"
