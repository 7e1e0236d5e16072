"""Matching the names that people type to the names that exist."""

import difflib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

LONGEST_QUOTE = 80


def caseless(text: str) -> str:
    """The same for spellings that differ only in letter case, spacing or Unicode form."""
    return tidy(text).casefold()


def tidy(text: str) -> str:
    """The same for spellings that differ only in spacing or in how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).split())


class NameIndex:
    """Finds a name among some: exactly, else as the only one that differs just in case or spacing."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self._exact = {name: position for position, name in enumerate(self.names)}

    def position(self, name: str) -> int | None:
        return self._exact[name] if name in self._exact else self._caseless.get(caseless(name))

    def find(self, name: str) -> str | None:
        position = self.position(name)
        return None if position is None else self.names[position]

    def pair(self, wanted: Sequence[str]) -> dict[str, str]:
        """The name that is found for each of `wanted`. None serves twice, so `x` doesn't also supply `X`."""
        found = {name: name for name in wanted if name in self._exact}
        if seekers := [name for name in wanted if name not in found]:
            spare = NameIndex(name for name in self.names if name not in found)
            rivals = Counter(map(caseless, seekers))
            for name in seekers:
                if rivals[caseless(name)] == 1 and (match := spare.find(name)) is not None:
                    found[name] = match
        return found

    @cached_property
    def _caseless(self) -> dict[str, int | None]:
        positions: dict[str, int | None] = {}
        for position, key in enumerate(map(caseless, self.names)):
            positions[key] = None if key in positions else position
        return positions


def nearest(wanted: str, names: Iterable[str]) -> str | None:
    """The name that `wanted` may be a misspelling of."""
    by_key = {caseless(name[:LONGEST_QUOTE]): name for name in names}
    close = difflib.get_close_matches(caseless(wanted[:LONGEST_QUOTE]), by_key, n=1)
    return by_key[close[0]] if close else None


def suggest(wanted: str, names: Iterable[str]) -> str:
    """A sentence, with its leading space, that offers the nearest name; empty if none is near."""
    near = nearest(wanted, names)
    return "" if near is None else f" Did you mean {quote(near)}?"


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
