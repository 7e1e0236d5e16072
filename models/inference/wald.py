"""A test of each feature as a whole: that every coefficient of a term with it is 0."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import scipy
from pydantic import Field

from models.inference.covariance import Covariance
from models.inference.estimate import Estimate
from models.shapes import Label, Shape, only_where_it_applies

LEAST_SHARE = 1e-7
"""Of the largest singular value. Below it a covariance has no inverse, as with fewer clusters than levels."""


class FeatureTest(Shape):
    feature: str
    label: Label | None = only_where_it_applies("Each label is tested apart.")
    degrees_of_freedom: int
    statistic: float | None = Field(
        description="Wald's chi-square; or F, where the coefficients have Student's t."
    )
    p_value: float | None


def list_feature_tests(
    estimate: Estimate, covariance: Covariance, labels: Sequence[Label | None], *, shared: bool
) -> Iterator[FeatureTest]:
    """`labels` has that of each problem. If its outputs have `shared` slopes, the first speaks for all."""
    assert estimate.factor is not None
    members = defaultdict(list)
    for position in estimate.factor.kept.tolist():
        for name in estimate.basis.parameters[position].columns:
            members[name].append(position)
    coefs = estimate.coef[estimate.fitted_scores].reshape(len(labels), -1, len(estimate.basis))
    roots = covariance.roots
    if shared:
        coefs, roots = coefs[:, :1], [root[:1] for root in roots]
    for label, coef, root in zip(labels, coefs, roots, strict=True):
        for name, own in members.items():
            values, rows = coef[:, own].ravel(), covariance.scale * root[:, own].reshape(-1, root.shape[2])
            count, statistic, p_value = len(values), None, None
            if (lengths := np.linalg.norm(rows, axis=1)).all() and np.isfinite(lengths).all():
                solved, _, rank, _ = np.linalg.lstsq(rows / lengths[:, None], values / lengths, LEAST_SHARE)
                if rank == count and np.isfinite(total := float(solved @ solved)):
                    freedom = covariance.degrees_of_freedom
                    statistic = total / count if freedom else total
                    p_value = float(
                        scipy.special.fdtrc(count, freedom, statistic)
                        if freedom
                        else scipy.special.chdtrc(count, statistic)
                    )
            yield FeatureTest(
                feature=name, label=label, degrees_of_freedom=count, statistic=statistic, p_value=p_value
            )
