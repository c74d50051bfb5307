"""A naive Bayes classifier that lives on Kafka."""

from typing import TYPE_CHECKING

from nbstream.errors import BadEventError, NbstreamError

if TYPE_CHECKING:
    from nbstream.classifier import Classifier

__all__ = ["BadEventError", "Classifier", "NbstreamError", "__version__"]
__version__ = "0.1.0"


def __getattr__(name: str) -> "type[Classifier]":
    """Import the model on first use: numba takes longer to load than `nbstream --help` may."""
    if name != "Classifier":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from nbstream.classifier import Classifier

    return Classifier
