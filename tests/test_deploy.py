"""The files of deploy/ fit their schemas, and ask of fitserve only what it has."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
import yaml
from dask.utils import parse_bytes
from kubernetes_validate import validate

from fitserve.cli import app
from service.errors import StartupError
from service.registry.startup import reporting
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


def test_a_dask_worker_plans_for_most_of_its_container_and_no_more():
    [container] = [
        pod["containers"][0] for pod in PODS if "worker" in pod["containers"][0].get("command", ())
    ]
    service = SERVICES["dask-worker"]
    for command, limit in [
        (container["command"], container["resources"]["limits"]["memory"]),
        (
            service["command"],
            service["deploy"]["resources"]["limits"]["memory"] + "i",
        ),  # Compose counts by 1024.
    ]:
        [given] = [word.split("=")[1] for word in command if word.startswith("--memory-limit=")]
        assert 0.75 < parse_bytes(given) / parse_bytes(limit) < 0.95


def test_the_api_has_memory_for_its_large_requests_and_a_disk_for_its_downloads():
    [container] = [pod["containers"][0] for pod in PODS if "ports" in pod["containers"][0]]
    service = SERVICES["api"]
    for limit in (
        container["resources"]["limits"]["memory"],
        service["deploy"]["resources"]["limits"]["memory"],
    ):
        assert parse_bytes(limit) >= parse_bytes("4GB")
    assert "/tmp" in service["volumes"] and not service["tmpfs"]


def test_a_volume_that_cannot_be_written_names_the_user_who_needs_it():
    with pytest.raises(StartupError, match=f"/data.*User {os.getuid()}"), reporting("Can't open the home"):
        raise PermissionError(13, "Permission denied", "/data")


@pytest.mark.parametrize(
    ("minors", "chosen", "is_pinned"),
    [
        ({"python3": 15, "python3.12": 12}, "python3.12", True),
        ({"python3": 10, "python3.14": 14}, "python3.14", True),
        ({"python3": 11, "python3.13": 13}, "python3", True),
        ({"python3": 15}, "python3", False),
    ],
)
def test_make_prefers_a_python_that_the_pins_have_wheels_for(tmp_path, minors, chosen, is_pinned):
    for name, minor in minors.items():
        pretending = f"import sys; sys.version_info = (3, {minor}, 0); exec(sys.argv[2])"
        (tmp_path / name).write_text(f'#!/bin/sh\nexec {sys.executable} -S -c "{pretending}" "$@"\n')
        (tmp_path / name).chmod(0o755)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "python").symlink_to(tmp_path / chosen)
    command = [shutil.which("make"), "--dry-run", "--directory", DEPLOY.parent, "run", f"VENV={tmp_path}"]
    plan = subprocess.run(command, env={"PATH": tmp_path}, capture_output=True, text=True, check=True).stdout
    assert f"\n{chosen} -m venv" in plan and ("constraints.txt" in plan) == is_pinned
