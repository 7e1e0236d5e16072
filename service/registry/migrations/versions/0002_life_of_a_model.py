"""What is kept about a model once it is served."""

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    """Adds only, so every row of the first catalog stays as it is."""
