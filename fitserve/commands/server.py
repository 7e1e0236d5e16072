"""The commands that run a server or look after its home."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from service.settings import Settings

app = typer.Typer()

HomeFlag = Annotated[
    Path | None, typer.Option(help="The folder for datasets and models.", show_default="./fitserve-data")
]


@app.command()
def serve(
    context: typer.Context,
    host: Annotated[
        str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[
        int | None, typer.Option(help="The port; 0 for any free one.", show_default="8000")
    ] = None,
    home: HomeFlag = None,
    workers: Annotated[int | None, typer.Option(help="API processes.", show_default="1")] = None,
    train_workers: Annotated[
        int | None, typer.Option(help="Jobs that run at once.", show_default="2")
    ] = None,
    no_auth: Annotated[
        bool | None, typer.Option("--no-auth", help="Ask for no key, whatever the address.")
    ] = None,
) -> None:
    """Start the API and its training workers. Every flag is also a FITSERVE_* variable."""
    from service.server.launch import launch_api
    from service.server.supervisor import supervise

    first_api = context.obj or context.with_resource(launch_api())
    with _configured(**context.params) as settings:
        supervise(settings, first_api)


@app.command()
def worker(
    home: HomeFlag = None,
    train_workers: Annotated[
        int | None, typer.Option(help="Jobs that run at once.", show_default="2")
    ] = None,
) -> None:
    """Run jobs, and serve nothing. Give it the home and the database of the servers."""
    from service.server.supervisor import supervise

    with _configured(home=home, train_workers=train_workers) as settings:
        if not settings.train_workers:
            raise typer.BadParameter("A worker needs at least 1.", param_hint="--train-workers")
        supervise(settings, first_api=None)


@app.command()
def migrate(home: HomeFlag = None) -> None:
    """Move a stopped server's SQLite catalog to the empty PostgreSQL database in FITSERVE_DATABASE_URL."""
    from service.registry.to_postgres import move_catalog

    with _configured(home=home) as settings:
        counts = move_catalog(settings)
        typer.echo(
            f"Moved the catalog. Datasets: {counts['datasets']:,}. Versions: {counts['versions']:,}. "
            f"Jobs: {counts['jobs']:,}. Keep FITSERVE_DATABASE_URL set for every server of this home."
        )


@app.command()
def check(home: HomeFlag = None) -> None:
    """Verify a home's catalog, datasets and models. Exits with 1 on damage. A server may be running."""
    with _configured(home=home) as settings:
        _report_on(settings)


@app.command()
def backup(
    target: Annotated[Path, typer.Argument(help="The folder to make.")], home: HomeFlag = None
) -> None:
    """Copy a home as of one moment, and verify the copy. A server may be running."""
    from service.registry.backup import back_up
    from service.registry.verify import open_home

    target = target.expanduser().resolve()
    with _configured(home=home) as settings:
        with open_home(settings) as catalog:
            back_up(catalog, target)
        typer.echo(f"Copied {settings.home} to {target}.")
        _report_on(settings.model_copy(update={"home": target, "database_url": None}))


def _report_on(settings: "Settings") -> None:
    from service.registry.verify import open_home, verify_home

    with open_home(settings) as catalog:
        findings = verify_home(catalog)
    for path in findings.leftovers:
        typer.echo(f"{path} is not in the catalog. A server will remove it.")
    for fault in findings.faults:
        typer.echo(fault)
    typer.echo(
        f"Checked {settings.home}. Datasets: {findings.datasets:,}. Versions: {findings.versions:,}. "
        f"Faults: {len(findings.faults):,}."
    )
    if findings.faults:
        raise typer.Exit(1)


@contextmanager
def _configured(**flags: Any) -> Iterator["Settings"]:
    """The settings, for a block whose refusals are printed without a traceback."""
    from service.errors import StartupError
    from service.settings import load_settings

    try:
        yield load_settings({name: value for name, value in flags.items() if value is not None})
    except StartupError as error:
        typer.echo(f"fitserve: {error}", err=True)
        raise typer.Exit(1) from None
