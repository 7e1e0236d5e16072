"""What a request may ask for with its predictions."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Threshold = Annotated[
    float | None,
    Field(
        ge=0,
        le=1,
        description="For `logistic` and `multilabel`, a probability to use instead of the model's.",
    ),
]


class ScoreOptions(BaseModel):
    """What to give for each row, beyond its prediction."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    interval: float | None = Field(
        default=None, gt=0, lt=1, description="For regression, the level of the bounds, such as 0.95."
    )
    threshold: Threshold = None
    top_k: int | None = Field(
        default=None,
        ge=1,
        le=1_000_000,
        description="For classes and labels, give the probabilities of only so many, from the likeliest.",
    )
    explain: bool = Field(default=False, description="`true` to add each feature's contribution.")
    reasons: int | None = Field(
        default=None,
        ge=1,
        le=1_000_000,
        description="Add so many of the features that push the score most, up or down, from the strongest.",
    )

    @property
    def needs_contributions(self) -> bool:
        return self.explain or self.reasons is not None


class PredictOptions(ScoreOptions):
    keep: list[str] = Field(
        default=[], description="Input fields, such as an id, to echo with each prediction."
    )
    log: bool = Field(
        default=True, description="`false` keeps rows that are not real traffic out of the log."
    )


class EvaluateOptions(BaseModel):
    """What to measure, beyond the metrics of the whole table."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    by: str | None = Field(
        default=None, description="A column, feature or not, to give metrics for each of its values."
    )
    threshold: Threshold = None
    interval: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="For regression, the level of intervals to measure, such as 0.9.",
    )
