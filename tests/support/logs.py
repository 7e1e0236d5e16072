"""Short forms of the calls about a model's log."""

from tests.support.calls import API, MODELS, ok


def set_log(client, name, **settings):
    return ok(client.put(f"{MODELS}/{name}/monitor", json={"log": True} | settings))


def send_outcomes(client, name, rows):
    return ok(client.post(f"{MODELS}/{name}/outcomes", json={"rows": rows}))


def logged(client, name):
    """Every row, with its id, time, version, prediction and outcome."""
    dataset = ok(client.post(f"{MODELS}/{name}/log/dataset", json={"details": True}), 201)
    url = f"{API}/datasets/{dataset['id']}"
    rows = ok(client.get(f"{url}/content?format=json"))["rows"]
    ok(client.delete(url), 204)
    return rows
