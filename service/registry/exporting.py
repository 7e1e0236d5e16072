"""A stored version as a file in another format."""

from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from models.export.errors import MissingExtraError
from models.export.formula import Conventions
from models.export.json.document import ExportSource
from models.export.json.writing import write_json
from models.export.sql.dialects import DialectName
from models.export.sql.query import write_sql
from service.errors import DamagedModelError
from service.registry.catalog import Catalog
from service.registry.documents import Version
from service.registry.home import Home
from service.registry.model_files import FILE_NAME, ModelFile, load_model
from service.registry.versions import Versions
from service.runtime.process_pool import SMALL_BYTES, ProcessPool
from service.tables import MARKERS, SPACES, ReadOptions, free_names, markers_of

ExportFormat = Literal["json", "onnx", "sql"]

CONVENTIONS = Conventions(
    spaces=SPACES, missing_texts=MARKERS, markers=partial(markers_of, ReadOptions()), free_names=free_names
)


@dataclass(frozen=True)
class ExportOptions:
    format: ExportFormat
    dialect: DialectName
    table: tuple[str, ...]
    """Its name, after its schema's if it has one."""


def export_version(
    catalog: Catalog, pool: ProcessPool, model: str, ref: str, options: ExportOptions
) -> tuple[int, bytes]:
    """The version's number and its export. A large model is written by a reader process."""
    versions = Versions(catalog)
    file = versions.find_file(model, ref)
    if options.format == "onnx" and find_spec("onnx") is None:
        raise MissingExtraError(
            "This server lacks the extra `onnx`. Install it there with pip install 'fitserve[onnx]', "
            "or export to SQL or JSON."
        )
    version = versions.get(model, str(file.version)) if options.format == "json" else None
    write = partial(_write, catalog.home, file, version, options)
    path = catalog.home.version(model, file.version) / FILE_NAME
    try:
        # A report with a matrix of classes is far larger than its model.
        is_large = version is not None and len(version.model_dump_json()) >= SMALL_BYTES
        return file.version, pool.run_apart(partial(write, path)) if is_large else pool.run(path, write)
    except (FileNotFoundError, DamagedModelError):
        versions.find_file(model, str(file.version))  # Says so, if it has only just been deleted.
        load_model(catalog.home, file)  # Says what is wrong with the file.
        raise


def _write(home: Home, file: ModelFile, version: Version | None, options: ExportOptions, _: Path) -> bytes:
    model = load_model(home, file)
    if version:
        source = ExportSource(
            model=file.model,
            version=file.version,
            created_at=version.created_at,
            description=version.description,
            tags=version.tags,
            request=version.request,
            table_fingerprint=file.table_fingerprint,
        )
        return write_json(model, version, source)
    if options.format == "sql":
        return write_sql(model, CONVENTIONS, options.dialect, options.table).encode()
    from models.export.onnx_graph import write_onnx  # Needs the extra.

    return write_onnx(model, CONVENTIONS, {"model": file.model, "version": str(file.version)})
