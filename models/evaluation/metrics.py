"""The metrics that clients receive."""

from typing import Annotated

from pydantic import AfterValidator, Field, PlainSerializer

from models.shapes import Shape, only_where_it_applies

_Row = Annotated[list[float], AfterValidator(lambda row: row), PlainSerializer(lambda row: row, list[float])]
"""The hooks let other threads have the interpreter, amid a matrix of a million numbers."""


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


class Decile(Shape):
    """The means of a tenth of the rows, by weight. With an exposure, the rates of a tenth of that."""

    expected: float
    actual: float
    lift: float | None = only_where_it_applies("`actual`, over that of all the rows.")


_LIFT = "That of the highest decile."
_DECILES = "From the lowest predictions to the highest."


class QuantileMetrics(Shape):
    pinball_loss: float
    coverage: float = Field(
        description="The share of values at or below the quantile, which should be its level."
    )


class RegressionMetrics(Shape):
    rows: int
    rmse: float
    mae: float
    r2: float | None
    deviance: float | None = only_where_it_applies("The mean deviance, for the types that minimise it.")
    gini: float | None = only_where_it_applies("Of the Lorenz curve in the order of the predictions.")
    lift: float | None = only_where_it_applies(_LIFT)
    deciles: list[Decile] | None = only_where_it_applies(_DECILES)
    pinball_loss: float | None = only_where_it_applies("The mean over the quantiles.")
    per_quantile: dict[str, QuantileMetrics] | None = only_where_it_applies()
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
    gini: float | None = only_where_it_applies("`2 * roc_auc - 1`")
    ks: float | None = only_where_it_applies("The Kolmogorov-Smirnov distance of the classes' probabilities.")
    lift: float | None = only_where_it_applies(_LIFT)
    deciles: list[Decile] | None = only_where_it_applies(_DECILES)
    confusion: list[_Row] = Field(description="Actual class by predicted class, in the order of `classes`.")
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


def single_numbers(metrics: Metrics) -> dict[str, float]:
    return {name: value for name, value in metrics if isinstance(value, float)}
