"""No request that Schemathesis makes from the OpenAPI document gives a 500, and replies match their schemas."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.calls import MODELS, example, ok, predict, train
from tests.support.servers import Server

pytestmark = pytest.mark.skipif(os.environ.get("CI") != "true", reason="Slow; set CI=true to run it.")

CHECKS = "not_a_server_error,response_schema_conformance,content_type_conformance,status_code_conformance"


@pytest.fixture(scope="module")
def fuzzed(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("fuzzed"), max_job_seconds=5, log_level="debug") as server:
        train(server.client, "price", example("houses"), target="price", alias="production")
        # So that the routes of the log and of evaluations have something to answer with.
        row = {"customer_id": 17, "district": "harbour", "area": 90, "age": 12, "price": 340_000}
        ok(server.client.put(f"{MODELS}/price/monitor", json={"log": True, "id": "customer_id"}))
        predict(server.client, "price", [row])
        for route in ("outcomes", "evaluate"):
            ok(server.client.post(f"{MODELS}/price/{route}", json={"rows": [row]}))
        yield server


@pytest.fixture(scope="module")
def document(fuzzed, tmp_path_factory):
    """Without `4XX`, which would let any refusal pass as documented."""
    document = ok(fuzzed.client.get("/openapi.json"))
    for operations in document["paths"].values():
        for operation in operations.values():
            del operation["responses"]["4XX"]
    (path := tmp_path_factory.mktemp("document") / "openapi.json").write_text(json.dumps(document))
    return path


@pytest.mark.parametrize("aimed", [True, False], ids=["at what exists", "at any name"])
def test_schemathesis_finds_no_fault(fuzzed, document, tmp_path, aimed):
    (tmp_path / "schemathesis.toml").write_text(
        '[parameters]\n"path.name" = "price"\n"path.ref" = "1"\n"path.alias" = "production"\n' * aimed
    )
    flags = ["--checks", CHECKS, "--seed", "0", "--max-examples", "20", "--generation-database", "none"]
    flags += ["--phases", "examples,fuzzing", "--exclude-method", "DELETE"] if aimed else []
    command = [sys.executable, "-m", "schemathesis.cli", "run", document, "--url", fuzzed.url, *flags]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-8000:] + run.stderr + fuzzed.log[-3000:]
    assert "passed" in run.stdout
