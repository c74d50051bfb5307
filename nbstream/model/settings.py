"""The `model.*` settings, and the units and checks that every section shares."""

import difflib
import re
from collections.abc import Mapping
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

import orjson
from pydantic import BaseModel, BeforeValidator, ByteSize, ConfigDict, Field, ValidationError, model_validator

from nbstream.errors import SettingsError
from nbstream.events.checks import class_name

ID_BYTES = 96  # what remembering an id costs, without its features
_MIN_HALF_LIFE_EVENTS = 1e-4
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def _duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        value = f"{value.total_seconds():f}"
    if not (match := re.fullmatch(r"(\d{1,13}(?:\.\d+)?) ?(ms|s|m|h|d|w|)", str(value))):
        raise ValueError('write a duration such as "500ms", "30s", "5m", "12h" or "7d"')
    return timedelta(seconds=min(float(match[1]) * _SECONDS[match[2] or "s"], 1e12))


def _events_or_duration(value: object) -> float | timedelta | None:
    if value is None:
        return None
    half_life = float(str(value)) if re.fullmatch(r"\d+(\.\d+)?(e\+\d\d)?", str(value)) else _duration(value)
    if not half_life or (isinstance(half_life, float) and not _MIN_HALF_LIFE_EVENTS <= half_life < 1e99):
        raise ValueError("must be above zero; leave it out to never forget")
    return half_life


def _aliases(value: object) -> object:
    """Each old name leads straight to its last one, so applying them twice changes nothing."""
    if not isinstance(value := dotted_table(value), dict):
        return value
    steps, aliases = {class_name(old): class_name(new) for old, new in value.items()}, {}
    for old, new in steps.items():
        for _ in steps:
            new = steps.get(new, new)
        if steps.get(new, new) != new:
            raise ValueError(
                f"the new names of {old!r} go round in a circle: give one of them a name that is not in use"
            )
        if new != old:
            aliases[old] = new
    return aliases


def from_text(value: object) -> object:
    """An environment variable gives a table or a list as JSON."""
    return orjson.loads(value) if isinstance(value, str) and value.lstrip()[:1] in ("{", "[") else value


def dotted_table(value: object) -> object:
    """TOML reads the unquoted key `user.zip` as a table inside a table."""
    if not isinstance(value := from_text(value), dict):
        return value
    flat: dict[str, object] = {}
    for key, inner in value.items():
        nested = dotted_table(inner) if isinstance(inner, dict) else None
        flat |= {f"{key}.{name}": it for name, it in nested.items()} if isinstance(nested, dict) else {key: inner}
    return flat


Duration = Annotated[timedelta, BeforeValidator(_duration)]
FieldKind = Literal["category", "number", "text", "ignore"]


class Section(BaseModel):
    """A group of settings that refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: object) -> object:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(str(key), cls.model_fields, n=1)
                hint = f"did you mean {close[0]!r}?" if close else f"known: {', '.join(cls.model_fields)}"
                raise ValueError(f"unknown setting {key!r} ({hint})")
        return values

    @classmethod
    def parse(cls, values: dict[str, Any]) -> Self:
        """Validate `values`. The error never repeats a value, which may be a secret."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = (
                f"{'.'.join(map(str, problem['loc'])) or 'settings'}: {problem['msg'].removeprefix('Value error, ')}"
                for problem in error.errors()
            )
            raise SettingsError("; ".join(problems)) from None


class ModelSettings(Section):
    method: Literal["weighted", "bayes", "frequency"] = "weighted"
    alpha: float = Field(default=1.0, ge=0, le=1e9)
    fields: Annotated[dict[str, FieldKind], BeforeValidator(dotted_table)] = {}
    pairs: int = Field(default=66, ge=0, le=1000)
    half_life: Annotated[float | timedelta | None, BeforeValidator(_events_or_duration)] = None
    memory_limit: ByteSize = Field(default=ByteSize(512_000_000), ge=1_000_000, le=64_000_000_000)
    revisions: int = Field(default=0, ge=0)
    aliases: Annotated[dict[str, str], BeforeValidator(_aliases)] = {}

    @model_validator(mode="after")
    def _ids_fit(self) -> Self:
        if self.revisions > (most := max_revisions(self.memory_limit)):
            raise ValueError(
                f"memory_limit has room for the ids of {most:,} revisions: lower model.revisions, or raise the limit"
            )
        return self

    @property
    def revision_bytes(self) -> int:
        """A quarter of the limit or, if the ids need more, what leaves a sixteenth for their features."""
        return max(self.memory_limit // 4, ID_BYTES * self.revisions + self.memory_limit // 16) if self.revisions else 0

    def plain(self) -> dict[str, Any]:
        """As JSON values that `parse` reads back."""
        values = self.model_dump()
        if isinstance(self.half_life, timedelta):
            values["half_life"] = f"{self.half_life.total_seconds():f}".rstrip("0").rstrip(".") + "s"
        return values

    def shaping(self) -> dict[str, Any]:
        """The settings that decide what is counted. The others may change under a trained model."""
        free = {"alpha", "memory_limit"} if self.method == "weighted" else {"alpha", "memory_limit", "pairs"}
        return {key: value for key, value in self.plain().items() if key not in free}


def declared_kind(name: str, declarations: Mapping[str, str]) -> str | None:
    """The exact name wins, then the match with the most literal characters. An object's name covers its fields."""
    if name in declarations:
        return declarations[name]
    matches = [it for it in declarations if fnmatchcase(name, it) or name.startswith(it + ".")]
    best = max(matches, key=lambda it: (len(it) - it.count("*") - it.count("?"), it), default=None)
    return None if best is None else declarations[best]


def max_revisions(memory_limit: int) -> int:
    """So that revisions take at most half of the limit."""
    return memory_limit * 7 // 16 // ID_BYTES


def differences(before: dict[str, Any], after: dict[str, Any], prefix: str = "model.") -> str:
    """The settings that differ, in words; empty if none do."""
    changed = (key for key in before if key in after and before[key] != after[key])
    return ", ".join(f"{prefix}{key} is {after[key]!r}, not {before[key]!r}" for key in changed)
