"""The coefficient table in the table's units, with standard errors where they can be trusted."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from models.arrays import Array
from models.design.terms import name_term
from models.design.units import conversion_matrix, convert_exactly
from models.errors import OutOfRangeError
from models.gram import Sparse
from models.learner import Estimate, Learner
from models.report import Coefficient, Inference
from models.solvers.curvature import MOST_COUPLED_OUTPUTS, MOST_DENSE_TERMS
from models.statistics.intervals import ExactSpread

UPPER_QUANTILE = 0.975


@dataclass(frozen=True)
class Inferred:
    coefficients: list[Coefficient]
    inference: Inference
    spread: ExactSpread | None


def infer(learner: Learner, estimate: Estimate, *, separated: bool) -> Inferred:
    terms, scaling = estimate.terms, learner.encoding.scaling
    scaled, conversion = learner.coefficients(estimate), conversion_matrix(terms, scaling)
    values = (conversion @ scaled.T).T
    if estimate.remainder is not None and np.isfinite([scaled[0], estimate.remainder]).all():
        values = convert_exactly(terms, scaling, scaled[0], estimate.remainder)[None]
    if not np.isfinite(values).all():
        raise OutOfRangeError(
            "A coefficient is too large for a float. Lower `degree`, or rescale the features."
        )
    values = _without_duplicates(estimate, conversion, values.T).T

    errors, spread = np.full_like(values, np.nan), None
    inference = Inference(distribution=None, reason=_obstacle(learner, estimate, separated))
    if inference.reason is None:
        roots, spread = _covariance_roots(learner, estimate)
        for score, root in zip(learner.fitted_scores(estimate), roots, strict=True):
            errors[score] = _lengths(_without_duplicates(estimate, conversion, conversion @ root))
        assert estimate.factor is not None
        errors[:, estimate.factor.dropped] = np.nan
        inference = Inference(
            distribution="t" if spread else "normal",
            degrees_of_freedom=spread.degrees_of_freedom if spread else None,
            reason="A duplicate term, a pinned class and a constant label are not estimated."
            if np.isnan(errors).any()
            else None,
        )
    return Inferred(
        _tabulate(learner, estimate, values, errors, inference.degrees_of_freedom), inference, spread
    )


def _obstacle(learner: Learner, estimate: Estimate, separated: bool) -> str | None:
    regression = learner.target.is_regression
    if separated:
        return (
            "The classes are separable, so the estimates owe their size to a penalty rather than to the data."
        )
    if estimate.alpha > 0:
        return "A penalty biases the estimates. Set `alpha` to 0 for standard errors."
    if learner.options.loss == "mse" and not regression:
        return "The loss `mse` is not a likelihood. Leave `loss` out for standard errors."
    if learner.options.class_weight is not None:
        return "Class weights would count rows that were never observed. Leave `class_weight` out for standard errors."
    if not estimate.solution.converged:
        return "The fit did not converge."
    if estimate.factor is None or not (regression or estimate.hessians):
        return (
            f"Standard errors, and the checks for duplicate terms and partial separation, take up to "
            f"{MOST_DENSE_TERMS:,} coefficients and {MOST_COUPLED_OUTPUTS + 1} classes."
        )
    if regression and learner.engine.rows <= len(estimate.factor.kept):
        return "There are no more rows than terms, so nothing is left to measure the noise by."
    return None


def _covariance_roots(learner: Learner, estimate: Estimate) -> tuple[list[Array], ExactSpread | None]:
    """For each fitted score, B `[terms, any]` such that `B @ B.T` is its coefficients' covariance."""
    factor = estimate.factor
    assert factor is not None
    if learner.target.is_regression:
        freedom = learner.engine.rows - len(factor.kept)
        residual_sd = (2 * estimate.solution.loss_curve[-1] * learner.weight / freedom) ** 0.5
        root = factor.inverse_root()
        return [residual_sd * root], ExactSpread(estimate.terms.to_slots(root.T), residual_sd, freedom)
    roots = []
    for hessian in estimate.hessians:
        for part in np.split(hessian.inverse_root() / learner.weight**0.5, estimate.inner.shape[1]):
            roots.append(np.zeros((len(estimate.terms), part.shape[1])))
            roots[-1][factor.kept] = part
    return roots, None


def _without_duplicates(estimate: Estimate, conversion: Sparse, raw: Array) -> Array:
    """Undoing the centring of a power gives a duplicate below it a share. Hand that to the terms it duplicates."""
    factor = estimate.factor
    if factor is None or estimate.alpha > 0 or not raw[factor.dropped].any():
        return raw
    nothings = conversion @ factor.duplicates
    moved: Array = raw - nothings @ np.linalg.solve(nothings[factor.dropped], raw[factor.dropped])
    moved[factor.dropped] = 0
    return moved


def _lengths(rows: Array) -> Array:
    sizes = abs(rows).max(axis=1, initial=1e-300)
    return np.asarray(sizes * np.linalg.norm(rows / sizes[:, None], axis=1))


def _tabulate(
    learner: Learner, estimate: Estimate, values: Array, errors: Array, freedom: int | None
) -> list[Coefficient]:
    ratios = -abs(values) / errors
    p_values = 2 * (ndtr(ratios) if freedom is None else stdtr(freedom, ratios))
    margins = errors * (ndtri(UPPER_QUANTILE) if freedom is None else stdtrit(freedom, UPPER_QUANTILE))
    table = np.stack([values + 0.0, errors, p_values, values - margins, values + margins], axis=2)
    cells = np.where(np.isfinite(table), table.astype(object), None).tolist()  # type: ignore[call-overload]
    names = [name_term(learner.encoding, key) for key in estimate.terms.keys]
    return [
        Coefficient(
            term=name, class_=label, estimate=value, std_error=error, p_value=p, lower=lower, upper=upper
        )
        for label, rows in zip(learner.target.scored_classes, cells, strict=True)
        for name, (value, error, p, lower, upper) in zip(names, rows, strict=True)
    ]
