"""What the client raises.

FitserveError
├── ApiError            the server refused a request, or a job failed
└── UnreachableError    no answer came from a fitserve server
"""

from collections.abc import Mapping, Sequence
from typing import Any


class FitserveError(Exception):
    """`code` is stable, for programs. `detail` gives the cause and the remedy."""

    job_id: str | None = None
    """The job that was being waited for, if one was."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code, self.detail = code, detail

    def __str__(self) -> str:
        return self.detail


class ApiError(FitserveError):
    """`status` is the reply's, or None for a job that ended later. `errors` lists the places at fault."""

    def __init__(
        self, code: str, detail: str, errors: Sequence[Mapping[str, Any]] = (), status: int | None = None
    ) -> None:
        super().__init__(code, detail)
        self.errors, self.status = list(errors), status


class UnreachableError(FitserveError):
    """The request may or may not have taken effect."""
