"""The commands that delete. Each names its kind, so that a forgotten word can't widen a deletion."""

from collections.abc import Sequence
from typing import Annotated

import typer

from fitserve.commands.calling import AsJson, Key, Name, NoteFlag, Url, calling, print_json
from fitserve.replies import Notice

app = typer.Typer(help="Delete a model, a version, an alias or a dataset.", no_args_is_help=True)


@app.command()
def model(
    name: Name, note: NoteFlag = None, url: Url = None, key: Key = None, as_json: AsJson = False
) -> None:
    """Delete a model, with every version and alias."""
    with calling(url, key, as_json) as client:
        client.delete_model(name, note=note)
    _report(name, [], as_json)


@app.command()
def version(
    name: Name,
    version: Annotated[str, typer.Argument(help="A number or latest.", show_default=False)],
    note: NoteFlag = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Delete a version that no alias names."""
    with calling(url, key, as_json) as client:
        _report(f"{name} version {version}", client.delete_version(name, version, note=note), as_json)


@app.command()
def alias(
    name: Name,
    alias: Annotated[str, typer.Argument(help="The alias.", show_default=False)],
    note: NoteFlag = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Delete an alias. Its version stays."""
    with calling(url, key, as_json) as client:
        _report(f"the alias {alias} of {name}", client.delete_alias(name, alias, note=note), as_json)


@app.command()
def dataset(
    id: Annotated[str, typer.Argument(help="The dataset's id.", show_default=False)],
    note: NoteFlag = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Delete a dataset. Its models go on working."""
    with calling(url, key, as_json) as client:
        client.delete_dataset(id, note=note)
    _report(id, [], as_json)


def _report(what: str, warnings: Sequence[Notice], as_json: bool) -> None:
    from fitserve.commands.showing import show_warnings

    if as_json:
        print_json({"warnings": warnings})
    else:
        print(f"Deleted {what}.")
        show_warnings(warnings)
