"""What the arrival of a version means for the callers of its model."""

from sqlalchemy import Connection

from models.fitted.report import Report
from models.notices import Notice
from service.registry.aliases import unsafe_changes
from service.registry.compatibility import as_warnings


def warn_of_new_version(db: Connection, model: str, report: Report, alias: str | None) -> list[Notice]:
    """Before the version is recorded. `alias` is one that will move to it."""
    if alias is None:
        return []
    changes = unsafe_changes(db, model, alias, report)
    return as_warnings(changes, f"the callers of alias {alias!r}", "Update them, or roll the alias back.")
