"""Calling kafka-python: its errors as ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka import errors

from nbstream.broker.interface import RebalancingError
from nbstream.errors import BrokerError

Config = dict[str, Any]

_REBALANCING = (
    errors.CommitFailedError,
    errors.RebalanceInProgressError,
    errors.CoordinatorLoadInProgressError,
    errors.CoordinatorNotAvailableError,
    errors.NotCoordinatorError,
)


@contextmanager
def trying(action: str) -> Iterator[None]:
    try:
        yield
    except errors.KafkaError as error:
        raise (RebalancingError if isinstance(error, _REBALANCING) else BrokerError)(
            f"cannot {action}: {error}"
        ) from error


def build(client: Any, config: Config) -> Any:
    """A client with the options that its kind knows. One that fails to connect would leave its IO thread running."""
    networks = []

    def network(**options: object) -> object:
        networks.append(client.DEFAULT_CONFIG["kafka_client"](**options))
        return networks[-1]

    with trying("connect to Kafka"):
        try:
            return client(
                **{name: it for name, it in config.items() if name in client.DEFAULT_CONFIG}, kafka_client=network
            )
        except errors.KafkaError:
            for opened in networks:
                opened.close()
            raise
