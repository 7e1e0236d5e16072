"""From a request to a training job: what `like` repeats, and the one table that the job reads."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from models.errors import InputError, InvalidOptionError
from models.fitting.recalibration import FRESH_OPTIONS, with_threshold
from models.names import caseless, quote, quote_all, suggest
from models.spec.columns import Columns
from models.spec.options import Options
from models.spec.resolve import choose_split, resolve_spec
from service.api.stacking import refuse_disagreements, warn_of_overlap
from service.api.uploads import Source, UploadedFile, Uploads, claim_for
from service.errors import InvalidRequestError, ModelNotFoundError
from service.jobs.options import Retraining, TrainOptions
from service.jobs.queue import Idempotency, Job, NewJob, Queue
from service.jobs.repeating import REPEATED, check_reading, recall_request
from service.monitoring.ids import OWN_ID
from service.monitoring.log_dataset import PREDICTED_AT, store_log
from service.monitoring.log_files import Log
from service.registry.catalog import Catalog
from service.registry.datasets import Datasets, NewDataset
from service.registry.model_files import load_model
from service.registry.monitors import read_monitor
from service.registry.refs import alias_version, latest_version, resolve
from service.registry.versions import Versions, read_version
from service.serving.evaluation import column_types
from service.serving.served import Served
from service.settings import Settings
from service.tables import (
    CELL_OPTIONS,
    Part,
    ReadOptions,
    StoredTable,
    spell_categories,
    stack_tables,
)


@dataclass(frozen=True)
class Order:
    """A request to train."""

    model: str
    retraining: Retraining
    source: Source | None
    """Beside any that `retraining` names."""
    is_file: bool
    """The table is a file, and no JSON rows, so options such as `encoding` can apply."""
    given: Callable[[Collection[str]], dict[str, Any]]
    """The training options, once it is told the table's column names."""
    scratch: Path


class Trainings:
    """Its methods block. Whatever they refuse leaves nothing stored."""

    def __init__(self, settings: Settings, catalog: Catalog, queue: Queue, uploads: Uploads) -> None:
        self._settings = settings
        self._catalog = catalog
        self._queue = queue
        self._uploads = uploads

    def submit(self, order: Order, idempotency: Idempotency | None) -> Job:
        if earlier := self._queue.admit(idempotency):
            return earlier
        with Datasets(self._catalog).noticing_deletion(*order.retraining.datasets, order.source):
            return self._queue.add(self._plan(order), idempotency)

    def _plan(self, order: Order) -> NewJob:
        like, repeated = self._recall(order)
        read = {name: repeated.pop(name) for name in ReadOptions.model_fields if name in repeated}
        # A bad option need not wait for the table to be parsed.
        options = TrainOptions.parse(repeated | order.given(()))
        self._check_alias(order.model, options)
        served = self._load(order, like, options) if order.retraining.recalibrate else None
        sources = [*order.retraining.datasets, *filter(None, [order.source])]
        parts = [self._open(source, order, read, served) for source in sources]
        for part in parts:
            read |= part.table.given_options
        if order.retraining.logged:
            parts.append(self._open_log(order, like, options))
        is_stacked = len(parts) > 1 or bool(parts[0].omitted)
        if is_stacked:
            claim_for([part.table for part in parts])
        table = self._stack(parts, order.scratch / "stack") if is_stacked else parts[0].table

        given = order.given(table.names.names)
        options = TrainOptions.parse(repeated | given)
        request = options.model_dump(mode="json", exclude_unset=True) | read
        options = options if "exclude" in given else options.excluding_only(table.names)
        if is_stacked:
            refuse_disagreements(parts, self._list_used(parts, table, options, served))
        used = self._check(table, options, served)
        request |= order.retraining.model_dump(mode="json", exclude_defaults=True) | (
            {"like": like} if like else {}
        )
        if is_stacked:
            warnings = [*table.profile.warnings, *warn_of_overlap(parts, table, used)]
            name = f"{len(parts)} tables for {order.model}" if parts[1:] else f"log of {order.model}"
            held: str | NewDataset = NewDataset.of(
                table.folder, table.profile.model_copy(update={"warnings": warnings}), name
            )
        elif sources:
            held = self._uploads.hold(sources[0], table)
        else:
            held = NewDataset.of(table.folder, table.profile, f"log of {order.model}")
        return NewJob("train", order.model, held, request, like)

    def _recall(self, order: Order) -> tuple[int | None, dict[str, Any]]:
        """The version that is repeated or recalibrated, and its options less those to `unset`."""
        retraining = order.retraining
        if retraining.like is None and not retraining.recalibrate:
            if retraining.unset:
                raise InvalidOptionError(
                    "`unset` drops options that `like` repeats. Set `like`, or leave it out."
                )
            return None, {}
        for name in retraining.unset:
            if name not in REPEATED:
                raise InvalidOptionError(
                    f"`unset` names {quote(name)}, which is no option that `like` repeats.{suggest(name, REPEATED)}"
                )
        with self._catalog.read() as db:
            number = resolve(db, order.model, retraining.like)
            request = recall_request(db, read_version(db, order.model, number)).request
        return number, {name: value for name, value in request.items() if name not in retraining.unset}

    def _check_alias(self, model: str, options: TrainOptions) -> None:
        """Only a model's first version has nothing to beat. Without `production`, a loser would serve as `latest`."""
        if options.promote_if_better:
            with self._catalog.read() as db, suppress(ModelNotFoundError):
                latest_version(db, model)
                alias_version(db, model, options.contested_alias)

    def _load(self, order: Order, version: int | None, options: TrainOptions) -> Served:
        changed = Options.model_fields.keys() & {*order.given(()), *order.retraining.unset}
        if fixed := sorted(changed - FRESH_OPTIONS):
            raise InvalidOptionError(
                f"`recalibrate` keeps the version's terms, so {quote_all(fixed)} can't change. It takes "
                f"{quote_all(sorted(FRESH_OPTIONS))}; for anything else, leave `recalibrate` out."
            )
        file = Versions(self._catalog).find_file(order.model, str(version))
        served = Served(file, load_model(self._catalog.home, file))
        with_threshold(served.model.family, options)
        return served

    def _open(self, source: Source, order: Order, read: dict[str, Any], served: Served | None) -> Part:
        if isinstance(source, str):
            table = self._uploads.open(source)
            if not served:  # A version reads a stored table again by its own readings.
                check_reading(ReadOptions.parse(read), source, table)
            return Part(table, f"dataset {source}")
        usable = {
            name: own for name, own in read.items() if order.is_file or name in {*CELL_OPTIONS, "types"}
        }
        upload: UploadedFile = replace(
            source, read=ReadOptions.parse(usable | source.read.model_dump(exclude_unset=True))
        )
        for name in source.read.model_fields_set:
            read.pop(name, None)
        reading = (column_types([served]), served.model.readings) if served else ()
        return Part(self._uploads.open(upload, *reading), "the request's table")

    def _open_log(self, order: Order, like: int | None, options: TrainOptions) -> Part:
        with self._catalog.read() as db:
            version = read_version(db, order.model, like or resolve(db, order.model, None))
            monitor = read_monitor(db, order.model)
        if monitor is None:
            raise InvalidRequestError(
                f"Model {order.model!r} has no log for `logged` to read. "
                f"Turn it on with PUT /api/v1/models/{order.model}/monitor."
            )
        # The log's own columns come only for `group` or `time`. As features they would give the answer away.
        roles = {caseless(name) for name in (options.group, options.time) if name}
        id_name = caseless(monitor.settings.id or OWN_ID)
        details = bool(roles & {id_name, PREDICTED_AT})
        log, folder = Log(self._catalog.home, monitor), order.scratch / "log"
        since = order.retraining.logged_since
        profile = store_log(
            log,
            folder,
            self._uploads.limits,
            version.readings,
            with_outcomes=True,
            since=since,
            details=details,
        )
        table, needed = StoredTable(folder), roles | {caseless(own.name) for own in version.features}
        if caseless(options.group or "") != id_name:
            table.profile = profile  # With its warning of rows that share an outcome.
        names = table.names.names if details else []
        extra = [*(name for name in names if caseless(name) == id_name), *names[-3:]]
        return Part(table, "the log", [name for name in extra if caseless(name) not in needed])

    def _stack(self, parts: Sequence[Part], folder: Path) -> StoredTable:
        files = (path for part in parts for path in part.table.folder.iterdir())
        self._catalog.home.require_room(sum(path.stat().st_size for path in files))
        stack_tables(parts, folder)
        return StoredTable(folder)

    def _list_used(
        self, parts: Sequence[Part], stack: StoredTable, options: TrainOptions, served: Served | None
    ) -> list[str]:
        """Of each part too, since a column that clashes may pass for free text once it is stacked."""
        roles = options.roles
        # Ids that are numbers in one table and text in another, as in the log, still match as text.
        if options.group and all(part.table.names.find(options.group) for part in parts):
            del roles["group"]
        used = [*roles.values(), *([options.target] if isinstance(options.target, str) else options.target)]
        if served:
            return [*used, *served.reader.names]
        for table in (stack, *(part.table for part in parts if not part.omitted)):
            own = options.excluding_only(table.names)
            with suppress(InputError):
                used += self._check(table, own, None)
        return [*used, *(name for name in options.features or () if name not in options.exclude)]

    def _check(self, table: StoredTable, options: TrainOptions, served: Served | None) -> list[str]:
        """Refuses what can be refused without the rows. Gives the columns that the model will read."""
        if served is None:
            columns = spell_categories(table, options.categorical).columns
            return resolve_spec(options.for_fit(), columns, table.rows, self._settings.model_limits).columns
        served.reader.check(table, {})
        found = Columns(table.columns)
        choose_split(options, found)
        needed = [*served.reader.names, *served.model.family.columns, *served.model.weighing.columns]
        return [found.find(name, "recalibrate").name for name in dict.fromkeys(needed)]
