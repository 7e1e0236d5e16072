"""What the console offers to a key that can only read, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.e2e.test_console import browser, look, page, press, pytestmark  # noqa: F401
from tests.support.calls import API, MODELS, example, ok, train
from tests.support.in_process import InProcessServer

CHANGES = "Train|Retrain|Promote|Roll back|Delete|Score|Erase|Send|Save|Turn the log|Make a|Datasets"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    keys = "alice:admin:a,bob:read:r,app:predict:p"
    with InProcessServer(tmp_path_factory.mktemp("roles"), named_keys=keys) as server:
        server.client.headers["Authorization"] = "Bearer a"
        yield server


def test_a_read_key_is_offered_nothing_that_it_cannot_do(page, running):  # noqa: F811
    client = running.client
    for key, caller in {"r": ("bob", "read"), "p": ("app", "predict")}.items():
        reply = ok(client.get(f"{API}/whoami", headers={"Authorization": f"Bearer {key}"}))
        assert (reply["actor"], reply["role"]) == caller
    for alias in ("production", "staging"):
        version = train(client, "churn", example("customers"), target="left", alias=alias)
    ok(client.put(f"{MODELS}/churn/monitor", json={"log": True}))
    scored = ok(client.post(f"{MODELS}/churn/score?wait=60", json={"dataset": version["dataset"]}), 201)
    offers = page.locator(
        f"button:text-matches('^({CHANGES})( |$)'), a:text-matches('^({CHANGES})( |$)'), "
        "a[href^='#/datasets'], input[type=file]"
    ).filter(visible=True)

    page.goto("/")
    page.get_by_label("API key").fill("r")
    press(page, "Use this key")
    expect(page.get_by_role("heading", level=1)).to_have_text("Models")
    tabs = [f"/versions/2{tab}" for tab in ("", "/predict", "/score", "/evaluate", "/retrain", "/export")]
    own = [f"models/churn{path}" for path in ("/monitor", "/compare/1/2", *tabs, "")]
    for path in ["datasets", f"jobs/{scored['id']}", *own]:
        page.evaluate("document.querySelector('main').replaceChildren()")
        page.goto(f"/#/{path}")
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        look(page, f"read-{path.replace('/', '-')}")
        assert offers.all_inner_texts() == [], path

    press(page, "Change read key")
    page.get_by_label("API key").fill("a")
    press(page, "Use this key")
    expect(offers.filter(has_text="Roll back")).to_have_count(2)
