"""A JSON export as the next version of a model."""

from functools import partial
from pathlib import Path

from models.export.json.document import ExportSource
from models.export.json.reading import read_json
from models.fitted.report import Report
from models.spec.spec import Limits
from service.registry.catalog import Catalog
from service.registry.documents import Version
from service.registry.model_files import save_model
from service.registry.schema import now
from service.registry.versions import record_version, take_number
from service.runtime.logs import actor
from service.runtime.process_pool import ProcessPool


def import_version(catalog: Catalog, pool: ProcessPool, model: str, export: Path, limits: Limits) -> Version:
    """A large export is read by a reader process. One that is refused leaves nothing stored."""
    with catalog.home.aside() as folder:
        report, source, checksum = pool.run(export, partial(_store, folder, limits))
        with catalog.write() as transaction:
            version = Version(
                **dict(report),
                model=model,
                version=take_number(transaction, model),
                created_at=now(),
                dataset=None,
                description=source.description,
                tags=source.tags,
                actor=actor.get(),
                table_fingerprint=source.table_fingerprint,
                request=source.request,
            )
            record_version(transaction, version, folder, checksum, "version_imported")
    return version


def _store(folder: Path, limits: Limits, export: Path) -> tuple[Report, ExportSource, str]:
    imported = read_json(export.read_bytes(), limits)
    return imported.report, imported.source, save_model(imported.model, folder)
