"""Where a snapshot's model was learned from."""

from pydantic import BaseModel, NonNegativeInt


class Source(BaseModel, frozen=True):
    """The part of a training topic that a model has learned."""

    topic: str
    topic_id: str | None  # 16 bytes in hex; the embedded broker has none
    events: dict[str, str | None]  # the `events.*` settings
    offsets: dict[NonNegativeInt, NonNegativeInt]  # the next to learn, by partition
    skips: list[tuple[int, int, int]] = []  # partition, first and last offset of events never to learn
