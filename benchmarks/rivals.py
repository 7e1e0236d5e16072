"""The servers that fitserve is compared with, each in an environment of its own."""

import json
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from tests.support.servers import until

PEERS = Path(__file__).with_name("peers")
ENVIRONMENTS = Path(__file__).parents[1] / ".venv-peers"


@dataclass(frozen=True)
class Running:
    url: str
    process: psutil.Process


def environment(name: str) -> Path:
    """The `bin` folder of the environment that `peers/<name>.txt` describes."""
    folder = ENVIRONMENTS / name
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        install = ["install", "--quiet", "--disable-pip-version-check", "-r", PEERS / f"{name}.txt"]
        subprocess.run([folder / "bin" / "pip", *install], check=True, stderr=subprocess.DEVNULL)
        (folder / "installed").touch()
    return folder / "bin"


@contextmanager
def mlserver(folder: Path) -> Iterator[Running]:
    programs, port = environment("mlserver"), free_port()
    subprocess.run([programs / "python", PEERS / "save_model.py"], cwd=folder, check=True)
    settings = {
        "host": "127.0.0.1",
        "http_port": port,
        "grpc_port": free_port(),
        "parallel_workers": 0,
        "metrics_endpoint": None,
        "debug": False,
    }
    model = {
        "name": "model",
        "implementation": "mlserver_sklearn.SKLearnModel",
        "parameters": {"uri": "model.joblib"},
    }
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "model-settings.json").write_text(json.dumps(model))
    with _started([programs / "mlserver", "start", "."], folder, port, "/v2/models/model/ready") as running:
        yield running


@contextmanager
def uvicorn(app: str, folder: Path) -> Iterator[Running]:
    programs, port = environment("plain"), free_port()
    subprocess.run([programs / "python", PEERS / "save_model.py"], cwd=folder, check=True)
    flags = ["--app-dir", PEERS, "--port", str(port), "--no-access-log", "--lifespan", "off"]
    with _started([programs / "uvicorn", f"{app}:app", *flags], folder, port, "/openapi.json") as running:
        yield running


@contextmanager
def _started(command: Sequence[str | Path], folder: Path, port: int, ready: str) -> Iterator[Running]:
    url = f"http://127.0.0.1:{port}"
    process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def is_ready() -> bool:
        assert process.poll() is None, f"{command[0]} did not start."
        with suppress(httpx.TransportError):
            return client.get(url + ready).is_success
        return False

    try:
        with httpx.Client(trust_env=False) as client:
            until(is_ready)
        yield Running(url, process)
    finally:
        process.terminate()
        process.wait()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
