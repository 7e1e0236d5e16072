"""A training job: from a stored table to a recorded version."""

from collections.abc import Callable

from models.fitting.fit import fit
from models.names import quote_all
from models.notices import Notice
from service.failures import locating
from service.jobs.leases import Lease
from service.jobs.options import TrainOptions
from service.jobs.resources import resources_for
from service.notices import ServiceWarning
from service.registry.aliases import move, new_inputs
from service.registry.datasets import Datasets
from service.registry.documents import Version
from service.registry.model_files import save_model
from service.registry.schema import now
from service.registry.versions import record_version, take_number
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
        checksum = save_model(fitted.model, folder)
        with lease.publishing() as transaction:
            alias = options.alias
            if alias and (needed := new_inputs(transaction.db, lease.model, alias, fitted.report.features)):
                warnings.append(_new_inputs_warning(alias, needed))
            version = Version(
                **dict(fitted.report, warnings=warnings),
                model=lease.model,
                version=take_number(transaction, lease.model),
                created_at=now(),
                dataset=dataset.id,
                description=options.description,
                tags=options.tags,
                request=lease.options | table.given_options,
            )
            record_version(transaction, version, folder, checksum, dataset.fingerprint)
            if alias:
                move(transaction, lease.model, alias, version.version)
            lease.succeed(transaction, version.summary())


def _new_inputs_warning(alias: str, needed: list[str]) -> Notice:
    return Notice(
        code=ServiceWarning.NEW_INPUTS,
        message=f"Alias {alias!r} now needs {quote_all(needed)}, which its last version didn't take "
        "in that form. Update its callers, or roll the alias back.",
        column=needed[0],
        columns=needed,
    )
