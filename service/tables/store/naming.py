"""Giving every column a name of its own."""

from collections.abc import Iterable, Mapping, Sequence

from models.errors import UnknownColumnError
from models.names import caseless, quote, quote_all, suggest
from models.notices import Notice
from models.table import ColumnType
from service.tables.notices import TableWarning
from service.tables.types.cells import SPACES


def settle_names(given: Sequence[str]) -> list[str]:
    """Names without padding; `column_3` for an empty one; `x_2` for the second `x`."""
    tidied = [" ".join(name.strip(SPACES).split()) for name in given]
    taken = set(tidied)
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


def warn_of_renaming(pairs: Iterable[tuple[str, str]]) -> list[Notice]:
    changed = [(old, new) for old, new in pairs if old != new]
    if not changed:
        return []
    shown = ", ".join(f"{quote(old)} is now {quote(new)}" for old, new in changed[:10])
    message = f"Renamed columns whose names were empty, padded or repeated: {shown}."
    columns = [new for _, new in changed]
    code = TableWarning.COLUMN_RENAMED
    return [Notice(code=code, message=message, column=columns[0], columns=columns, count=len(columns))]


class NameIndex:
    """`match_name` for many look-ups among many names."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._exact = {name: index for index, name in enumerate(names)}
        self._caseless: dict[str, int | None] = {}
        for index, key in enumerate(map(caseless, names)):
            self._caseless[key] = None if key in self._caseless else index

    def find(self, name: str) -> int | None:
        return self._exact[name] if name in self._exact else self._caseless.get(caseless(name))

    def require(self, name: str, where: str = "") -> int:
        index = self.find(name)
        if index is None:
            raise UnknownColumnError(
                f"The table has no column {quote(name)}{where}.{suggest(name, self._names)} "
                f"Its columns are {quote_all(self._names)}."
            )
        return index

    def place_types(self, types: Mapping[str, ColumnType]) -> dict[int, ColumnType]:
        return {index: kind for name, kind in types.items() if (index := self.find(name)) is not None}
