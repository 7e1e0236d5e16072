"""The command that shows how a served model is doing."""

from enum import StrEnum, auto
from typing import Annotated

import typer

from fitserve.commands.calling import AsJson, Key, Name, Url, calling, print_json, printable
from fitserve.replies import Json, MonitorReport

app = typer.Typer()

MOST_FEATURES = 10
_HEADLINES = ("deviance", "pinball_loss", "rmse", "r2", "log_loss", "roc_auc", "accuracy", "f1_micro")


class Period(StrEnum):
    DAY = auto()
    WEEK = auto()


@app.command()
def monitor(
    name: Name,
    since: Annotated[str | None, typer.Option(help="From this date or time, in UTC.")] = None,
    until: Annotated[str | None, typer.Option(help="To before this one.")] = None,
    by: Annotated[Period, typer.Option(help="The length of a period.")] = Period.DAY,
    version: Annotated[str | None, typer.Option(help="Only the rows that this version answered.")] = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Show the metrics, drift and warnings of a model's log."""
    with calling(url, key, as_json) as client:
        report = client.monitor(
            name, since=since, until=until, by="week" if by is Period.WEEK else "day", version=version
        )
        (print_json if as_json else _show)(report)


def _show(report: MonitorReport) -> None:
    from fitserve.commands.showing import fold_warnings, show_table

    print(
        f"{report['model']}: {report['predictions']:,} predictions, {report['outcomes']:,} with outcomes, "
        f"{report['dropped']:,} dropped"
    )
    for text in [*map(printable, report["notes"]), *fold_warnings(report["warnings"])]:
        print(f"\n{text}")
    if not report["predictions"]:
        return
    if metrics := report["metrics"]:
        print()
        validation = report["validation"] or {}
        show_table(
            ["metric", "logged", f"validation of version {report['version']}"],
            ([name, own, validation.get(name)] for name, own in metrics.items() if isinstance(own, float)),
        )
    header = ["version", "predictions", "outcomes", *_HEADLINES, "warnings"]
    print()
    show_table([report["by"], *header], ([own["start"][:10], *_describe(own)] for own in report["periods"]))
    if report["versions"][1:]:
        print()
        show_table(header, map(_describe, report["versions"]))
    if drift := sorted(report["drift"], key=lambda own: -(own["psi"] or 0))[:MOST_FEATURES]:
        print()
        show_table(list(drift[0]), (list(own.values()) for own in drift))
    if (shadow := report["shadow"]) and (against := shadow["against"]):
        print(f"\n{_describe_shadow(shadow['version'], against)}")


def _describe(part: Json) -> list[object]:
    codes = sorted({warning["code"] for warning in part["warnings"]})
    figures = map((part["metrics"] or {}).get, _HEADLINES)
    return [part["version"], part["predictions"], part["outcomes"], *figures, codes or None]


def _describe_shadow(version: int, against: Json) -> str:
    if not against["rows"]:
        return f"The shadow, version {version}, has no verdict: all of its rows were in training."
    lower, upper = against["lower"], against["upper"]
    verdict = (
        "better than" if against["better"] else "worse than" if (lower or 0) > 0 else "not told apart from"
    )
    bounds = "" if lower is None else f" (95% bounds {lower:.4g} to {upper:.4g})"
    return (
        f"The shadow, version {version}, is {verdict} version {against['version']}: on {against['rows']:,} rows "
        f"its {against['loss'].replace('_', ' ')} differs by {against['difference']:.4g}{bounds}."
    )
