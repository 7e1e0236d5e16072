"""What an earlier release stored opens, and answers as it did."""

import json
import shutil
from pathlib import Path

import pytest
from pytest import approx

from tests.releases.store import make_rows
from tests.support.calls import MODELS, codes, ids, ok, train
from tests.support.in_process import InProcessServer, call_command

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/answers.jsonl"))


def assert_holds(found, expected, path=""):
    """A later release may add fields and reword messages. Another CPU may round otherwise."""
    if isinstance(expected, dict):
        for key in expected.keys() - {"message"}:
            assert_holds(found[key], expected[key], f"{path}/{key}")
    elif isinstance(expected, list):
        for index, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{path}/{index}")
    else:
        assert found == (approx(expected, rel=1e-12, abs=1e-12) if type(expected) is float else expected), (
            path
        )


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_stored_home_and_its_exports_answer_as_they_did(release, tmp_path):
    home = shutil.copytree(release / "home", tmp_path / "home")
    answers = list(map(json.loads, (release / "answers.jsonl").read_text().splitlines()))
    with InProcessServer(tmp_path, home=home) as server:
        client = server.client
        for method, path, body, answer in answers:
            assert_holds(ok(client.request(method, path, json=body)), answer, path)
        predictions = [own for own in answers if "/predict?" in own[1]]
        assert len(predictions) == len(list(release.glob("*.json"))) >= 6
        for method, path, body, answer in predictions:
            export = (release / f"{answer['model']}.json").read_bytes()
            ok(client.post(f"{MODELS}/{answer['model']}/import", content=export), 201)
            assert_holds(ok(client.request(method, f"{path}&version=2", json=body)), answer | {"version": 2})
        dataset = ids(client, "datasets")[-1]  # The first that was stored.
        assert train(client, "ridge", dataset=dataset, target="price", features=["size"])["version"] == 3
        seen = make_rows(40, 1, gaps=0.3)[:30]
        assert ok(client.post(f"{MODELS}/linear/evaluate?version=1", json=seen))["overlap"] == 30
    assert "Faults: 0" in call_command("check", home=home).stdout


def test_a_version_of_the_first_release_is_repeated_from_its_job_and_recalibrated(tmp_path):
    home = shutil.copytree(RELEASES[0] / "home", tmp_path / "home")
    with InProcessServer(tmp_path, home=home) as server:
        client, rows = server.client, make_rows(200, 5)
        again = train(client, "logistic", like=1, rows=rows)
        assert (again["request"]["threshold"], "request_not_kept" in codes(again)) == ("f1", False)
        for kind in ("linear", "softmax", "multilabel"):
            recalibrated = train(client, kind, recalibrate=True, rows=rows)
            assert recalibrated["features"] == ok(client.get(f"{MODELS}/{kind}/versions/1"))["features"]
            assert recalibrated["solver"]["loss_curve"][1] < recalibrated["solver"]["loss_curve"][0]
        ok(client.post(f"{MODELS}/copy/import", content=(RELEASES[0] / "logistic.json").read_bytes()), 201)
        frozen = train(client, "copy", like=1, rows=rows)
        assert (type(frozen["request"]["threshold"]), "request_not_kept" in codes(frozen)) == (float, True)


def test_warnings_that_the_first_release_stored_have_a_severity(tmp_path):
    home = shutil.copytree(RELEASES[0] / "home", tmp_path / "home")
    with InProcessServer(tmp_path, home=home, train_workers=0) as server:
        version = ok(server.client.get(f"{MODELS}/linear/versions/1"))
        [summary] = ok(server.client.get(f"{MODELS}/linear/versions"))["items"]
    severities = {warning["code"]: warning["severity"] for warning in version["warnings"]}
    assert severities["missing_filled"] == "note"
    assert summary["note_codes"] == [code for code, own in severities.items() if own == "note"]
