"""What a training job is told. It keeps its options in the catalog as JSON."""

from typing import Annotated

from pydantic import Field, field_validator

from models.spec.options import Options
from service.registry.documents import Tags
from service.registry.events import NOTE, Note
from service.registry.names import LATEST, NAME_PATTERN


class TrainOptions(Options):
    """How to train, and how to file the result."""

    description: Annotated[str, Field(max_length=10_000)] | None = Field(
        None, description="A note to keep with the version, of up to 10,000 characters."
    )
    tags: Annotated[Tags, Field(max_length=100)] = Field(
        {},
        description="Up to 100 tags to keep with the version: a map of names to values, or a list of texts.",
    )
    note: Note | None = Field(None, description=NOTE)
    alias: Annotated[str, Field(pattern=NAME_PATTERN)] | None = Field(
        None,
        description="An alias to move to the new version: lower-case letters, digits, '_' and '-', "
        "starting with a letter. It can't be 'latest'.",
    )

    @field_validator("alias")
    @classmethod
    def _refuse_latest(cls, alias: str | None) -> str | None:
        if alias == LATEST:
            raise ValueError("reserved")
        return alias

    def for_fit(self) -> Options:
        return Options.parse(self.model_dump(include=set(Options.model_fields), exclude_unset=True))
