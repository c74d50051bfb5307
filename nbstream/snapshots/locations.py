"""Where snapshots are kept: a folder, or a bucket in object storage."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Protocol

from nbstream.errors import MissingExtraError, SettingsError, StorageError
from nbstream.snapshots.atomic import PARTIAL_SUFFIX, write_atomically

_ABANDONED_SECONDS = 3600
_REQUEST_TIMEOUT = timedelta(minutes=5)


class Location(Protocol):
    """Every method raises StorageError when the store fails."""

    def names(self) -> list[str]: ...

    def read(self, name: str) -> bytes | memoryview | None:
        """None if it has gone, as when another replica prunes it."""

    def write(self, name: str, pieces: list[memoryview]) -> None: ...

    def delete(self, name: str) -> None: ...


def location_at(address: str) -> Location:
    return Bucket(address) if "://" in address and not address.startswith("file://") else Folder(address)


class Folder:
    def __init__(self, address: str) -> None:
        self._path = Path(address.removeprefix("file://")).expanduser()

    def __str__(self) -> str:
        return str(self._path)

    @contextmanager
    def _trying(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cure = "fix the folder or change snapshots.location"
            raise StorageError(f"cannot {action} the snapshot folder {self}: {error.strerror} ({cure})") from error

    def names(self) -> list[str]:
        with self._trying("list"), suppress(FileNotFoundError):
            return [path.name for path in self._path.iterdir()]
        return []

    def read(self, name: str) -> bytes | None:
        with self._trying("read from"), suppress(FileNotFoundError):
            return (self._path / name).read_bytes()
        return None

    def write(self, name: str, pieces: list[memoryview]) -> None:
        with self._trying("write to"):
            self._path.mkdir(0o700, parents=True, exist_ok=True)
            for partial in self._path.glob(f".*{PARTIAL_SUFFIX}"):  # left by a writer that was killed
                with suppress(FileNotFoundError):
                    if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                        partial.unlink()
            write_atomically(self._path / name, pieces)

    def delete(self, name: str) -> None:
        with self._trying("delete from"):
            (self._path / name).unlink(missing_ok=True)


class Bucket:
    """Credentials and endpoints come from environment variables or the machine's identity, never from a profile."""

    def __init__(self, url: str) -> None:
        try:
            from obstore.exceptions import BaseError
            from obstore.store import from_url
        except ImportError:
            raise MissingExtraError("a snapshots.location in object storage", "object-storage") from None
        self._url, self._errors = url.rstrip("/"), (BaseError, OSError, ValueError)
        try:
            self._store = from_url(
                self._url,
                client_options={
                    "timeout": _REQUEST_TIMEOUT,
                    "connect_timeout": timedelta(seconds=3),
                    # Giving any options hides this variable from obstore.
                    "allow_http": os.environ.get("AWS_ALLOW_HTTP", "").lower() in ("true", "1"),
                },
                # This time counts from a request's start. A download that breaks after it would not be resumed.
                retry_config={"max_retries": 2, "retry_timeout": _REQUEST_TIMEOUT},
            )
        except self._errors as error:
            raise SettingsError(f"snapshots.location: {_first_line(error)}") from error

    def __str__(self) -> str:
        return self._url

    @contextmanager
    def _trying(self, action: str) -> Iterator[None]:
        try:
            yield
        except self._errors as error:
            raise StorageError(f"cannot {action} the snapshot location {self}: {_first_line(error)}") from error

    def names(self) -> list[str]:
        with self._trying("list"):
            return [it["path"] for it in self._store.list_with_delimiter()["objects"]]

    def read(self, name: str) -> memoryview | None:
        with self._trying("read from"), suppress(FileNotFoundError):
            return memoryview(self._store.get(name).bytes())
        return None

    def write(self, name: str, pieces: list[memoryview]) -> None:
        with self._trying("write to"):
            self._store.put(name, iter(pieces))

    def delete(self, name: str) -> None:
        with self._trying("delete from"), suppress(FileNotFoundError):
            self._store.delete(name)


def _first_line(error: Exception) -> str:
    """obstore follows its message with a dump of the request."""
    return " ".join(str(error).partition("\n\nDebug source")[0].split())
