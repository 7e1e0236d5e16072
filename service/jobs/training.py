"""A training job: from a stored table to a recorded version."""

from collections.abc import Callable

from models.fitting.fit import fit
from service.failures import locating
from service.jobs.leases import Lease
from service.jobs.options import TrainOptions
from service.jobs.resources import resources_for
from service.registry.aliases import move
from service.registry.datasets import Datasets
from service.registry.documents import Version
from service.registry.model_files import save_model
from service.registry.promotion import pin_default, warn_of_new_version
from service.registry.schema import now
from service.registry.versions import record_version, take_number
from service.serving.training_rows import hash_table
from service.settings import Settings
from service.tables import spell_categories


def run_training(lease: Lease, progress: Callable[[str, float], None], settings: Settings) -> None:
    options = TrainOptions.parse(lease.options)
    dataset, table = Datasets(lease.catalog).open(lease.dataset)
    with resources_for(settings, table) as resources, locating(table.line_of):
        limits = settings.model_limits
        spelled = spell_categories(table, options.categorical)
        fitted = fit(spelled, options.for_fit(), limits=limits, resources=resources, progress=progress)
    progress("saving", 1.0)
    # Someone who trains straight from a file sees no dataset, so a doubtful reading must show here.
    warnings = [*dataset.warnings, *fitted.report.warnings]
    with lease.catalog.home.aside() as folder:
        checksum = save_model(fitted.model, folder, hash_table(fitted.model, table))
        with lease.publishing() as transaction:
            alias = options.alias
            warnings += warn_of_new_version(
                transaction.db, lease.model, fitted.report, alias, pins=settings.pin_first_version
            )
            version = Version(
                **dict(fitted.report, warnings=warnings),
                model=lease.model,
                version=take_number(transaction, lease.model),
                created_at=now(),
                dataset=dataset.id,
                description=options.description,
                tags=options.tags,
                actor=lease.actor,
                note=options.note or None,
                table_fingerprint=dataset.fingerprint,
                request=lease.options | table.given_options,
            )
            record_version(transaction, version, folder, checksum)
            if alias:
                move(transaction, lease.model, alias, version.version, note=options.note)
            if settings.pin_first_version:
                pin_default(transaction, lease.model)
            lease.succeed(transaction, version.summary())
