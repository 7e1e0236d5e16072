"""The commands that list and move what a server holds."""

from enum import StrEnum, auto
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from fitserve.commands.calling import AsJson, Key, Name, NoteFlag, Url, VersionFlag, calling, print_json
from fitserve.commands.modelling import writing

app = typer.Typer()

AliasFlag = Annotated[str, typer.Option(help="The alias to move.")]
Expected = Annotated[
    int | None, typer.Option(help="Refuse unless the alias names this version; 0 for unset.")
]

HEADLINES = ("rmse", "r2", "log_loss", "accuracy", "f1_micro")


class Format(StrEnum):
    JSON = auto()
    ONNX = auto()
    SQL = auto()
    HTML = auto()


@app.command()
def models(
    name: Annotated[str | None, typer.Argument(help="A model, to list its versions.")] = None,
    version: Annotated[str | None, typer.Argument(help="One of its versions, to show it in full.")] = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """List the models, or one model's versions, or show one version."""
    from fitserve.commands.showing import show_table, show_version

    with calling(url, key, as_json) as client:
        if name and version:
            (print_json if as_json else show_version)(client.version(name, version))
            return
        items = list(client.versions(name) if name else client.models())
        if as_json:
            print_json(items)
        elif name:
            aliases = client.model(name)["aliases"]
            header = ["version", "aliases", "type", "created (UTC)", "by", "rows", *HEADLINES, "warnings"]
            show_table(header, (_describe_version(item, aliases) for item in items))
        elif items:
            fields = ("name", "type", "target", "version_count", "default_version", "aliases")
            header = ["name", "type", "target", "versions", "serving", "aliases"]
            show_table(header, ([item[field] for field in fields] for item in items))
        else:
            print("There are no models yet. `fitserve train` makes one.")


@app.command()
def promote(
    name: Name,
    version: Annotated[str, typer.Argument(help="A number, an alias or latest.")],
    alias: AliasFlag = "production",
    expected_version: Expected = None,
    force: Annotated[
        bool, typer.Option("--force", help="Move even if the inputs, target, classes or reply change.")
    ] = False,
    note: NoteFlag = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Point an alias at a version."""
    with calling(url, key, as_json) as client:
        moved = client.promote(
            name, version, alias=alias, expected_version=expected_version, force=force, note=note
        )
    _show_alias(moved, as_json)


@app.command()
def rollback(
    name: Name,
    alias: AliasFlag = "production",
    expected_version: Expected = None,
    note: NoteFlag = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Move an alias back to the version before."""
    with calling(url, key, as_json) as client:
        _show_alias(client.rollback(name, alias=alias, expected_version=expected_version, note=note), as_json)


@app.command()
def export(
    name: Name,
    version: VersionFlag = None,
    format: Annotated[Format, typer.Option(help="Only json can be imported.")] = Format.JSON,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The file to write.")] = None,
    dialect: Annotated[str | None, typer.Option(help="For SQL: postgresql, sqlite or duckdb.")] = None,
    table: Annotated[str | None, typer.Option(help="For SQL: the table to read.")] = None,
    table_schema: Annotated[str | None, typer.Option(help="For SQL: the table's schema.")] = None,
    url: Url = None,
    key: Key = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print an error as JSON.")] = False,
) -> None:
    """Write a version as JSON, ONNX or SQL, or its report as HTML."""
    options: dict[str, Any] = {
        "format": format,
        "dialect": dialect,
        "table": table,
        "table_schema": table_schema,
    }
    with calling(url, key, as_json) as client, writing(output) as file:
        if format is Format.ONNX and file.isatty():
            raise typer.BadParameter("ONNX is binary, so name a file.", param_hint="--output")
        file.write(client.export(name, version, **options))


@app.command("import")
def import_model(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A JSON export.")],
    name: Annotated[str, typer.Option(help="The model.", show_default=False)],
    note: NoteFlag = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Make a JSON export a model's next version."""
    from fitserve.commands.showing import show_warnings

    with calling(url, key, as_json) as client:
        version = client.import_model(name, file.read_bytes(), note=note)
    if as_json:
        print_json(version)
    else:
        print(f"Imported as {name} version {version['version']}.")
        show_warnings(version["warnings"])


@app.command()
def jobs(
    model: Annotated[str | None, typer.Option(help="Only this model's.")] = None,
    status: Annotated[
        str | None, typer.Option(help="queued, running, succeeded, failed or cancelled.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most to list.")] = 20,
    cancel: Annotated[str | None, typer.Option(metavar="ID", help="Cancel this job instead.")] = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """List the newest jobs, or cancel one."""
    from fitserve.commands.showing import show_table

    with calling(url, key, as_json) as client:
        found = (
            [client.cancel(cancel)]
            if cancel
            else list(islice(client.jobs(model=model, status=status), limit))
        )
    if as_json:
        print_json(found)
    elif found:
        show_table(["id", "kind", "model", "status", "created (UTC)", "outcome"], map(_describe_job, found))
    else:
        print("There are no such jobs.")


def _show_alias(alias: Any, as_json: bool) -> None:
    from fitserve.commands.showing import show_warnings

    if as_json:
        print_json(alias)
    else:
        print(f"{alias['model']}: {alias['alias']} now names version {alias['version']}.")
        show_warnings(alias.get("warnings", ()))


def _describe_version(version: Any, aliases: dict[str, int]) -> list[Any]:
    return [
        version["version"],
        [alias for alias, number in aliases.items() if number == version["version"]],
        version["type"],
        _minute(version["created_at"]),
        version.get("actor"),
        version["rows_used"],
        *map((version["validation"] or {}).get, HEADLINES),
        [code for code in version["warning_codes"] if code not in version.get("note_codes", ())],
    ]


def _describe_job(job: Any) -> list[Any]:
    outcome = job["error"] and job["error"]["detail"]
    if result := job["result"]:
        outcome = result.get("id") or f"version {result['version']}"
    elif job["status"] == "running":
        outcome = f"{job['progress']['stage']}, {job['progress']['fraction']:.0%}"
    return [job["id"], job["kind"], job["model"], job["status"], _minute(job["created_at"]), outcome]


def _minute(moment: str) -> str:
    return moment[:16].replace("T", " ")
