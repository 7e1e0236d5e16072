"""The commands that run a server or look after its home."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def serve(
    context: typer.Context,
    host: Annotated[
        str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[
        int | None, typer.Option(help="The port; 0 for any free one.", show_default="8000")
    ] = None,
    home: Annotated[
        Path | None, typer.Option(help="The folder for datasets and models.", show_default="./fitserve-data")
    ] = None,
    workers: Annotated[int | None, typer.Option(help="API processes.", show_default="1")] = None,
    train_workers: Annotated[
        int | None, typer.Option(help="Jobs that run at once.", show_default="2")
    ] = None,
    no_auth: Annotated[
        bool | None, typer.Option("--no-auth", help="Ask for no key, whatever the address.")
    ] = None,
) -> None:
    """Start the API and its training workers. Every flag is also a FITSERVE_* variable."""
    from service.errors import StartupError
    from service.settings import load_settings
    from service.supervisor import supervise

    try:
        supervise(load_settings({name: value for name, value in context.params.items() if value is not None}))
    except StartupError as error:
        typer.echo(f"fitserve: {error}", err=True)
        raise typer.Exit(1) from None
