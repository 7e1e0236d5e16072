"""Warnings from held-out rows. Their evidence is noisy, so it needs to be both large and significant."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import numpy as np
import scipy

from models.evaluation.metrics import CalibrationBin, Coverage
from models.evaluation.scored import Scored
from models.names import quote
from models.notices import ModelWarning, Notice, warn

SIGNIFICANCE = 1e-4
OVERFITTING_RATIO = 1.5
OVERFITTING_SHARE = 0.1
"""Of the constant prediction's loss: a smaller gap between training and held-out loss is harmless."""
FEWEST_ROWS_TO_JUDGE = 20
FEWEST_ROWS_TO_COMPARE = 8
WORST_CALIBRATION = 0.05
WORST_COVERAGE = 0.9


def diagnose_held_out(
    train: Scored, held_out: Scored, constant: Scored, name: str, columns: Collection[str]
) -> Iterator[Notice]:
    """`name` is that of the loss."""
    if held_out.observations < FEWEST_ROWS_TO_COMPARE:
        return
    fitted, naive = train.mean(train.losses), constant.mean(constant.losses)
    loss = held_out.mean(held_out.losses)
    if (
        held_out.observations >= FEWEST_ROWS_TO_JUDGE
        and loss > OVERFITTING_RATIO * fitted
        and loss - fitted > OVERFITTING_SHARE * naive
    ):
        message = (
            f"The {name} is {loss:.4g} on held-out rows but {fitted:.4g} on the training rows, so the model has "
            "learnt noise. Set `alpha` to `auto`, lower `degree`, use fewer features, or add rows."
        )
        yield warn(ModelWarning.OVERFITTING, message, columns)
    gain, error = held_out.mean_with_error(constant.losses - held_out.losses)
    if gain <= error:
        message = (
            f"On held-out rows the {name} is {loss:.4g}, not clearly better than the {naive:.4g} of a constant "
            "prediction. Add features that bear on the target, or try `degree` or `alpha` at `auto`."
        )
        yield warn(ModelWarning.NO_BETTER_THAN_CONSTANT, message, columns)


def diagnose_calibration(
    tables: Mapping[str, Sequence[CalibrationBin]], columns_of: Callable[[list[str]], Sequence[str]]
) -> Iterator[Notice]:
    """From the calibration of held-out rows, by target or label."""
    for name, bins in tables.items():
        rows, predicted, observed = np.array([[b.rows, b.predicted, b.observed] for b in bins]).T
        gaps = observed - predicted
        # Hosmer and Lemeshow's statistic; the added 1 keeps bins that expect almost nothing from ruling it.
        statistics = (rows * gaps) ** 2 / (rows * predicted * (1 - predicted) + 1)
        significant = scipy.special.chdtrc(len(bins), statistics.sum()) < SIGNIFICANCE / len(tables)
        if significant and rows @ abs(gaps) / rows.sum() > WORST_CALIBRATION:
            worst = bins[int(statistics.argmax())]
            message = (
                f"The probabilities for {quote(name)} don't mean what they say: held-out rows given about "
                f"{worst.predicted:.0%} came true {worst.observed:.0%} of the time. Try `alpha` or `degree` at "
                "`auto`, and leave `class_weight` out."
            )
            yield warn(ModelWarning.POOR_CALIBRATION, message, columns_of([name]))


def diagnose_coverage(coverage: Coverage, target: str, remedy: str) -> Iterator[Notice]:
    bands, overall = coverage.by_prediction, coverage.overall
    worst = min(bands, key=lambda band: band.coverage)
    if len(bands) < 2 or not 0 < overall < 1 or worst.coverage >= WORST_COVERAGE:
        return
    statistic = sum(band.rows * (band.coverage - overall) ** 2 for band in bands) / (overall * (1 - overall))
    if scipy.special.chdtrc(len(bands) - 1, statistic) < SIGNIFICANCE:
        message = (
            f"95% intervals hold only {worst.coverage:.0%} of held-out values where the prediction is from "
            f"{worst.lower:.4g} to {worst.upper:.4g}, and up to {max(band.coverage for band in bands):.0%} elsewhere, "
            f"because the errors vary in size. {remedy}; or give the noisier rows smaller `weights`."
        )
        yield warn(ModelWarning.UNEVEN_COVERAGE, message, [target])
