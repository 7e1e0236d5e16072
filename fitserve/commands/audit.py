"""The commands that say who does what."""

from itertools import islice
from typing import Annotated, Any

import typer

from fitserve.commands.calling import AsJson, Key, Url, calling, print_json

app = typer.Typer()


@app.command()
def events(
    model: Annotated[str | None, typer.Option(help="Only this model's, even if it is deleted.")] = None,
    version: Annotated[int | None, typer.Option(help="Only this version's.")] = None,
    alias: Annotated[str | None, typer.Option(help="Only this alias's.")] = None,
    dataset: Annotated[str | None, typer.Option(help="Only this dataset's.")] = None,
    kind: Annotated[str | None, typer.Option(help="Such as alias_moved or version_deleted.")] = None,
    actor: Annotated[str | None, typer.Option(help="Only those of the key with this name.")] = None,
    since: Annotated[str | None, typer.Option(help="From this date or time on, in UTC.")] = None,
    until: Annotated[str | None, typer.Option(help="Before this date or time.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most to list.")] = 50,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """List who changed what, newest first."""
    from fitserve.commands.showing import show_table

    with calling(url, key, as_json) as client:
        matching = client.events(
            model=model,
            version=version,
            alias=alias,
            dataset=dataset,
            kind=kind,
            actor=actor,
            since=since,
            until=until,
        )
        found = list(islice(matching, limit))
    if as_json:
        print_json(found)
    elif found:
        show_table(["when (UTC)", "who", "what", "of", "note"], map(_describe, found))
    else:
        print("There are no such events.")


@app.command()
def whoami(url: Url = None, key: Key = None, as_json: AsJson = False) -> None:
    """Show the key's name and role."""
    with calling(url, key, as_json) as client:
        caller = client.whoami()
    if as_json:
        print_json(caller)
    else:
        print(f"{caller['actor'] or 'Anyone'} has the role {caller['role']}.")


def _describe(event: Any) -> list[Any]:
    details = event["details"]
    steps = filter(None, [details.get("previous_version"), event["version"]])
    subject = [event["model"] or event["dataset"], event["alias"], " -> ".join(map(str, steps))]
    setting = details.get("setting")
    remarks = [
        event["note"],
        details.get("reason"),
        setting and f"By FITSERVE_{setting.upper()}.",
        *details.get("changes", ()),
    ]
    return [
        event["created_at"][:19].replace("T", " "),
        event["actor"],
        event["kind"],
        " ".join(filter(None, subject)),
        " | ".join(filter(None, remarks)) or None,
    ]
