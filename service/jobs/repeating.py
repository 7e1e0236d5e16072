"""The request that made a version, for `like` to repeat."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, select

from models.fitted.report import Report
from models.names import NameIndex, quote, quote_all
from models.notices import Notice, warn
from models.spec.options import Options
from service.errors import InvalidRequestError, NotFoundError
from service.notices import ServiceWarning
from service.registry.datasets import read_dataset
from service.registry.documents import Version
from service.registry.schema import jobs
from service.tables import MARKERS, ReadOptions, StoredTable

REPEATED = (*Options.model_fields, *ReadOptions.model_fields)
"""How a version was filed or promoted, and its data, were that occasion's alone."""


@dataclass(frozen=True)
class Precedent:
    version: Version
    request: dict[str, Any]
    """Only what is repeated."""
    warnings: list[Notice] = field(default_factory=list)


def recall_request(db: Connection, version: Version) -> Precedent:
    """A version of release 0.1.0 has no request, but its job and its dataset may still tell."""
    if version.request is not None:
        return Precedent(version, _repeated(version.request))
    made = select(jobs.c.options, jobs.c.result).filter_by(
        kind="train", status="succeeded", model=version.model, dataset=version.dataset
    )
    given = next((job.options for job in db.execute(made) if job.result["version"] == version.version), None)
    read, lost = _recall_reading(db, version.dataset), []
    if given is None:
        lost.append(
            "Its resolved `options` stand in, so an alpha, degree or threshold that it chose is now fixed."
        )
    if read is None:
        lost.append("Its read options are not known.")
    message = (
        f"Version {version.version} has no record of its request. {' '.join(lost)} "
        "Give such options again; the new version keeps them."
    )
    warnings = [warn(ServiceWarning.REQUEST_NOT_KEPT, message)] if lost else []
    return Precedent(version, _repeated((given or version.options) | (read or {})), warnings)


def _repeated(request: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in request.items() if name in REPEATED and value is not None}


def _recall_reading(db: Connection, dataset: str | None) -> dict[str, Any] | None:
    """That release kept the options in force, given or not. Those that a file shows for itself are left open."""
    with suppress(NotFoundError):
        read = read_dataset(db, dataset or "").read
        usual: dict[str, object] = {
            "decimal": ".",
            "missing_values": list(MARKERS),
            "format": read.format,
            "delimiter": read.delimiter,
        }
        usual |= {} if read.header is False else {"header": read.header}
        in_force = read.model_dump(mode="json", exclude_defaults=True, exclude={"sheet"})
        return {name: value for name, value in in_force.items() if value != usual.get(name)}
    return None


def check_reading(wanted: ReadOptions, dataset: str, table: StoredTable) -> None:
    """Refuses a stored dataset whose cells the repeated options would have read otherwise.

    Options that came with the dataset override them, as a request's do.
    """
    given, columns = table.given_options, table.columns
    readings = [column.reading for column in columns if column.reading]
    differs = {
        "types": any(
            (place := table.names.position(name)) is not None and columns[place].type != kind
            for name, kind in wanted.types.items()
        ),
        "missing_values": wanted.missing_values is not None
        and any(set(own.missing_values) != set(wanted.missing_values) for own in readings),
        "decimal": wanted.decimal and any(own.decimal not in (None, wanted.decimal) for own in readings),
        "day_first": wanted.day_first is not None
        and any(own.day_first not in (None, wanted.day_first) for own in readings),
    }
    if names := [name for name, differ in differs.items() if differ and name not in given]:
        raise InvalidRequestError(
            f"`like` repeats the read option {quote_all(names)}, but dataset {quote(dataset)} was read without it. "
            "Upload the file again with that option, or name the option in `unset`."
        )


def warn_of_features(precedent: Precedent, options: Options, new: Report) -> list[Notice]:
    """By default the features are whatever the table has, so a changed table changes the model unasked."""
    old = precedent.version
    if options.features is not None:
        return []
    before, features = (
        [own.name for own in (*report.features, *(report.unused_features or ()))] for report in (old, new)
    )
    had, has = NameIndex(before), NameIndex([*features, *options.exclude, *options.roles.values()])
    changes = {
        "gained": [name for name in features if had.find(name) is None],
        "lost": [name for name in before if has.find(name) is None],
    }
    if not (told := [f"{verb} {quote_all(names)}" for verb, names in changes.items() if names]):
        return []
    message = (
        f"Against version {old.version}, the features have {' and '.join(told)}. "
        "If that is not meant, check the table's columns, or set `features`."
    )
    return [warn(ServiceWarning.FEATURES_CHANGED, message, [*changes["gained"], *changes["lost"]])]


def warn_of_encoding(precedent: Precedent, request: Mapping[str, Any], new: Report) -> list[Notice]:
    """An encoding such as cp1252 takes nearly any bytes, so a file that is saved otherwise is garbled with no error."""
    encoding, old = precedent.request.get("encoding"), precedent.version
    if encoding is None or request.get("encoding") != encoding:
        return []
    if not (strange := sorted(text for text in _list_texts(new) - _list_texts(old) if not text.isascii())):
        return []
    message = (
        f"The `encoding` of version {old.version}, {encoding}, is repeated, and the table has text that it didn't "
        f"know: {quote_all(strange)}. If that is garbled, train again with the file's own `encoding`."
    )
    return [warn(ServiceWarning.ENCODING_REPEATED, message, count=len(strange))]


def _list_texts(report: Report) -> set[str]:
    texts = [text for own in report.features for text in (own.name, *(own.levels or ()))]
    return set(map(str, [*texts, *(report.classes or ())]))
