"""Polars, imported when one of its names is first used, since a process that only predicts can do without it.

So use `pl` only inside functions, and in annotations that are not evaluated. `import scipy` defers likewise.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["pl"]


class _Polars:
    """`importlib.util.LazyLoader` shows a half-made module to a second thread, before Python 3.12.3."""

    def __getattr__(self, name: str) -> object:
        setattr(self, name, found := getattr(import_module("polars"), name))
        return found


if TYPE_CHECKING:
    import polars as pl
else:
    pl = _Polars()
