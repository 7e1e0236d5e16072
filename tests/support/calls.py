"""Short forms of the calls that many tests make."""

from pathlib import Path

from tests.support.servers import until

ROOT = Path(__file__).resolve().parents[2]
API = "/api/v1"
MODELS = f"{API}/models"
AS_CURL_D = {"Content-Type": "application/x-www-form-urlencoded"}


def example(name):
    return {"file": (f"{name}.csv", (ROOT / "examples" / f"{name}.csv").read_bytes())}


def line(slope):
    """Options and rows for y = slope * x, so that a prediction at 1 tells which version gave it."""
    return {"target": "y", "rows": [{"x": x, "y": slope * x} for x in range(12)]}


def endless():
    """A fit that runs until it is stopped: tiny steps towards a tolerance out of reach."""
    rows = [{"x": x % 17, "z": x % 5, "y": x % 3} for x in range(3000)]
    steps = {"solver": "gd", "learning_rate": 1e-6, "max_iter": 1_000_000, "tol": 1e-300}
    return {"target": "y", "type": "softmax", "rows": rows, **steps}


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refused(response, status, code):
    assert response.headers["content-type"] == "application/problem+json", response.text
    problem = response.json()
    assert (response.status_code, problem["status"], problem["code"]) == (status, status, code), problem
    return problem


def train(client, name, files=None, **options):
    body = {"files": files, "data": options} if files else {"json": options}
    return ok(client.post(f"{MODELS}/{name}/train?wait=100", **body), 201)["result"]


def predict(client, name, rows, **query):
    return ok(client.post(f"{MODELS}/{name}/predict", json={"rows": rows}, params=query))


def slope_of(client, name, **query):
    return round(predict(client, name, [{"x": 1}], **query)["predictions"][0]["value"], 6)


def job_of(client, job, **query):
    return ok(client.get(f"{API}/jobs/{job['id']}", params=query))


def start_endless_job(client, name="slow", **options):
    job = ok(client.post(f"{MODELS}/{name}/train", json=endless() | options), 202)
    until(lambda: job_of(client, job)["progress"]["stage"] == "fitting")
    return job


def ids(client, path):
    return [item["id"] for item in ok(client.get(f"{API}/{path}?limit=1000"))["items"]]


def codes(reply):
    return [warning["code"] for warning in reply["warnings"]]
