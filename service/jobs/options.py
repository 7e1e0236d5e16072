"""What a training job is told. It keeps its options in the catalog as JSON."""

from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from models.errors import InvalidOptionError
from models.names import NameIndex
from models.spec.options import Names, Options
from service.registry.documents import Tags
from service.registry.events import NOTE, Note
from service.registry.moments import Moment
from service.registry.names import LATEST, NAME_PATTERN, PRODUCTION

MOST_DATASETS = 1000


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

    promote_if_better: bool = Field(
        False,
        description="`true` to move `alias`, by default `production`, only if the new version wins on rows "
        "that neither was trained on.",
    )

    @property
    def contested_alias(self) -> str:
        return self.alias or PRODUCTION

    @field_validator("alias")
    @classmethod
    def _refuse_latest(cls, alias: str | None) -> str | None:
        if alias == LATEST:
            raise ValueError("reserved")
        return alias

    def excluding_only(self, columns: NameIndex) -> Self:
        """`like` may repeat an exclusion that a table doesn't need. It stays in the request, for the next."""
        return self.model_copy(update={"exclude": [name for name in self.exclude if columns.find(name)]})

    def for_fit(self) -> Options:
        return Options.parse(self.model_dump(include=set(Options.model_fields), exclude_unset=True))


class Retraining(BaseModel):
    """What a training takes from earlier versions, stored datasets and the log."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    like: Annotated[str, BeforeValidator(lambda ref: str(ref) if type(ref) is int else ref)] | None = Field(
        None,
        description="A version or alias whose training and read options to repeat. Other options override them.",
    )
    unset: Names = Field([], description="A list of the options that `like` is not to repeat.")
    recalibrate: bool = Field(
        False,
        description="`true` to keep the terms of `like`, by default the serving version, and fit only a fresh "
        "calibration, threshold and intervals.",
    )
    datasets: Names = Field(
        [],
        max_length=MOST_DATASETS,
        description="A list of ids of stored tables to stack, before any other table.",
    )
    logged: bool = Field(False, description="`true` to add the logged rows that have outcomes.")
    logged_since: Moment | None = Field(
        None,
        description="With `logged`, only the rows predicted from this time on. UTC unless it has a zone.",
    )

    @property
    def has_tables(self) -> bool:
        return bool(self.datasets) or self.logged

    @model_validator(mode="after")
    def _check_tables(self) -> Self:
        if self.logged_since and not self.logged:
            raise InvalidOptionError("`logged_since` limits the logged rows. Set `logged`, or leave it out.")
        if len(set(self.datasets)) < len(self.datasets):
            raise InvalidOptionError("`datasets` names a dataset twice. Name each once.")
        return self
