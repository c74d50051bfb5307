"""Whether a snapshot can follow the worker's settings. The model converts what it can as it is loaded."""

from typing import Any

from nbstream.broker.interface import Offsets
from nbstream.offsets import below, between, listed, merged, without
from nbstream.settings import Settings
from nbstream.snapshots.format import Snapshot
from nbstream.snapshots.source import Source


def cannot_follow(snapshot: Snapshot, settings: Settings) -> str | None:
    """Why the counts of some fields would be lost. Only `recover --from` accepts that."""
    reasons = [reset_fields(snapshot, settings), renamed_fields(snapshot.source, settings)]
    return "; ".join(filter(None, reasons)) or None


def reset_fields(snapshot: Snapshot, settings: Settings) -> str | None:
    by_reason: dict[str, list[str]] = {}
    for field, reason in snapshot.conflicts(settings.model).items():
        by_reason.setdefault(reason, []).append(field)
    return "; ".join(f"{', '.join(fields)} ({reason})" for reason, fields in by_reason.items()) or None


def renamed_fields(source: Source | None, settings: Settings) -> str | None:
    """Fields are named from `events.features` down, so moving that path up or down renames them."""
    before, after = source and source.events.get("features"), settings.events.features
    if not before or before == after:
        return None
    if "." in (before, after) or after.startswith(f"{before}.") or before.startswith(f"{after}."):
        return f"events.features is {after!r}, not {before!r}, so the same events get other field names"
    return None


def needs_replay(snapshot: Snapshot, source: Source, settings: Settings, starts: Offsets) -> str | None:
    """Why the model must go back to before this snapshot: counts cannot be taken apart again."""
    if learned := without(below(settings.training.skip, source.offsets), source.left_out):
        return f"training.skip lists {listed(learned)}, which the model has learned"
    no_longer_listed = without(below(source.training_skip, source.offsets), settings.training.skip + source.skips)
    if wanted := without(no_longer_listed, between({}, starts)):
        return f"training.skip no longer lists {listed(wanted)}, which the model has left out"
    return undone_aliases(snapshot, settings)


def undone_aliases(snapshot: Snapshot, settings: Settings) -> str | None:
    before: dict[str, Any] = snapshot.settings.shaping().get("aliases", {})
    after: dict[str, Any] = settings.model.shaping().get("aliases", {})
    for old, new in before.items():
        if after.get(old, old) not in (new, after.get(new, new)):
            return f"model.aliases no longer maps {old!r} to {new!r}, as the model has done"
    return None


def following(source: Source, settings: Settings, starts: Offsets) -> Source:
    """The source of a model that goes on under these settings, past whatever the topic no longer holds."""
    skip = settings.training.skip
    offsets = source.offsets | {it: max(source.offsets.get(it, 0), start) for it, start in starts.items()}
    unlearned = between(source.offsets, offsets) + below(source.training_skip, source.offsets)
    skips = merged(source.skips + without(unlearned, skip))
    changes = {"events": settings.events.paths(), "paths_since": paths_since(source, settings), "offsets": offsets}
    return source.model_copy(update=changes | {"skips": skips, "training_skip": skip})


def paths_since(source: Source, settings: Settings) -> Offsets:
    """Events before these offsets may have another shape, and so become dead letters if they are read again."""
    return source.paths_since if source.events == settings.events.paths() else source.offsets
