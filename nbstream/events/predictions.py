"""What the model says about a batch."""

from dataclasses import dataclass, field

from nbstream.events.batch import Errors
from nbstream.jit import Array, record_type

# Its value is a span of the batch's text; a pair of fields has a second one.
REASON = record_type(
    contribution="f8", name="i4", detail="i4", start="i4", stop="i4", second_start="i4", second_stop="i4"
)


@dataclass(slots=True)
class Explanations:
    """The values that moved each event's best class ahead of its second best, strongest first."""

    names: list[str]  # of fields and pairs
    reasons: Array  # REASON
    bounds: Array  # event i has the reasons from bounds[i] up to bounds[i + 1]


@dataclass(slots=True)
class Predictions:
    """A row for each event. Those of events that were not scored mean nothing."""

    classes: tuple[str, ...]
    scores: Array  # events × classes
    top_classes: Array  # events × top, best first
    top_scores: Array
    trained: int
    values: int  # categories, numbers and words in the events
    unseen_values: int
    explanations: Explanations | None = None


@dataclass(slots=True)
class LearningResult:
    """The lists hold the events that were scored, each before the model learned it."""

    errors: Errors = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    predictions: list[str | None] = field(default_factory=list)  # None while the model knows no class
    confidences: list[float] = field(default_factory=list)
    true_scores: list[float] = field(default_factory=list)  # the score of the true class
