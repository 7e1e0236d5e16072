"""Whether the loss on new rows is worse than validation promised, beyond noise and by a margin that matters."""

from dataclasses import dataclass
from typing import Self

import scipy

from models.evaluation.metrics import Metrics
from models.evaluation.scored import Scored
from models.notices import ModelWarning, Notice, warn

FALSE_ALARM_RATE = 0.01
"""The most that all the looks of one reply may have between them."""
FEWEST_ROWS = 20
LARGEST_MARGIN, SMALLEST_MARGIN = 0.1, 0.02
"""Of validation's loss."""
ROUNDING = 1e-9
"""Of the constant prediction's loss. The losses of an exact fit differ by less, in any ratio."""


@dataclass(frozen=True)
class MeanLoss:
    """Of some new rows, with its standard error."""

    mean: float
    error: float
    rows: int

    @classmethod
    def of(cls, scored: Scored) -> Self:
        return cls(*scored.mean_with_error(scored.losses), scored.observations)


@dataclass(frozen=True)
class Promise:
    """What validation found. It is made from the metrics that every version has."""

    name: str
    """A family's `loss_name`."""
    loss: float
    rows: int
    baseline: float
    """The loss of a constant prediction."""

    @classmethod
    def of(cls, name: str, validation: Metrics, baseline: Metrics) -> Self:
        return cls(name, read_loss(validation, name), validation.rows, read_loss(baseline, name))

    @property
    def margin(self) -> float:
        """A weak model has lost half of its worth long before its loss has risen by a tenth."""
        half = (self.baseline - self.loss) / 2
        share = min(max(half, SMALLEST_MARGIN * self.loss), LARGEST_MARGIN * self.loss)
        return max(share, ROUNDING * self.baseline)

    def is_broken_by(self, new: MeanLoss, looks: int = 1) -> bool:
        """A one-sided t test of two samples, with Bonferroni's allowance for the number of `looks` taken.

        If nothing has changed, a row's loss varies as much in validation as in the new rows, so theirs gives
        the noise of both. Validation's own spread would be worse: losses are skewed, so it is smallest just
        when validation was luckiest.
        """
        if new.rows < FEWEST_ROWS:
            return False
        error = new.error * (1 + new.rows / self.rows) ** 0.5
        noise = -float(scipy.special.stdtrit(new.rows - 1, FALSE_ALARM_RATE / looks)) * error
        return bool(new.mean - self.loss > max(noise, self.margin))

    def check(self, new: MeanLoss, looks: int = 1, where: str = "on these rows") -> Notice | None:
        if not self.is_broken_by(new, looks):
            return None
        message = (
            f"The {self.name.replace('_', ' ')} is {new.mean:.4g} {where}, against {self.loss:.4g} in validation, "
            "which is more than chance explains. Check the inputs and the target for a change, or train again on "
            "newer rows."
        )
        return warn(ModelWarning.WORSE_THAN_VALIDATION, message, count=new.rows)


def read_loss(metrics: Metrics, name: str) -> float:
    """The mean loss among some metrics, which give the squared error only as its root."""
    figures = dict(metrics)
    return float(figures[name] if name in figures else figures["rmse"] ** 2)
