"""Every error that nbstream raises on purpose. Each message names the cause and, where there is one, the cure."""


class NbstreamError(Exception):
    """Stop and tell the user."""


class SettingsError(NbstreamError, ValueError):
    """A setting is unknown or has an unusable value."""


class BadEventError(NbstreamError, ValueError):
    """Set this event aside and go on. `reason` is a short fixed code."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason

    def __str__(self) -> str:
        return str(self.args[1])


class SnapshotError(NbstreamError):
    """A snapshot cannot be used."""


class DamagedSnapshotError(SnapshotError):
    """Fall back to the snapshot before."""


class StorageError(NbstreamError):
    """The snapshot location did not answer or refused: try again later."""


class BrokerError(NbstreamError):
    """Kafka did not answer or refused: try again later."""


class MissingExtraError(NbstreamError):
    """An optional dependency is not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(f'{feature} needs the "{extra}" extra: run pip install ".[{extra}]" in your nbstream clone')
