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
