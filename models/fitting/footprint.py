"""What a fit grows to besides its rows, from its shape alone.

Rows that don't fit the budget are read again, but a solver's matrices must be held whole. The budget never picks
the solver, since it must not change the coefficients. It sets how many rows are kept and how many threads work, or
it refuses the fit. The counts of copies err on the low side, so that a fit that would do is not refused.
"""

from dataclasses import dataclass, replace
from math import ceil

from models.compute.block import FEWEST_BLOCK_ROWS
from models.errors import TooManyTermsError
from models.families.family import Family
from models.names import count_of
from models.solvers.curvature import LONG_RUN_TERMS, MOST_DENSE_TERMS, can_split, has_exact_hessian
from models.solvers.dual import is_wide
from models.solvers.lbfgs import count_sample_rows
from models.solvers.least_squares import can_factor
from models.solvers.reml import LONGEST_CORE_RIDGE, MOST_CORE
from models.spec.spec import Spec
from models.terms.design import Design

INTERPRETER_BYTES = 150_000_000
ALWAYS_ALLOWED_BYTES = 100_000_000
"""A budget too small for any fit still gets the small ones."""
BYTES_A_COEFFICIENT = 1100
"""Of its row in the report."""
WORKING_COPIES = 6
"""Of a matrix, while it is summed, scaled and factorised."""
WIDE_COPIES = 5
"""Of a table with more terms than rows, while it is rotated."""
RANGE_COPIES = 2
"""Of the rows that a thread is reading: as cells, and as blocks."""
COPIES_A_THREAD = 4
"""Of a pass's result: two wait their turn, and two are being added up."""


@dataclass(frozen=True)
class Need:
    """In floats."""

    held: int = 0
    summed: int = 0
    """What a pass over the rows gives for each block."""

    def __or__(self, other: "Need") -> "Need":
        """Of two stages, one after the other."""
        return Need(max(self.held, other.held), max(self.summed, other.summed))


@dataclass(frozen=True)
class Footprint:
    design: Design
    family: Family
    spec: Spec
    rows: int
    folds: int
    budget_bytes: int

    def check(self, terms: int, *, penalised: bool) -> None:
        needed = self._count_bytes(terms, penalised=penalised)
        if self._allows(needed):
            return
        scores, remedy = self._scores, "Use fewer features or levels"
        lasso = replace(self, spec=replace(self.spec, l1_ratio=1.0))
        if not penalised and self._allows(self._count_bytes(terms, penalised=True)):
            remedy = "Add a penalty by setting `alpha` to `auto`, use fewer features or levels"
        elif self._allows(lasso._count_bytes(terms, penalised=True)):
            remedy = "Add a lasso penalty by setting `l1_ratio` to 1, use fewer features or levels"
        raise TooManyTermsError(
            f"With {count_of(terms, 'term')}{f', {terms * scores:,} coefficients' if scores > 1 else ''} and "
            f"{count_of(self.rows, 'row')}, this fit needs about {ceil((INTERPRETER_BYTES + needed) / 1e7) * 10:,} "
            f"MB, and its budget is {self.budget_bytes / 1e6:,.0f} MB. {remedy}, or raise FITSERVE_TRAIN_MEMORY."
        )

    @property
    def most_bytes(self) -> int:
        """Of the fits that the options may lead to, on one thread."""
        return self._count_bytes(self.design.slots, penalised=self._is_penalised)

    def count_threads(self, cells_a_row: int) -> int:
        """The most that may work at once, in half of what the matrices leave."""
        summed = self._need(self.design.slots, self._is_penalised).summed
        each = 8 * (COPIES_A_THREAD * summed + RANGE_COPIES * FEWEST_BLOCK_ROWS * cells_a_row)
        spare = max(self.budget_bytes - INTERPRETER_BYTES, ALWAYS_ALLOWED_BYTES) - self.most_bytes
        return max(1, spare // (2 * each))

    @property
    def _is_penalised(self) -> bool:
        alpha = self.spec.alpha
        return all(alpha) if isinstance(alpha, list) else bool(alpha)

    def _allows(self, needed: int) -> bool:
        return needed <= max(self.budget_bytes - INTERPRETER_BYTES, ALWAYS_ALLOWED_BYTES)

    def _count_bytes(self, terms: int, *, penalised: bool) -> int:
        report = BYTES_A_COEFFICIENT * terms * (1 if self.family.shares_slopes else self._scores)
        in_hand = RANGE_COPIES * min(self.rows, FEWEST_BLOCK_ROWS) * self._dense
        return max(8 * (self._need(terms, penalised).held + in_hand), report)

    def _need(self, terms: int, penalised: bool) -> Need:
        if self.spec.smoothing:
            return self._for_smoothing()
        if penalised:
            return self._with_penalty(terms)
        if not can_factor(self.rows, terms):
            return self._to_precondition(terms)
        if self.rows <= terms or terms > MOST_DENSE_TERMS:
            rank = min(self.rows, terms)
            return Need(WIDE_COPIES * self.rows * terms) | self._for_inference(rank)
        if self.family.least_squares:
            return self._to_factorise(terms)
        solving = self._for_inference(terms) | self._to_precondition(terms)
        return self._to_factorise(terms) | solving

    def _with_penalty(self, terms: int) -> Need:
        if self.family.quantile_levels and not is_wide(self.rows, terms):  # Each step factorises.
            return Need(WORKING_COPIES * min(terms, MOST_DENSE_TERMS) ** 2, self._dense**2)
        if self.spec.l1_ratio or self.spec.solver.name == "gd":
            return Need()
        if is_wide(self.rows, terms):
            return Need(WIDE_COPIES * self.rows * terms, self.rows**2)
        is_direct = self.family.least_squares and self.spec.solver.name == "auto" and not self._apart
        if is_direct and terms <= MOST_DENSE_TERMS:
            return self._to_factorise(terms)
        if self.spec.solver.name == "newton" and has_exact_hessian(terms, self._outputs):
            side = self._side(terms)
            return Need(4 * side**2, side**2)
        return self._to_precondition(terms)

    def _to_factorise(self, terms: int) -> Need:
        """Each fold's sums are kept."""
        return Need(WORKING_COPIES * terms**2 + self.folds * self._dense**2, self._dense**2)

    def _to_precondition(self, terms: int) -> Need:
        """From a sample of a long table, which is gathered and then joined."""
        rest = max(terms - self._apart, 0)
        wanted = count_sample_rows(terms)
        sample = 2 * wanted * self._dense if self.rows >= 2 * wanted else 0
        if not can_split(rest, self._apart):
            return Need(sample)
        return Need(max(sample, 4 * rest**2 + 3 * rest * self._apart), self._dense**2)

    def _for_inference(self, terms: int) -> Need:
        """Each problem's Hessian is kept, and then the root of its inverse for each score."""
        side = self._side(terms)
        # Neither levels nor cut points have a Gram matrix for each pair, so only their total is limited.
        is_exact = has_exact_hessian(side, 1) and (
            self.family.shares_slopes
            or self.family.quantile_levels
            or has_exact_hessian(terms, self._outputs)
        )
        if self.family.least_squares or not is_exact:
            return Need()
        problems = len(self.family.outcome.problems)
        return Need((problems + 2) * side * (side + self._outputs * terms), side**2)

    def _for_smoothing(self) -> Need:
        """Each score has its own square: summed, factorised and inverted."""
        design = self.design
        ridges = [*(term.size for term, _ in design.runs), *map(len, design.layout.vocabularies.values())]
        core = min(design.slots - sum(own for own in ridges if own > LONGEST_CORE_RIDGE), MOST_CORE)
        if self.family.shares_slopes:
            return Need(WORKING_COPIES * self._side(core) ** 2, self._side(core) ** 2)
        return Need((4 * self._scores + WORKING_COPIES) * core**2, self._outputs * core**2)

    def _side(self, terms: int) -> int:
        """Of one problem's Hessian."""
        return terms + self._outputs - 1 if self.family.shares_slopes else terms * self._outputs

    @property
    def _scores(self) -> int:
        return len(self.family.scored_classes)

    @property
    def _outputs(self) -> int:
        return self.family.make_loss(pinned=not self._is_penalised).outputs

    @property
    def _dense(self) -> int:
        return self.design.dense_slots

    @property
    def _apart(self) -> int:
        """The terms of a long category, which solvers keep out of their matrices."""
        longest = max((term.size for term, _ in self.design.runs), default=0)
        return longest if longest > LONG_RUN_TERMS else 0
