"""The server's way of matching a level in any letter case, spacing or Unicode form, a character at a time.

Engines know only their own idea of case, which varies with their build and locale. So an export spells out
the characters that can lead to one of its levels.
"""

import re
import unicodedata
from collections.abc import Collection
from functools import cache

WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))

_WHOLE = re.compile(r"-?[0-9]+")
_LAST_WITH_CASE = 0x1E943


def fold(text: str, keep_case: bool) -> str:
    """With accents apart from their letters. Korean syllables stay whole, as they are too many to list."""
    return "".join(
        char
        if "\uac00" <= char <= "\ud7a3"
        else unicodedata.normalize("NFD", char if keep_case else char.casefold())
        for char in text
    )


def is_whole(key: str) -> bool:
    """Whether the level is also spelt with `.0` after it."""
    return bool(_WHOLE.fullmatch(key))


def list_folds(keys: Collection[str], keep_case: bool) -> dict[str, str]:
    """Each character whose folded form is another, and is part of one of the folded `keys`."""
    joined = "\n".join(keys)
    letters = set(joined)
    return {
        char: own for char, own in _all_folds(keep_case).items() if letters.issuperset(own) and own in joined
    }


@cache
def _all_folds(keep_case: bool) -> dict[str, str]:
    chars = map(chr, range(_LAST_WITH_CASE + 1))
    changed = (char for char in chars if char.casefold() != char or unicodedata.decomposition(char))
    return {char: own for char in changed if not char.isspace() and (own := fold(char, keep_case)) != char}
