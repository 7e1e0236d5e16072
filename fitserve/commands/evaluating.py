"""The commands that judge a version on a new table."""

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
from fitserve.commands.modelling import File, NameFlag
from fitserve.commands.registry import HEADLINES
from fitserve.replies import Evaluation, Json

app = typer.Typer()

MOST_DRIFTS = 20


@app.command()
def evaluate(
    file: File,
    name: NameFlag,
    version: VersionFlag = None,
    against: Annotated[
        str | None, typer.Option(help="A second version, to compare on the same rows.")
    ] = None,
    by: Annotated[str | None, typer.Option(help="A column, for metrics by each of its values.")] = None,
    threshold: Annotated[float | None, typer.Option(help="Replaces the version's threshold.")] = None,
    interval: Annotated[float | None, typer.Option(help="Measure intervals of this level.")] = None,
    settings: Settings = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Show a version's metrics on a file, and its drift. The result is kept with the version."""
    options = gather_options(
        settings, version=version, against=against, by=by, threshold=threshold, interval=interval
    )
    with calling(url, key, as_json) as client:
        (print_json if as_json else _show)(client.evaluate(name, file, **options))


@app.command()
def evaluations(
    name: Name, version: VersionFlag = None, url: Url = None, key: Key = None, as_json: AsJson = False
) -> None:
    """List the results that are kept with a version, newest first."""
    from fitserve.commands.showing import show_table

    with calling(url, key, as_json) as client:
        items = list(client.evaluations(name, version))
    if as_json:
        print_json(items)
    elif items:
        show_table(["created (UTC)", "by", "table", "rows", *HEADLINES, "warnings"], map(_summarise, items))
    else:
        print("There are none yet. `fitserve evaluate` makes one.")


def _summarise(item: Evaluation) -> list[object]:
    from fitserve.commands.showing import real_codes

    return [
        item["created_at"][:19].replace("T", " "),
        item["actor"],
        item["table_name"] or item["dataset"],
        item["rows"],
        *map((item["metrics"] or {}).get, HEADLINES),
        real_codes(item["warnings"]) or None,
    ]


def _show(result: Evaluation) -> None:
    from fitserve.commands.showing import fold_warnings, show_table

    print(f"{result['model']} version {result['version']}, on {result['rows']:,} rows\n")
    for text in fold_warnings(result["warnings"]):
        print(text, end="\n\n")
    metrics, against = result["metrics"] or {}, result["against"] or {}
    if names := [name for name, value in metrics.items() if isinstance(value, float)]:
        show_table(
            ["metric", f"version {result['version']}", f"version {against.get('version')}"],
            ([name, metrics[name], against.get("metrics", {}).get(name)] for name in names),
        )
    else:
        print("No row has the target, so there are no metrics.")
    if against:
        print(f"\n{_describe_comparison(against)}")
    if interval := result.get("interval"):
        print(
            f"\nIntervals at level {interval['level']:g} held {interval['coverage']:.1%} of the values, "
            f"with a mean width of {interval['mean_width']:.5g}."
        )
    if segments := result.get("segments"):
        print()
        names += ["coverage", "mean_width"]
        show_table([printable(result["by"]), "rows", *names], (_list_cells(own, names) for own in segments))
    print()
    fields = ["feature", "psi", "missing_rate", "training_missing_rate", "unseen_rate"]
    drifts = sorted(result["drift"], key=lambda own: -(own["psi"] or 0))
    show_table(fields, ([own[field] for field in fields] for own in drifts[:MOST_DRIFTS]))
    if rest := len(drifts[MOST_DRIFTS:]):
        print(f"... and {rest:,} more, which --json gives.")


def _describe_comparison(against: Json) -> str:
    verdict = "Better" if against["better"] else "Not shown to be better"
    bounds = "" if against["lower"] is None else f" ({against['lower']:.4g} to {against['upper']:.4g} at 95%)"
    rows = f"{against['rows']:,} unseen rows" if against["rows"] else "rows of training"
    return (
        f"{verdict} than version {against['version']}: the difference in {against['loss'].replace('_', ' ')} "
        f"is {against['difference']:.4g}{bounds}, on {rows}."
    )


def _list_cells(segment: Json, names: list[str]) -> list[object]:
    figures = (segment["metrics"] or {}) | segment.get("interval", {})
    return [
        "(missing)" if segment["value"] is None else str(segment["value"]),
        segment["rows"],
        *map(figures.get, names),
    ]
