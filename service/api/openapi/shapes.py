"""The documented shapes of what the raw routes take and give. Tests hold the real replies to them."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from models.notices import Notice
from models.shapes import Label
from models.spec.presets import ModelType
from service.jobs.options import Retraining, TrainOptions

_ROWS = "Objects keyed by column, or arrays in the order of `columns`."
_READ_OPTION = "The read option, which may be given here or in the query."


class PredictRequest(BaseModel):
    rows: list[dict[str, Any]] | list[list[Any]] = Field(description=_ROWS)
    columns: list[str] | None = None
    missing_values: list[str] | None = Field(default=None, description=_READ_OPTION)
    decimal: Literal[".", ","] | None = Field(default=None, description=_READ_OPTION)
    day_first: bool | None = Field(default=None, description=_READ_OPTION)


class DatasetRequest(PredictRequest):
    name: str | None = Field(default=None, description="By default, the file's name.")


class TableRequest(BaseModel):
    """Give either `dataset` or `rows`."""

    dataset: str | None = Field(default=None, description="The id of a stored table.")
    rows: list[dict[str, Any]] | list[list[Any]] | None = Field(default=None, description=_ROWS)
    columns: list[str] | None = None


class OutcomesRequest(TableRequest):
    """Give either `dataset` or `rows`, with the log's id and the target."""


class TrainRequest(TableRequest, Retraining, TrainOptions):
    """The options, and the data: `dataset` or `rows`, `datasets`, or `logged`."""

    target: str | Annotated[list[str], Field(min_length=1)] | None = Field(  # type: ignore[assignment]
        None, description=f"{TrainOptions.model_fields['target'].description} Required without `like`."
    )


class Reason(BaseModel):
    feature: str
    contribution: float = Field(description="As `explain` gives it. Below 0, it lowers the score.")


class AnyPrediction(BaseModel):
    model_config = ConfigDict(extra="forbid")

    base: float | dict[str, float] | None = Field(
        default=None,
        description="With `explain`: the score before any feature; by class where there are several.",
    )
    contributions: dict[str, float] | dict[str, dict[str, float]] | None = Field(
        default=None,
        description="With `explain`: by feature. With `base` they sum to the value or the log-odds.",
    )
    reasons: list[Reason] | dict[str, list[Reason]] | None = Field(
        default=None,
        description="With `reasons`: the largest contributions, in order; by class where they are.",
    )
    keep: dict[str, Any] | None = Field(default=None, description="The input fields that `keep` named.")
    id: str | None = Field(default=None, description="For its outcome, if the log is on and names no `id`.")


class ValuePrediction(AnyPrediction):
    value: float
    quantiles: dict[str, float] | None = Field(
        default=None, description="For `quantile`: by level. They never cross."
    )
    lower: float | None = Field(default=None, description="With `interval`: the bounds of a new observation.")
    upper: float | None = None
    mean_lower: float | None = Field(
        default=None, description="The bounds of the mean; null under a penalty."
    )
    mean_upper: float | None = None


class ClassPrediction(AnyPrediction):
    label: Label
    probabilities: dict[str, float]


class LabelsPrediction(AnyPrediction):
    labels: list[Label]
    probabilities: dict[str, float]


class PredictReply(BaseModel):
    model: str
    version: int
    type: ModelType
    warnings: list[Notice]
    predictions: list[ValuePrediction] | list[ClassPrediction] | list[LabelsPrediction]


class ModelSchema(BaseModel):
    """A JSON Schema, which also names the version that it describes."""

    model_config = ConfigDict(extra="allow")

    model: str
    version: int
