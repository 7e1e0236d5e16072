"""A client of the HTTP API."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from typing import Any, BinaryIO, Literal, Self, cast
from urllib.parse import quote

import httpx

from fitserve.errors import ApiError, FitserveError, UnreachableError
from fitserve.replies import (
    Alias,
    ArrowPredictions,
    Dataset,
    Erasure,
    Evaluation,
    Event,
    Job,
    Json,
    MonitorReport,
    MonitorSettings,
    Notice,
    OutcomesReceipt,
    Predictions,
    Version,
)
from fitserve.tables import ARROW_FILE, ARROW_STREAM, Table, as_fields, as_json, as_prediction, as_request

DEFAULT_URL = "http://127.0.0.1:8000"
CONNECT_SECONDS = 10
WAIT_SECONDS = 20
"""Of one request for a job's end: less than proxies allow."""
PROGRESS_SECONDS = 0.25
RETRY_SECONDS = 120
SILENCE_SECONDS = 30
"""An answer about a job that is this late is taken for a connection that was dropped without a word."""
FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 2

Ref = int | str
OnProgress = Callable[[Job], None]


class Client:
    """`url` and `key` default to FITSERVE_URL and FITSERVE_KEY. Keywords not named here are the API's options.

    A wait for a job outlasts an outage of up to `retry_seconds`.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout_seconds: float | None = None,
        retry_seconds: float = RETRY_SECONDS,
    ) -> None:
        url = (url or os.environ.get("FITSERVE_URL") or DEFAULT_URL).rstrip("/")
        self.url = url if "://" in url else f"http://{url}"
        key = (key or os.environ.get("FITSERVE_KEY", "")).strip()
        self._wait_seconds = min(WAIT_SECONDS, timeout_seconds / 2) if timeout_seconds else WAIT_SECONDS
        self._retry_seconds = retry_seconds
        self._http = httpx.Client(
            headers={b"Authorization": f"Bearer {key}".encode()} if key else None,
            timeout=httpx.Timeout(timeout_seconds, connect=CONNECT_SECONDS),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def upload(self, table: Table, **options: Any) -> Dataset:
        """Store a table. The reply can stand for it in `train`, `score` and `evaluate`."""
        return cast(Dataset, self._send_table(["datasets"], table, options))

    def sheets(self, table: Table) -> list[str]:
        """The names of a workbook's sheets. Nothing is stored."""
        return cast(list[str], self._send_table(["sheets"], table, {})["sheets"])

    def train(
        self,
        name: str,
        table: Table | None = None,
        *,
        target: str | Sequence[str] | None = None,
        on_progress: OnProgress | None = None,
        **options: Any,
    ) -> Version:
        """Train the model's next version, and wait for it.

        With `like`, `target` may be left out; with `datasets` or `logged`, so may `table`.
        """
        job = self.start_training(name, table, target=target, **options)
        return cast(Version, self.wait(job["id"], on_progress=on_progress)["result"])

    def start_training(
        self,
        name: str,
        table: Table | None = None,
        *,
        target: str | Sequence[str] | None = None,
        datasets: Sequence[Dataset | str] | str | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Job:
        if datasets is not None and not isinstance(datasets, str):
            datasets = [own if isinstance(own, str) else own["id"] for own in datasets]
        # A form can't carry a null, which in JSON would unset what `like` repeats.
        given = {"target": target, "datasets": datasets, **options}
        given = {option: value for option, value in given.items() if value is not None}
        headers = as_fields({"Idempotency-Key": idempotency_key})
        return cast(Job, self._send_table(["models", name, "train"], table, given, headers))

    def predict(self, name: str, table: Table, *, version: Ref | None = None, **options: Any) -> Predictions:
        def accept(sent: str | None) -> str:
            # Only JSON can echo a column of several types.
            return ARROW_STREAM if sent == ARROW_FILE and not options.get("keep") else "application/json"

        with self._predict(name, table, version, options, accept) as reply:
            if reply.headers.get("Content-Type") != ARROW_STREAM:
                return cast(Predictions, self._read_json(reply))
            from fitserve.arrow_replies import as_json_reply, read_arrow_reply

            return as_json_reply(read_arrow_reply(reply.read()))

    def predict_arrow(
        self, name: str, table: Table, *, version: Ref | None = None, **options: Any
    ) -> ArrowPredictions:
        """As `predict`, but `predictions` is a `pyarrow.Table`, so that no row becomes a Python object."""
        from fitserve.arrow_replies import read_arrow_reply

        with self._predict(name, table, version, options, lambda _: ARROW_STREAM) as reply:
            if reply.headers.get("Content-Type") != ARROW_STREAM:
                raise UnreachableError(
                    "unreachable",
                    f"{self.url} did not answer with Arrow. Upgrade the server, or use `predict`.",
                )
            return read_arrow_reply(reply.read())

    def predict_csv(
        self, name: str, table: Table, file: BinaryIO, *, version: Ref | None = None, **options: Any
    ) -> list[str]:
        """Write the table's columns and its predictions to `file`. Returns the codes of any warnings."""
        with self._predict(name, table, version, options, lambda _: "text/csv") as reply:
            file.writelines(reply.iter_bytes())
        return str(reply.headers.get("Fitserve-Warnings", "")).replace(",", " ").split()

    def score(
        self,
        name: str,
        table: Table,
        *,
        version: Ref | None = None,
        on_progress: OnProgress | None = None,
        **options: Any,
    ) -> Dataset:
        """Predict a table of any size, and wait for it. `download` fetches the result."""
        job = self._send_table(["models", name, "score"], table, {"version": version, **options})
        return cast(Dataset, self.wait(job["id"], on_progress=on_progress)["result"])

    def evaluate(
        self,
        name: str,
        table: Table,
        *,
        version: Ref | None = None,
        against: Ref | None = None,
        **options: Any,
    ) -> Evaluation:
        options |= {"version": version, "against": against}
        return cast(Evaluation, self._send_table(["models", name, "evaluate"], table, options))

    def evaluations(self, name: str, version: Ref | None = None) -> Iterator[Evaluation]:
        """What `evaluate` answered for a version, newest first."""
        return self._list([*self._version_path(name, version), "evaluations"])

    def download(
        self, dataset_id: str, file: BinaryIO, *, format: Literal["csv", "parquet", "json"] = "csv"
    ) -> None:
        with self._open("GET", ["datasets", dataset_id, "content"], {"format": format}) as reply:
            file.writelines(reply.iter_bytes())

    def datasets(self) -> Iterator[Json]:
        return self._list(["datasets"])

    def delete_dataset(self, dataset_id: str, *, note: str | None = None) -> None:
        self._delete(["datasets", dataset_id], note)

    def models(self) -> Iterator[Json]:
        return self._list(["models"])

    def model(self, name: str) -> Json:
        return cast(Json, self._call("GET", ["models", name]))

    def delete_model(self, name: str, *, note: str | None = None) -> None:
        self._delete(["models", name], note)

    def versions(self, name: str) -> Iterator[Json]:
        return self._list(["models", name, "versions"])

    def version(self, name: str, version: Ref | None = None) -> Version:
        """By default, the one that serves."""
        return cast(Version, self._call("GET", self._version_path(name, version)))

    def delete_version(self, name: str, version: Ref, *, note: str | None = None) -> list[Notice]:
        """Returns warnings if it was the version that served."""
        return self._delete(["models", name, "versions", version], note)

    def promote(
        self,
        name: str,
        version: Ref,
        *,
        alias: str = "production",
        expected_version: int | None = None,
        force: bool = False,
        note: str | None = None,
    ) -> Alias:
        body = {"version": version, "expected_version": expected_version, "force": force}
        return cast(Alias, self._call("PUT", ["models", name, "aliases", alias], json=body | _noted(note)))

    def rollback(
        self,
        name: str,
        *,
        alias: str = "production",
        expected_version: int | None = None,
        note: str | None = None,
    ) -> Alias:
        path = ["models", name, "aliases", alias, "rollback"]
        return cast(
            Alias, self._call("POST", path, json={"expected_version": expected_version} | _noted(note))
        )

    def delete_alias(self, name: str, alias: str, *, note: str | None = None) -> list[Notice]:
        """Returns warnings if it was `production`."""
        return self._delete(["models", name, "aliases", alias], note)

    def events(
        self,
        *,
        model: str | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        **filters: Any,
    ) -> Iterator[Event]:
        """Newest first. The other filters are `version`, `alias`, `dataset`, `kind` and `actor`."""
        return self._list(
            ["events"], model=model, since=since and str(since), until=until and str(until), **filters
        )

    def whoami(self) -> Json:
        """The key's `role`, and its name as `actor`."""
        return cast(Json, self._call("GET", ["whoami"]))

    def export(
        self,
        name: str,
        version: Ref | None = None,
        *,
        format: Literal["json", "onnx", "sql", "html"] = "json",
        **options: Any,
    ) -> bytes:
        path = [*self._version_path(name, version), "export"]
        with self._open("GET", path, {"format": format, **options}) as reply:
            return reply.read()

    def import_model(self, name: str, export: bytes, *, note: str | None = None) -> Version:
        """Make a JSON export the model's next version."""
        return cast(Version, self._call("POST", ["models", name, "import"], _noted(note), content=export))

    def set_monitor(self, name: str, *, log: bool = True, **settings: Any) -> MonitorSettings:
        """Turn the log on or off. The settings are `id`, `sample`, `retain_days` and `shadow`."""
        return cast(
            MonitorSettings, self._call("PUT", ["models", name, "monitor"], json={"log": log, **settings})
        )

    def monitor(
        self,
        name: str,
        *,
        since: date | str | None = None,
        until: date | str | None = None,
        by: Literal["day", "week"] = "day",
        version: Ref | None = None,
    ) -> MonitorReport:
        """The metrics, drift and warnings of the logged rows. A time without a zone is in UTC."""
        query = {"since": since and str(since), "until": until and str(until), "by": by, "version": version}
        return cast(MonitorReport, self._call("GET", ["models", name, "monitor"], query))

    def add_outcomes(self, name: str, table: Table, **options: Any) -> OutcomesReceipt:
        """Send what happened, as a table with the log's id and the target."""
        return cast(OutcomesReceipt, self._send_table(["models", name, "outcomes"], table, options))

    def log_dataset(
        self,
        name: str,
        *,
        with_outcomes: bool = False,
        since: date | str | None = None,
        until: date | str | None = None,
        details: bool = False,
    ) -> Dataset:
        """Store the logged rows as a dataset. A time without a zone is in UTC."""
        times = {"since": since and str(since), "until": until and str(until)}
        body = {"with_outcomes": with_outcomes, "details": details, **times}
        return cast(Dataset, self._call("POST", ["models", name, "log", "dataset"], json=body))

    def erase(
        self, name: str, ids: Iterable[str | float] | str | float, *, note: str | None = None
    ) -> Erasure:
        """Remove every logged prediction and outcome of those ids."""
        many = ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
        body = as_json({"ids": list(many), "note": note})
        return cast(Erasure, self._call("POST", ["models", name, "log", "erase"], **body))

    def jobs(self, *, model: str | None = None, status: str | None = None) -> Iterator[Job]:
        return self._list(["jobs"], model=model, status=status)

    def job(self, job_id: str) -> Job:
        return cast(Job, self._call("GET", ["jobs", job_id]))

    def cancel(self, job_id: str) -> Job:
        return cast(Job, self._call("POST", ["jobs", job_id, "cancel"]))

    def wait(self, job_id: str, *, on_progress: OnProgress | None = None) -> Job:
        """The job, once it has succeeded. Raises `ApiError` if it fails or is cancelled.

        Whatever ends the wait names the job: in a note, and in the `job_id` of a `FitserveError`.
        """
        try:
            return self._follow(job_id, on_progress)
        except BaseException as error:
            error.add_note(f"It ended the wait for job {job_id}.")
            if isinstance(error, FitserveError):
                error.job_id = job_id
            raise

    def _follow(self, job_id: str, on_progress: OnProgress | None) -> Job:
        while True:
            job = self._poll(job_id, PROGRESS_SECONDS if on_progress else self._wait_seconds)
            if on_progress:
                on_progress(job)
            if error := job["error"]:
                raise ApiError(error["code"], error["detail"], error["errors"])
            if job["status"] == "cancelled":
                raise ApiError("job_cancelled", f"Job {job_id} was cancelled.")
            if job["status"] == "succeeded":
                return job

    def _poll(self, job_id: str, seconds: float) -> Job:
        """Asks again through an outage, since the job outlives a connection, and even its server."""
        timeout = httpx.Timeout(self._http.timeout.read or seconds + SILENCE_SECONDS, connect=CONNECT_SECONDS)
        deadline, pause = None, FIRST_PAUSE_SECONDS
        while True:
            try:
                return cast(Job, self._call("GET", ["jobs", job_id], {"wait": seconds}, timeout=timeout))
            except FitserveError as error:
                if isinstance(error, ApiError) and error.status not in (429, 503):
                    raise
                deadline = deadline or time.monotonic() + self._retry_seconds
                if time.monotonic() >= deadline:
                    error.detail += f" Job {job_id} may still be running."
                    raise
            time.sleep(pause)
            # An answer at once ends the outage, where a long poll that is cut each time would prolong it.
            seconds, pause = 0, min(2 * pause, LONGEST_PAUSE_SECONDS)

    @contextmanager
    def _predict(
        self, name: str, table: Table, version: Ref | None, options: Json, accept: Callable[[str | None], str]
    ) -> Iterator[httpx.Response]:
        """`accept` gives the reply's media type for the body's."""
        with as_prediction(table) as body:
            body["headers"]["Accept"] = accept(body["headers"].get("Content-Type"))
            with self._open(
                "POST", ["models", name, "predict"], {"version": version, **options}, **body
            ) as reply:
                yield reply

    def _version_path(self, name: str, version: Ref | None) -> list[Ref]:
        return [
            "models",
            name,
            "versions",
            self.model(name)["default_version"] if version is None else version,
        ]

    def _list(self, path: Sequence[Ref], **query: Any) -> Iterator[Any]:
        cursor: str | None = ""
        while cursor is not None:
            page = self._call("GET", path, {"cursor": cursor or None, **query})
            yield from page["items"]
            cursor = page["next"]

    def _delete(self, path: Sequence[Ref], note: str | None) -> list[Notice]:
        with self._open("DELETE", path, _noted(note)) as reply:
            return cast(list[Notice], json.loads(reply.headers.get("Fitserve-Warning-Details", "[]")))

    def _send_table(
        self, path: Sequence[Ref], table: Table | None, options: Json, headers: Mapping[str, str] = {}
    ) -> Any:
        with as_request(table, options) as body:
            body["headers"] = {**body.get("headers", {}), **headers}
            return self._call("POST", path, **body)

    def _call(self, method: str, path: Sequence[Ref], query: Mapping[str, Any] = {}, **body: Any) -> Any:
        with self._open(method, path, query, **body) as reply:
            return self._read_json(reply)

    def _read_json(self, reply: httpx.Response) -> Any:
        try:
            return reply.json() if reply.read() else None
        except ValueError:
            raise self._foreign(reply) from None

    @contextmanager
    def _open(
        self, method: str, path: Sequence[Ref], query: Mapping[str, Any], **body: Any
    ) -> Iterator[httpx.Response]:
        url = "/".join([self.url, "api/v1", *map(_as_segment, path)])
        try:
            with self._http.stream(method, url, params=as_fields(query), **body) as reply:
                if not reply.is_success:
                    reply.read()
                    with suppress(ValueError, KeyError, TypeError):
                        problem = reply.json()
                        raise ApiError(
                            problem["code"], problem["detail"], problem["errors"], reply.status_code
                        )
                    raise self._foreign(reply)
                yield reply
        except (httpx.RequestError, httpx.InvalidURL) as error:
            # httpx quotes a header that it can't send, which may be the key.
            cause = (
                "The key or a header is not valid" if isinstance(error, httpx.LocalProtocolError) else error
            )
            raise UnreachableError(
                "unreachable",
                f"No answer came from {self.url}: {str(cause) or 'it timed out'}. "
                "Start `fitserve serve`, or check the URL.",
            ) from None

    def _foreign(self, reply: httpx.Response) -> UnreachableError:
        return UnreachableError(
            "unreachable",
            f"{self.url} answered with status {reply.status_code}, but not as fitserve does. "
            "Check the URL, and any proxy on the way.",
        )


def _noted(note: str | None) -> Json:
    """Left out if there is none, since a server of release 0.1.0 would refuse the name."""
    return {"note": note} if note else {}


def _as_segment(name: Ref) -> str:
    """A name such as `..` or `a/versions/1` must not lead to another route."""
    text = str(name)
    if "/" in text or not text.strip("."):
        raise ApiError("invalid_request", f"{text!r} is not a name, a version or an id.")
    return quote(text, safe="")
