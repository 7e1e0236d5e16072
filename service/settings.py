"""What an operator can set. Each field is the variable `FITSERVE_<NAME>` of docs/operations.md."""

import ipaddress
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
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

from models.options import Limits
from service.errors import StartupError

DEFAULT_PORT = 8000


def _split_keys(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not (keys := value.replace(",", " ").split()):
        raise ValueError("it holds no key")
    return keys


Keys = Annotated[list[SecretStr], NoDecode, BeforeValidator(_split_keys)]
Size = Annotated[ByteSize, Field(gt=0)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FITSERVE_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(DEFAULT_PORT, ge=0, le=65535)
    home: Path = Path("fitserve-data")
    workers: PositiveInt = 1
    database_url: SecretStr | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    access_log: bool = False
    model_cache_size: Size = ByteSize(10**9)

    admin_keys: Keys = []
    read_keys: Keys = []
    predict_keys: Keys = []
    no_auth: bool = False

    train_workers: NonNegativeInt = 2
    train_threads: PositiveInt | None = None
    train_memory: Size | None = None
    job_lease_seconds: float = Field(15, ge=1)
    max_job_attempts: PositiveInt = 3

    max_upload_size: Size = ByteSize(20 * 10**9)
    max_json_size: Size = ByteSize(256 * 10**6)
    max_predict_size: Size = ByteSize(64 * 10**6)
    max_predict_rows: PositiveInt = 100_000
    max_predict_values: PositiveInt = 10_000_000
    max_columns: PositiveInt = 20_000
    max_terms: PositiveInt = Limits().max_terms
    max_classes: PositiveInt = Limits().max_classes
    max_queued_jobs: PositiveInt = 1_000

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, value: object) -> object:
        # Kubernetes sets FITSERVE_PORT=tcp://... in every pod that can see a Service called fitserve.
        return DEFAULT_PORT if isinstance(value, str) and value.startswith("tcp://") else value

    @field_validator("log_level", mode="before")
    @classmethod
    def _ignore_case(cls, value: str) -> str:
        return value.lower()

    @field_validator("home")
    @classmethod
    def _make_absolute(cls, value: Path) -> Path:
        return value.expanduser().resolve()

    @property
    def model_limits(self) -> Limits:
        return Limits(max_terms=self.max_terms, max_classes=self.max_classes)

    @property
    def has_keys(self) -> bool:
        return bool(self.admin_keys or self.read_keys or self.predict_keys)

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


def load_settings(flags: Mapping[str, Any]) -> Settings:
    """The flags given, then the environment, then the defaults."""
    try:
        settings = Settings(**flags)
    except ValidationError as error:
        faults = [
            f"FITSERVE_{str(item['loc'][0]).upper()} is not valid: {item['msg']}." for item in error.errors()
        ]
        raise StartupError(" ".join(faults)) from None
    if settings.no_auth and settings.has_keys:
        raise StartupError("Keys are set, and so is --no-auth. Remove one or the other.")
    return settings
