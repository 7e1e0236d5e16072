"""The coefficient table in the table's units, with standard errors where they can be trusted."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import scipy
from pydantic import Field

from models.arrays import Array
from models.compute.gram import Sparse
from models.errors import OutOfRangeError
from models.inference.covariance import Covariance
from models.inference.estimate import Estimate
from models.inference.wald import FeatureTest
from models.shapes import Label, Shape, only_where_it_applies
from models.terms.encoding import Scaling
from models.terms.units import conversion_matrix, convert_exactly

UPPER_QUANTILE = 0.975


class Coefficient(Shape):
    term: str
    class_: Label | None = Field(alias="class")
    estimate: float
    std_error: float | None = None
    p_value: float | None = None
    lower: float | None = None
    upper: float | None = None
    ratio: float | None = only_where_it_applies("`exp(estimate)`: a ratio of rates, means or odds.")
    ratio_lower: float | None = only_where_it_applies()
    ratio_upper: float | None = only_where_it_applies()
    quantile: float | None = only_where_it_applies("The level whose coefficient it is.")


class Inference(Shape):
    """Whether the coefficients have standard errors, p-values and 95% bounds."""

    distribution: Literal["t", "normal"] | None
    degrees_of_freedom: int | None = None
    reason: str | None = Field(None, description="Why some or all of them are null.")
    standard_errors: str | None = only_where_it_applies("`classical`, `robust` or `clustered`.")
    dispersion: float | None = only_where_it_applies(
        "Pearson's, which for least squares is the errors' variance."
    )
    deviance: float | None = only_where_it_applies("Of the training rows, in total.")
    aic: float | None = only_where_it_applies()
    tests: list[FeatureTest] | None = only_where_it_applies("Of each feature as a whole.")


def tabulate(
    estimate: Estimate,
    scaling: Scaling,
    classes: Sequence[Label | None],
    covariance: Covariance | str,
    *,
    ratios: bool,
) -> tuple[list[Coefficient], Inference]:
    """`classes` has that of each score. In place of a `covariance` comes the reason that there is none."""
    basis, scaled = estimate.basis, estimate.coef
    conversion = conversion_matrix(basis, scaling)
    values = (conversion @ scaled.T).T
    if estimate.remainder is not None and np.isfinite([scaled[0], estimate.remainder]).all():
        values = convert_exactly(basis, scaling, scaled[0], estimate.remainder)[None]
    if not np.isfinite(values).all():
        raise OutOfRangeError(
            "A coefficient is too large for a float. Lower `degree`, or rescale the features."
        )
    values = _without_duplicates(estimate, conversion, values.T).T
    errors = np.full_like(values, np.nan)
    if isinstance(covariance, str):
        inference = Inference(distribution=None, reason=covariance)
    else:
        roots = (covariance.scale * own for root in covariance.roots for own in root)
        for score, root in zip(estimate.fitted_scores, roots, strict=True):
            errors[score] = _lengths(_without_duplicates(estimate, conversion, conversion @ root))
        assert estimate.factor is not None
        errors[:, estimate.factor.dropped] = np.nan
        inference = Inference(
            distribution="normal" if covariance.degrees_of_freedom is None else "t",
            degrees_of_freedom=covariance.degrees_of_freedom,
            reason="A duplicate term, a pinned class and a constant label are not estimated."
            if np.isnan(errors).any()
            else None,
        )
    return _list_rows(estimate, classes, values, errors, inference.degrees_of_freedom, ratios), inference


def _without_duplicates(estimate: Estimate, conversion: Sparse, raw: Array) -> Array:
    """Undoing the centring of a power gives a duplicate below it a share. Hand that to the terms it duplicates."""
    factor = estimate.factor
    if factor is None or estimate.alpha > 0 or not raw[factor.dropped].any():
        return raw
    # Only the factors of kept terms have a share, and in a wide table they are few of the duplicates.
    shared = abs(conversion[factor.dropped][:, factor.kept]).sum(axis=1).nonzero()[0]
    nothings, terms = conversion @ factor.duplicates(shared), factor.dropped[shared]
    moved: Array = raw - nothings @ np.linalg.solve(nothings[terms], raw[terms])
    moved[factor.dropped] = 0
    return moved


def _lengths(rows: Array) -> Array:
    sizes = abs(rows).max(axis=1, initial=1e-300)
    return np.asarray(sizes * np.linalg.norm(rows / sizes[:, None], axis=1))


def _list_rows(
    estimate: Estimate,
    classes: Sequence[Label | None],
    values: Array,
    errors: Array,
    freedom: int | None,
    with_ratios: bool,
) -> list[Coefficient]:
    ratios = -abs(values) / errors
    p_values = 2 * (scipy.special.ndtr(ratios) if freedom is None else scipy.special.stdtr(freedom, ratios))
    margins = errors * (
        scipy.special.ndtri(UPPER_QUANTILE)
        if freedom is None
        else scipy.special.stdtrit(freedom, UPPER_QUANTILE)
    )
    columns = [values + 0.0, errors, p_values, values - margins, values + margins]
    if with_ratios:
        columns += [np.exp(values), np.exp(values - margins), np.exp(values + margins)]
    table = np.stack(columns, axis=2)
    cells = np.where(np.isfinite(table), table.astype(object), None).tolist()  # type: ignore[call-overload]
    fields = list(Coefficient.model_fields)[2:]
    return [
        Coefficient(term=parameter.name, class_=label, **dict(zip(fields, row, strict=False)))
        for label, rows in zip(classes, cells, strict=True)
        for parameter, row in zip(estimate.basis.parameters, rows, strict=True)
    ]
