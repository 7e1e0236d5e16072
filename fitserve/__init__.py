"""Turn a table into a served regression model. The names here are the public ones."""

from typing import TYPE_CHECKING

from fitserve.errors import ApiError, FitserveError, UnreachableError

if TYPE_CHECKING:
    from fitserve.client import Client

__all__ = ["ApiError", "Client", "FitserveError", "UnreachableError"]


def __getattr__(name: str) -> object:
    """The client is imported on first use, so that `fitserve --help` need not wait for httpx."""
    if name != "Client":
        raise AttributeError(f"module 'fitserve' has no attribute {name!r}")
    from fitserve.client import Client

    return Client
