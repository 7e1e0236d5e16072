"""What is kept about a model once it is served."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    """Adds only, so every row of the first catalog stays as it is."""
    _add_evaluations()
    _add_events()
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
