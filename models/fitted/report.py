"""What a fit or an evaluation says of itself. These are the shapes that clients receive."""

from typing import Annotated, Any, Literal

from pydantic import Field

from models.evaluation.drift import Drift
from models.evaluation.metrics import Metrics
from models.fitted.effects import Effect
from models.inference.coefficients import Coefficient, Inference
from models.notices import Notice
from models.selection.path import CoefficientPath
from models.selection.search import SearchPoint
from models.shapes import Label, Shape, only_where_it_applies
from models.spec.presets import ModelType
from models.table import ColumnReading, ColumnType


class Feature(Shape):
    """An input of the model. `type` says how its cells are read; a category has `levels`."""

    name: str
    type: ColumnType
    levels: list[Label] | None = only_where_it_applies()
    min: float | None = only_where_it_applies("The least value in training; for a date, in days since 1970.")
    max: float | None = only_where_it_applies()
    size: int | None = only_where_it_applies("A vector's length.")
    words: int | None = only_where_it_applies("Of a column in `text`: how many words or tags have a weight.")


class UnusedFeature(Shape):
    """A feature that a lasso gave no weight. A prediction needs no value for it, and ignores one."""

    name: str = Field(min_length=1)
    type: ColumnType
    size: Annotated[int, Field(ge=1, le=2**31)] | None = only_where_it_applies("A vector's length.")
    position: int = Field(ge=0, description="Among all the features of training, from 0.")


class FitMetrics(Shape):
    train: Metrics
    validation: Metrics | None = Field(description="On held-out rows; null without validation.")
    baseline: Metrics = Field(description="Of a constant prediction, on the held-out rows if there are any.")


class Period(Shape):
    """The held-out rows from one time to another, scored by a fit on the rows before them."""

    start: float | str
    end: float | str
    rows: int
    training_rows: int
    metrics: dict[str, float] = Field(description="Those that are single numbers.")
    baseline: dict[str, float] = Field(description="Of the earlier rows' mean.")


class SolverReport(Shape):
    name: str
    converged: bool
    iterations: int
    objective: float
    loss_curve: list[float] = Field(description="The objective at the start and after each iteration.")
    seconds: float
    engine: str = Field(description="Where the passes over the rows ran: `threads` or `dask`.")


class CalibrationLine(Shape):
    """A recalibrated score is `intercept + slope * score`, where `score` is the earlier version's."""

    class_: Label | None = Field(alias="class")
    quantile: float | None = only_where_it_applies("The level whose score it is.")
    intercept: float
    slope: float


class Report(Shape):
    """Everything that is known of a fitted model."""

    type: ModelType
    target: str | list[str]
    classes: list[Label] | None
    baselines: dict[str, Label] | None = only_where_it_applies("The level of each category that has no term.")
    options: dict[str, Any] = Field(description="The training options, as resolved.")
    features: list[Feature]
    unused_features: list[UnusedFeature] | None = only_where_it_applies()
    readings: dict[str, ColumnReading] = Field(
        default={}, description="How the features, the target and the weights were read, by column."
    )
    rows_used: int
    rows_dropped: int
    coefficients: list[Coefficient]
    effects: list[Effect] | None = only_where_it_applies("Of smooth terms, the most important first.")
    link: Literal["log"] | None = only_where_it_applies(
        "If smooth terms chose it: their effects then multiply."
    )
    calibration_lines: list[CalibrationLine] | None = only_where_it_applies("With `recalibrate`.")
    inference: Inference
    metrics: FitMetrics
    periods: list[Period] | None = only_where_it_applies("With `time`, the validation of each fold.")
    search: list[SearchPoint] | None = Field(description="The alphas and degrees that validation tried.")
    path: CoefficientPath | None = only_where_it_applies(
        "With `l1_ratio`, the coefficients along the search."
    )
    solver: SolverReport
    example: dict[str, Any] = Field(description="A request that `predict` accepts.")
    warnings: list[Notice]


class Comparison(Shape):
    """A second model on the same rows. A negative `difference` in loss favours the first model."""

    metrics: Metrics
    loss: Literal["squared_error", "log_loss", "deviance", "pinball_loss"]
    difference: float
    lower: float | None
    upper: float | None
    better: bool = Field(
        description="The first model's loss is lower, the 95% bounds exclude zero, and overfitting is not the cause."
    )
    rows: int = Field(
        description="Those that neither is known to have been trained on, which `difference` is of. "
        "If there are none, it is of all the rows."
    )


class IntervalMetrics(Shape):
    """How the prediction intervals of one `level` did."""

    level: float
    coverage: float = Field(description="The share of values within their bounds, which should be `level`.")
    mean_width: float


class Segment(Shape):
    """The rows that have one value in the column `by`."""

    value: Label | None = Field(description="Null for the rows where it is missing.")
    rows: int
    metrics: dict[str, float] | None = Field(description="The single numbers. Null if no row has the target.")
    against: dict[str, float] | None = only_where_it_applies("The same, of the second model.")
    interval: IntervalMetrics | None = only_where_it_applies()


class Evaluation(Shape):
    rows: int
    metrics: Metrics | None = Field(description="Null if the table lacks the target.")
    drift: list[Drift]
    against: Comparison | None
    interval: IntervalMetrics | None = only_where_it_applies()
    segments: list[Segment] | None = only_where_it_applies("With `by`, in the order of their values.")
    warnings: list[Notice]


class Trial(Shape):
    """A new model against an incumbent, on rows that neither was trained on. A negative `difference` favours it."""

    rows: int
    groups: int | None = Field(
        description="With `group`: how many there were. Each counts as one observation."
    )
    folds: int = Field(description="Each was scored by a model made in the same way without it.")
    loss: Literal["squared_error", "log_loss", "deviance", "pinball_loss"]
    challenger_loss: float
    incumbent_loss: float
    difference: float
    lower: float
    upper: float
    better: bool = Field(description="The new model's loss is lower, and the 95% bounds exclude zero.")
