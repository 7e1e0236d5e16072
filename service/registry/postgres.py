"""Connections to PostgreSQL that behave alike whatever the database's defaults, and behind a pooler."""

from contextlib import suppress
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, make_url

from service.errors import StartupError

DRIVER = "postgresql+psycopg"

# A database that goes silent must fail a request, not hang it. The URL may set other values.
_DEFAULTS = {
    "connect_timeout": "5",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "application_name": "fitserve",
}


def create_postgres_engine(text: str, **options: Any) -> Engine:
    url = _read_url(text)
    defaults = dict(_DEFAULTS)
    if "," in ",".join(url.normalized_query.get("host", ())):
        defaults["target_session_attrs"] = "read-write"  # The first host to answer may be a standby.
    engine = create_engine(
        url.set(query={**defaults, **url.query}),
        # A writer that waited for the lock must see what the last one committed. Stricter levels fail it.
        isolation_level="READ COMMITTED",
        # A prepared statement belongs to a server connection, which a pooler changes with each transaction.
        connect_args={"prepare_threshold": None, "client_encoding": "utf8"},
        pool_pre_ping=True,
        **options,
    )
    event.listen(engine, "connect", _use_iso_dates)
    return engine


def _read_url(text: str) -> URL:
    """SQLAlchemy takes several hosts only in the query, so libpq reads a URL that lists them as its own do."""
    import psycopg  # An extra.

    with suppress(ValueError):
        if "," not in ((url := make_url(text)).host or ""):
            return url
    try:
        parts = psycopg.conninfo.conninfo_to_dict(text.replace(DRIVER, "postgresql", 1))
    except psycopg.ProgrammingError:  # Its message may quote the password.
        raise StartupError(
            "Can't read FITSERVE_DATABASE_URL. Write it like postgresql://user:password@host:port,host:port/database, "
            "with any special character percent-encoded."
        ) from None
    query = {name: str(value) for name, value in parts.items()}
    return URL.create(DRIVER, password=query.pop("password", None), query=query)


def _use_iso_dates(connection: Any, _: object) -> None:
    """psycopg reads times in no other style. PgBouncer refuses this as a startup option, but follows a SET."""
    connection.execute("SET DateStyle = ISO")
    connection.commit()
