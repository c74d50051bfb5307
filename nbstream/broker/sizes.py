"""Keeping records and batches under a topic's size limit: one that is over it can kill an idempotent producer."""

from collections.abc import Sequence

from nbstream.broker.interface import Cluster, Headers

_ASSUMED_LIMIT_BYTES = 1_000_000  # below the default of Kafka, and of Azure Event Hubs, which does not show it
_REQUEST_SHARE = 0.98  # of a request that is left for records
MAX_LIMIT_BYTES = 64 << 20
_MAX_BATCH_BYTES = 512 << 10
_HEADER_OVERHEAD_BYTES = 10
RECORD_OVERHEAD_BYTES = 128  # the framing of a batch that holds one record


def size_limit(cluster: Cluster, topic: str) -> int:
    limit = int(cluster.topic_config(topic).get("max.message.bytes", _ASSUMED_LIMIT_BYTES))
    if cluster.max_request_bytes:
        limit = min(limit, int(_REQUEST_SHARE * cluster.max_request_bytes))
    return min(limit, MAX_LIMIT_BYTES)


def batch_bytes(limits: Sequence[int]) -> int:
    return min(_MAX_BATCH_BYTES, *(limit - RECORD_OVERHEAD_BYTES for limit in limits))


def record_size(value: bytes | None, key: bytes | None, headers: Headers | None) -> int:
    in_headers = sum(_HEADER_OVERHEAD_BYTES + len(name.encode()) + len(it or b"") for name, it in headers or ())
    return RECORD_OVERHEAD_BYTES + len(value or b"") + len(key or b"") + in_headers
