"""The parameters that several routes share, and the reading of those that FastAPI doesn't see."""

from collections.abc import Collection
from typing import Any
from urllib.parse import parse_qs

from pydantic import BaseModel, ConfigDict, Field

from models.errors import UnknownOptionError
from models.names import quote, suggest
from service.api.fields import Fields, only_value
from service.errors import Parsed, validate
from service.registry.events import NOTE, Note
from service.registry.names import REF_PATTERN
from service.registry.paging import Paging
from service.tables import ReadOptions

PREFIX = "/api/v1"
MODEL_PREFIX = f"{PREFIX}/models/{{name}}"
MOST_WAIT_SECONDS = 86_400


class Parameters(BaseModel):
    """A misspelt parameter is refused: ignoring `verison=2` would answer from the wrong version."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Paged(Parameters):
    limit: int = Field(default=100, ge=1, le=1000, description="The most items on a page.")
    cursor: str | None = Field(default=None, description="The `next` of the page before.")

    @property
    def paging(self) -> Paging:
        return Paging(self.limit, self.cursor or None)


class Searched(Paged):
    search: str = Field(
        default="", max_length=200, description="Only the items that hold each of these words, in any case."
    )

    @property
    def paging(self) -> Paging:
        return Paging(self.limit, self.cursor or None, self.search)


class Waited(Parameters):
    wait: float = Field(
        default=0, ge=0, le=MOST_WAIT_SECONDS, description="Seconds to wait for the job to end."
    )


class Noted(Parameters):
    note: Note | None = Field(default=None, description=NOTE)


class Versioned(Parameters):
    version: str | None = Field(
        default=None,
        json_schema_extra={"pattern": REF_PATTERN},
        description="A number, an alias or `latest`. By default `production` if set, else `latest`.",
    )


def parse_fields(query: bytes) -> Fields:
    return parse_qs(query.decode(errors="replace"), keep_blank_values=True)


def take_parameters(shape: type[Parsed], fields: Fields) -> Parsed:
    """Remove from `fields` those that `shape` has, and validate them."""
    values: dict[str, Any] = {}
    for name, field in shape.model_fields.items():
        if texts := fields.pop(name, None):
            values[name] = texts if field.annotation == list[str] else only_value(name, texts)
    return validate(shape, values)


def take_read_options(*sources: dict[str, Any]) -> ReadOptions:
    """Remove the read options from each of `sources`, and validate them."""
    names = ReadOptions.model_fields
    return ReadOptions.parse(
        {name: source.pop(name) for source in sources for name in names if name in source}
    )


def refuse_unknown(given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            advice = suggest(name, known) or f" It takes {', '.join(known)}."
            raise UnknownOptionError(f"This route has no option {quote(name)}.{advice}")
