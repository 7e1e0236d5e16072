"""What the commands that call a server share: their flags, their client and their exit codes."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from fitserve.errors import ApiError, UnreachableError

if TYPE_CHECKING:
    from fitserve.client import Client

MOST_PLACES_SHOWN = 10
_SERVER_FAULTS_OF_JOBS = (
    "catalog_unavailable",
    "cluster_unavailable",
    "damaged_model",
    "disk_full",
    "home_unavailable",
    "internal_error",
    "out_of_memory",
    "unreadable_dataset",
    "worker_died",
)

Url = Annotated[
    str | None, typer.Option(envvar="FITSERVE_URL", help="The server.", show_default="http://127.0.0.1:8000")
]
Key = Annotated[str | None, typer.Option(envvar="FITSERVE_KEY", help="Its key, if it needs one.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the reply as JSON.")]
NoteFlag = Annotated[str | None, typer.Option(help="Why, for the audit trail.")]
Name = Annotated[str, typer.Argument(help="The model.", show_default=False)]
VersionFlag = Annotated[
    str | None, typer.Option(help="A number, an alias or latest.", show_default="production, else latest")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Any other option of the API, such as encoding=cp1252."),
]


class Exit(IntEnum):
    """2 is Typer's own, for a wrong command line."""

    REFUSED = 1
    NO_ACCESS = 3
    NOT_FOUND = 4
    CONFLICT = 5
    SERVER_FAULT = 6
    UNREACHABLE = 7


_EXITS = {401: Exit.NO_ACCESS, 403: Exit.NO_ACCESS, 404: Exit.NOT_FOUND, 409: Exit.CONFLICT}


@contextmanager
def calling(url: str | None, key: str | None, as_json: bool = False) -> Iterator["Client"]:
    """A client, for a block whose errors are printed without a traceback."""
    from fitserve.client import Client

    try:
        with Client(url, key) as client:
            yield client
    except UnreachableError as error:
        _fail(Exit.UNREACHABLE, error.code, error.detail, [], as_json, error.job_id)
    except ApiError as error:
        status = error.status or (503 if error.code in _SERVER_FAULTS_OF_JOBS else 422)
        exit_code = Exit.SERVER_FAULT if status >= 429 else _EXITS.get(status, Exit.REFUSED)
        hint = " Here, use --key or FITSERVE_KEY." if status == 401 else ""
        _fail(exit_code, error.code, error.detail + hint, error.errors, as_json, error.job_id)
    except BrokenPipeError:
        raise  # Typer ends quietly, as a command in a pipe should.
    except OSError as error:
        _fail(Exit.REFUSED, "file_error", f"Can't use the file: {error}.", [], as_json)


def gather_options(settings: list[str] | None, **flags: Any) -> dict[str, Any]:
    """A name that `--set` repeats becomes a list."""
    given: dict[str, list[str]] = {}
    for setting in settings or ():
        name, equals, value = setting.partition("=")
        if not equals:
            raise typer.BadParameter(f"Write {setting!r} as NAME=VALUE.", param_hint="--set")
        given.setdefault(name.replace("-", "_"), []).append(value)
    flags = {name: value for name, value in flags.items() if value is not None}
    for name in given.keys() & {*flags, "name", "table", "file", "on_progress"}:
        raise typer.BadParameter(f"{name} is not for --set, or is given twice.", param_hint="--set")
    return flags | {name: values if values[1:] else values[0] for name, values in given.items()}


def print_json(reply: object) -> None:
    typer.echo(json.dumps(reply, indent=2))


def printable(text: object) -> str:
    """Text from users' files must not drive the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))


def _fail(
    exit_code: Exit, code: str, detail: str, errors: list[Any], as_json: bool, job_id: str | None = None
) -> NoReturn:
    if as_json:
        print_json(
            {"code": code, "detail": detail, "errors": errors} | ({"job_id": job_id} if job_id else {})
        )
    print(
        f"fitserve: {printable(detail)} ({code}){printable(f' [{job_id}]') if job_id else ''}",
        file=sys.stderr,
    )
    places = [own for own in errors if own.keys() & {"line", "row"} or own["message"] not in detail]
    for place in places[:MOST_PLACES_SHOWN] if errors[1:] else ():
        where = ", ".join(f"{key} {place[key]}" for key in ("line", "row", "column") if key in place)
        print(f"  {printable(f'{where}: ' if where else '')}{printable(place['message'])}", file=sys.stderr)
    raise typer.Exit(exit_code)
