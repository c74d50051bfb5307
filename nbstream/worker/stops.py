"""What a worker says when it stops rather than score with a wrong model: each cause, with its cure."""

from nbstream.errors import NbstreamError, SnapshotError

_NEW_PLACE = "set snapshots.location to a new place"


def lost_events(problem: str) -> NbstreamError:
    return NbstreamError(
        f"{problem}. To keep the model and go on from what the topic holds now, {_NEW_PLACE} "
        "and run `nbstream recover --from OLD_LOCATION`"
    )


def recreated(topic: str) -> NbstreamError:
    problem = f"the topic {topic} has been recreated, or is on another cluster"
    return lost_events(f"{problem}, so the model's offsets mean nothing there")


def other_topic(learned: str, wanted: str) -> NbstreamError:
    return lost_events(
        f"the model was learned from the topic {learned}, not {wanted}: fix topics.train if that is wrong"
    )


def lost_history(group: str, topic: str, location: object) -> NbstreamError:
    return NbstreamError(
        f"history has been lost: the group {group} has run before, {topic} no longer starts at offset 0, and "
        f"{location} has no snapshot. Set snapshots.location to where the snapshots are, or run `nbstream recover` "
        "to accept the loss and learn what is left"
    )


def conflicting_settings(reason: str, *, is_seed: bool) -> SnapshotError:
    cure = "run `nbstream recover --from SEED`"
    if not is_seed:
        cure = f"{_NEW_PLACE} and run `nbstream recover --from OLD_LOCATION`"
    return SnapshotError(
        f"some counts cannot follow the settings: {reason}. Change the settings back, or {cure}, which keeps the rest"
    )


def cannot_go_back(reason: str, obstacle: str, snapshot: str | None) -> NbstreamError:
    """`snapshot` is the newest that would do, but for the obstacle."""
    cure = "`nbstream recover` to learn only what the topic holds"
    if snapshot:
        cure = f"`nbstream recover --from {snapshot}` to go on from there and accept the loss"
    return NbstreamError(
        f"{reason}, but the worker cannot go back: {obstacle}. Change the setting back, or {_NEW_PLACE} and run {cure}"
    )
