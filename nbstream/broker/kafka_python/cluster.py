"""Configuration and the admin client."""

import logging
import re
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition, errors
from kafka.admin import ConfigResource, ConfigResourceType, OffsetSpec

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
    Writer,
)
from nbstream.broker.kafka_python.calls import Config, trying
from nbstream.broker.kafka_python.network import build
from nbstream.broker.kafka_python.readers import KafkaPythonGroupReader, KafkaPythonLogReader
from nbstream.broker.kafka_python.writer import KafkaPythonWriter
from nbstream.errors import BrokerError, SettingsError
from nbstream.settings import KafkaSettings

_REQUEST_MS = int(REQUEST_SECONDS * 1000)
_UNSUPPORTED = (errors.IncompatibleBrokerVersion, errors.UnsupportedVersionError)


class _LastCause(logging.Handler):
    """A failed connection raises only a timeout. Its cause is in kafka-python's log, which ends here."""

    cause = "no answer"

    def emit(self, record: logging.LogRecord) -> None:
        if not str(record.msg).startswith("Bootstrap connection"):
            return
        for argument in record.args or ():
            # The last attempt always ends in a timeout, which says nothing new.
            if isinstance(argument, Exception) and not re.search("time[d ]*out", str(argument), re.IGNORECASE):
                self.cause = str(argument)


_last = _LastCause()
_log = logging.getLogger("kafka")
_log.setLevel(logging.WARNING)  # below this it logs passwords and records
_log.addHandler(_last)
_log.propagate = False


def _config(settings: KafkaSettings) -> Config:
    options = checked_options(settings)
    known = KafkaAdminClient.DEFAULT_CONFIG | KafkaConsumer.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG
    if unknown := options.keys() - known.keys():
        raise SettingsError(f"kafka.options: kafka-python has no option {min(unknown)!r}")
    return {
        "bootstrap_servers": settings.bootstrap_servers,
        "client_id": "nbstream",
        "security_protocol": settings.security_protocol,
        "ssl_context": tls_context(settings),
        "ssl_check_hostname": settings.ssl_check_hostname,
        "sasl_mechanism": settings.sasl_mechanism,
        "sasl_plain_username": settings.sasl_username,
        "sasl_plain_password": settings.password("sasl"),
        "request_timeout_ms": _REQUEST_MS,  # a request to a frozen broker holds up those after it
        "socket_connection_setup_timeout_ms": int(CONNECT_SECONDS * 1000),
        "socket_connection_setup_timeout_max_ms": _REQUEST_MS,
        "reconnect_backoff_max_ms": 1000,
        "metadata_max_age_ms": METADATA_AGE_MS,
        "metrics_enabled": False,
    } | options


class KafkaPythonCluster(Cluster):
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings, self._config = settings, _config(settings)
        self.max_request_bytes = request_limit(settings)
        self._client: Any = None
        self._lock = threading.Lock()

    def topic(self, name: str) -> Topic | None:
        with self._admin(f"describe the topic {name}") as admin:
            (found,) = admin.describe_topics([name])
            if found["error_code"] == errors.UnknownTopicOrPartitionError.errno:
                return None
            if found["error_code"]:
                raise errors.for_code(found["error_code"])
        topic_id = found.get("topic_id") and uuid.UUID(str(found["topic_id"])).hex
        return Topic(name, topic_id, sorted(it["partition_index"] for it in found["partitions"]))

    def start_offsets(self, topic: Topic) -> Offsets:
        return self._offsets(topic, OffsetSpec.EARLIEST)

    def end_offsets(self, topic: Topic) -> Offsets:
        return self._offsets(topic, OffsetSpec.LATEST)

    def _offsets_at(self, topic: Topic, milliseconds: int) -> Offsets:
        return self._offsets(topic, milliseconds)

    def _group_offsets(self, topic: Topic) -> Offsets:
        group = self._settings.group_id
        with self._admin(f"read the offsets of the group {group}") as admin:
            found = admin.list_group_offsets({group: [TopicPartition(topic.name, it) for it in topic.partitions]})
        return {it.partition: committed.offset for it, committed in found[group].items() if committed.offset >= 0}

    def start_group(self, topic: Topic, offsets: Offsets) -> None:
        wanted = {TopicPartition(topic.name, partition): OffsetAndMetadata(it) for partition, it in offsets.items()}
        with self._admin("set the group's offsets") as admin:
            for error in admin.alter_group_offsets(self._settings.group_id, wanted).values():
                if error not in (errors.NoError, errors.UnknownMemberIdError):
                    raise error

    def topic_config(self, name: str) -> dict[str, str]:
        return self._describe(ConfigResourceType.TOPIC, name)

    def broker_config(self) -> dict[str, str]:
        with self._admin("list the brokers") as admin:
            broker = next(it["broker_id"] for it in admin.describe_cluster()["brokers"] if not it.get("is_fenced"))
        return self._describe(ConfigResourceType.BROKER, str(broker))

    def create_topic(self, name: str, config: dict[str, str]) -> None:
        with self._admin(f"create the topic {name}") as admin, suppress(errors.TopicAlreadyExistsError):
            admin.create_topics({name: {"configs": config}})

    def log_reader(self, topic: str) -> LogReader:
        return KafkaPythonLogReader(self._config, topic)

    def group_reader(self, topic: str, events: GroupEvents) -> GroupReader:
        session_ms = int(self._settings.session_timeout.total_seconds() * 1000)
        group = {
            "group_id": self._settings.group_id,
            "session_timeout_ms": session_ms,
            "heartbeat_interval_ms": min(1000, session_ms // 4),
        }
        return KafkaPythonGroupReader(group | self._config, topic, events)

    def writer(self, limits: Sequence[int]) -> Writer:
        return KafkaPythonWriter(self._config, limits)

    def close(self) -> None:
        if self._lock.acquire(blocking=False):  # else a call is waiting for a broker that is away
            self._disconnect()
            self._lock.release()

    def _disconnect(self) -> None:
        if self._client is not None:
            self._client.close()
            self._client = None

    def _describe(self, kind: ConfigResourceType, name: str) -> dict[str, str]:
        with self._admin(f"read the configuration of {name}") as admin, suppress(*_UNSUPPORTED):
            found = admin.describe_configs([ConfigResource(kind, name)], config_filter="all")
            entries = found.get(kind.name.lower(), {}).get(name, {})
            return {key: entry["value"] for key, entry in entries.items() if entry["value"] is not None}
        return {}

    def _offsets(self, topic: Topic, which: OffsetSpec | int) -> Offsets:
        with self._admin(f"list the offsets of {topic.name}") as admin:
            wanted = {TopicPartition(topic.name, it): which for it in topic.partitions}
            return {
                it.partition: found.offset
                for it, found in admin.list_partition_offsets(wanted, "read_committed").items()
            }

    @contextmanager
    def _admin(self, action: str) -> Iterator[Any]:
        with self._lock, trying(action):
            try:
                self._client = self._client or build(KafkaAdminClient, self._config)
                yield self._client
            except (errors.TopicAuthorizationFailedError, errors.GroupAuthorizationFailedError) as error:
                raise forbidden(f"us to {action}") from error
            except BrokerError as error:
                raise unreachable(self._settings, _last.cause) from error
            except errors.KafkaError:
                self._disconnect()  # it remembers coordinators and the controller, which may have moved
                raise
