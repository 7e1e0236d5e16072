"""How far a job has come."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class ProgressMeter:
    """Tells the caller of each stage. The fraction never falls."""

    report: Callable[[str, float], None] | None
    stage: str = "reading"
    fraction: float = 0.0

    def enter(self, stage: str, fraction: float) -> None:
        self.stage, self.fraction = stage, max(self.fraction, fraction)
        self.tick()

    def tick(self) -> None:
        if self.report:
            self.report(self.stage, self.fraction)
