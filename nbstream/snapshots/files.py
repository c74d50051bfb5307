"""Single snapshot files on disk."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nbstream.errors import SnapshotError, StorageError
from nbstream.model.model import Model
from nbstream.snapshots.atomic import write_atomically
from nbstream.snapshots.format import MAGIC, Snapshot, decode, encode


@contextmanager
def naming(snapshot: object) -> Iterator[None]:
    """Say which snapshot an error is about."""
    try:
        yield
    except SnapshotError as error:
        raise type(error)(f"cannot use the snapshot {snapshot}: {error}") from None


def save_file(model: Model, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, encode(Snapshot.of(model)))
    except OSError as error:
        raise StorageError(f"cannot write {path}: {error.strerror}") from error


def read_file(path: Path) -> Snapshot:
    try:
        with naming(path):
            return decode(path.read_bytes())
    except OSError as error:
        raise StorageError(f"cannot read {path}: {error.strerror}") from error


def check_replaceable(path: Path) -> None:
    """A slip of the hand must not put a model in the place of the data that it came from."""
    with suppress(OSError), path.open("rb") as file:
        if file.read(len(MAGIC)) not in (MAGIC, b""):
            raise StorageError(f"{path} exists and is not a snapshot: choose another path")
