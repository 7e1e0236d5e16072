"""The console's monitoring page, in Chromium."""

import numpy as np
from playwright.sync_api import expect

from tests.e2e.test_console import MARKUP, browser, look, page, press, pytestmark, running  # noqa: F401
from tests.support.calls import MODELS, ok, predict, train
from tests.support.logged_weeks import customers, play_weeks


def test_the_plots_show_the_week_that_changed(page, running):  # noqa: F811
    play_weeks(running, "churn")
    page.goto("/#/models/churn")
    page.get_by_role("link", name="Monitoring").click()
    page.get_by_label("By", exact=True).select_option("week")
    press(page, "Show")
    expect(page.get_by_text("Week from (UTC)")).to_have_count(3)
    expect(page.get_by_role("region", name="Warnings")).to_contain_text("'calls' has shifted")
    expect(page.get_by_text("Version 1 is better on this log")).to_be_visible()
    traces = page.get_by_role("img", name="A metric over time").evaluate("plot => plot.data")
    validation = ok(running.client.get(f"{MODELS}/churn/versions/1"))["metrics"]["validation"]
    assert (set(traces[1]["y"]), traces[2]["x"]) == ({validation["log_loss"]}, ["2026-01-26"])
    page.get_by_text("By week", exact=True).click()
    look(page, "monitor")
    predict(running.client, "churn", customers(5, 1))  # Long after the others.
    page.set_viewport_size({"width": 390, "height": 800})
    page.reload()
    look(page, "monitor-narrow")
    ticks = page.get_by_role("img", name="Rows over time").evaluate("plot => plot.layout.xaxis.tickvals")
    assert ticks[0] == "2026-01-05" and len(set(np.diff(np.array(ticks, "datetime64[D]")))) == 1
    for label in ("From (UTC)", "Before (UTC)"):
        page.get_by_label(label).fill("2026-01-05")
    press(page, "Show")
    expect(page.get_by_label("Before (UTC)")).to_be_focused()


def test_a_log_is_set_up_fed_erased_and_stored_from_the_page(page, running):  # noqa: F811
    client, rows = running.client, [{"who": k, MARKUP: k, "y": 2 * k} for k in range(12)]
    train(client, "line", rows=rows, target="y", exclude="who")
    page.goto("/#/models/line/monitor")
    page.get_by_label("Id field").fill("who")
    look(page, "monitor-off")
    page.get_by_label("Share to log").fill("50")
    press(page, "Turn the log on")
    page.get_by_role("alert").get_by_role("button", name="Share to log").click()
    expect(page.get_by_label("Share to log")).to_be_focused()
    page.get_by_label("Share to log").fill("1")
    press(page, "Turn the log on")
    page.get_by_role("button", name="Turn the log off").wait_for()
    for tab in ("", "/predict"):  # Each predicts, which is no traffic.
        page.goto(f"/#/models/line/versions/1{tab}")
        page.get_by_role("heading", name="Prediction" if tab else "Fitted curve", exact=True).wait_for()
        look(page, "logged-version")
    page.goto("/#/models/line/monitor")
    expect(page.get_by_text("No prediction has been logged.")).to_be_visible()
    predict(client, "line", rows[:3])
    file = {"name": "outcomes.csv", "mimeType": "text/csv", "buffer": b"who,y\n0,1\n1,2\n2,4\n9,9\n"}
    page.get_by_label("Table file").set_input_files(file)
    press(page, "Send outcomes")
    expect(page.get_by_text("3 rows matched, 1 unmatched")).to_be_visible()
    page.get_by_label("Id to erase").fill("1")
    press(page, "Erase")
    page.get_by_role("dialog").get_by_role("button", name="Erase").click()
    expect(page.get_by_text("Erased 1 prediction and 1 outcome.")).to_be_visible()
    look(page, "monitor-small")
    press(page, "Turn the log off")
    expect(page.get_by_role("button", name="Turn the log on")).to_be_visible()
    press(page, "Make a dataset")
    expect(page.get_by_role("heading", level=1)).to_have_text("line log")
    assert ok(client.get(f"{MODELS}/line/monitor"))["outcomes"] == 2
