"""One narrow, batch-shaped interface to Kafka (`interface`), with kafka-python and librdkafka behind it."""

from importlib.util import find_spec

from nbstream.broker.interface import Cluster
from nbstream.errors import MissingExtraError, SettingsError
from nbstream.settings import KafkaSettings


def client_name(settings: KafkaSettings) -> str:
    """The client that these settings select, if it can keep their promises."""
    is_exactly_once = settings.guarantee == "exactly-once"
    if settings.client == "kafka-python" and is_exactly_once:
        raise SettingsError(
            'kafka.guarantee "exactly-once" needs librdkafka, because kafka-python can commit a transaction '
            'whose records were lost: set kafka.client to "librdkafka"'
        )
    if settings.client != "kafka-python" and find_spec("confluent_kafka"):
        return "librdkafka"
    if settings.client == "librdkafka" or is_exactly_once:
        raise MissingExtraError("exactly-once, which runs on librdkafka," if is_exactly_once else "librdkafka", "fast")
    return "kafka-python"


def cluster_for(settings: KafkaSettings) -> Cluster:
    """Nothing connects until it is asked something."""
    if client_name(settings) == "librdkafka":
        from nbstream.broker.librdkafka.cluster import LibrdkafkaCluster

        return LibrdkafkaCluster(settings)
    from nbstream.broker.kafka_python.cluster import KafkaPythonCluster

    return KafkaPythonCluster(settings)
