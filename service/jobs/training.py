"""A training job: from a stored table to a recorded version."""

from collections.abc import Callable

from service.failures import locating
from service.jobs.contest import Contest
from service.jobs.learning import fit_table, recalibrate_version
from service.jobs.leases import Lease
from service.jobs.options import TrainOptions
from service.jobs.repeating import recall_request, warn_of_encoding, warn_of_features
from service.jobs.resources import resources_for
from service.registry.aliases import move
from service.registry.datasets import Datasets
from service.registry.documents import Version
from service.registry.model_files import save_model
from service.registry.promotion import pin_default, warn_of_new_version
from service.registry.schema import now
from service.registry.versions import read_version, record_version, take_number
from service.settings import Settings
from service.tables import MappedTable


def run_training(lease: Lease, progress: Callable[[str, float], None], settings: Settings) -> None:
    catalog, request = lease.catalog, lease.options
    options = TrainOptions.parse({name: request[name] for name in request.keys() & TrainOptions.model_fields})
    dataset, table = Datasets(catalog).open(lease.dataset, MappedTable)
    options = options.excluding_only(table.names)
    contest = (
        Contest.open(catalog, lease.model, options.contested_alias) if options.promote_if_better else None
    )
    with catalog.read() as db:
        precedent = (
            recall_request(db, read_version(db, lease.model, lease.version)) if lease.version else None
        )
    share = 0.25 if contest else 1.0

    def report(stage: str, fraction: float) -> None:
        progress(stage, share * fraction)

    def compare(stage: str, fraction: float) -> None:
        progress("comparing", share)

    with resources_for(settings, table) as resources, locating(table.line_of):
        if precedent and request.get("recalibrate"):
            report("recalibrating", 0.1)
            learnt = recalibrate_version(
                catalog, precedent.version, table, options.for_fit(), resources, compare
            )
        else:
            learnt = fit_table(table, options.for_fit(), settings.model_limits, resources, report, compare)
        fitted = learnt.fit
        if contest:
            contest.run(learnt.challenger, fitted.report, table, dataset.warnings, resources)
    progress("saving", 1.0)
    # Someone who trains straight from a file sees no dataset, so a doubtful reading must show here.
    warnings = [*dataset.warnings, *learnt.warnings, *fitted.report.warnings]
    if precedent:
        warnings += precedent.warnings + warn_of_features(precedent, options, fitted.report)
        warnings += warn_of_encoding(precedent, request, fitted.report)
    with lease.catalog.home.aside() as folder:
        checksum = save_model(fitted.model, folder, learnt.row_hashes)
        with lease.publishing() as transaction:
            alias, promotion = options.alias, None
            if contest:
                promotion, refusals = contest.decide(transaction.db, fitted.report)
                alias = contest.alias if promotion.promoted else None
                warnings += refusals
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
                request=request,
                promotion=promotion,
            )
            record_version(transaction, version, folder, checksum)
            if alias:
                details = {"reason": promotion.reason} if promotion else {}
                move(transaction, lease.model, alias, version.version, "set", note=options.note, **details)
            if settings.pin_first_version:
                pin_default(transaction, lease.model)
            lease.succeed(transaction, version.summary())
