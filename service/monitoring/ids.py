"""Ids, which match by meaning: 17, "17" and 17.0 are one, while "007" and "7" are two."""

import hashlib
import itertools
import math
import random
import re
import secrets
from collections.abc import Iterable

from models.names import number_text
from service.tables import SPACES

OWN_ID = "prediction_id"
"""The name, in a table, of the ids that fitserve gives."""

# As pandas writes a column of whole numbers that has a gap.
_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+").fullmatch


def spell_id(value: object) -> str | None:
    """None for a value that is no id."""
    if type(value) is str:
        text = value.strip(SPACES)
        return whole[1] if text.endswith("0") and "." in text and (whole := _WHOLE(text)) else text or None
    if type(value) is int:
        return str(value)
    return number_text(value) if type(value) is float and math.isfinite(value) else None


def draw_sample(ids: Iterable[str | None], share: float) -> list[bool]:
    """By a hash, so that every replica keeps the same ids, and keeps them each time."""
    bound = share * 2**64
    return [
        random.random() < share
        if id is None
        else int.from_bytes(hashlib.blake2b(id.encode(), digest_size=8).digest()) < bound
        for id in ids
    ]


class IdMaker:
    """Ids that no other process gives. They start with a letter, so no spreadsheet takes one for a number."""

    def __init__(self) -> None:
        self._spell = f"p{secrets.token_hex(8)}-%x".__mod__
        self._numbers = itertools.count()

    def __reduce__(self) -> tuple[type["IdMaker"], tuple[()]]:
        """A copy would give the same ids again."""
        return IdMaker, ()

    def make(self, count: int) -> tuple[str, ...]:
        if count == 1:
            return (self._spell(next(self._numbers)),)
        return tuple(map(self._spell, itertools.islice(self._numbers, count)))
