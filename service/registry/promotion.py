"""What the arrival of a version means for the callers of its model."""

from sqlalchemy import Connection, select

from models.fitted.report import Report
from models.notices import Notice
from service.registry.aliases import move, unsafe_changes
from service.registry.catalog import Transaction
from service.registry.compatibility import as_warnings, breaking_changes, warn_of_default
from service.registry.names import PRODUCTION
from service.registry.refs import aliases_of
from service.registry.schema import versions
from service.registry.versions import read_version


def warn_of_new_version(
    db: Connection, model: str, report: Report, alias: str | None, *, pins: bool
) -> list[Notice]:
    """Before the version is recorded. `alias` will move to it, and with `pins`, `pin_default` follows."""
    warnings = []
    if alias:
        changes = unsafe_changes(db, model, alias, report)
        warnings += as_warnings(changes, f"the callers of {alias!r}", "Update them, or roll the alias back.")
    if PRODUCTION in aliases_of(db, model) or not (newest := _newest(db, model, 1)):
        return warnings
    changes = breaking_changes(read_version(db, model, newest[0]), report)
    remedy = f"To undo that, set `production` to version {newest[0]}."
    if alias == PRODUCTION:  # The caller asked for the traffic, but may not know what it breaks.
        return as_warnings(changes, "requests that name no version", remedy)
    if not pins:
        cause = f"No `production` alias was set, so this version took over from version {newest[0]}."
        warnings += warn_of_default(cause, changes, remedy)
    return warnings


def pin_default(transaction: Transaction, model: str) -> None:
    """After a version is recorded: `production`, if unset, names the one that served before, else this one."""
    if PRODUCTION not in aliases_of(transaction.db, model):
        move(
            transaction, model, PRODUCTION, _newest(transaction.db, model, 2)[-1], setting="pin_first_version"
        )


def _newest(db: Connection, model: str, count: int) -> list[int]:
    query = select(versions.c.version).filter_by(model=model).order_by(versions.c.version.desc())
    return list(db.scalars(query.limit(count)))
