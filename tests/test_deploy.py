"""The files of deploy/ fit their schemas, and ask of fitserve only what it has."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
import yaml
from kubernetes_validate import validate

from fitserve.cli import app
from service.jobs import memory
from service.settings import Settings

DEPLOY = Path(__file__).parents[1] / "deploy"
MANIFESTS = yaml.safe_load((DEPLOY / "kubernetes" / "kustomization.yaml").read_text())["resources"]
RESOURCES = [
    own for name in MANIFESTS for own in yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text())
]
PODS = [own["spec"]["template"]["spec"] for own in RESOURCES if own["kind"] == "Deployment"]
SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]


def test_the_compose_file_fits_its_specification():
    check = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.compose-spec"]
    subprocess.run([*check, DEPLOY / "compose.yaml"], check=True)


@pytest.mark.parametrize("resource", RESOURCES, ids=lambda own: f"{own['kind']} {own['metadata']['name']}")
def test_a_manifest_fits_the_kubernetes_schema(resource):
    validate(resource, "1.34", strict=True)


def test_every_pod_is_confined_and_mounts_what_it_has():
    assert PODS
    for pod in PODS:
        [container] = pod["containers"]
        assert (
            pod["securityContext"]["runAsNonRoot"] and container["securityContext"]["readOnlyRootFilesystem"]
        )
        assert set(container["resources"]["limits"]) == {"cpu", "memory"}
        assert {own["name"] for own in container["volumeMounts"]} == {own["name"] for own in pod["volumes"]}


def test_every_setting_and_command_exists():
    text = "".join(path.read_text() for path in DEPLOY.rglob("*.yaml"))
    assert {name.lower() for name in re.findall(r"FITSERVE_(\w+)", text)} <= set(Settings.model_fields)
    lines = [pod["containers"][0]["args"] for pod in PODS if "args" in pod["containers"][0]]
    lines += [SERVICES[name]["command"] for name in ("api", "worker")]
    for name, *flags in lines:
        assert typer.main.get_command(app).commands[name].make_context(name, flags).params[
            "train_workers"
        ] in (0, 1)


@pytest.mark.parametrize("limit", ["1000000000", "max"])
def test_memory_defaults_follow_a_containers_limit(tmp_path, monkeypatch, limit):
    (tmp_path / "memory.max").write_text(f"{limit}\n")
    monkeypatch.setattr(memory, "CONTAINER_MEMORY", [tmp_path / "memory.max", tmp_path / "absent"])
    settings = Settings(train_workers=2, train_memory=None, max_job_memory=None)
    found = memory.memory_budget(settings), memory.memory_limit(settings)
    assert (found == (250_000_000, 750_000_000)) == (limit != "max")
