"""Finding the version that a number, an alias or `latest` means."""

from sqlalchemy import Connection, func, select

from models.names import suggest
from service.errors import AliasNotFoundError, ModelNotFoundError, VersionNotFoundError
from service.registry.names import LATEST, PRODUCTION, check_name, check_ref
from service.registry.schema import aliases, job_is_active, jobs, versions

MOST_SUGGESTED = 1000


def resolve(db: Connection, model: str, ref: str | None) -> int:
    """With no `ref`: `production` if that alias is set, else the latest."""
    latest = latest_version(db, model)
    if ref is None:
        return aliases_of(db, model).get(PRODUCTION, latest)
    if check_ref(ref) == LATEST:
        return latest
    if not ref.isdigit():
        return alias_version(db, model, ref)
    if not has_version(db, model, int(ref)):
        raise VersionNotFoundError(f"Model {model!r} has no version {int(ref)}. Its latest is {latest}.")
    return int(ref)


def latest_version(db: Connection, model: str) -> int:
    latest: int | None = db.scalar(
        select(func.max(versions.c.version)).where(versions.c.model == check_name(model))
    )
    if latest is not None:
        return latest
    if job := db.scalar(select(jobs.c.id).where(jobs.c.model == model, job_is_active)):
        raise ModelNotFoundError(
            f"Model {model!r} has no version yet. Wait for its training with GET /api/v1/jobs/{job}?wait=60."
        )
    advice = suggest(model, db.scalars(select(versions.c.model).distinct().limit(MOST_SUGGESTED)))
    raise ModelNotFoundError(
        f"There is no model {model!r}.{advice or f' Train it with POST /api/v1/models/{model}/train.'}"
    )


def has_version(db: Connection, model: str, version: int) -> bool:
    return bool(db.scalar(select(versions.c.version).filter_by(model=model, version=version)))


def aliases_of(db: Connection, model: str) -> dict[str, int]:
    query = select(aliases.c.alias, aliases.c.version).filter_by(model=model).order_by(aliases.c.alias)
    return {row.alias: row.version for row in db.execute(query)}


def alias_version(db: Connection, model: str, alias: str) -> int:
    known = aliases_of(db, model)
    if alias not in known:
        advice = (
            suggest(alias, [*known, LATEST]) or f" Set it with PUT /api/v1/models/{model}/aliases/{alias}."
        )
        raise AliasNotFoundError(f"Model {model!r} has no alias {alias!r}.{advice}")
    return known[alias]
