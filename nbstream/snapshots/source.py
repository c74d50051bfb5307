"""Where a snapshot's model was learned from."""

from pydantic import BaseModel, NonNegativeInt

from nbstream.offsets import OffsetRange, merged


class Source(BaseModel, frozen=True, extra="ignore"):
    """The part of a training topic that a model has learned. It is stored as JSON: a new member needs a default."""

    topic: str
    topic_id: str | None  # 16 bytes in hex; older brokers have none
    events: dict[str, str | None]  # the `events.*` paths
    offsets: dict[NonNegativeInt, NonNegativeInt]  # the next to learn, by partition
    skips: list[OffsetRange] = []  # left out for good: by `recover`, or gone from the topic before they were learned
    training_skip: list[OffsetRange] = []  # left out while the setting lists them
    paths_since: dict[NonNegativeInt, NonNegativeInt] = {}  # events before these offsets were read by other paths
    base_events: int | None = None  # what the model held before this topic, as from a seed; 0.1.0 did not record it

    @property
    def left_out(self) -> list[OffsetRange]:
        return merged(self.skips + self.training_skip)

    def has_other_id(self, topic_id: str | None) -> bool:
        """A broker upgrade gives a topic an id, and meanwhile some brokers report none. Only real ids can differ."""
        return _is_real(self.topic_id) and _is_real(topic_id) and topic_id != self.topic_id

    def with_id(self, topic_id: str | None) -> "Source":
        is_gained = _is_real(topic_id) and not _is_real(self.topic_id)
        return self.model_copy(update={"topic_id": topic_id}) if is_gained else self


def _is_real(topic_id: str | None) -> bool:
    return bool(topic_id and topic_id.strip("0"))
