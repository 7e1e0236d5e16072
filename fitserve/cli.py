"""The `fitserve` command."""

from importlib.metadata import version
from typing import Annotated

import typer

from fitserve.commands import audit, deleting, evaluating, logs, modelling, monitor, registry, server

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for commands in (server, modelling, evaluating, registry, audit, logs, monitor):
    app.add_typer(commands.app)
app.add_typer(deleting.app, name="delete")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"fitserve {version('fitserve')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn a table into a served regression model."""


def main(first_api: object = None) -> None:
    """`serve` takes over an API process that has been launched already."""
    app(prog_name="fitserve", obj=first_api)
