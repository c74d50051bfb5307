"""The snapshot file.

    "nbstream" | version: u32 | header length: u64 | JSON header | the columns' bytes | SHA-256 of all that

Numbers are little-endian. Every version keeps the first two fields and the checksum, so that a newer
file can be told from a damaged one.
"""

import hashlib
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
from numpy.lib.format import descr_to_dtype

from nbstream.errors import DamagedSnapshotError, SettingsError, SnapshotError
from nbstream.model.model import Model
from nbstream.model.settings import ModelSettings
from nbstream.model.state import State
from nbstream.snapshots.migrations import MIGRATIONS
from nbstream.snapshots.source import Source

VERSION = 2
MAGIC = b"nbstream"
_PREAMBLE = struct.Struct("<8sIQ")
_CHECKSUM_BYTES = 32


@dataclass(frozen=True)
class Snapshot:
    state: State
    settings: ModelSettings
    source: Source | None = None  # None for a model learned from files or through the Python API

    @classmethod
    def of(cls, model: Model, source: Source | None = None) -> "Snapshot":
        return cls(model.capture()(), model.settings, source)

    def conflicts(self, settings: ModelSettings) -> dict[str, str]:
        """The fields whose counts cannot follow these settings, each with the reason."""
        with _as_damage("its model is malformed"):
            return Model.conflicts(self.state, self.settings, settings)

    def model(self, settings: ModelSettings | None = None) -> Model:
        """Under other `settings`, the fields that are in conflict with them lose their counts."""
        with _as_damage("its model is malformed"):
            return Model.from_state(self.state, self.settings, settings or self.settings)


def encode(snapshot: Snapshot) -> list[memoryview]:
    """The file, in pieces that share the state's memory."""
    settings, defaults, columns = snapshot.settings.plain(), ModelSettings().plain(), snapshot.state.columns
    header = orjson.dumps(
        {
            # A release that lacks a setting can still open a snapshot that has it at its default.
            "settings": {key: it for key, it in settings.items() if it != defaults[key]},
            "default_settings": {key: it for key, it in settings.items() if it == defaults[key]},
            "source": snapshot.source and snapshot.source.model_dump(mode="json"),
            "model": snapshot.state.members,
            "arrays": {name: [it.dtype.str, it.shape] for name, it in columns.items()},
        }
    )
    pieces = [memoryview(_PREAMBLE.pack(MAGIC, VERSION, len(header)) + header)]
    pieces += (column.reshape(-1).view(np.uint8).data for column in columns.values())
    checksum = hashlib.sha256()
    for piece in pieces:
        checksum.update(piece)
    return [*pieces, memoryview(checksum.digest())]


def decode(data: bytes | memoryview) -> Snapshot:
    body, checksum = memoryview(data)[:-_CHECKSUM_BYTES], data[-_CHECKSUM_BYTES:]
    if data[: len(MAGIC)] != MAGIC:
        raise DamagedSnapshotError("it is not an nbstream snapshot")
    if len(body) < _PREAMBLE.size or hashlib.sha256(body).digest() != checksum:
        raise DamagedSnapshotError("its checksum is wrong: it was cut short or changed")
    _, version, header_bytes = _PREAMBLE.unpack_from(body)
    if version > VERSION:
        raise SnapshotError(f"its format ({version}) is newer than this nbstream reads ({VERSION}): upgrade nbstream")
    with _as_damage("its header is malformed"):
        at = _PREAMBLE.size + header_bytes
        header, columns = orjson.loads(body[_PREAMBLE.size : at]), {}
        for name, (description, shape) in header["arrays"].items():
            columns[name] = np.frombuffer(body, descr_to_dtype(description), math.prod(shape), at).reshape(shape)
            at += columns[name].nbytes
        for older in range(version, VERSION):
            header, columns = MIGRATIONS[older](header, columns)
        source = None if header.get("source") is None else Source.model_validate(header["source"])
        return Snapshot(State(header["model"], columns), _settings(header), source)


def _settings(header: dict[str, Any]) -> ModelSettings:
    known = ModelSettings.model_fields
    if unknown := header["settings"].keys() - known.keys():
        raise SnapshotError(f"it has the setting model.{min(unknown)}, which this nbstream lacks: upgrade nbstream")
    defaults = {key: it for key, it in header.get("default_settings", {}).items() if key in known}
    try:
        return ModelSettings.parse(defaults | header["settings"])
    except SettingsError as error:
        raise SnapshotError(
            f"it has a setting that this nbstream cannot use (model.{error}): upgrade nbstream"
        ) from None


@contextmanager
def _as_damage(problem: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, SyntaxError) as error:
        raise DamagedSnapshotError(problem) from error
