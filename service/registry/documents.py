"""What clients are told of models and versions."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

from models.evaluation.metrics import single_numbers
from models.fitted.report import Report, Trial
from models.notices import severity_of
from models.shapes import Label, only_where_it_applies
from models.spec.presets import ModelType
from service.registry.events import ACTOR

Tags = dict[str, Label] | list[str]


PromotionOutcome = Literal["better", "first", "not_better", "not_compared", "unsafe", "alias_moved"]


class Promotion(BaseModel):
    """What `promote_if_better` did."""

    alias: str
    promoted: bool
    outcome: PromotionOutcome
    reason: str
    incumbent: int | None = Field(description="The version that the alias named when the job began.")
    trial: Trial | None


class VersionHead(BaseModel):
    model: str
    version: int
    created_at: datetime
    dataset: str | None = Field(description="The id of the table that it was trained on.")
    description: str | None
    tags: Tags
    actor: str | None = Field(None, description=ACTOR)
    note: str | None = None
    table_fingerprint: str | None = Field(
        None, description="The `fingerprint` of the table that it learnt from."
    )


class VersionSummary(VersionHead):
    type: ModelType
    target: str | list[str]
    rows_used: int
    validation: dict[str, float] | None = Field(description="The held-out metrics that are single numbers.")
    warning_codes: list[str]

    @computed_field(description="Those of `warning_codes` whose severity is `note`.")  # type: ignore[prop-decorator]
    @property
    def note_codes(self) -> list[str]:
        return [code for code in self.warning_codes if severity_of(code) == "note"]


class Version(Report, VersionHead):
    """A trained model. It never changes."""

    request: dict[str, Any] | None = Field(
        default=None,
        description="The training and read options as they were given. Null for a version from release 0.1.0.",
    )

    promotion: Promotion | None = only_where_it_applies("With `promote_if_better`.")

    def summary(self) -> VersionSummary:
        held_out = self.metrics.validation
        return VersionSummary(
            **dict(self),
            validation=held_out and single_numbers(held_out),
            warning_codes=list(dict.fromkeys(warning.code for warning in self.warnings)),
        )


class ModelSummary(BaseModel):
    """A name and its versions. `type`, `target` and `description` are those of the default version."""

    name: str
    type: ModelType
    target: str | list[str]
    description: str | None
    version_count: int
    latest_version: int
    default_version: int = Field(description="The one that serves when a request names none.")
    aliases: dict[str, int]
    created_at: datetime
    updated_at: datetime
