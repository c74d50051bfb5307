"""The `model.*` settings, and the units and checks that every section shares."""

import difflib
import re
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

import orjson
from pydantic import BaseModel, BeforeValidator, ByteSize, ConfigDict, Field, ValidationError, model_validator

from nbstream.errors import SettingsError

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def _duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    if not (match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(ms|s|m|h|d|w|)", str(value))):
        raise ValueError('write a duration such as "500ms", "30s", "5m", "12h" or "7d"')
    return timedelta(seconds=min(float(match[1]) * _SECONDS[match[2] or "s"], 1e12))


def _events_or_duration(value: object) -> float | timedelta | None:
    if value is None:
        return None
    half_life = float(str(value)) if re.fullmatch(r"\d+(\.\d+)?", str(value)) else _duration(value)
    if not half_life:
        raise ValueError("must be above zero; leave it out to never forget")
    return half_life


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


def differences(before: dict[str, Any], after: dict[str, Any], prefix: str = "model.") -> str:
    """The settings that differ, in words; empty if none do."""
    changed = (key for key in before if key in after and before[key] != after[key])
    return ", ".join(f"{prefix}{key} is {after[key]!r}, not {before[key]!r}" for key in changed)
