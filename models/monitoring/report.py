"""What a monitor says of some logged rows. These are the shapes that clients receive."""

from datetime import datetime

from pydantic import Field

from models.evaluation.drift import Drift
from models.evaluation.metrics import Metrics
from models.fitted.report import Comparison
from models.notices import Notice
from models.shapes import Shape

MOST_DRIFTS = 50


class MonitoredRows(Shape):
    version: int = Field(
        description="That of `validation` and `drift`: the one that serves if it has rows here, else the busiest."
    )
    predictions: int = Field(description="The logged rows.")
    outcomes: int = Field(description="Those of them that have an outcome.")


class MonitorPart(MonitoredRows):
    """The rows of one period or one version."""

    metrics: dict[str, float | None] | None = Field(
        description="Those that are single numbers; null without outcomes."
    )
    validation: dict[str, float | None] | None
    drift: list[Drift] = Field(description=f"Of the {MOST_DRIFTS} features that have shifted most.")
    warnings: list[Notice]


class MonitorPeriod(MonitorPart):
    start: datetime
    end: datetime


class ServingComparison(Comparison):
    version: int = Field(description="The version that answered the rows.")


class ShadowReport(Shape):
    """The latest shadow, on the rows that it shares with one serving version."""

    version: int
    predictions: int
    outcomes: int
    metrics: Metrics | None
    against: ServingComparison | None = Field(
        description="As in an evaluation of the shadow, so `better` means that the shadow is."
    )


class MonitorFigures(MonitoredRows):
    metrics: Metrics | None = Field(description="Of each row's own version; null without outcomes.")
    validation: Metrics | None = Field(description="What the version's held-out rows promised.")
    drift: list[Drift]
    warnings: list[Notice]
    notes: list[str] = Field(description="Why a figure is absent, or covers only some of the rows.")
    shadow: ShadowReport | None
    periods: list[MonitorPeriod] = Field(description="Those that have rows, from the earliest.")
    versions: list[MonitorPart]
