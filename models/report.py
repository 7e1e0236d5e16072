"""What a fit or an evaluation says of itself. These are the shapes that clients receive."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from models.notices import Notice
from models.options import Label, ModelType
from models.table import ColumnType


class Shape(BaseModel):
    model_config = ConfigDict(frozen=True, serialize_by_alias=True, validate_by_name=True)


def only_where_it_applies(description: str | None = None) -> Any:
    """A field that is left out of the reply, rather than null, when it has no value."""
    return Field(None, description=description, exclude_if=lambda value: value is None)


class Feature(Shape):
    """An input of the model. `type` says how its cells are read; a category has `levels`."""

    name: str
    type: ColumnType
    levels: list[Label] | None = only_where_it_applies()
    min: float | None = only_where_it_applies("The least value in training; for a date, in days since 1970.")
    max: float | None = only_where_it_applies()
    size: int | None = only_where_it_applies("A vector's length.")


class Coefficient(Shape):
    term: str
    class_: Label | None = Field(alias="class")
    estimate: float
    std_error: float | None = None
    p_value: float | None = None
    lower: float | None = None
    upper: float | None = None


class Inference(Shape):
    """Whether the coefficients have standard errors, p-values and 95% bounds."""

    distribution: Literal["t", "normal"] | None
    degrees_of_freedom: int | None = None
    reason: str | None = Field(None, description="Why some or all of them are null.")


class CoverageBand(Shape):
    """How often 95% prediction intervals held the truth, among predictions from `lower` to `upper`."""

    lower: float
    upper: float
    rows: int
    coverage: float


class Coverage(Shape):
    level: float
    overall: float
    by_prediction: list[CoverageBand]


class RegressionMetrics(Shape):
    rows: int
    rmse: float
    mae: float
    r2: float | None
    adj_r2: float | None = only_where_it_applies()
    residual_sd: float | None = only_where_it_applies()
    coverage: Coverage | None = only_where_it_applies()
    tuned: bool | None = only_where_it_applies("These rows also chose alpha or degree.")


class CalibrationBin(Shape):
    """Of the rows given a probability from `lower` to `upper`: its mean, and the share that came true."""

    lower: float
    upper: float
    rows: int
    predicted: float
    observed: float


class CurvePoint(Shape):
    """What calling a row positive when p > `threshold` gives."""

    threshold: float
    precision: float
    recall: float
    false_positive_rate: float | None


class OneClassMetrics(Shape):
    """One class or label against the rest."""

    support: float
    precision: float
    recall: float
    f1: float
    roc_auc: float | None
    log_loss: float | None = only_where_it_applies()
    brier: float | None = only_where_it_applies()
    calibration: list[CalibrationBin] | None = only_where_it_applies()
    curve: list[CurvePoint] | None = only_where_it_applies()


class ClassMetrics(Shape):
    """For `logistic`, of the positive class. For `softmax`, the plain mean over classes."""

    rows: int
    log_loss: float
    accuracy: float
    precision: float
    recall: float
    f1: float
    roc_auc: float | None
    brier: float
    confusion: list[list[float]] = Field(
        description="Actual class by predicted class, in the order of `classes`."
    )
    calibration: list[CalibrationBin] = Field(description="For `softmax`, of the likeliest class.")
    curve: list[CurvePoint] | None = only_where_it_applies()
    per_class: dict[str, OneClassMetrics] | None = only_where_it_applies()
    tuned: bool | None = only_where_it_applies("These rows also chose alpha, degree or the threshold.")


class LabelMetrics(Shape):
    rows: int
    log_loss: float = Field(description="The mean over labels.")
    hamming_loss: float
    subset_accuracy: float
    f1_micro: float
    f1_macro: float
    per_label: dict[str, OneClassMetrics]
    tuned: bool | None = only_where_it_applies("These rows also chose alpha, degree or the thresholds.")


Metrics = RegressionMetrics | ClassMetrics | LabelMetrics


class FitMetrics(Shape):
    train: Metrics
    validation: Metrics | None = Field(description="On held-out rows; null without validation.")
    baseline: Metrics = Field(description="Of a constant prediction, on the held-out rows if there are any.")


class SearchPoint(Shape):
    """A candidate that validation tried, and its held-out loss."""

    degree: int
    alpha: float
    loss: float
    std_error: float | None
    chosen: bool


class SolverReport(Shape):
    name: str
    converged: bool
    iterations: int
    objective: float
    loss_curve: list[float] = Field(description="The objective at the start and after each iteration.")
    seconds: float
    engine: str = Field(description="Where the passes over the rows ran: `threads` or `dask`.")


class Report(Shape):
    """Everything that is known of a fitted model."""

    type: ModelType
    target: str | list[str]
    classes: list[Label] | None
    options: dict[str, Any] = Field(description="The training options, as resolved.")
    features: list[Feature]
    rows_used: int
    rows_dropped: int
    coefficients: list[Coefficient]
    inference: Inference
    metrics: FitMetrics
    search: list[SearchPoint] | None = Field(description="The alphas and degrees that validation tried.")
    solver: SolverReport
    example: dict[str, Any] = Field(description="A request that `predict` accepts.")
    warnings: list[Notice]


class Drift(Shape):
    """How one feature of a new table differs from training."""

    feature: str
    psi: float | None = Field(description="Population stability index; above 0.25 is a large shift.")
    missing_rate: float
    training_missing_rate: float
    unseen_rate: float | None = Field(description="For a category, the share of rows with a new level.")


class Comparison(Shape):
    """A second model on the same rows. A negative `difference` in loss favours the first model."""

    metrics: Metrics
    loss: Literal["squared_error", "log_loss"]
    difference: float
    lower: float | None
    upper: float | None
    better: bool = Field(description="The first model's loss is lower, and the 95% bounds exclude zero.")


class Evaluation(Shape):
    rows: int
    metrics: Metrics | None = Field(description="Null if the table lacks the target.")
    drift: list[Drift]
    against: Comparison | None
    warnings: list[Notice]
