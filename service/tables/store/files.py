"""A stored table's folder, which every later release must be able to open.

table.json          {"format": 1, "part_rows": [the rows of each part], "profile": {...}, "sent": {...}}
part-000000.arrow   Arrow IPC. Column i of the profile is named "c<i>"; "line" has each row's line, or null.
part-000000.sent    Arrow IPC, compressed, for the parts that need one: the `Spelling` of column i, as "w<i>"
                    for its widths and "t<i>" for its texts. A field that would be all null is left out.

A number is Float64, a boolean Boolean, text String, a date Datetime in microseconds, a vector a fixed-size
list of Float64, and a list a list of String. A missing cell is null.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from models.table import ColumnReading
from service.deferred import pl
from service.tables.errors import StoredTableError
from service.tables.options import ReadOptions
from service.tables.store.profile import Profile
from service.tables.types.batch import Spelling

FORMAT = 1
LINE = "line"
_MANIFEST = "table.json"


class Sent(BaseModel):
    """What is kept of the table as it was sent. Columns are given by their place."""

    options: ReadOptions
    """Those that the caller gave, as opposed to those told from the content."""
    parts: list[int]
    """Those that have a file of spellings."""
    echoed: int = 0
    """In a scored table, how many columns were the caller's. CSV gives them as they were sent."""
    as_text: list[int] = []
    """Those of them that JSON and Parquet give as text, because their values would be a rewriting."""


class Manifest(BaseModel):
    format: int
    part_rows: list[int]
    profile: Profile
    sent: Sent | None = None
    """None in a table from release 0.1.0."""


def field_name(index: int) -> str:
    """Users' names stay out of Polars, which takes `*` and `^x$` for patterns."""
    return f"c{index}"


def part_path(folder: Path, part: int) -> Path:
    return folder / f"part-{part:06}.arrow"


def spelling_fields(index: int) -> tuple[str, str]:
    """In the order of `Spelling`."""
    return f"w{index}", f"t{index}"


def write_part(folder: Path, part: int, frame: pl.DataFrame) -> None:
    _write(part_path(folder, part), frame, "uncompressed")


def write_spellings(folder: Path, part: int, frame: pl.DataFrame) -> None:
    _write(part_path(folder, part).with_suffix(".sent"), frame, "zstd")


def _write(path: Path, frame: pl.DataFrame, compression: Literal["uncompressed", "zstd"]) -> None:
    with naming_disk_faults(), path.open("wb") as file:
        frame.write_ipc(file, compression=compression, record_batch_size=max(frame.height, 1))


@contextmanager
def naming_disk_faults() -> Iterator[None]:
    """Polars gives the cause of a failed write, such as a full disk, only in words."""
    try:
        yield
    except (OSError, pl.exceptions.ComputeError) as error:
        if found := re.search(r"\(os error (\d+)\)", str(error)):
            raise OSError(int(found[1]), os.strerror(int(found[1]))) from error
        raise


def read_part(folder: Path, part: int, fields: list[str]) -> pl.DataFrame:
    try:
        return (
            pl.scan_ipc(part_path(folder, part), glob=False, hive_partitioning=False).select(fields).collect()
        )
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise unreadable() from error


def read_spellings(folder: Path, part: int, columns: Collection[int]) -> dict[int, Spelling]:
    try:
        scan = pl.scan_ipc(part_path(folder, part).with_suffix(".sent"), glob=False, hive_partitioning=False)
        held = set(scan.collect_schema())
        frame = scan.select(
            name for index in columns for name in spelling_fields(index) if name in held
        ).collect()
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise unreadable() from error
    found = frame.to_dict()
    return {index: Spelling(*map(found.get, spelling_fields(index))) for index in columns}


def check_file(path: Path) -> None:
    """Reads only the footer, which a file that is missing or cut short lacks."""
    try:
        pl.scan_ipc(path, glob=False, hive_partitioning=False).collect_schema()
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise unreadable() from error


def clear_parts(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.glob("part-*"):
        path.unlink()


def write_manifest(folder: Path, part_rows: list[int], profile: Profile, sent: Sent | None) -> None:
    manifest = Manifest(format=FORMAT, part_rows=part_rows, profile=profile, sent=sent)
    (folder / _MANIFEST).write_text(manifest.model_dump_json(), encoding="utf-8")


def inherit_readings(folder: Path, readings: Mapping[str, ColumnReading]) -> Profile:
    """For a new table of cells that were read elsewhere, and no longer show how they were spelt."""
    manifest = read_manifest(folder)
    columns = [
        column.model_copy(update={"reading": readings.get(column.name, column.reading)})
        for column in manifest.profile.columns
    ]
    profile = manifest.profile.model_copy(update={"columns": columns})
    write_manifest(folder, manifest.part_rows, profile, manifest.sent)
    return profile


def read_manifest(folder: Path) -> Manifest:
    try:
        # The hook lets other threads have the interpreter, amid a wide table's profile.
        content = json.loads((folder / _MANIFEST).read_bytes(), object_hook=lambda fields: fields)
        if content["format"] > FORMAT:
            raise StoredTableError(
                "The dataset was stored by a newer release of fitserve. Upgrade to read it."
            )
        return Manifest.model_validate(content)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise unreadable() from error


def unreadable() -> StoredTableError:
    return StoredTableError("The dataset's files are missing or damaged. Upload the table again.")
