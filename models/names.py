"""Matching the names that people type to the names that exist."""

import difflib
import unicodedata
from collections.abc import Iterable

LONGEST_QUOTE = 80


def fold(text: str) -> str:
    """The same for spellings that differ only in letter case, spacing or Unicode form."""
    return tidy(text).casefold()


def tidy(text: str) -> str:
    """The same for spellings that differ only in spacing or in how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def match_name(wanted: str, names: Iterable[str]) -> str | None:
    """The name that equals `wanted`; else the only one that differs just in case or spacing."""
    names = list(names)
    if wanted in names:
        return wanted
    key = fold(wanted)
    alike = [name for name in names if fold(name) == key]
    return alike[0] if len(alike) == 1 else None


def suggest(wanted: str, names: Iterable[str]) -> str:
    """A sentence, with its leading space, that offers the nearest name; empty if none is near."""
    folded = {fold(name[:LONGEST_QUOTE]): name for name in names}
    nearest = difflib.get_close_matches(fold(wanted[:LONGEST_QUOTE]), folded, n=1)
    return f" Did you mean {quote(folded[nearest[0]])}?" if nearest else ""


def quote(value: object) -> str:
    """A user's name or value, cut short, for a message."""
    if isinstance(value, str) and len(value) > LONGEST_QUOTE:
        value = value[:LONGEST_QUOTE] + "…"
    return repr(value)


def quote_all(values: Iterable[object], most: int = 8) -> str:
    """`'a', 'b' and 'c'`, or `'a', 'b' and 7 more`."""
    values = list(values)
    shown = [quote(value) for value in values[:most]]
    if len(values) > most:
        shown.append(f"{len(values) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def number_text(value: float) -> str:
    """A number as a level or a label: 1 and 1.0 are both `1`."""
    return str(int(value)) if value == int(value) and abs(value) < 1e16 else repr(float(value))


def count_of(count: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"
