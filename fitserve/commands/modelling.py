"""The commands that send a table to a server."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

import typer

from fitserve.commands.calling import (
    AsJson,
    Key,
    NoteFlag,
    Settings,
    Url,
    VersionFlag,
    calling,
    gather_options,
    print_json,
    printable,
)
from fitserve.errors import ApiError, FitserveError

if TYPE_CHECKING:
    from fitserve.client import Client

app = typer.Typer()

File = Annotated[
    Path, typer.Argument(exists=True, dir_okay=False, help="CSV, Excel, Parquet, Arrow, JSON or JSON Lines.")
]
NameFlag = Annotated[str, typer.Option(help="The model.", show_default=False)]


@app.command()
def train(
    name: NameFlag,
    file: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, help="The table. Optional with --dataset or --logged."),
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(help="The column to predict. Repeat it for several labels. Optional with --like."),
    ] = None,
    type: Annotated[
        str | None, typer.Option(help="Such as linear or logistic. By default it follows from the target.")
    ] = None,
    features: Annotated[list[str] | None, typer.Option(help="A column to use. Repeat it.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="A column to leave out. Repeat it.")] = None,
    smooth: Annotated[
        list[str] | None,
        typer.Option(help="auto for the most accurate model, or a column to curve. Repeat it."),
    ] = None,
    degree: Annotated[str | None, typer.Option(help="The highest power, or auto.")] = None,
    alpha: Annotated[str | None, typer.Option(help="The penalty, or auto.")] = None,
    alias: Annotated[str | None, typer.Option(help="An alias to move to the new version.")] = None,
    like: Annotated[str | None, typer.Option(help="A version or alias whose request to repeat.")] = None,
    unset: Annotated[list[str] | None, typer.Option(help="An option that --like is not to repeat.")] = None,
    datasets: Annotated[
        list[str] | None, typer.Option("--dataset", help="A stored table to add. Repeat it.")
    ] = None,
    logged: Annotated[
        bool | None, typer.Option("--logged", help="Add the logged rows that have outcomes.")
    ] = None,
    recalibrate: Annotated[
        bool | None,
        typer.Option("--recalibrate", help="Keep the terms, and fit only calibration and threshold."),
    ] = None,
    promote_if_better: Annotated[
        bool | None, typer.Option("--promote-if-better", help="Move --alias, or production, only on a win.")
    ] = None,
    note: NoteFlag = None,
    settings: Settings = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Train a model's next version on a file, and show it."""
    from fitserve.commands.showing import following, show_version

    options = gather_options(
        settings,
        target=target and (target if target[1:] else target[0]),
        type=type,
        features=features,
        exclude=exclude,
        smooth="auto" if smooth == ["auto"] else smooth,
        degree=degree,
        alpha=alpha,
        alias=alias,
        note=note,
        like=like,
        unset=unset,
        datasets=datasets,
        logged=logged,
        recalibrate=recalibrate,
        promote_if_better=promote_if_better,
    )
    if file is None and not options.keys() & {"datasets", "logged"}:
        raise typer.BadParameter("Name a file, or use --dataset or --logged.", param_hint="FILE")
    if not options.keys() & {"target", "like", "recalibrate"}:
        raise typer.BadParameter("Name the column to predict, or use --like.", param_hint="--target")
    with calling(url, key, as_json) as client, following(client, file) as (upload, on_progress):
        version = client.train(name, upload, on_progress=on_progress, **options)
    (print_json if as_json else show_version)(version)


@app.command()
def predict(
    file: File,
    name: NameFlag,
    version: VersionFlag = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The CSV file to write.")] = None,
    interval: Annotated[float | None, typer.Option(help="The level of bounds, such as 0.95.")] = None,
    threshold: Annotated[float | None, typer.Option(help="Replaces the version's threshold.")] = None,
    top_k: Annotated[int | None, typer.Option(help="Give only so many of the likeliest classes.")] = None,
    explain: Annotated[bool | None, typer.Option("--explain", help="Add each feature's share.")] = None,
    reasons: Annotated[int | None, typer.Option(help="Add so many of the features that push most.")] = None,
    settings: Settings = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Print a file's columns and their predictions as CSV. A large file is scored as a job."""
    options = gather_options(
        settings,
        version=version,
        interval=interval,
        threshold=threshold,
        top_k=top_k,
        explain=explain,
        reasons=reasons,
    )
    if as_json and output:
        raise typer.BadParameter(
            "It writes CSV. Redirect the output of --json instead.", param_hint="--output"
        )
    with calling(url, key, as_json) as client:
        if as_json:
            print_json(client.predict(name, file, **options))
            return
        with writing(output) as written:
            try:
                if codes := client.predict_csv(name, file, written, **options):
                    print(f"Warnings: {', '.join(codes)}. --json gives their rows.", file=sys.stderr)
            except ApiError as error:
                if error.status != 413:
                    raise
                _score(client, name, file, written, options)


@contextmanager
def writing(path: Path | None) -> Iterator[BinaryIO]:
    """A file that appears only once it is whole, or else standard output."""
    if path is None:
        yield sys.stdout.buffer
    elif path.exists() and not path.is_file():  # A device or a pipe can't be replaced.
        with path.open("wb") as file:
            yield file
    else:
        draft = path.with_name(f"{path.name}.partial")
        try:
            with draft.open("wb") as file:
                yield file
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _score(client: "Client", name: str, path: Path, written: BinaryIO, options: dict[str, Any]) -> None:
    """Leaves neither the table nor its scored copy on the server."""
    from fitserve.commands.showing import following, show_warnings
    from fitserve.replies import Job

    stored: set[str] = set()
    try:
        with following(client, path) as (upload, show):

            def on_progress(job: Job) -> None:
                stored.add(job["dataset"])
                show(job)

            assert upload is not None
            scored = client.score(name, upload, on_progress=on_progress, **options)
        stored.add(scored["id"])
        client.download(scored["id"], written)
    finally:
        for dataset_id in stored:
            with suppress(FitserveError):
                client.delete_dataset(dataset_id)
    show_warnings(scored["warnings"])


@app.command()
def sheets(file: File, url: Url = None, key: Key = None, as_json: AsJson = False) -> None:
    """Name a workbook's sheets, for --set sheet=NAME."""
    with calling(url, key, as_json) as client:
        names = client.sheets(file)
    if as_json:
        print_json(names)
    else:
        print("\n".join(map(printable, names)) or "The file is not a workbook.")
