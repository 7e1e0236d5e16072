"""Notes, history and the warnings of promotion, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.e2e.test_console import MARKUP, browser, look, page, press, pytestmark  # noqa: F401
from tests.support.calls import API, MODELS, example, line, ok, train
from tests.support.in_process import InProcessServer


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with InProcessServer(
        tmp_path_factory.mktemp("audit"), named_keys="alice:admin:a,weekly:admin:w"
    ) as server:
        server.client.headers["Authorization"] = "Bearer w"
        yield server


def write_note(page, text):  # noqa: F811
    page.get_by_role("dialog").get_by_label("Note").fill(text)


def test_a_model_is_promoted_and_taken_apart_on_the_record(page, running):  # noqa: F811
    client, dialog = running.client, page.get_by_role("dialog")
    train(client, "churn", example("customers"), target="left", alias="production", note="Week 1")
    train(client, "churn", **line(2))
    page.goto("/#/models/churn")
    page.get_by_label("API key").fill("a")
    press(page, "Use this key")

    press(page, "Promote version 2")
    write_note(page, MARKUP)
    press(page, "Promote")
    expect(dialog.get_by_role("listitem")).to_contain_text(
        ["need 'x'", "from 'left' to 'y'", "label to a value"]
    )
    look(page, "unsafe-move")
    press(page, "Promote anyway")
    history = page.get_by_role("table", name="History")
    expect(history.get_by_role("row").nth(1).get_by_role("cell")).to_contain_text(
        ["alice", "Moved production from version 1 to version 2", MARKUP]
    )

    press(page, "Roll back production")
    write_note(page, "Wrong model")
    press(page, "Roll back")
    expect(page.get_by_role("region", name="Warnings")).to_contain_text("from 'y' to 'left'")
    press(page, "Delete the alias production")
    expect(dialog).to_contain_text("will go to version 2")
    press(page, "Delete")
    expect(page.get_by_role("region", name="Warnings")).to_contain_text("takes over from version 1")
    look(page, "history")

    page.get_by_role("link", name="Version 2", exact=True).click()
    press(page, "Delete version 2")
    expect(dialog).to_contain_text("will go to version 1, which predicts “left”")
    expect(dialog.get_by_role("button", name="Cancel")).to_be_focused()
    look(page, "deleting")
    page.keyboard.press("Enter")
    expect(dialog).to_have_count(0)
    assert ok(client.get(f"{MODELS}/churn"))["version_count"] == 2
    press(page, "Delete version 2")
    write_note(page, "Trained by mistake")
    press(page, "Delete")
    expect(page.get_by_text("version 1 takes over from version 2")).to_be_visible()
    press(page, "Delete the model churn")
    press(page, "Delete")
    expect(page.get_by_role("heading", level=1)).to_have_text("Models")

    notes = [event["note"] for event in ok(client.get(f"{API}/events?actor=alice"))["items"]]
    assert notes == [None, "Trained by mistake", None, "Wrong model", MARKUP]
    page.get_by_role("link", name="Events").click()
    rows = page.get_by_role("table", name="Events").locator("tbody tr")
    expect(rows).to_have_count(8)
    look(page, "events")
    page.get_by_label("Who", exact=True).fill("weekly")
    press(page, "Show")
    expect(rows).to_contain_text(["Trained version 2", "Set production to version 1", "Trained version 1"])
    expect(rows).to_have_count(3)
    page.set_viewport_size({"width": 375, "height": 700})
    look(page, "events-narrow")
