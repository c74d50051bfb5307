"""What both clients share: the options that users may not change, TLS files, and how failures are put."""

import re
import ssl

from nbstream.broker.interface import AccessError, Cluster
from nbstream.errors import BrokerError, NbstreamError, SettingsError
from nbstream.settings import KafkaSettings

# Matched against option names with dots for underscores, so that one list serves both clients.
_RESERVED = {
    "a delivery guarantee rests on it": (
        r"(request\.required\.)?acks|enable\.(idempotence|gapless\.guarantee|partition\.eof)|(message\.send\.max\.)?retries"
        r"|.*auto\.(commit|offset|create).*|isolation\.level|transactional\.id|group\.(instance\.id|protocol.*)"
        r"|partition\.assignment\.strategy|partitioner|check\.crcs|max\.in\.flight.*|delivery\.report\.only\.error"
        r"|.*serializer|batch\.size|default\.topic\.config|.*\.cb"
    ),
    "it has a kafka.* setting of its own": (
        r"bootstrap\.servers|metadata\.broker\.list|group\.id|session\.timeout\.ms|security\.protocol"
    ),
}
_REQUEST_LIMITS = ("message.max.bytes", "max_request_size")  # in librdkafka's and kafka-python's spelling
_MIN_REQUEST_BYTES = 100_000
_SESSION_LIMITS = ("group.min.session.timeout.ms", "group.max.session.timeout.ms")
_REFUSED = re.compile(
    r"certificate verify failed|Sasl\w*Error|SASL authentication error|Unsupported SASL", re.IGNORECASE
)


def checked_options(settings: KafkaSettings) -> dict[str, bool | int | float | str]:
    for name in settings.options:
        for reason, pattern in _RESERVED.items():
            if re.fullmatch(pattern, name.lower().replace("_", ".").removeprefix("topic.")):
                raise SettingsError(f"kafka.options may not set {name!r}: {reason}")
    return {name: value for name, value in settings.options.items() if name not in _REQUEST_LIMITS}


def request_limit(settings: KafkaSettings) -> int | None:
    """The client never sees this option: records and batches are sized to stay under it."""
    given = {name: str(settings.options[name]) for name in _REQUEST_LIMITS if name in settings.options}
    for name, value in given.items():
        if not value.isdecimal() or int(value) < _MIN_REQUEST_BYTES:
            raise SettingsError(f"kafka.options: {name} must be a number of bytes, at least {_MIN_REQUEST_BYTES}")
    return min(map(int, given.values()), default=None)


def check_session_timeout(cluster: Cluster, settings: KafkaSettings) -> None:
    """Where the broker does not show its limits, the first join raises the same error."""
    shortest, longest = (it and int(it) / 1000 for it in map(cluster.broker_config().get, _SESSION_LIMITS))
    if shortest and longest and not shortest <= settings.session_timeout.total_seconds() <= longest:
        raise session_timeout_refused(f"{shortest:g} to {longest:g} s")


def session_timeout_refused(allowed: str = "by default 6 to 1800 s") -> SettingsError:
    limits = " and ".join(_SESSION_LIMITS)
    return SettingsError(f"Kafka refuses this kafka.session_timeout: set it within the brokers' {limits} ({allowed})")


def tls_context(settings: KafkaSettings) -> ssl.SSLContext | None:
    """Verifies the broker against `ssl_cafile`, or else the system's authorities."""
    if "SSL" not in settings.security_protocol:
        return None
    try:
        context = ssl.create_default_context(cafile=settings.ssl_cafile)
    except OSError as error:
        raise SettingsError(f"kafka.ssl_cafile must be a readable PEM file of certificates: {error}") from None
    context.check_hostname = settings.ssl_check_hostname
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13 sets it; no other Kafka client does
    if settings.ssl_certfile:
        try:
            context.load_cert_chain(settings.ssl_certfile, settings.ssl_keyfile, settings.password("ssl") or "")
        except OSError as error:
            problem = "kafka.ssl_certfile, ssl_keyfile and ssl_password must make a PEM certificate and its key"
            raise SettingsError(f"{problem}: {error}") from None
    return context


def unreachable(settings: KafkaSettings, cause: str) -> NbstreamError:
    servers = ",".join(settings.bootstrap_servers)
    refusal = f"cannot log in to Kafka at {servers} ({cause}): check the kafka.sasl_* and kafka.ssl_* settings"
    if _REFUSED.search(cause):
        return AccessError(refusal)
    if settings.sasl_username and "socket disconnected" in cause:
        return BrokerError(refusal)  # kafka-python loses a refusal that arrives together with the hang-up
    cure = "check that it is up, and kafka.bootstrap_servers and kafka.security_protocol"
    return BrokerError(f"cannot reach Kafka at {servers} ({cause}): {cure}")


def forbidden(what: str) -> BrokerError:
    return BrokerError(f"Kafka's ACLs do not allow {what}: docs/operations.md lists those needed")
