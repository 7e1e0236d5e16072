"""What is asked of a monitor, and what it answers."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from models.monitoring.report import MonitorFigures
from service.errors import InvalidRequestError
from service.registry.moments import Moment
from service.registry.monitors import MonitorSettings
from service.registry.names import REF_PATTERN


class MonitorQuery(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    since: Moment | None = Field(
        default=None, description="Rows predicted from this date or time, in UTC unless it has a zone."
    )
    until: Moment | None = Field(default=None, description="To before this one.")
    by: Literal["day", "week"] = Field(default="day", description="In UTC. A week starts on Monday.")
    version: str | None = Field(
        default=None,
        json_schema_extra={"pattern": REF_PATTERN},
        description="Only the rows that this number, alias or `latest` answered. By default, all.",
    )

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.since and self.until and self.since >= self.until:
            raise InvalidRequestError("`since` must be before `until`, which is the first moment left out.")
        return self


class MonitorHead(BaseModel):
    model: str
    since: datetime | None
    until: datetime | None
    by: Literal["day", "week"]
    settings: MonitorSettings = Field(description="Of the log.")
    dropped: int = Field(description="Rows that were to be logged and were not, since the log began.")
    shadow_failed: int = Field(description="Logged rows that the shadow gave no answer for, since then.")


class MonitorReport(MonitorFigures, MonitorHead):
    """What a model's log shows."""
