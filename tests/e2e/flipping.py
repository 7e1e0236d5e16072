"""What must hold of several processes that are one service."""

import threading
from concurrent.futures import ThreadPoolExecutor

from pytest import approx

from tests.support.calls import MODELS, line, ok, predict, train


def train_twenty_at_once(clients):
    """Gives the slope of each version."""
    slopes = range(1, 21)
    with ThreadPoolExecutor(len(slopes)) as pool:
        versions = list(
            pool.map(lambda s: train(clients[s % len(clients)], "line", **line(s))["version"], slopes)
        )
    assert sorted(versions) == list(slopes)
    return dict(zip(versions, slopes, strict=True))


def flip_under_load(clients, slopes, after_each):
    """No request fails, and each reply's number is that of the version that it names."""
    done = threading.Event()

    def keep_asking(client):
        seen = set()
        while not done.is_set():
            reply = predict(client, "line", [{"x": 1}])
            assert reply["predictions"][0]["value"] == approx(slopes[reply["version"]])
            seen.add(reply["version"])
        return seen

    with ThreadPoolExecutor(4) as pool:
        asking = [pool.submit(keep_asking, clients[index % len(clients)]) for index in range(4)]
        try:
            for version in slopes:
                ok(clients[0].put(f"{MODELS}/line/aliases/production", json={"version": version}))
                after_each(version)
        finally:
            done.set()
    assert all(len(own.result()) > 1 for own in asking)
