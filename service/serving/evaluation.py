"""Judging a version, and perhaps a rival, on a new table."""

from collections.abc import Sequence
from functools import partial

from pydantic import BaseModel, Field

from models.fitted.evaluate import evaluate
from models.fitted.report import Comparison, Evaluation
from models.names import caseless, quote
from models.notices import Notice
from models.table import ColumnType
from service.errors import InvalidRequestError
from service.failures import locating
from service.notices import ServiceWarning
from service.serving.feature_table import FeatureTable
from service.serving.options import ScoreOptions
from service.serving.served import Served
from service.tables import StoredTable


class VersionComparison(Comparison):
    version: int = Field(description="The version that `against` named.")


class EvaluationHead(BaseModel):
    model: str
    version: int


class VersionEvaluation(Evaluation, EvaluationHead):
    against: VersionComparison | None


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


def evaluate_versions(versions: Sequence[Served], table: StoredTable) -> VersionEvaluation:
    """`versions` is the one to judge, and then the one to compare it against, if any."""
    first, *rivals = versions
    view, *others = (
        FeatureTable(table, column_types([s]), s.model.readings, s.model.features) for s in versions
    )
    predictors = [partial(served.predict, options=ScoreOptions()) for served in versions]
    with locating(table.line_of):
        result = evaluate(
            first.model,
            view,
            against=rivals[0].model if rivals else None,
            against_table=others[0] if others else None,
            predictors=predictors,
        )
    seen = {s.file.version for s in versions if s.file.table_fingerprint == table.profile.fingerprint}
    warnings = [
        *view.revise(table.profile.warnings),
        *map(_trained_on_this_table, sorted(seen)),
        *result.warnings,
    ]
    against = result.against and VersionComparison(**dict(result.against), version=rivals[0].file.version)
    return VersionEvaluation(
        **dict(result, warnings=warnings, against=against), model=first.file.model, version=first.file.version
    )


def _trained_on_this_table(version: int) -> Notice:
    return Notice(
        code=ServiceWarning.TRAINED_ON_THIS_TABLE,
        message=f"Version {version} was trained on this table, so these metrics flatter it. "
        "Evaluate on rows that it has not seen, or read its validation metrics.",
    )
