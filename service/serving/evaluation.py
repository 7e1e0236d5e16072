"""Judging a version, and perhaps a rival, on a new table."""

from collections.abc import Iterator, Sequence
from functools import partial

from models.arrays import Mask
from models.evaluation.degradation import Promise, read_loss
from models.fitted.evaluate import evaluate
from models.names import caseless, quote
from models.notices import MOST_ROWS, Notice, warn
from models.table import ColumnType
from service.errors import InvalidRequestError
from service.failures import locating
from service.notices import ServiceWarning
from service.registry.catalog import Catalog
from service.registry.evaluations import VersionComparison, VersionEvaluation
from service.registry.schema import now
from service.registry.versions import Versions
from service.runtime.logs import actor
from service.serving.feature_table import FeatureTable
from service.serving.options import EvaluateOptions, ScoreOptions
from service.serving.segments import read_segments
from service.serving.served import Served
from service.serving.training_rows import find_training_hashes, mark_training_rows
from service.tables import StoredTable


def column_types(versions: Sequence[Served]) -> dict[str, ColumnType]:
    """How to read a table so that it suits every one of `versions`."""
    types: dict[str, ColumnType] = {}
    for served in versions:
        model = served.model
        own: dict[str, ColumnType] = dict.fromkeys(model.weighing.columns, "number")
        own |= {**served.reader.types, **model.family.columns}
        earlier = {caseless(name): kind for name, kind in types.items()}
        for name, kind in own.items():
            if (other := types.get(name) or earlier.get(caseless(name), kind)) != kind:
                raise InvalidRequestError(
                    f"One version reads {quote(name)} as {other} and the other as {kind}, so they can't share "
                    "a table. Evaluate each on its own, or train both with the same `types`."
                )
        types |= own
    return types


def evaluate_versions(
    catalog: Catalog, versions: Sequence[Served], table: StoredTable, options: EvaluateOptions | None = None
) -> VersionEvaluation:
    """`versions` is the one to judge, and then the one to compare it against, if any. Nothing is kept."""
    first, *rivals = versions
    options = options or EvaluateOptions()
    view, *others = (
        FeatureTable(table, column_types([s]), s.model.readings, s.model.features) for s in versions
    )
    asked = ScoreOptions(threshold=options.threshold, interval=options.interval)
    predictors = [partial(first.predict, options=asked)]
    predictors += [
        partial(rival.predict, options=ScoreOptions(threshold=asked.threshold)) for rival in rivals
    ]
    version = Versions(catalog).get(first.file.model, str(first.file.version))
    keep_case, metrics = bool(version.options.get("keep_case")), version.metrics
    segments = None if options.by is None else read_segments(table, options.by, keep_case=keep_case)
    loss = first.model.family.loss_name
    promise = Promise.of(loss, metrics.validation, metrics.baseline) if metrics.validation else None
    with locating(table.line_of):
        marks = [mark_training_rows(catalog, served, table) for served in versions]
        result = evaluate(
            first.model,
            view,
            against=rivals[0].model if rivals else None,
            against_table=others[0] if others else None,
            predictors=predictors,
            threshold=options.threshold,
            interval=options.interval,
            segments=segments,
            trained_on=marks,
            promise=promise,
            training_loss=read_loss(metrics.train, loss),
        )
    by_number = {served.file.version: (served, own) for served, own in zip(versions, marks, strict=True)}
    overlaps = [
        notice
        for _, (served, own) in sorted(by_number.items())
        for notice in _warn_of_overlap(catalog, served, table, own, is_compared=bool(rivals))
    ]
    if marks[0] is None and (test := result.against) and (test.upper or 0) < 0 and not test.better:
        overlaps.append(_warn_of_doubtful_lead(first.file.version))
    warnings = [*view.revise(table.profile.warnings), *overlaps, *result.warnings]
    against = result.against and VersionComparison(**dict(result.against), version=rivals[0].file.version)
    return VersionEvaluation(
        **dict(result, warnings=warnings, against=against),
        model=first.file.model,
        version=first.file.version,
        created_at=now(),
        actor=actor.get(),
        table_fingerprint=table.profile.fingerprint,
        overlap=None if marks[0] is None else int(marks[0].sum()),
        by=options.by,
        threshold=options.threshold,
    )


def _warn_of_overlap(
    catalog: Catalog, served: Served, table: StoredTable, marks: Mask | None, *, is_compared: bool
) -> Iterator[Notice]:
    version = served.file.version
    if served.file.table_fingerprint == table.profile.fingerprint:
        yield warn(
            ServiceWarning.TRAINED_ON_THIS_TABLE,
            f"Version {version} was trained on this table, so these metrics flatter it. "
            "Evaluate on rows that it has not seen, or read its validation metrics.",
        )
    elif marks is None:
        if is_compared and find_training_hashes(catalog, served.file, served.model) is None:
            yield warn(
                ServiceWarning.OVERLAP_UNKNOWN,
                f"The rows that version {version} was trained on are not on record, and any that are here "
                "flatter it. Compare on rows that are newer than both versions.",
            )
    elif len(rows := marks.nonzero()[0]):
        fate = ", and don't count towards `against.better`" if is_compared else ""
        yield Notice(
            code=ServiceWarning.OVERLAPS_TRAINING,
            message=f"Version {version} was trained on {len(rows):,} of these {table.rows:,} rows. They flatter "
            f"its metrics{fate}. Evaluate on rows that it has not seen.",
            count=len(rows),
            rows=rows[:MOST_ROWS].tolist(),
        )


def _warn_of_doubtful_lead(version: int) -> Notice:
    return warn(
        ServiceWarning.OVERLAP_UNKNOWN,
        f"Version {version} leads, but only by what it would gain from having been trained on these rows, which "
        "can't be ruled out. Compare on more rows, all newer than both versions.",
    )
