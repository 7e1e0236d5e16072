"""What a fit will be. It is worked out before any row is read, and nothing later reads the options."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from models.errors import TooManyClassesError, TooManyTermsError
from models.evaluation.weighing import Weighing
from models.families.family import Family
from models.limits import Limits
from models.names import quote
from models.notices import Notice
from models.selection.folds import Validation
from models.selection.splits.grouped import Grouped
from models.shapes import Label
from models.solvers.solution import SolverSettings
from models.spec.presets import DefaultAlpha
from models.spec.smoothing import Smoothing
from models.table import Column
from models.terms.design import count_terms


@dataclass(frozen=True, kw_only=True)
class Spec:
    """Every column's name is as the table spells it."""

    family: Family
    weighing: Weighing

    features: Sequence[Column]
    offsets: Sequence[Column]
    categories: Collection[str]
    texts: Collection[str]
    """The features that are taken as words or tags."""
    logs: Collection[str]
    missing: Literal["impute", "drop", "error"]
    unseen: Literal["average", "error"]
    keep_case: bool
    min_level_count: int
    reference: Literal["commonest"] | Mapping[str, Label] | None

    intercept: bool
    degrees: Sequence[int]
    all_products: bool
    pairs: Sequence[tuple[str, str]]
    smoothing: Smoothing | None
    """If it is there, it takes the place of all that follows on degrees and penalties."""

    alpha: DefaultAlpha | list[float]
    l1_ratio: float
    standardize: bool
    refuses_separation: bool
    """No penalty was the caller's own wish, so none may stand in."""

    robust_errors: bool
    clusters: Grouped | None
    """For robust errors, the rows that are not independent."""

    validation: Validation
    time: Column | None
    dates: Sequence[Column]
    """All that the table has, which might have been the `time`."""
    solver: SolverSettings
    limits: Limits
    notices: Sequence[Notice]
    options: Mapping[str, Any]
    """For the report to repeat."""

    @property
    def inputs(self) -> list[Column]:
        """The columns that a prediction needs."""
        return [*self.features, *self.offsets]

    @property
    def columns(self) -> list[str]:
        """Those that a block is made from."""
        names = [*self.family.columns, *(column.name for column in self.inputs), *self.weighing.columns]
        return list(dict.fromkeys(names))

    @property
    def searches(self) -> bool:
        return len(self.degrees) > 1 or self.alpha == "auto" or isinstance(self.alpha, list)

    def count_terms(self, degree: int, levels: Mapping[str, int]) -> int:
        """The terms at `degree`, given each category's number of levels."""
        return self.intercept + count_terms(
            numbers=sum(column.name not in levels and column.type != "vector" for column in self.features),
            vector_elements=sum(column.size or 0 for column in self.features if column.type == "vector"),
            levels=levels,
            degree=degree,
            all_products=self.all_products,
            pairs=self.pairs,
        )

    def check_size(self, levels: Mapping[str, int], scores: int) -> None:
        limits, terms = self.limits, self.count_terms(self.degrees[0], levels)
        if scores > limits.max_classes:
            raise TooManyClassesError(
                f"Target {quote(self.family.name)} has {scores:,} classes or labels; the limit is "
                f"{limits.max_classes:,}. Merge rare ones, or use `linear` if it is a quantity."
            )
        if self.smoothing:
            self.smoothing.check_size(scores)
        if not limits.allow(terms, scores):
            largest = max(levels, key=levels.__getitem__, default=None)
            remedy = (
                f"Exclude {quote(largest)}, or pool its rare levels with `min_level_count`."
                if largest is not None and levels[largest] > terms / 2
                else "Lower `degree`, name pairs in `interactions`, or use fewer features."
            )
            raise TooManyTermsError(
                f"The model would have {terms:,} terms and {terms * scores:,} coefficients; the limits are "
                f"{limits.max_terms:,} and {limits.max_coefficients:,}. {remedy}"
            )
