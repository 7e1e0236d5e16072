"""A stored table's folder, which every later release must be able to open.

table.json          {"format": 1, "part_rows": [the rows of each part], "profile": {...}}
part-000000.arrow   Arrow IPC. Column i of the profile is named "c<i>"; "line" has each row's line, or null.

A number is Float64, a boolean Boolean, text String, a date Datetime in microseconds, a vector a fixed-size
list of Float64, and a list a list of String. A missing cell is null.
"""

import json
import os
import re
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from service.tables.errors import StoredTableError
from service.tables.store.profile import Profile

FORMAT = 1
LINE = "line"
_MANIFEST = "table.json"


class Manifest(BaseModel):
    format: int
    part_rows: list[int]
    profile: Profile


def field_name(index: int) -> str:
    """Users' names stay out of Polars, which takes `*` and `^x$` for patterns."""
    return f"c{index}"


def part_path(folder: Path, part: int) -> Path:
    return folder / f"part-{part:06}.arrow"


def write_part(folder: Path, part: int, frame: pl.DataFrame) -> None:
    try:
        with part_path(folder, part).open("wb") as file:
            frame.write_ipc(file, record_batch_size=max(frame.height, 1))
    except (OSError, pl.exceptions.ComputeError) as error:
        # Polars gives the cause of a failed write, such as a full disk, only in words.
        if found := re.search(r"\(os error (\d+)\)", str(error)):
            raise OSError(int(found[1]), os.strerror(int(found[1]))) from error
        raise


def read_part(folder: Path, part: int, fields: list[str]) -> pl.DataFrame:
    try:
        return (
            pl.scan_ipc(part_path(folder, part), glob=False, hive_partitioning=False).select(fields).collect()
        )
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise _unreadable() from error


def clear_parts(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.glob("part-*.arrow"):
        path.unlink()


def write_manifest(folder: Path, part_rows: list[int], profile: Profile) -> None:
    manifest = Manifest(format=FORMAT, part_rows=part_rows, profile=profile)
    (folder / _MANIFEST).write_text(manifest.model_dump_json(), encoding="utf-8")


def read_manifest(folder: Path) -> Manifest:
    try:
        content = json.loads((folder / _MANIFEST).read_bytes())
        if content["format"] > FORMAT:
            raise StoredTableError(
                "The dataset was stored by a newer release of fitserve. Upgrade to read it."
            )
        return Manifest.model_validate(content)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise _unreadable() from error


def _unreadable() -> StoredTableError:
    return StoredTableError("The dataset's files are missing or damaged. Upload the table again.")
