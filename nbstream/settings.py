"""Settings: a TOML file, overridden by NBSTREAM_<SECTION>__<KEY> variables."""

import tomllib
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, FilePath, SecretStr, StringConstraints, field_validator, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from nbstream.errors import SettingsError
from nbstream.model.settings import Duration, ModelSettings, Section, dotted_table, from_text
from nbstream.offsets import OffsetRange, merged, parse_range

_PREFIX = "nbstream_"
_RESULT_KEYS = {"id", "label", "confidence", "scores", "trained", "partition", "offset", "explanation"}
_DEFAULT_REASONS = 5

Name = Annotated[str, StringConstraints(min_length=1)]
TopicName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._-]{1,249}$")]


def _as_list(value: object) -> object:
    value = from_text(value)
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


class KafkaSettings(Section):
    bootstrap_servers: Annotated[list[Name], BeforeValidator(_as_list), Field(min_length=1)] = ["localhost:9092"]
    group_id: Name = "nbstream"
    client: Literal["auto", "kafka-python", "librdkafka"] = "auto"
    guarantee: Literal["at-least-once", "exactly-once"] = "at-least-once"
    session_timeout: Duration = Field(default=timedelta(seconds=30), ge=timedelta(seconds=1), le=timedelta(minutes=5))
    startup_timeout: Duration = timedelta(seconds=20)
    score_from: Literal["earliest", "latest"] = "earliest"
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    sasl_username: Name | None = None
    sasl_password: SecretStr | None = None
    sasl_password_file: FilePath | None = None
    ssl_cafile: FilePath | None = None
    ssl_certfile: FilePath | None = None
    ssl_keyfile: FilePath | None = None
    ssl_password: SecretStr | None = None
    ssl_password_file: FilePath | None = None
    ssl_check_hostname: bool = True
    options: Annotated[dict[str, bool | int | float | str], BeforeValidator(dotted_table)] = Field(
        default={}, repr=False
    )

    @field_validator("security_protocol", "sasl_mechanism", mode="before")
    @classmethod
    def _upper(cls, value: object) -> object:
        return value.upper() if isinstance(value, str) else value

    @field_validator("bootstrap_servers")
    @classmethod
    def _addresses(cls, servers: list[str]) -> list[str]:
        for server in servers:
            port = server.rpartition("]")[2].partition(":")[2] or "9092"
            if not port.isdecimal() or not 0 < int(port) < 65_536:
                raise ValueError("write each server as host:port, with commas between them")
        return servers

    @model_validator(mode="after")
    def _security_is_in_use(self) -> Self:
        for layer in ("SASL", "SSL"):
            unused = sorted(key for key in self.model_fields_set if key.startswith(layer.lower()))
            if unused and layer not in self.security_protocol:
                raise ValueError(f"{unused[0]} is set, but security_protocol {self.security_protocol} has no {layer}")
        has_login = self.sasl_username and (self.sasl_password or self.sasl_password_file)
        if "SASL" in self.security_protocol and not has_login and not any(it.startswith("sasl") for it in self.options):
            raise ValueError("SASL needs sasl_username, and sasl_password or sasl_password_file")
        if self.ssl_keyfile and not self.ssl_certfile:
            raise ValueError("ssl_keyfile needs ssl_certfile")
        return self

    def password(self, layer: Literal["sasl", "ssl"]) -> str | None:
        if file := getattr(self, f"{layer}_password_file"):
            return _read(file).rstrip("\r\n")
        secret: SecretStr | None = getattr(self, f"{layer}_password")
        return None if secret is None else secret.get_secret_value()


class TopicSettings(Section):
    train: TopicName = "nbstream.train"
    score: TopicName = "nbstream.score"
    output: TopicName = "nbstream.results"
    dead_letter: TopicName = "nbstream.dead-letters"
    create: bool = False
    allow_compaction: bool = False

    @model_validator(mode="after")
    def _no_loops(self) -> Self:
        if {self.train, self.score} & {self.output, self.dead_letter}:
            raise ValueError("the worker would read its own output: give output and dead_letter topics of their own")
        return self

    @property
    def by_setting(self) -> dict[str, str]:
        return {key: getattr(self, key) for key in ("train", "score", "output", "dead_letter")}


class EventSettings(Section):
    features: Name = "features"
    label: Name = "label"
    id: Name = "id"
    weight: Name | None = None
    max_weight: float = Field(default=1000, gt=0)

    @property
    def is_flat(self) -> bool:
        return self.features == "."

    def paths(self) -> dict[str, str | None]:
        """In a flat event, `weight` is an ordinary feature unless the setting names it."""
        weight = self.weight or (None if self.is_flat else "weight")
        return {"features": self.features, "label": self.label, "id": self.id, "weight": weight}


class TrainingSettings(Section):
    skip: Annotated[list[Annotated[OffsetRange, BeforeValidator(parse_range)]], BeforeValidator(_as_list)] = []

    @field_validator("skip")
    @classmethod
    def _one_spelling(cls, ranges: list[OffsetRange]) -> list[OffsetRange]:
        return merged(ranges)


class SnapshotSettings(Section):
    location: Name = "./snapshots"
    interval: Duration = Field(default=timedelta(seconds=30), gt=timedelta(0))
    keep: int = Field(default=5, ge=1)
    seed: Name | None = None


class HttpSettings(Section):
    host: Name = "127.0.0.1"
    port: int = Field(default=9464, ge=0, le=65_535)
    liveness_timeout: Duration = Field(default=timedelta(seconds=60), gt=timedelta(0))


class OutputSettings(Section):
    top: int = Field(default=10, ge=1)
    min_confidence: float = Field(default=0.0, ge=0, le=1)
    explain: int = Field(default=0, ge=0)
    include: Annotated[list[Name], BeforeValidator(_as_list)] = []

    @field_validator("explain", mode="before")
    @classmethod
    def _switch_or_number(cls, value: object) -> object:
        return {"true": _DEFAULT_REASONS, "false": 0}.get(str(value).lower(), value)

    @field_validator("include")
    @classmethod
    def _no_clashes(cls, paths: list[str]) -> list[str]:
        if clashes := _RESULT_KEYS.intersection(paths):
            raise ValueError(f"a result has its own {min(clashes)!r}")
        return paths


class Settings(Section):
    kafka: KafkaSettings = KafkaSettings()
    topics: TopicSettings = TopicSettings()
    events: EventSettings = EventSettings()
    training: TrainingSettings = TrainingSettings()
    snapshots: SnapshotSettings = SnapshotSettings()
    http: HttpSettings = HttpSettings()
    model: ModelSettings = ModelSettings()
    output: OutputSettings = OutputSettings()


class _Variables(Settings, BaseSettings):
    """How variables name the settings. Values stay text, so that validation words every error."""

    model_config = SettingsConfigDict(
        env_prefix=_PREFIX, env_nested_delimiter="__", env_nested_max_split=1, enable_decoding=False
    )


def load_settings(file: Path | None, environment: Mapping[str, str]) -> Settings:
    try:
        values: dict[str, Any] = tomllib.loads(_read(file)) if file else {}
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{file} is not valid TOML: {error}") from None
    for section, keys in _from_variables(environment).items():
        if isinstance(table := values.setdefault(section, {}), dict):
            table |= keys
    return Settings.parse(values)


def _from_variables(environment: Mapping[str, str]) -> dict[str, Any]:
    source = EnvSettingsSource(_Variables)
    # An empty variable is not a setting, nor is one without `__`, such as those that Kubernetes sets for a service.
    source.env_vars = {name.lower(): value for name, value in environment.items() if "__" in name and value}
    named = (it.removeprefix(_PREFIX).partition("__")[0] for it in source.env_vars if it.startswith(_PREFIX))
    return {section: {} for section in named} | source()  # pydantic-settings would pass over a misspelt section


def _read(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig")
    except OSError as error:
        raise SettingsError(f"cannot read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{file} is not UTF-8: save it as UTF-8") from None
