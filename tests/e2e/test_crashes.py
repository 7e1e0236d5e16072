"""Kills a busy server at random moments. `make soak` runs this for 200 rounds.

Each actor sends one request at a time, so at a kill at most one of its changes is in doubt. After the
restart that one may have happened or not, but wholly; all that were acknowledged must have.
"""

import itertools
import os
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil

from service.registry.verify import open_home, verify_home
from service.settings import Settings
from tests.support.calls import API, MODELS, job_of, line, ok, predict, slope_of, train
from tests.support.logs import logged, send_outcomes, set_log
from tests.support.servers import Server, is_gone, until

ROUNDS = int(os.environ.get("SOAK_ROUNDS", 6 if os.environ.get("CI") == "true" else 1))
SEED = int(os.environ.get("SOAK_SEED", 0))
SETTINGS = {"train_workers": 1, "job_lease_seconds": 1, "max_job_attempts": 100}


def every(client, path, **query):
    items, cursor = [], ""
    while cursor is not None:
        page = ok(client.get(path, params={"limit": 1000, "cursor": cursor, **query}))
        items, cursor = items + page["items"], page["next"]
    return items


def table(name):
    """The content follows from the name, so that any dataset which shows can be compared with its file."""
    step, rows = map(int, name.split("-"))
    return "x,y\n" + "".join(f"{row},{row * step}\n" for row in range(rows))


class Uploader:
    def __init__(self, chance, tally):
        self.chance, self.tally = chance, tally
        self.steps = itertools.count(1)
        self.stored = {}
        self.deleted = set()
        self.in_doubt = set()

    def act(self, client):
        if len(self.stored) > self.chance.randrange(2, 8):
            name = self.chance.choice(sorted(self.stored))
            self.in_doubt = {name}
            id = self.stored.pop(name)
            ok(client.delete(f"{API}/datasets/{id}"), 204)
            self.deleted.add(id)
            self.tally["deletions"] += 1
        else:
            # The largest goes to a reader process.
            name = f"{next(self.steps)}-{self.chance.choices([5, 5000, 120_000], [15, 15, 1])[0]}"
            self.in_doubt = {name}
            self.stored[name] = ok(client.post(f"{API}/datasets", files={"file": (name, table(name))}), 201)[
                "id"
            ]
            self.tally["uploads"] += 1
        self.in_doubt = set()

    def verify(self, client):
        shown = {item["name"]: item["id"] for item in every(client, f"{API}/datasets") if item["name"]}
        assert {name: id for name, id in shown.items() if name not in self.in_doubt} == self.stored
        for name, id in shown.items():
            assert client.get(f"{API}/datasets/{id}/content").text.splitlines() == table(name).splitlines()
        self.stored, self.in_doubt = shown, set()


class Trainer:
    """Trains lines, each of a new slope, which is also the version's description."""

    def __init__(self, model, chance, tally):
        self.model, self.chance, self.tally = model, chance, tally
        self.url = f"{MODELS}/{model}"
        self.slopes = itertools.count(1)
        self.jobs = {}
        self.unfinished = []
        self.versions = {}
        self.deleted = set()
        self.production = None
        self.in_doubt = {}

    def act(self, client):
        spare = sorted(set(self.versions) - {self.production, max(self.versions, default=None)})
        actions = [self.train, self.promote, self.delete, self.delete_model]
        weights = [10, 10 * bool(spare), 4 * len(spare), 0.5 * bool(spare)]
        self.chance.choices(actions, weights)[0](client, spare and self.chance.choice(spare))
        self.in_doubt = {}

    def train(self, client, _):
        self.in_doubt = {"slope": next(self.slopes)}
        self.submit(client, self.in_doubt["slope"])
        self.in_doubt = {}
        if self.chance.random() < 0.8:
            self.finish_job(client)

    def submit(self, client, slope):
        body = line(slope) | {"description": str(slope), "alias": "newest"}
        headers = {"Idempotency-Key": f"{self.model}-{slope}"}
        job = ok(client.post(f"{self.url}/train", json=body, headers=headers), 202)
        self.jobs[job["id"]] = slope
        self.tally["trainings"] += 1
        self.unfinished.append(job)

    def finish_job(self, client):
        job = job_of(client, self.unfinished.pop(), wait=60)
        assert job["status"] == "succeeded", job
        self.versions[job["result"]["version"]] = self.jobs[job["id"]]

    def promote(self, client, version):
        self.in_doubt = {"production": version}
        ok(client.put(f"{self.url}/aliases/production", json={"version": version}))
        self.production = version
        self.tally["promotions"] += 1

    def delete(self, client, version):
        self.in_doubt = {"deleted": {version}}
        ok(client.delete(f"{self.url}/versions/{version}"), 204)
        self.forget({version})

    def delete_model(self, client, _):
        while self.unfinished:
            self.finish_job(client)
        versions = set(self.versions)
        self.in_doubt = {"deleted": versions}
        ok(client.delete(self.url), 204)
        self.forget(versions)

    def forget(self, versions):
        self.deleted |= versions
        self.versions = {number: slope for number, slope in self.versions.items() if number not in versions}
        self.production = None if self.production in versions else self.production
        self.tally["deletions"] += 1

    def verify(self, client):
        if "slope" in self.in_doubt:  # As a careful client would. It must not make a second job.
            self.submit(client, self.in_doubt["slope"])
        for job in every(client, f"{API}/jobs", model=self.model):
            if job["status"] != "succeeded":
                self.tally["jobs finished after a restart"] += 1
                assert job_of(client, job, wait=60)["status"] == "succeeded"
        results = {job["id"]: job["result"] for job in every(client, f"{API}/jobs", model=self.model)}
        assert {id: int(result["description"]) for id, result in results.items()} == self.jobs
        made = {result["version"]: int(result["description"]) for result in results.values()}
        assert sorted(made) == list(range(1, len(self.jobs) + 1))  # Each took effect once.
        assert self.versions.items() <= made.items()

        exists = client.get(self.url).status_code != 404
        shown = {item["version"] for item in every(client, f"{self.url}/versions")} if exists else set()
        if (doubted := self.in_doubt.get("deleted")) and not doubted & shown:
            self.forget(doubted)
        assert shown == set(made) - self.deleted
        self.versions = {number: made[number] for number in shown}
        assert {number: slope_of(client, self.model, version=number) for number in shown} == self.versions

        aliases = ok(client.get(self.url))["aliases"] if exists else {}
        assert aliases.get("production") in (
            self.production,
            self.in_doubt.get("production", self.production),
        )
        assert aliases.get("newest") == max(shown, default=None)
        self.production, self.in_doubt, self.unfinished = aliases.get("production"), {}, []


class Retrainer:
    """Repeats production's request on new rows, of which some have the same slope and some a new one."""

    url = f"{MODELS}/retrained"

    def __init__(self, chance, tally):
        self.chance, self.tally = chance, tally
        self.slopes = []
        """Of each version in turn. The last may be in doubt."""

    def act(self, client):
        self.slopes.append(self.slopes[-1] + self.chance.choice([0, 1]))
        self.tally["retrainings"] += 1
        self.submit(client)

    def submit(self, client):
        """Each table has new values of x, and the same errors, which least squares ignores."""
        number, errors = len(self.slopes), itertools.cycle([1, -1, -1, 1])
        rows = [
            {"x": x, "y": self.slopes[-1] * x + next(errors)} for x in range(40 * number, 40 * number + 40)
        ]
        options = {"like": "production"} if number > 1 else {"target": "y", "features": ["x"], "folds": 2}
        body = {"rows": rows, "promote_if_better": True, **options}
        reply = client.post(
            f"{self.url}/train", json=body, headers={"Idempotency-Key": f"retrained-{number}"}
        )
        job = job_of(client, ok(reply, 202), wait=60)
        assert job["status"] == "succeeded" and job["result"]["version"] == number, job

    def verify(self, client):
        self.slopes = self.slopes or [1]
        self.submit(client)
        winners = [self.slopes.index(slope) + 1 for slope in sorted(set(self.slopes))]
        results = [
            job_of(client, job)["result"] for job in every(client, f"{API}/jobs", model="retrained")[::-1]
        ]
        assert [own["version"] for own in results] == list(range(1, len(self.slopes) + 1))
        assert [own["version"] for own in results if own["promotion"]["promoted"]] == winners
        assert {own["request"]["folds"] for own in results} == {2}
        events = every(client, f"{API}/events", model="retrained")[::-1]
        assert [event["version"] for event in events if event["kind"] == "alias_moved"] == winners
        assert ok(client.get(self.url))["aliases"] == {"production": winners[-1]}
        assert slope_of(client, "retrained") == self.slopes[-1]


def verify_events(client, actors):
    """Replayed, the trail gives the registry as it stands: no change is missing, extra or there twice."""
    events = every(client, f"{API}/events")[::-1]
    assert [event["number"] for event in events] == list(range(1, len(events) + 1))
    deleted = Counter(event["dataset"] for event in events if event["kind"] == "dataset_deleted")
    assert set(deleted.values()) <= {1}
    assert not deleted.keys() & {item["id"] for item in every(client, f"{API}/datasets")}
    for actor in actors:
        if isinstance(actor, Uploader):
            assert deleted.keys() >= actor.deleted
        elif isinstance(actor, Trainer):
            made, gone, aliases = [], [], {}
            for event in (event for event in events if event["model"] == actor.model):
                if event["kind"] == "version_trained":
                    made.append(event["version"])
                elif event["kind"] == "version_deleted":
                    gone.append(event["version"])
                elif event["kind"] == "model_deleted":
                    gone, aliases = gone + event["details"]["versions"], {}
                elif event["kind"] == "alias_moved":
                    assert event["details"]["previous_version"] == aliases.get(event["alias"])
                    aliases[event["alias"]] = event["version"]
            assert made == list(range(1, len(actor.jobs) + 1))
            assert sorted(gone) == sorted(actor.deleted)
            assert aliases.get("production") == actor.production


class Reporter:
    """Predicts with the log on, sends outcomes and corrects them, and erases."""

    def __init__(self, chance, tally):
        self.chance, self.tally = chance, tally
        self.numbers = itertools.count(1)
        self.outcomes = {}
        self.erased = set()
        self.in_doubt = {}

    def act(self, client):
        actions = [self.report, self.correct, self.erase]
        weights = [10, 3 * bool(self.outcomes), 2 * (len(self.outcomes) > 1)]
        self.chance.choices(actions, weights)[0](client, self.chance.choice([*self.outcomes] or [None]))
        self.in_doubt = {}

    def report(self, client, _):
        who = next(self.numbers)
        predict(client, "logged", [{"x": who, "who": who}])
        self.correct(client, who)

    def correct(self, client, who):
        self.in_doubt = {who: next(self.numbers)}
        receipt = send_outcomes(client, "logged", [{"who": who, "y": self.in_doubt[who]}])
        assert receipt["matched"] == 1, receipt
        self.outcomes |= self.in_doubt
        self.tally["outcomes"] += 1

    def erase(self, client, who):
        self.in_doubt = {who: None}
        ok(client.post(f"{MODELS}/logged/log/erase", json={"ids": [who]}))
        del self.outcomes[who]
        self.erased.add(who)
        self.tally["erasures"] += 1

    def verify(self, client):
        if not self.outcomes:
            train(client, "logged", **line(1))
            set_log(client, "logged", id="who")
            self.report(client, None)
            self.in_doubt = {}
        rows = logged(client, "logged")
        assert len({row["x"] for row in rows}) == len(rows) and not self.erased & {row["x"] for row in rows}
        shown = {row["x"]: row["y"] for row in rows if row["y"] is not None}
        for who in {*shown, *self.outcomes}:
            assert shown.get(who) in (self.outcomes.get(who), self.in_doubt.get(who, self.outcomes.get(who)))
        self.outcomes, self.in_doubt = shown, {}


def keep_acting(actor, url):
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as client, suppress(httpx.TransportError):
        while True:
            actor.act(client)


def kill(server, chance):
    """The supervisor alone, whose children must then exit by themselves, or every process in some order."""
    family = [server.process, *server.process.children(recursive=True)]
    for process in chance.choice([family[:1], family, chance.sample(family, len(family))]):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    server.process.wait(60)
    until(lambda: all(map(is_gone, family)))


def act_until_killed(server, actors, chance, tally):
    under_way = tally["trainings"] + 3
    with ThreadPoolExecutor(len(actors)) as threads:
        acting = [threads.submit(keep_acting, actor, server.url) for actor in actors]
        try:
            until(lambda: tally["trainings"] >= under_way or any(actor.done() for actor in acting))
            time.sleep(chance.uniform(0, 0.6))
            if chance.random() < 0.3:
                server.workers[0].kill()
                time.sleep(chance.uniform(0, 0.1))
            assert not any(actor.done() for actor in acting), [a.exception() for a in acting if a.done()]
        finally:
            kill(server, chance)
    for actor in acting:
        actor.result()


def verify(server, actors, database_url):
    for actor in actors:
        actor.verify(server.client)
    verify_events(server.client, actors)
    with open_home(Settings(home=server.home, database_url=database_url)) as catalog:
        findings = verify_home(catalog)
    assert (findings.faults, findings.leftovers) == ([], [])
    assert len([path for path in server.home.glob("scratch/run-*") if path.is_dir()]) == 1
    until(lambda: not list(server.home.glob("scratch/run-*/*/*")))
    assert "Traceback" not in server.log


def test_nothing_acknowledged_is_lost_to_a_kill(tmp_path, database_url):
    settings = SETTINGS | {"database_url": database_url}
    chance, tally = random.Random(SEED), Counter()
    actors = [
        Uploader(random.Random(chance.random()), tally),
        Reporter(random.Random(chance.random()), tally),
        Retrainer(random.Random(chance.random()), tally),
        *(Trainer(model, random.Random(chance.random()), tally) for model in ("first", "second")),
    ]
    for _ in range(ROUNDS):
        if chance.random() < 0.1:  # While it migrates, sweeps or starts its children.
            server = Server(tmp_path, **settings)
            server.launch()
            time.sleep(chance.uniform(0.3, 1.5))
            kill(server, chance)
            tally["kills while starting"] += 1
        with Server(tmp_path, **settings) as server:
            verify(server, actors, database_url)
            act_until_killed(server, actors, chance, tally)
    with Server(tmp_path, **settings) as server:
        verify(server, actors, database_url)
    print(f"\nSeed {SEED}, {ROUNDS} rounds: {dict(sorted(tally.items()))}")
