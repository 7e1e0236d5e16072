"""The errors of exporting and importing. Each is an `InputError`."""

from collections.abc import Sequence
from typing import Self

from models.errors import Fault, InputError


class CannotExportError(InputError):
    """The format or the engine can't express this model."""

    code = "cannot_export"


class MissingExtraError(InputError):
    """The format needs a package that is not installed."""

    code = "missing_extra"


class InvalidExportError(InputError):
    """What was sent to be imported is not a sound JSON export."""

    code = "invalid_export"

    @classmethod
    def of(cls, faults: Sequence[str]) -> Self:
        """Each fault is a sentence."""
        remedy = "Export the version again with format=json, and send that file unchanged."
        return cls(f"The export can't be imported. {' '.join(faults[:3])} {remedy}", map(Fault, faults))


class ExportTooNewError(InputError):
    code = "export_too_new"
