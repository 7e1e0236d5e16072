"""What an operator can set. Each field is the variable `FITSERVE_<NAME>` of docs/operations.md."""

import difflib
import ipaddress
import os
import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    NonNegativeInt,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from models.limits import Limits
from service.errors import StartupError
from service.keys import Key

DEFAULT_PORT = 8000
MOST_JSON_DEPTH = 200
"""Where the parser of request bodies stops."""


def _split(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not (items := value.replace(",", " ").split()):
        raise ValueError("it holds only separators")
    return items


def _check_origin(origin: str) -> str:
    if not re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[^/*?#]+/?", origin.lower()):
        raise ValueError(f"{origin!r} is neither * nor an origin such as https://app.example.com")
    return origin.lower().removesuffix("/")


def _check_host(name: str) -> str:
    if not re.fullmatch(r"[\w.-]+", name):
        raise ValueError(f"{name!r} is not a host name such as models.example.com, with no scheme or port")
    return name.lower()


def _require_extra(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise ValueError(f"it needs the extra `{extra}`. Install fitserve[{extra}]")


def is_loopback_name(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


Keys = Annotated[list[SecretStr], NoDecode, BeforeValidator(_split)]
Origins = Annotated[list[Annotated[str, AfterValidator(_check_origin)]], NoDecode, BeforeValidator(_split)]
Hosts = Annotated[list[Annotated[str, AfterValidator(_check_host)]], NoDecode, BeforeValidator(_split)]
Size = Annotated[ByteSize, Field(gt=0)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FITSERVE_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(DEFAULT_PORT, ge=0, le=65535)
    home: Path = Path("fitserve-data")
    workers: PositiveInt = 1
    database_url: SecretStr | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["text", "json"] = "text"
    access_log: bool = False
    model_cache_size: Size = ByteSize(10**9)
    drain_seconds: int = Field(15, ge=1, le=86_400)
    retention_days: float | None = Field(None, gt=0, le=36_500)
    pin_first_version: bool = False
    log_buffer_size: Size = ByteSize(64 * 10**6)
    max_log_size: Size = ByteSize(10 * 10**9)

    admin_keys: Keys = []
    read_keys: Keys = []
    predict_keys: Keys = []
    # A setting of their own, since any text, `alice:admin:x` included, is a whole key in the others.
    named_keys: Keys = []
    admin_keys_file: Path | None = None
    read_keys_file: Path | None = None
    predict_keys_file: Path | None = None
    named_keys_file: Path | None = None
    no_auth: bool = False
    allowed_hosts: Hosts = []
    cors_origins: Origins = []

    train_workers: NonNegativeInt = 2
    train_threads: PositiveInt | None = None
    train_memory: Size | None = None
    worker_idle_seconds: Seconds = 300
    job_lease_seconds: float = Field(15, ge=1, le=86_400)
    max_job_attempts: PositiveInt = 3
    dask_scheduler: str | None = None
    dask_min_rows: NonNegativeInt = 2_000_000
    dask_timeout_seconds: Seconds = 30

    max_upload_size: Size = ByteSize(20 * 10**9)
    max_json_size: Size = ByteSize(256 * 10**6)
    max_json_depth: int = Field(32, ge=4, le=MOST_JSON_DEPTH)
    max_predict_size: Size = ByteSize(64 * 10**6)
    max_predict_backlog: Size = ByteSize(256 * 10**6)
    max_request_memory: Size | None = None
    max_predict_rows: PositiveInt = 100_000
    max_predict_values: PositiveInt = 10_000_000
    max_columns: PositiveInt = 20_000
    max_terms: PositiveInt = Limits().max_terms
    max_classes: PositiveInt = Limits().max_classes
    max_queued_jobs: PositiveInt = 1_000
    max_job_seconds: Seconds = 86_400
    max_job_memory: Size | None = None
    upload_idle_seconds: Seconds = 300
    download_idle_seconds: Seconds = 300
    header_seconds: Seconds = 60
    max_header_size: Size = ByteSize(2**18)
    max_connections: PositiveInt = 10_000

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, value: object) -> object:
        # Kubernetes sets FITSERVE_PORT=tcp://... in every pod that can see a Service called fitserve.
        return DEFAULT_PORT if isinstance(value, str) and value.startswith("tcp://") else value

    @field_validator("log_level", "log_format", mode="before")
    @classmethod
    def _ignore_case(cls, value: str) -> str:
        return value.lower()

    @field_validator("database_url")
    @classmethod
    def _check_database(cls, value: SecretStr | None) -> SecretStr | None:
        """Hosting services give URLs that start with postgres://, which SQLAlchemy doesn't know."""
        if value is None:
            return None
        url = re.sub("^postgres(ql)?://", "postgresql+psycopg://", value.get_secret_value())
        if not url.startswith("postgresql+psycopg://"):
            raise ValueError("it must be like postgresql://user:password@host/database")
        _require_extra("psycopg", "postgres")
        return SecretStr(url)

    @field_validator("dask_scheduler")
    @classmethod
    def _check_dask(cls, value: str | None) -> str | None:
        if value is not None:
            _require_extra("distributed", "dask")
        return value

    @field_validator("home")
    @classmethod
    def _make_absolute(cls, value: Path) -> Path:
        return value.expanduser().resolve()

    @property
    def model_limits(self) -> Limits:
        return Limits(max_terms=self.max_terms, max_classes=self.max_classes)

    @property
    def has_keys(self) -> bool:
        return bool(self.admin_keys or self.read_keys or self.predict_keys or self.named_keys)

    def list_keys(self, salt: str) -> list[Key]:
        """From the weakest role to the strongest, then those with names."""
        unnamed = {"predict": self.predict_keys, "read": self.read_keys, "admin": self.admin_keys}
        return [
            *(Key.unnamed(role, key.get_secret_value(), salt) for role in unnamed for key in unnamed[role]),
            *(Key.parse(entry.get_secret_value()) for entry in self.named_keys),
        ]

    @property
    def is_loopback(self) -> bool:
        return is_loopback_name(self.host)


def load_settings(flags: Mapping[str, Any]) -> Settings:
    """The flags given, then the environment, then the defaults."""
    try:
        settings = Settings(**flags)
    except ValidationError as error:
        faults = [
            f"FITSERVE_{str(item['loc'][0]).upper()} is not valid: {item['msg'].removeprefix('Value error, ')}."
            for item in error.errors()
        ]
        raise StartupError(" ".join(faults)) from None
    for role in ("admin_keys", "read_keys", "predict_keys", "named_keys"):
        if file := getattr(settings, f"{role}_file"):
            keys = [*getattr(settings, role), *_read_keys(file, f"FITSERVE_{role.upper()}_FILE")]
            settings = settings.model_copy(update={role: keys})
    _check_named_keys(settings)
    if settings.no_auth and settings.has_keys:
        raise StartupError("Keys are set, and so is --no-auth. Remove one or the other.")
    return settings


def misspelt_variables() -> dict[str, str]:
    """Variables that are nearly settings, each with the setting. Clients and Kubernetes set others."""
    known = [name.upper() for name in Settings.model_fields]
    given = [name.removeprefix("FITSERVE_") for name in os.environ if name.startswith("FITSERVE_")]
    return {
        f"FITSERVE_{name}": f"FITSERVE_{nearest[0]}"
        for name in given
        if name not in known and (nearest := difflib.get_close_matches(name, known, 1, 0.85))
    }


def _check_named_keys(settings: Settings) -> None:
    unnamed = {
        key.get_secret_value() for key in (*settings.admin_keys, *settings.read_keys, *settings.predict_keys)
    }
    named: dict[str, Key] = {}
    for place, entry in enumerate(settings.named_keys, 1):
        try:
            key = Key.parse(entry.get_secret_value())
            if key.secret in unnamed or named.setdefault(key.secret, key) != key:
                raise ValueError(
                    "its key is also set under another name or role, or without a name. Set it once"
                )
        except ValueError as error:
            raise StartupError(
                f"Entry {place} of FITSERVE_NAMED_KEYS and its file is not valid: {error}."
            ) from None


def _read_keys(file: Path, variable: str) -> list[SecretStr]:
    """A file that gives no key stops the server, which might otherwise start open."""
    try:
        keys = file.expanduser().read_text("utf-8-sig").replace(",", " ").split()
    except (OSError, UnicodeDecodeError) as error:
        # The value is not repeated, in case it is a key that was put in the wrong variable.
        cause = error.strerror if isinstance(error, OSError) else "It is not UTF-8"
        raise StartupError(f"Can't read the file that {variable} names. {cause}.") from None
    if not keys:
        raise StartupError(f"The file that {variable} names holds no key. Put one on each line.")
    if any(key.startswith("#") for key in keys):
        raise StartupError(
            f"The file that {variable} names has a comment, whose words would be keys. Remove it."
        )
    return [SecretStr(key) for key in keys]
