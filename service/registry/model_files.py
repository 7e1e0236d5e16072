"""A version's files.

`model.joblib` is plain dicts and arrays, which open with joblib and NumPy alone. `rows.bin` has 8 bytes for each
row of training, and its checksum is in `model.joblib`.
"""

import hashlib
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np

from models.evaluation.overlap import Hashes
from models.fitted import stored
from models.fitted.migration import load_format_1
from models.fitted.model import Model
from service.errors import DamagedModelError
from service.registry.home import Home, sync

FILE_NAME = "model.joblib"
ROWS_FILE_NAME = "rows.bin"
FORMAT = 2


class ModelFile(NamedTuple):
    """What the catalog knows of a version's file. A tuple, since every prediction hashes it."""

    model: str
    version: int
    checksum: str
    table_fingerprint: str | None


def save_model(model: Model, folder: Path, row_hashes: Iterable[Hashes] | None = None) -> str:
    """Returns the file's checksum."""
    saved = {"format": FORMAT, "model": stored.dump_model(model)}
    if row_hashes is not None:
        with (folder / ROWS_FILE_NAME).open("wb") as rows:
            rows.writelines(hashes.astype("<u8").tobytes() for hashes in row_hashes)
        saved["rows_checksum"] = _checksum_file(folder / ROWS_FILE_NAME)
    joblib.dump(saved, folder / FILE_NAME)
    sync(folder)
    return _checksum_file(folder / FILE_NAME)


def load_model(home: Home, file: ModelFile) -> Model:
    saved = _load(home, file)
    return (load_format_1 if saved["format"] == 1 else stored.load_model)(saved["model"])


def load_row_hashes(home: Home, file: ModelFile) -> Iterator[Hashes] | None:
    """None for a version that was imported, or trained by release 0.1.0."""
    if (checksum := _load(home, file).get("rows_checksum")) is None:
        return None
    path = home.version(file.model, file.version) / ROWS_FILE_NAME
    try:
        if _checksum_file(path) != checksum:
            raise _damaged(file, "has changed since it was written", ROWS_FILE_NAME)
    except OSError:
        raise _damaged(file, "can't be read", ROWS_FILE_NAME) from None
    return _read_hashes(path)


def _read_hashes(path: Path) -> Iterator[Hashes]:
    with path.open("rb") as rows:
        while piece := rows.read(2**23):
            yield np.frombuffer(piece, "<u8")


def _load(home: Home, file: ModelFile) -> dict[str, Any]:
    try:
        content = (home.version(file.model, file.version) / FILE_NAME).read_bytes()
    except OSError:
        raise _damaged(file, "can't be read") from None
    # Unpickling runs code, so the bytes that are checked must be the very ones that are loaded.
    if f"sha256:{hashlib.sha256(content).hexdigest()}" != file.checksum:
        raise _damaged(file, "has changed since it was written")
    saved: dict[str, Any] = joblib.load(io.BytesIO(content))
    if saved["format"] > FORMAT:
        raise _damaged(file, "was written by a newer release of fitserve")
    return saved


def _damaged(file: ModelFile, fault: str, name: str | None = None) -> DamagedModelError:
    return DamagedModelError(
        f"The file {f'{name} ' if name else ''}of version {file.version} of {file.model!r} {fault}. "
        "Restore it from a backup, use another version, or train again."
    )


def _checksum_file(path: Path) -> str:
    with path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
