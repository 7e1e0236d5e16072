"""A client that openapi-python-client makes from the OpenAPI document can call the table routes."""

import importlib
import io
import os
import subprocess
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from pytest import approx

from tests.support.calls import line
from tests.support.environments import install_apart
from tests.support.in_process import InProcessServer

pytestmark = pytest.mark.skipif(os.environ.get("CI") != "true", reason="Slow; set CI=true to run it.")

REQUIREMENTS = Path(__file__).with_name("generated_client") / "requirements.txt"
# y = 2x + z, exactly.
CSV = "id;x;z;y;town\n" + "".join(f"{x};{x};{x**2 % 7};{2 * x + x**2 % 7};Zürich\n" for x in range(40))


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    python = install_apart(folder / "generator", REQUIREMENTS)
    (folder / "config.yaml").write_text("post_hooks: []")
    with InProcessServer(folder, admin_keys="admin") as server, pytest.MonkeyPatch.context() as patch:
        flags = [
            "--meta",
            "none",
            "--output-path",
            "generated",
            "--config",
            "config.yaml",
            "--fail-on-warning",
        ]
        command = [python, "-m", "openapi_python_client", "generate", *flags]
        (folder / "openapi.json").write_bytes(server.client.get("/openapi.json").content)
        subprocess.run([*command, "--path", "openapi.json"], cwd=folder, check=True)
        patch.syspath_prepend(folder)
        load = partial(importlib.import_module, package="generated")
        with importlib.import_module("generated").AuthenticatedClient(server.url, "admin") as client:
            yield SimpleNamespace(
                call=lambda name, *path, **rest: load(f".api.{name}").sync(*path, client=client, **rest),
                models=load(".models"),
                file=lambda text=CSV, encoding="utf-8": load(".types").File(
                    io.BytesIO(text.encode(encoding)), "t.csv"
                ),
            )


def train(api, name, **options):
    body = api.models.TrainModelFilesBody(file=api.file(), **options)
    job = api.call("jobs.train_model", name, body=body, wait=60)
    assert isinstance(job, api.models.Job), job
    return job.result


def test_it_uploads_a_form_a_file_and_rows(api):
    upload, models = partial(api.call, "datasets.create_dataset"), api.models
    form = models.CreateDatasetFilesBody(file=api.file(encoding="cp1252"), encoding="cp1252", day_first=True)
    assert upload(body=form).rows == 40
    assert upload(body=api.file(), types='{"x": "text"}').columns[1].type_ == "text"
    rows = models.CreateDatasetJsonDatasetRequest.from_dict({"name": "mine", "rows": line(2)["rows"]})
    assert upload(body=rows).name == "mine"


def test_it_trains_and_calls_every_route_of_a_model_that_takes_a_table(api):
    models = api.models
    version = train(api, "plane", target="y", features=["x", "z"])
    assert [own.estimate for own in version.coefficients] == approx([0, 2, 1], abs=1e-9)
    settings = models.SetMonitorMonitorSettings(log=True, id="id")
    assert api.call("monitoring.set_monitor", "plane", body=settings).log

    rows = models.PredictRowsJsonPredictRequest.from_dict({"rows": [{"id": 99, "x": 3, "z": 1}]})
    assert api.call("predictions.predict_rows", "plane", body=rows).predictions[0].value == approx(7)
    for body in (api.file(), models.PredictRowsFilesBody(file=api.file())):
        last = api.call("predictions.predict_rows", "plane", body=body, keep=["town"]).predictions[-1]
        assert (last.value, last.keep["town"]) == (approx(80), "Zürich")

    scored = api.call("jobs.score_table", "plane", body=models.ScoreTableFilesBody(file=api.file()), wait=60)
    assert scored.result.rows == 40
    stored = models.EvaluateModelJsonTableRequest(dataset=version.dataset)
    assert api.call("predictions.evaluate_model", "plane", body=stored).metrics.rmse == approx(0, abs=1e-9)
    assert len(api.call("predictions.list_evaluations", "plane", "1").items) == 1
    outcomes = models.AddModelOutcomesFilesBody(file=api.file())
    assert api.call("monitoring.add_model_outcomes", "plane", body=outcomes).matched == 40
    assert api.call("monitoring.get_monitor", "plane").predictions == 81

    export = api.call("models.export_model", "plane", "1")
    copy = api.call("models.import_model", "copy", body=export)
    assert isinstance(copy, models.Version), copy
    assert copy.coefficients == version.coefficients


def test_it_sends_only_what_it_was_given(api):
    first = train(api, "again", target="y", features=["x"], intercept=False, seed=4, folds=3)
    stored = api.models.TrainModelJsonTrainRequest(like="1", dataset=first.dataset)
    assert api.call("jobs.train_model", "again", body=stored, wait=60).result.options == first.options
    assert train(api, "again", like="1").options == first.options


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"interactions": True}, {"interactions": True}),
        ({"interactions": ['["x", "z"]']}, {"interactions": [["x", "z"]]}),
        ({"type_": "quantile", "quantiles": [0.25]}, {"quantiles": [0.25]}),
        ({"type_": "ridge", "alpha": [0.5]}, {"alpha": 0.5}),
    ],
)
def test_its_spelling_of_an_option_in_a_form_is_understood(api, given, expected):
    options = train(api, "spelt", target="y", features=["x", "z"], **given).options.to_dict()
    assert {name: options[name] for name in expected} == expected


def test_it_reads_a_refusal(api):
    problem = api.call("predictions.predict_rows", "absent", body=api.file())
    assert (problem.status, problem.code) == (404, "model_not_found")
