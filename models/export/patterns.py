"""Regular expressions, in the syntax of RE2, for the cells that the server takes for a level."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from models.export.folding import WHITESPACE, is_whole, list_folds
from models.export.formula import CategoryCodes

MOST_CHARACTERS = 20_000
"""In all the levels of one feature. Every row is matched against them all, so the time grows with them."""
_CHARACTERS_A_PATTERN = 1_000


def list_patterns(category: CategoryCodes, spaces: str) -> Iterator[tuple[str, int]]:
    """Patterns with numbers: those that a cell matches add up to its level plus 1, or to 0 if it has none.

    There is a pattern for each bit of that sum rather than for each level, so they are few.
    """
    if sum(map(len, category.folded)) > MOST_CHARACTERS:
        return
    sources = defaultdict(list)
    for char, folded in list_folds(category.folded, category.keep_case).items():
        sources[folded].append(char)
    pieces = re.compile("|".join([*map(re.escape, sorted(sources, key=len, reverse=True)), "."]), re.DOTALL)

    def spell(piece: str) -> str:
        if piece == " ":
            return _any_of(WHITESPACE) + "+"
        if len(piece) == 1:
            return _any_of([piece, *sources.get(piece, ())])
        return f"(?:{_any_of(sources[piece])}|{''.join(map(spell, piece))})"

    groups: list[dict[str, int]] = [{}]
    size = 0
    for key, level in category.folded.items():
        if size > _CHARACTERS_A_PATTERN:
            groups.append({})
            size = 0
        size += len(key)
        groups[-1]["".join(map(spell, pieces.findall(key))) + (r"(?:\.0+)?" if is_whole(key) else "")] = (
            level + 1
        )
    for group in groups:
        for bit in (1 << place for place in range(category.unseen.bit_length())):
            if chosen := [pattern for pattern, number in group.items() if number & bit]:
                yield _padded(chosen, spaces + WHITESPACE), bit


def match_missing(markers: Iterable[str], spaces: str) -> str:
    return _padded(["", *("".join(map(_escape, text)) for text in markers)], spaces)


def _padded(patterns: Iterable[str], spaces: str) -> str:
    return f"{_any_of(spaces)}*(?:{'|'.join(patterns)}){_any_of(spaces)}*"


def _any_of(chars: Iterable[str]) -> str:
    return f"[{''.join(map(_escape, dict.fromkeys(chars)))}]"


def _escape(char: str) -> str:
    return char if char.isalnum() else f"\\x{{{ord(char):x}}}"
