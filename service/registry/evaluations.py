"""The results of `evaluate`, which are kept with their version and deleted with it."""

from datetime import datetime
from itertools import accumulate

from pydantic import BaseModel, Field
from pydantic_core import from_json, to_json
from sqlalchemy import Connection, delete, insert, select

from models.fitted.report import Comparison, Evaluation
from models.shapes import only_where_it_applies
from service.registry.catalog import Transaction
from service.registry.events import ACTOR
from service.registry.paging import Page, Paging
from service.registry.schema import evaluations, versions

MOST_KEPT = 100
MOST_KEPT_BYTES = 16 * 2**20
"""Both are of one version. Its newest is kept whatever its size."""


class VersionComparison(Comparison):
    version: int = Field(description="The version that `against` named.")


class EvaluationHead(BaseModel):
    model: str
    version: int
    created_at: datetime
    actor: str | None = Field(description=ACTOR)
    dataset: str | None = Field(default=None, description="Null for a table that came with the request.")
    table_name: str | None = Field(
        default=None, description="The name of the file or dataset, if it has one."
    )
    table_fingerprint: str
    overlap: int | None = Field(
        description="How many of the rows the version was trained on; null if unknown."
    )
    by: str | None = only_where_it_applies()
    threshold: float | None = only_where_it_applies("If it took the place of the version's.")


class VersionEvaluation(Evaluation, EvaluationHead):
    against: VersionComparison | None


def keep_evaluation(transaction: Transaction, evaluation: VersionEvaluation) -> None:
    db, own = transaction.db, {"model": evaluation.model, "version": evaluation.version}
    if db.scalar(select(versions.c.version).filter_by(**own)) is None:
        return  # It was deleted meanwhile.
    # PostgreSQL's JSON has no infinity, and a null could not be read back as a metric that overflowed.
    content = to_json(evaluation.model_dump(mode="json"), inf_nan_mode="strings")
    db.execute(insert(evaluations).values(**own, size_bytes=len(content), document=from_json(content)))
    sizes = select(evaluations.c.number, evaluations.c.size_bytes).filter_by(**own)
    rows = db.execute(sizes.order_by(evaluations.c.number.desc())).all()
    fitting = sum(
        total <= MOST_KEPT_BYTES for total in accumulate(row.size_bytes for row in rows[:MOST_KEPT])
    )
    if surplus := rows[max(fitting, 1) :]:
        db.execute(delete(evaluations).filter_by(**own).where(evaluations.c.number <= surplus[0].number))


def page_evaluations(db: Connection, model: str, version: int, paging: Paging) -> Page[VersionEvaluation]:
    query = select(evaluations.c.number, evaluations.c.document).filter_by(model=model, version=version)
    return paging.fetch(db, query, evaluations.c.number, lambda row: VersionEvaluation(**row.document))
