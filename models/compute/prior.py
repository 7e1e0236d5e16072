"""What is believed of some coefficients before the rows are seen, up to strengths that the rows decide."""

from collections.abc import Sequence
from dataclasses import dataclass

from models.arrays import Array, Integers


@dataclass(frozen=True)
class Prior:
    """Its precision is the sum of its `roughness` matrices, each times a strength of its own."""

    name: str
    """The same in every design that has these coefficients."""
    parameters: Integers
    roughness: Sequence[Array] = ()
    """With none it is a ridge."""
    pins: Array | None = None
    """`[any, parameters]`: combinations that are held at 0, since another term stands for them."""
    rises: Array | None = None
    """`[any, parameters]`: differences that may not be negative."""
    overlaps: bool = False
    """It is a ridge of which one row has many parameters."""
