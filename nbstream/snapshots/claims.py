"""A location belongs to the first group that writes a snapshot there. A small file, named for the group, says so."""

import hashlib
import secrets

from nbstream.errors import NbstreamError
from nbstream.snapshots.locations import Location

_PREFIX = ".group-"


def check_writable(location: Location, group: str) -> None:
    """Raises unless this group could write there. Claims nothing."""
    probe = f".probe-{secrets.token_hex(4)}"
    location.write(probe, [memoryview(b"probe")])
    location.delete(probe)
    _refuse_other_claims(location, group, location.names())


def claim(location: Location, group: str, names: list[str]) -> None:
    """`names` is a fresh listing. Of two groups that claim at the same moment, at least one sees the other."""
    _refuse_other_claims(location, group, names)
    if any(it.startswith(_prefix(group)) for it in names):
        return
    name = _prefix(group) + secrets.token_hex(4)  # some stores fail when replicas write one name at once
    location.write(name, [memoryview(group.encode())])
    try:
        _refuse_other_claims(location, group, location.names())
    except NbstreamError:
        location.delete(name)
        raise


def _prefix(group: str) -> str:
    return f"{_PREFIX}{hashlib.sha256(group.encode()).hexdigest()[:12]}-"


def _refuse_other_claims(location: Location, group: str, names: list[str]) -> None:
    if other := next((it for it in names if it.startswith(_PREFIX) and not it.startswith(_prefix(group))), None):
        owner = bytes(location.read(other) or b"").decode(errors="replace")
        raise NbstreamError(
            f"the snapshot location {location} belongs to the group {owner}, not {group}. Fix kafka.group_id, or set "
            "snapshots.location to a new place; `nbstream recover --from OLD_LOCATION` copies the model there"
        )
