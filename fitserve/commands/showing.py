"""Replies as tables and progress bars, for a person at a terminal."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from fitserve.client import Client, OnProgress
from fitserve.commands.calling import printable
from fitserve.errors import FitserveError
from fitserve.replies import Effect, Job, Json, Notice, Version

MOST_COEFFICIENTS = 60
MOST_NAMED = 3
SHOWN_OPTIONS = (
    "smooth",
    "calendar",
    "time",
    "degree",
    "alpha",
    "positive",
    "threshold",
    "firth",
    "theta",
    "power",
    "exposure",
    "offset",
    "trials",
    "frequency",
)
COEFFICIENT_TITLES = {
    "class": "class",
    "quantile": "quantile",
    "term": "term",
    "estimate": "estimate",
    "std_error": "std. error",
    "p_value": "p",
    "lower": "95% lower",
    "upper": "95% upper",
    "ratio": "ratio",
    "ratio_lower": "ratio lower",
    "ratio_upper": "ratio upper",
}
EFFECT_TITLES = {
    "class": "class",
    "quantile": "quantile",
    "name": "effect",
    "importance": "importance",
    "freedom": "df",
    "least": "least",
    "greatest": "greatest",
}
UNBOUNDED_WIDTH = 10_000


def show_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A column with no value is left out."""
    rows = list(rows)
    kept = [index for index in range(len(header)) if any(row[index] is not None for row in rows)]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index in kept:
        is_numeric = all(isinstance(row[index], int | float | None) for row in rows)
        table.add_column(header[index], justify="right" if is_numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(_as_cell(row[index]) for index in kept))
    width = None if sys.stdout.isatty() else UNBOUNDED_WIDTH
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def show_version(version: Version) -> None:
    target, options = version["target"], version["options"]
    dropped = f" ({version['rows_dropped']:,} dropped)" if version["rows_dropped"] else ""
    print(
        f"{version['model']} version {version['version']}: {version['type']} model of "
        f"{printable(target if isinstance(target, str) else ', '.join(target))}, "
        f"on {version['rows_used']:,} rows{dropped}"
    )
    origin = {
        "by": version.get("actor"),
        "table": version.get("table_fingerprint"),
        "note": version.get("note"),
    }
    if known := [f"{name} {printable(value)}" for name, value in origin.items() if value]:
        print(", ".join(known))
    chosen = [name for name in SHOWN_OPTIONS if options.get(name) not in (None, [])]
    if "effects" in version:
        chosen.remove("degree")
    print(", ".join(f"{name} {_as_cell(options[name])}" for name in chosen), end="\n\n")
    if "promotion" in version and version["promotion"]["promoted"]:  # Otherwise a warning says why not.
        print(printable(version["promotion"]["reason"]), end="\n\n")
    if lines := version.get("calibration_lines"):
        _show_some({name: name for name in ("class", "quantile", "intercept", "slope")}, lines)
        print()
    for text in fold_warnings(version["warnings"]):
        print(text, end="\n\n")
    metrics = [version["metrics"][part] or {} for part in ("validation", "train", "baseline")]
    names = [name for name, value in metrics[1].items() if isinstance(value, float)]
    show_table(
        ["metric", "held out, tuned" if metrics[0].get("tuned") else "held out", "training", "constant"],
        ([name, *(part.get(name) for part in metrics)] for name in names),
    )
    if each := (metrics[0] or metrics[1]).get("per_quantile"):
        print()
        rows = "held out" if metrics[0] else "training"
        show_table(
            ["quantile", f"coverage, {rows}", "pinball_loss"],
            ([level, own["coverage"], own["pinball_loss"]] for level, own in each.items()),
        )
    print()
    coefficients, inference = version["coefficients"], version["inference"]
    titles = dict(COEFFICIENT_TITLES)
    if any("ratio_lower" in row for row in coefficients):  # Both pairs of bounds would not fit a terminal.
        del titles["lower"], titles["upper"]
    if "effects" in version:
        _show_some(EFFECT_TITLES, [_summarise(effect) for effect in version["effects"]])
        if "link" in version:
            print("\nEffects add to the logarithm of the mean.")
        print(
            f"\nThe console draws these, and --json gives them with all {len(coefficients):,} coefficients."
        )
    else:
        _show_some(titles, coefficients)
    if baselines := version.get("baselines"):
        print(f"\nBaselines: {_as_cell(baselines)}")
    if (reason := inference["reason"]) and "effects" not in version:
        print(f"\n{reason}")
    if tests := inference.get("tests"):
        print()
        statistic = "F" if inference["distribution"] == "t" else "chi-square"
        titles = {"label": "label", "feature": "feature", "degrees_of_freedom": "df", "statistic": statistic}
        _show_some(titles | {"p_value": "p"}, tests)
    if figures := [
        name for name in ("deviance", "dispersion", "aic", "standard_errors") if name in inference
    ]:
        print("\n" + ", ".join(f"{name.replace('_', ' ')} {_as_cell(inference[name])}" for name in figures))


def _summarise(effect: Effect) -> Json:
    axes = [own["feature"] + (f": {own['cycle']}" if "cycle" in own else "") for own in effect["axes"]]
    return {
        "class": effect["class"],
        "quantile": effect.get("quantile"),
        "name": " * ".join(axes or effect["features"]),
        "importance": effect["importance"],
        "freedom": round(effect["degrees_of_freedom"], 1),
        "least": min(effect["values"], default=None),
        "greatest": max(effect["values"], default=None),
    }


def _show_some(titles: dict[str, str], rows: Sequence[Json]) -> None:
    show_table(list(titles.values()), ([row.get(key) for key in titles] for row in rows[:MOST_COEFFICIENTS]))
    if rest := len(rows[MOST_COEFFICIENTS:]):
        print(f"... and {rest:,} more, which --json gives.")


def show_warnings(warnings: Iterable[Notice]) -> None:
    """Each in full, for a command that can't be asked for them again."""
    for warning in sorted(warnings, key=_is_note):
        print(_describe_warning(warning), file=sys.stderr)


def fold_warnings(warnings: Sequence[Notice]) -> Iterator[str]:
    """A paragraph for each real warning, and then one for all the notes."""
    yield from (_describe_warning(warning) for warning in warnings if not _is_note(warning))
    columns: dict[str, list[str]] = {}
    for note in filter(_is_note, warnings):
        columns.setdefault(note["code"], []).extend(note["columns"] or filter(None, [note["column"]]))
    if columns:
        notes = (f"{code} ({_name_some(names)})" if names else code for code, names in columns.items())
        yield f"Notes: {', '.join(notes)}. --json gives them in full."


def real_codes(warnings: Iterable[Notice]) -> list[str]:
    return list(dict.fromkeys(warning["code"] for warning in warnings if not _is_note(warning)))


def _is_note(warning: Notice) -> bool:
    return warning.get("severity") == "note"


def _name_some(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMED
    return printable(", ".join(names[:MOST_NAMED])) + (f" and {more} more" if more > 0 else "")


def _describe_warning(warning: Notice) -> str:
    return (
        f"{'Note' if _is_note(warning) else 'Warning'} ({warning['code']}): {printable(warning['message'])}"
    )


@contextmanager
def following(client: Client, path: Path | None) -> Iterator[tuple[BinaryIO | None, OnProgress]]:
    """A file that shows its upload, and a callback that shows its job. Ctrl-C cancels the job."""
    columns = TextColumn("{task.description:<12}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    console, jobs = Console(stderr=True), set[str]()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        file = bars.open(path, "rb", description="uploading") if path else None
        task = bars.add_task("", total=1, visible=False)

        def on_progress(job: Job) -> None:
            jobs.add(job["id"])
            stage, fraction = job["progress"]["stage"], job["progress"]["fraction"]
            bars.update(task, description=stage, completed=fraction, visible=True)

        try:
            with file or nullcontext():
                yield file, on_progress
        except KeyboardInterrupt:
            for job_id in jobs:
                try:
                    client.cancel(job_id)
                    print(f"Cancelled {job_id}.", file=sys.stderr)
                except FitserveError as error:
                    print(f"Could not cancel {job_id}. {printable(error)}", file=sys.stderr)
            raise


def _as_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    if isinstance(value, dict):
        return ", ".join(f"{printable(key)}={_as_cell(own)}" for key, own in value.items())
    if isinstance(value, list):
        return ", ".join(map(_as_cell, value))
    return "" if value is None else printable(value)
