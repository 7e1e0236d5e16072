"""A JSON export as the next version of a model."""

from functools import partial
from pathlib import Path

from models.export.json.document import ExportSource
from models.export.json.reading import read_json
from models.fitted.report import Report
from models.limits import Limits
from service.registry.catalog import Catalog
from service.registry.compatibility import ABOUT_CALLERS
from service.registry.documents import Version
from service.registry.model_files import save_model
from service.registry.promotion import pin_default, warn_of_new_version
from service.registry.schema import now
from service.registry.versions import record_version, take_number
from service.runtime.logs import actor
from service.runtime.process_pool import ProcessPool
from service.settings import Settings


def import_version(
    catalog: Catalog, pool: ProcessPool, model: str, export: Path, settings: Settings, note: str | None
) -> Version:
    """A large export is read by a reader process. One that is refused leaves nothing stored."""
    with catalog.home.aside() as folder:
        report, source, checksum = pool.run(export, partial(_store, folder, settings.model_limits))
        with catalog.write() as transaction:
            pins = settings.pin_first_version
            # Those about callers were true of the model that it was exported from.
            warnings = [warning for warning in report.warnings if warning.code not in ABOUT_CALLERS]
            warnings += warn_of_new_version(transaction.db, model, report, None, pins=pins)
            version = Version(
                **dict(report, warnings=warnings),
                model=model,
                version=take_number(transaction, model),
                created_at=now(),
                dataset=None,
                description=source.description,
                tags=source.tags,
                actor=actor.get(),
                note=note or None,
                table_fingerprint=source.table_fingerprint,
                request=source.request,
            )
            record_version(transaction, version, folder, checksum, "version_imported")
            if pins:
                pin_default(transaction, model)
    return version


def _store(folder: Path, limits: Limits, export: Path) -> tuple[Report, ExportSource, str]:
    imported = read_json(export.read_bytes(), limits)
    return imported.report, imported.source, save_model(imported.model, folder)
