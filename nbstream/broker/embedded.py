"""The broker that librdkafka can host, for the demo. It keeps 5 MiB a partition and has no real transactions."""

from confluent_kafka import Producer

from nbstream.broker.interface import REQUEST_SECONDS, Closing, Topic
from nbstream.broker.librdkafka.calls import trying
from nbstream.broker.librdkafka.cluster import LibrdkafkaCluster
from nbstream.settings import KafkaSettings


class EmbeddedBroker(Closing):
    def __init__(self) -> None:
        self._host = Producer({"test.mock.num.brokers": 1, "log_level": 0})
        (broker,) = self._host.list_topics(timeout=REQUEST_SECONDS).brokers.values()
        self.address = f"{broker.host}:{broker.port}"

    def topic(self, name: str) -> Topic:
        """Topics appear on first use, with no id."""
        with trying(f"describe the topic {name}"):
            return Topic(name, None, sorted(self._host.list_topics(name, REQUEST_SECONDS).topics[name].partitions))

    def close(self) -> None:
        self._host.close()


class EmbeddedCluster(LibrdkafkaCluster):
    def __init__(self, broker: EmbeddedBroker, group_id: str) -> None:
        options = {"fetch.wait.max.ms": 10}  # it answers a fetch only when the wait is over, however soon records come
        super().__init__(
            KafkaSettings.parse({"bootstrap_servers": broker.address, "group_id": group_id, "options": options})
        )
        self._broker = broker

    def topic(self, name: str) -> Topic:
        return self._broker.topic(name)

    def topic_config(self, name: str) -> dict[str, str]:
        return {}

    def broker_config(self) -> dict[str, str]:
        return {}
