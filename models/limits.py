"""The largest model that may be trained."""

from pydantic import BaseModel, ConfigDict

COEFFICIENTS_PER_TERM = 10


class Limits(BaseModel):
    model_config = ConfigDict(frozen=True)

    max_terms: int = 100_000
    max_classes: int = 1_000

    @property
    def max_coefficients(self) -> int:
        return self.max_terms * COEFFICIENTS_PER_TERM

    def allow(self, terms: int, scores: int) -> bool:
        return terms <= self.max_terms and terms * scores <= self.max_coefficients
