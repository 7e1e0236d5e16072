"""Giving every column a name of its own."""

import re
from collections.abc import Iterable, Sequence

from models.errors import UnknownColumnError
from models.names import NameIndex, caseless, quote, quote_all, suggest
from models.notices import Notice, warn
from service.tables.notices import TableWarning
from service.tables.types.cells import SPACES

_SPACE = re.compile(rf"[\s{SPACES}]")


def settle_names(given: Sequence[str]) -> list[str]:
    """Names without padding; `column_3` for an empty one; `x_2` for the second `x`."""
    tidied = list(given)
    if _SPACE.search("".join(given)):
        tidied = [" ".join(name.strip(SPACES).split()) for name in given]
    taken = set(tidied)
    if len(taken) == len(tidied) and "" not in taken:
        return tidied
    names: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for place, name in enumerate(tidied, 1):
        if not name or name in names:
            stem = name = name or f"column_{place}"
            while name in taken:
                repeats[stem] = repeats.get(stem, 1) + 1
                name = f"{stem}_{repeats[stem]}"
            taken.add(name)
        names[name] = None
    return list(names)


def free_names(wanted: Sequence[str], existing: Sequence[str]) -> list[str]:
    """`wanted`, with `_2` after any that an existing name has in any letter case."""
    existing_keys = set(map(caseless, existing))
    taken = existing_keys | set(map(caseless, wanted))
    names = []
    for stem in wanted:
        name, number = stem, 1
        while caseless(stem) in existing_keys and caseless(name) in taken:
            number += 1
            name = f"{stem}_{number}"
        taken.add(caseless(name))
        names.append(name)
    return names


def warn_of_renaming(pairs: Iterable[tuple[str, str]]) -> list[Notice]:
    changed = [(old, new) for old, new in pairs if old != new]
    if not changed:
        return []
    shown = ", ".join(f"{quote(old)} is now {quote(new)}" for old, new in changed[:10])
    message = f"Renamed columns whose names were empty, padded or repeated: {shown}."
    return [warn(TableWarning.COLUMN_RENAMED, message, (new for _, new in changed), len(changed))]


def require_column(names: NameIndex, name: str, where: str = "") -> int:
    position = names.position(name)
    if position is None:
        raise UnknownColumnError(
            f"The table has no column {quote(name)}{where}.{suggest(name, names.names)} "
            f"Its columns are {quote_all(names.names)}."
        )
    return position
