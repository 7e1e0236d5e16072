"""Models and their numbered versions."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from models.names import quote_all
from models.notices import Notice, warn
from service.errors import InUseError, VersionNotFoundError
from service.notices import ServiceWarning
from service.registry.catalog import Catalog, Transaction
from service.registry.compatibility import breaking_changes, warn_of_default
from service.registry.documents import ModelSummary, Version, VersionSummary
from service.registry.events import CreationKind, record_event
from service.registry.home import place, remove
from service.registry.model_files import ModelFile
from service.registry.monitors import delete_monitor
from service.registry.names import PRODUCTION, check_name
from service.registry.paging import Page, Paging
from service.registry.refs import aliases_of, latest_version, resolve
from service.registry.schema import AnyRow, aliases, job_is_active, jobs, models, versions

MODEL_FILES = select(versions.c.model, versions.c.version, versions.c.checksum, versions.c.table_fingerprint)
_FINGERPRINT = versions.c.table_fingerprint
_SPANS = (
    select(
        versions.c.model,
        func.count().label("version_count"),
        func.max(versions.c.version).label("latest_version"),
        func.min(versions.c.created_at).label("created_at"),
        func.max(versions.c.created_at).label("updated_at"),
    )
    .group_by(versions.c.model)
    .subquery()
)
# Each model with the summary of its default version, in one statement so that no deletion comes between.
_MODELS = (
    select(_SPANS, versions.c.summary)
    .select_from(_SPANS)
    .outerjoin(aliases, (aliases.c.model == _SPANS.c.model) & (aliases.c.alias == PRODUCTION))
    .join(
        versions,
        (versions.c.model == _SPANS.c.model)
        & (versions.c.version == func.coalesce(aliases.c.version, _SPANS.c.latest_version)),
    )
)


class Versions:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def get(self, model: str, ref: str | None) -> Version:
        with self._catalog.read() as db:
            return read_version(db, model, resolve(db, model, ref))

    def find_file(self, model: str, ref: str | None) -> ModelFile:
        with self._catalog.read() as db:
            # Between the two reads, an alias can move on and its old version be deleted.
            while not (
                row := db.execute(MODEL_FILES.filter_by(model=model, version=resolve(db, model, ref))).first()
            ):
                continue
            return ModelFile(*row)

    def page(self, model: str, paging: Paging) -> Page[VersionSummary]:
        query = select(versions.c.version, versions.c.summary, _FINGERPRINT).filter_by(model=model)
        with self._catalog.read() as db:
            latest_version(db, model)
            return paging.fetch(
                db,
                query,
                versions.c.version,
                lambda row: VersionSummary(**_whole(*row[1:])),
                _searched_in_version,
            )

    def delete(self, model: str, ref: str, note: str | None = None) -> list[Notice]:
        """Warns if it was the version that served."""
        with self._catalog.write() as transaction:
            db = transaction.db
            version = resolve(db, model, ref)
            if naming := [alias for alias, named in aliases_of(db, model).items() if named == version]:
                raise InUseError(
                    f"Version {version} of {model!r} has the alias {quote_all(naming)}. "
                    "Move or delete that first."
                )
            serving = read_version(db, model, version) if resolve(db, model, None) == version else None
            self._remove(transaction, model, [version], version=version)
            record_event(transaction, "version_deleted", model=model, version=version, note=note)
            return _warn_of_successor(db, serving) if serving else []

    def get_model(self, model: str) -> ModelSummary:
        with self._catalog.read() as db:
            while not (row := db.execute(_MODELS.where(_SPANS.c.model == check_name(model))).first()):
                latest_version(db, model)  # Says why there is none, unless one has only just come.
            return _summarise(db, row)

    def page_models(self, paging: Paging) -> Page[ModelSummary]:
        with self._catalog.read() as db:
            return paging.fetch(
                db,
                _MODELS,
                _SPANS.c.model,
                partial(_summarise, db),
                lambda row: [row.model, row.summary["type"], *_targets(row)],
            )

    def delete_model(self, model: str, note: str | None = None) -> None:
        with self._catalog.write() as transaction:
            db = transaction.db
            latest_version(db, model)
            named = aliases_of(db, model)
            numbers = sorted(db.scalars(select(versions.c.version).filter_by(model=model)))
            db.execute(delete(aliases).filter_by(model=model))
            self._remove(transaction, model, numbers)
            record_event(
                transaction, "model_deleted", model=model, note=note, versions=numbers, aliases=named
            )

    def _remove(self, transaction: Transaction, model: str, numbers: Sequence[int], **only: int) -> None:
        db = transaction.db
        if job := db.scalar(select(jobs.c.id).filter_by(model=model, **only).where(job_is_active)):
            raise InUseError(f"Job {job} is at work on {model!r}. Wait for the job to end, or cancel it.")
        db.execute(delete(versions).filter_by(model=model, **only))
        if not db.scalar(select(func.count()).select_from(versions).filter_by(model=model)):
            delete_monitor(transaction, model)
        transaction.registry_changed()
        transaction.on_commit += [partial(remove, self._catalog.home.version(model, n)) for n in numbers]


def take_number(transaction: Transaction, model: str) -> int:
    last: int | None = transaction.db.scalar(select(models.c.last_version).filter_by(name=model))
    number = (last or 0) + 1
    counter = insert(models).values(name=model) if last is None else update(models).filter_by(name=model)
    transaction.db.execute(counter.values(last_version=number))
    return number


def record_version(
    transaction: Transaction,
    version: Version,
    folder: Path,
    checksum: str,
    kind: CreationKind = "version_trained",
) -> None:
    target = transaction.home.version(version.model, version.version)
    # Looked for first: if the insert then succeeds, this was no other writer's, but left by a crash.
    is_leftover = target.exists()
    transaction.db.execute(
        insert(versions).values(
            model=version.model,
            version=version.version,
            created_at=version.created_at,
            checksum=checksum,
            table_fingerprint=version.table_fingerprint,
            summary=version.summary().model_dump(mode="json"),
            document=version.model_dump(mode="json", by_alias=True),
        )
    )
    record_event(
        transaction,
        kind,
        model=version.model,
        version=version.version,
        dataset=version.dataset,
        note=version.note,
        type=version.type,
        target=version.target,
        table_fingerprint=version.table_fingerprint,
        checksum=checksum,
    )
    if is_leftover:
        remove(target)
    place(folder, target)
    transaction.registry_changed()


def read_version(db: Connection, model: str, version: int) -> Version:
    row = db.execute(
        select(versions.c.document, _FINGERPRINT).filter_by(model=model, version=version)
    ).first()
    if row is None:
        raise VersionNotFoundError(f"Version {version} of {model!r} has been deleted. Choose another.")
    return Version.model_validate(_whole(*row))


def _whole(document: dict[str, Any], table_fingerprint: str | None) -> dict[str, Any]:
    """Release 0.1.0 kept the fingerprint only beside the document."""
    return document | {"table_fingerprint": table_fingerprint}


def _warn_of_successor(db: Connection, deleted: Version) -> list[Notice]:
    model = deleted.model
    if not db.scalar(select(versions.c.version).filter_by(model=model).limit(1)):
        message = f"That was the only version of {model!r}, so requests to it now fail."
        return [warn(ServiceWarning.DEFAULT_CHANGED, message)]
    successor = read_version(db, model, latest_version(db, model))
    return warn_of_default(
        f"No `production` alias is set, so version {successor.version} takes over from version {deleted.version}.",
        breaking_changes(deleted, successor),
        "To choose another, set `production`.",
    )


def _summarise(db: Connection, row: AnyRow) -> ModelSummary:
    named = {
        "name": row.model,
        "default_version": row.summary["version"],
        "aliases": aliases_of(db, row.model),
    }
    return ModelSummary.model_validate({**row.summary, **row._asdict(), **named})


def _targets(row: AnyRow) -> list[str]:
    target = row.summary["target"]
    return [target] if isinstance(target, str) else list(target)


def _searched_in_version(row: AnyRow) -> list[object]:
    return [f"version {row.version}", row.summary["type"], row.summary["description"], *_targets(row)]
