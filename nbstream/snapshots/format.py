"""The snapshot file.

    "nbstream" | version: u32 | header length: u64 | JSON header | the arrays' bytes | SHA-256 of all that

Numbers are little-endian. Every version keeps the first two fields and the checksum, so that a newer
file can be told from a damaged one.
"""

import hashlib
import math
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from nbstream.errors import DamagedSnapshotError, SnapshotError
from nbstream.model.image import Image, model_of
from nbstream.model.model import Model
from nbstream.model.revisions import Version
from nbstream.model.settings import ModelSettings, differences
from nbstream.snapshots.source import Source

VERSION = 1
MAGIC = b"nbstream"
_PREAMBLE = struct.Struct("<8sIQ")
_CHECKSUM_BYTES = 32
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, SyntaxError)


@dataclass(frozen=True)
class Snapshot:
    image: Image
    settings: ModelSettings
    source: Source | None  # None for a model learned from files or through the Python API

    def conflicts(self, settings: ModelSettings) -> dict[str, str]:
        """The fields whose counts cannot follow these settings, each with the reason."""
        changed = differences(self.settings.shaping(), settings.shaping())
        return dict.fromkeys(self.image.facts["fields"], changed) if changed else {}

    def model(self, settings: ModelSettings | None = None) -> Model:
        try:
            return model_of(self.image, settings or self.settings)
        except _MALFORMED as error:
            raise DamagedSnapshotError("its model is malformed") from error


def encode(image: Image, source: Source | None = None) -> list[memoryview]:
    """The file, in pieces that share the image's memory."""
    header = orjson.dumps(
        {
            "model": image.facts,
            "source": source and source.model_dump(mode="json"),
            "arrays": {name: [dtype_to_descr(it.dtype), it.shape] for name, it in image.arrays.items()},
            "revisions": [(key, it.features.decode(), *it[1:]) for key, it in image.revisions],
        }
    )
    pieces = [memoryview(_PREAMBLE.pack(MAGIC, VERSION, len(header)) + header)]
    pieces += (array.reshape(-1).view(np.uint8).data for array in image.arrays.values())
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
    try:
        start = _PREAMBLE.size + header_bytes
        return _snapshot(orjson.loads(body[_PREAMBLE.size : start]), body[start:])
    except _MALFORMED as error:
        raise DamagedSnapshotError("its header is malformed") from error


def _snapshot(header: dict[str, Any], data: memoryview) -> Snapshot:
    arrays, at = {}, 0
    for name, (description, shape) in header["arrays"].items():
        arrays[name] = np.frombuffer(data, descr_to_dtype(description), math.prod(shape), at).reshape(shape)
        at += arrays[name].nbytes
    revisions = [
        (str(key), Version(features.encode(), None if label is None else str(label), float(weight), float(tick)))
        for key, features, label, weight, tick in header["revisions"]
    ]
    source = None if header["source"] is None else Source.model_validate(header["source"])
    return Snapshot(Image(header["model"], arrays, revisions), ModelSettings.parse(header["model"]["settings"]), source)
