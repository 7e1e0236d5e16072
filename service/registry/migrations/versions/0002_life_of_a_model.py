"""What is kept about a model once it is served."""

import heapq
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    """Adds only, so every row of the first catalog stays as it is."""
    _add_evaluations()
    _add_events()
    _tell_the_past()
    _forbid_changes_to_events()
    _add_monitors()


def _add_evaluations() -> None:
    op.create_table(
        "evaluations",
        sa.Column("number", sa.Integer),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("size_bytes", sa.BigInteger, nullable=False),
        sa.Column("document", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_evaluations"),
        sa.ForeignKeyConstraint(
            ["model", "version"],
            ["versions.model", "versions.version"],
            name="fk_evaluations_versions",
            ondelete="CASCADE",
        ),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_evaluations_version", "evaluations", ["model", "version"])


def _add_events() -> None:
    op.add_column("jobs", sa.Column("actor", sa.Text))
    op.add_column("alias_moves", sa.Column("actor", sa.Text))
    op.add_column("alias_moves", sa.Column("note", sa.Text))
    op.create_table(
        "events",
        sa.Column("number", sa.Integer, autoincrement=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("actor", sa.Text),
        sa.Column("model", sa.Text),
        sa.Column("version", sa.Integer),
        sa.Column("alias", sa.Text),
        sa.Column("dataset", sa.Text),
        sa.Column("note", sa.Text),
        sa.Column("details", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_events"),
    )
    op.create_index("ix_events_model", "events", ["model", "number"])


def _tell_the_past() -> None:
    """Events for the versions and the moves that are still stored. Nothing says who made them."""
    db = op.get_bind()
    tables = sa.MetaData()
    events, versions, moves = (
        sa.Table(name, tables, autoload_with=db) for name in ("events", "versions", "alias_moves")
    )

    def creations() -> Iterator[dict[str, Any]]:
        columns = [column for column in versions.c if column.name != "document"]
        for row in db.execute(sa.select(*columns).order_by(versions.c.created_at, versions.c.version)).all():
            yield {
                "created_at": row.created_at,
                "kind": "version_trained" if row.summary["dataset"] else "version_imported",
                "model": row.model,
                "version": row.version,
                "alias": None,
                "dataset": row.summary["dataset"],
                "details": {
                    "type": row.summary["type"],
                    "target": row.summary["target"],
                    "table_fingerprint": row.table_fingerprint,
                    "checksum": row.checksum,
                    "migrated": True,
                },
            }

    def movements() -> Iterator[dict[str, Any]]:
        named: dict[tuple[str, str], int] = {}
        for row in db.execute(sa.select(moves).order_by(moves.c.number)).all():
            yield {
                "created_at": row.moved_at,
                "kind": "alias_moved" if row.action == "set" else "alias_rolled_back",
                "model": row.model,
                "version": row.version,
                "alias": row.alias,
                "dataset": None,
                "details": {"previous_version": named.get((row.model, row.alias)), "migrated": True},
            }
            named[row.model, row.alias] = row.version

    # Merged, not sorted, so that moves keep their order even if a clock stepped back between them.
    past = heapq.merge(creations(), movements(), key=itemgetter("created_at"))
    op.bulk_insert(events, [event | {"number": number} for number, event in enumerate(past, 1)])


def _forbid_changes_to_events() -> None:
    refusal = "'Events are never changed or deleted.'"
    if op.get_bind().dialect.name == "sqlite":
        for verb in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER events_refuse_{verb} BEFORE {verb} ON events "
                f"BEGIN SELECT RAISE(ABORT, {refusal}); END"
            )
        return
    op.execute(
        "CREATE OR REPLACE FUNCTION events_refuse_change() RETURNS trigger LANGUAGE plpgsql "
        f"AS $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = {refusal}; END $$"
    )
    op.execute(
        "CREATE TRIGGER events_refuse_change BEFORE UPDATE OR DELETE OR TRUNCATE ON events "
        "EXECUTE FUNCTION events_refuse_change()"
    )


def _add_monitors() -> None:
    op.create_table(
        "monitors",
        sa.Column("model", sa.Text),
        sa.Column("log_id", sa.Text, nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("dropped", sa.BigInteger, nullable=False),
        sa.Column("shadow_failed", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("model", name="pk_monitors"),
        sa.ForeignKeyConstraint(["model"], ["models.name"], name="fk_monitors_models"),
    )
