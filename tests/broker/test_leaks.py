"""What the clients would leak, left to themselves."""

import gc
import socket
import sys
import threading
from contextlib import suppress
from types import SimpleNamespace

import pytest
from confluent_kafka import Producer

from nbstream.broker.librdkafka import calls, transactions, writer
from nbstream.errors import BrokerError, NbstreamError
from tests.support.clients import LIMIT, connect
from tests.support.waiting import free_port, wait_for


@pytest.fixture
def no_collection():
    """An idle worker can go hours without one."""
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.fixture
def hangs_up():
    """As a load balancer does with no broker behind it."""

    def serve():
        with suppress(OSError):
            while True:
                server.accept()[0].close()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield server.getsockname()[1]


def open_sockets():
    return {it for it in gc.get_objects() if issubclass(type(it), socket.socket) and it.fileno() >= 0}


@pytest.mark.parametrize("protocol", ["PLAINTEXT", "SSL"])
@pytest.mark.usefixtures("no_collection")
def test_kafka_python_closes_the_connections_that_fail(protocol, hangs_up):
    nowhere = SimpleNamespace(bootstrap=f"127.0.0.1:{hangs_up if protocol == 'SSL' else free_port()}", group="none")
    before = open_sockets()
    with connect(nowhere, "kafka-python", security_protocol=protocol) as cluster, pytest.raises(BrokerError):
        cluster.topic("any")
    assert open_sockets() <= before


def test_describing_a_topic_keeps_no_memory(one_site):
    def blocks_after(calls):
        for _ in range(calls):
            cluster.topic(one_site.topics["train"])
        gc.collect()
        return sys.getallocatedblocks()

    with connect(one_site.create(), "librdkafka") as cluster:
        before = blocks_after(100)
        assert blocks_after(500) - before < 250


def test_producers_that_hang_for_ever_do_not_pile_up(one_site, monkeypatch):
    released = threading.Event()

    class Stuck(Producer):
        def init_transactions(self, *_):
            released.wait()

    def is_refused():
        with pytest.raises(NbstreamError) as caught:
            cluster.transactions(LIMIT)
        return not isinstance(caught.value, BrokerError) and str(caught.value)

    monkeypatch.setattr(writer, "Producer", Stuck)
    monkeypatch.setattr(transactions, "_TRANSACTION_TIMEOUT_MS", 1000)
    monkeypatch.setattr(transactions, "_MAX_HUNG_CALLS", calls.hung_calls() + 2)
    with connect(one_site, "librdkafka") as cluster:
        assert "restart the worker" in wait_for(is_refused, "the limit", 20)
        released.set()
        monkeypatch.undo()
        wait_for(lambda: not calls.hung_calls(), "the calls to end")
        cluster.transactions(LIMIT).close()
