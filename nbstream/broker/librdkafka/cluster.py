"""Configuration and the admin client."""

import functools
import logging
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

import confluent_kafka
from confluent_kafka import Consumer, IsolationLevel, KafkaError, KafkaException, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, OffsetSpec, ResourceType  # type: ignore[attr-defined]

from nbstream.broker.connection import checked_options, forbidden, request_limit, tls_context, unreachable
from nbstream.broker.interface import (
    CONNECT_SECONDS,
    METADATA_AGE_MS,
    REQUEST_SECONDS,
    Cluster,
    GroupEvents,
    GroupReader,
    LogReader,
    Offsets,
    Topic,
    Transactions,
    Writer,
)
from nbstream.broker.librdkafka.calls import Config, checked, failure, partition_list
from nbstream.broker.librdkafka.group_reader import LibrdkafkaGroupReader
from nbstream.broker.librdkafka.readers import LibrdkafkaLogReader
from nbstream.broker.librdkafka.transactions import LibrdkafkaTransactions
from nbstream.broker.librdkafka.writer import LibrdkafkaWriter
from nbstream.errors import SettingsError
from nbstream.settings import KafkaSettings

_FORBIDDEN = {KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.GROUP_AUTHORIZATION_FAILED}
_UNREACHABLE = {KafkaError._TIMED_OUT, KafkaError._TRANSPORT, KafkaError._ALL_BROKERS_DOWN, KafkaError._WAIT_COORD}
_NOT_SHOWN = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError._UNSUPPORTED_FEATURE,
    KafkaError.UNSUPPORTED_VERSION,
    KafkaError.INVALID_REQUEST,
    KafkaError.POLICY_VIOLATION,
}
_MAX_ERRORS = 100
_OFFSETS_CLIENT = {
    "enable.auto.commit": False,
    "isolation.level": "read_uncommitted",  # so as not to wait for offsets that are in a transaction
    "session.timeout.ms": int(REQUEST_SECONDS * 1000),  # how long a commit waits for a coordinator
}
_SILENCE = logging.Logger("librdkafka", logging.CRITICAL + 1)  # noqa: LOG001 - no handler may reach it

# `describe_topics` never frees the Uuid that it makes through this name. With a cache there is one for each topic.
confluent_kafka.Uuid = functools.cache(confluent_kafka.Uuid)  # type: ignore[misc, assignment]


def _config(settings: KafkaSettings) -> Config:
    config = {
        "bootstrap.servers": ",".join(settings.bootstrap_servers),
        "client.id": "nbstream",
        "security.protocol": settings.security_protocol,
        "log_level": 0,  # failures reach the log through our own errors
        "logger": _SILENCE,  # or fatal ones would be printed too
        "socket.nagle.disable": True,
        "socket.timeout.ms": int(REQUEST_SECONDS * 1000),  # a request to a frozen broker holds up those after it
        "socket.connection.setup.timeout.ms": int(CONNECT_SECONDS * 1000),
        "reconnect.backoff.max.ms": 1000,
        "topic.metadata.refresh.interval.ms": METADATA_AGE_MS,
        "metadata.max.age.ms": 900_000,
        "enable.metrics.push": False,
        "sasl.mechanism": settings.sasl_username and settings.sasl_mechanism,
        "sasl.username": settings.sasl_username,
        "sasl.password": settings.password("sasl"),
    }
    if tls_context(settings):
        key = settings.ssl_keyfile or settings.ssl_certfile
        files = {"ca": settings.ssl_cafile or "probe", "certificate": settings.ssl_certfile, "key": key}
        config |= {f"ssl.{name}.location": str(file) for name, file in files.items() if file}
        config["ssl.key.password"] = settings.password("ssl")
        config["ssl.endpoint.identification.algorithm"] = "https" if settings.ssl_check_hostname else "none"
    return {name: value for name, value in config.items() if value is not None} | checked_options(settings)


class LibrdkafkaCluster(Cluster):
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings, self._config = settings, _config(settings)
        self.max_request_bytes = request_limit(settings)
        causes = self._causes = ["no answer"]  # admin calls only time out; the reason comes by callback

        def remember(error: KafkaError) -> None:
            if error.code() != KafkaError._ALL_BROKERS_DOWN:
                causes[0] = error.str().partition(" (after ")[0]

        try:
            self._admin = AdminClient(self._config, error_cb=remember)
            # The admin client's calls about groups crash the process when the coordinator has moved.
            self._offsets_client = Consumer(
                self._config | _OFFSETS_CLIENT | {"group.id": settings.group_id}, error_cb=remember
            )
        except KafkaException as error:
            raise SettingsError(f"kafka.options: {error.args[0].str()}") from None

    def topic(self, name: str) -> Topic | None:
        asked = self._admin.describe_topics(TopicCollection([name]), request_timeout=REQUEST_SECONDS)
        if not (found := self._await(asked, f"describe the topic {name}", KafkaError.UNKNOWN_TOPIC_OR_PART)):
            return None
        halves = (found[name].topic_id.get_most_significant_bits(), found[name].topic_id.get_least_significant_bits())
        topic_id = "".join(f"{half % 2**64:016x}" for half in halves)
        return Topic(name, topic_id if any(halves) else None, sorted(it.id for it in found[name].partitions))

    def start_offsets(self, topic: Topic) -> Offsets:
        return self._offsets(topic, OffsetSpec.earliest())

    def end_offsets(self, topic: Topic) -> Offsets:
        return self._offsets(topic, OffsetSpec.latest())

    def _offsets_at(self, topic: Topic, milliseconds: int) -> Offsets:
        return self._offsets(topic, OffsetSpec.for_timestamp(milliseconds))

    def _group_offsets(self, topic: Topic) -> Offsets:
        with self._asking(f"read the offsets of the group {self._settings.group_id}"):
            wanted = [TopicPartition(topic.name, it) for it in topic.partitions]
            found = checked(self._offsets_client.committed(wanted, REQUEST_SECONDS))
        return {it.partition: it.offset for it in found if it.offset >= 0}

    def start_group(self, topic: Topic, offsets: Offsets) -> None:
        wanted = partition_list(topic.name, offsets)
        with self._asking("set the group's offsets", KafkaError.UNKNOWN_MEMBER_ID):
            checked(self._offsets_client.commit(offsets=wanted, asynchronous=False))

    def topic_config(self, name: str) -> dict[str, str]:
        return self._describe(ResourceType.TOPIC, name)

    def broker_config(self) -> dict[str, str]:
        asked = {None: self._admin.describe_cluster(request_timeout=REQUEST_SECONDS)}
        return self._describe(ResourceType.BROKER, str(self._await(asked, "list the brokers")[None].nodes[0].id))

    def create_topic(self, name: str, config: dict[str, str]) -> None:
        asked = self._admin.create_topics([NewTopic(name, config=config)], request_timeout=REQUEST_SECONDS)
        self._await(asked, f"create the topic {name}", KafkaError.TOPIC_ALREADY_EXISTS)

    def log_reader(self, topic: str) -> LogReader:
        # librdkafka wants a group even to assign partitions. This reader never joins it or commits.
        return LibrdkafkaLogReader(self._config | {"group.id": self._settings.group_id}, topic)

    def group_reader(self, topic: str, events: GroupEvents) -> GroupReader:
        session_ms = int(self._settings.session_timeout.total_seconds() * 1000)
        group = {
            "group.id": self._settings.group_id,
            "session.timeout.ms": session_ms,
            "heartbeat.interval.ms": min(1000, session_ms // 4),
        }
        return LibrdkafkaGroupReader(group | self._config, topic, events)

    def writer(self, limits: Sequence[int]) -> Writer:
        return LibrdkafkaWriter(self._config, limits)

    def transactions(self, limits: Sequence[int]) -> Transactions:
        return LibrdkafkaTransactions(self._config, limits, self._settings.group_id)

    def close(self) -> None:
        """The clients end with their last reference, which another thread may still hold."""

    def _describe(self, kind: Any, name: str) -> dict[str, str]:
        asked = self._admin.describe_configs([ConfigResource(kind, name)], request_timeout=REQUEST_SECONDS)
        found = self._await(asked, f"read the configuration of {name}", *_NOT_SHOWN)
        return {key: it.value for entries in found.values() for key, it in entries.items() if it.value is not None}

    def _offsets(self, topic: Topic, which: Any) -> Offsets:
        wanted = {TopicPartition(topic.name, it): which for it in topic.partitions}
        asked = self._admin.list_offsets(
            wanted, isolation_level=IsolationLevel.READ_COMMITTED, request_timeout=REQUEST_SECONDS
        )
        return {
            it.partition: found.offset for it, found in self._await(asked, f"list the offsets of {topic.name}").items()
        }

    def _await(self, asked: Mapping[Any, Future[Any]], action: str, *harmless: int) -> dict[Any, Any]:
        """The answers, or none if the error is a `harmless` one."""
        with self._asking(action, *harmless):
            return {key: future.result(2 * REQUEST_SECONDS) for key, future in asked.items()}
        return {}

    @contextmanager
    def _asking(self, action: str, *harmless: int) -> Iterator[None]:
        try:
            yield
            return
        except TimeoutError:
            error = KafkaError(KafkaError._TIMED_OUT)
        except KafkaException as exception:
            error = exception.args[0]
        finally:
            self._admin.poll(0)
            told = [it.error() for it in self._offsets_client.consume(_MAX_ERRORS, 0)]  # a refused group only times out
        if error.code() in harmless:
            return
        if any(it and it.code() in _FORBIDDEN for it in (error, *told)):
            raise forbidden(f"us to {action}")
        raise unreachable(self._settings, self._causes[0]) if error.code() in _UNREACHABLE else failure(action, error)
