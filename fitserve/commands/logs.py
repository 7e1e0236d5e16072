"""The commands of a model's log: its settings, its outcomes, and what is taken out of it."""

from pathlib import Path
from typing import Annotated

import typer

from fitserve.commands.calling import (
    AsJson,
    Key,
    Name,
    Settings,
    Url,
    VersionFlag,
    calling,
    gather_options,
    print_json,
    printable,
)
from fitserve.commands.modelling import File, writing

app = typer.Typer()


@app.command()
def log(
    name: Name,
    on: Annotated[
        bool, typer.Option("--on/--off", help="Whether to record predictions.", show_default=False)
    ],
    id: Annotated[str | None, typer.Option(help="The field that identifies a row.")] = None,
    sample: Annotated[float | None, typer.Option(help="The share of ids to record.")] = None,
    retain_days: Annotated[float | None, typer.Option(help="Delete rows after so many days.")] = None,
    shadow: Annotated[str | None, typer.Option(help="A version or alias to score on the same rows.")] = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Turn a model's log on, with these settings in place of any before, or off."""
    given = gather_options(None, id=id, sample=sample, retain_days=retain_days, shadow=shadow)
    with calling(url, key, as_json) as client:
        settings = client.set_monitor(name, log=on, **given)
    if as_json:
        print_json(settings)
    else:
        shown = (
            f"{field} {value}" for field, value in settings.items() if field != "log" and value is not None
        )
        print(printable(f"The log of {name} is {'on' if on else 'off'}: {', '.join(shown)}."))


@app.command()
def outcomes(
    name: Name,
    file: File,
    version: VersionFlag = None,
    settings: Settings = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Send what happened: a file with the log's id and the target."""
    from fitserve.commands.showing import show_warnings

    with calling(url, key, as_json) as client:
        receipt = client.add_outcomes(name, file, **gather_options(settings, version=version))
    if as_json:
        print_json(receipt)
    else:
        print(
            "{matched:,} matched, {unmatched:,} unmatched, {replaced:,} replaced, {skipped:,} skipped.".format(
                **receipt
            )
        )
        show_warnings(receipt["warnings"])


@app.command()
def log_dataset(
    name: Name,
    with_outcomes: Annotated[bool, typer.Option("--with-outcomes", help="Only rows that have one.")] = False,
    since: Annotated[str | None, typer.Option(help="From this date or time, in UTC.")] = None,
    until: Annotated[str | None, typer.Option(help="To before this one.")] = None,
    details: Annotated[
        bool, typer.Option("--details", help="Add the id, time, version and prediction.")
    ] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write CSV or .parquet here, and keep no dataset.")
    ] = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Store a model's logged rows as a dataset, or write them to a file."""
    with calling(url, key, as_json) as client:
        dataset = client.log_dataset(
            name, with_outcomes=with_outcomes, since=since, until=until, details=details
        )
        if output:
            try:
                with writing(output) as file:
                    client.download(
                        dataset["id"], file, format="parquet" if output.suffix == ".parquet" else "csv"
                    )
            finally:
                client.delete_dataset(dataset["id"])
    if as_json:
        print_json(dataset)
    else:
        print(f"{dataset['rows']:,} rows are in {output or dataset['id']}.")


@app.command()
def erase(
    name: Name,
    ids: Annotated[list[str], typer.Argument(help="The ids.", show_default=False)],
    note: Annotated[
        str | None, typer.Option(help="Why, for the audit trail. Leave the ids out of it.")
    ] = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Remove every logged prediction and outcome of some ids."""
    with calling(url, key, as_json) as client:
        erasure = client.erase(name, ids, note=note)
    if as_json:
        print_json(erasure)
    else:
        print("Erased. Predictions: {predictions:,}. Outcomes: {outcomes:,}.".format(**erasure))
