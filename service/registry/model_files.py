"""`model.joblib`: plain dicts and arrays, which open with joblib and NumPy alone."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path

import joblib

from models.fitted import stored
from models.fitted.migration import load_format_1
from models.fitted.model import Model
from service.errors import DamagedModelError
from service.registry.home import Home, sync

FILE_NAME = "model.joblib"
FORMAT = 2


@dataclass(frozen=True)
class ModelFile:
    """What the catalog knows of a version's file."""

    model: str
    version: int
    checksum: str
    table_fingerprint: str | None


def save_model(model: Model, folder: Path) -> str:
    """Returns the file's checksum."""
    joblib.dump({"format": FORMAT, "model": stored.dump_model(model)}, folder / FILE_NAME)
    sync(folder)
    return _checksum((folder / FILE_NAME).read_bytes())


def load_model(home: Home, file: ModelFile) -> Model:
    def damaged(fault: str) -> DamagedModelError:
        return DamagedModelError(
            f"The file of version {file.version} of {file.model!r} {fault}. "
            "Restore it from a backup, use another version, or train again."
        )

    try:
        content = (home.version(file.model, file.version) / FILE_NAME).read_bytes()
    except OSError:
        raise damaged("can't be read") from None
    # Unpickling runs code, so the bytes that are checked must be the very ones that are loaded.
    if _checksum(content) != file.checksum:
        raise damaged("has changed since it was written")
    saved = joblib.load(io.BytesIO(content))
    if saved["format"] > FORMAT:
        raise damaged("was written by a newer release of fitserve")
    return (load_format_1 if saved["format"] == 1 else stored.load_model)(saved["model"])


def _checksum(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"
