"""Reading results and moving aliases in the console, in Chromium."""

import re

import numpy as np
import polars as pl
from playwright.sync_api import expect

from tests.e2e.test_console import browser, look, page, press, pytestmark, running  # noqa: F401
from tests.support.calls import MODELS, line, ok, predict, train

LONG = "average_monthly_spend_on_all_linked_accounts_before_the_last_renewal_"


def on_a_dark_phone(page):  # noqa: F811
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")


def assert_nothing_is_scrolled_away(page):  # noqa: F811
    hidden = """[...document.querySelectorAll('main .scroll, main .fields, main .tabs')]
        .filter((own) => own.scrollWidth > own.clientWidth + 1 || own.scrollHeight > own.clientHeight + 1)
        .map((own) => own.innerText.slice(0, 80))"""
    assert page.evaluate(hidden) == []


def test_from_the_slider_to_a_prediction_and_an_export_on_a_phone(page, running):  # noqa: F811
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 8))
    table = pl.DataFrame(x, schema=[f"{LONG}{year}" for year in range(2018, 2026)]).with_columns(
        plan=pl.Series(random.choice(["basic", "plus"], 400)),
        constant=1,
        left=pl.Series(x[:, 0] + random.logistic(size=400) > 0),
    )
    version = train(running.client, "leavers", rows=table.to_dicts(), target="left")
    on_a_dark_phone(page)
    page.goto("/#/models/leavers/versions/1")
    look(page, "phone-result")
    assert_nothing_is_scrolled_away(page)
    note = page.get_by_text("Column left out", exact=True)
    expect(note).to_be_hidden()
    page.get_by_text("1 note: column left out").click()
    expect(note).to_be_visible()

    page.get_by_role("slider").press("PageUp")
    page.get_by_role("link", name="prediction form").click()
    threshold = float(page.get_by_label("Threshold", exact=True).input_value())
    assert threshold > 0.5
    assert threshold in [point["threshold"] for point in version["metrics"]["validation"]["curve"]]
    page.get_by_label("plan", exact=True).select_option(label="(a new level…)")
    page.get_by_label("New level of plan").fill("gold")
    page.get_by_label(f"{LONG}2018").fill("3")
    page.get_by_label("Reasons", exact=True).fill("two")
    press(page, "Predict")
    expect(page.get_by_role("alert").get_by_role("button", name="Reasons")).to_be_visible()
    page.get_by_label("Reasons", exact=True).fill("2")
    page.reload()
    expect(page.get_by_text("Unseen level", exact=True)).to_be_visible()
    row = version["example"]["rows"][0] | {"plan": "gold", f"{LONG}2018": 3}
    [answer] = predict(running.client, "leavers", [row], reasons=2)["predictions"]
    expect(page.get_by_role("list", name="Strongest reasons").get_by_role("listitem")).to_contain_text(
        [reason["feature"] for reason in answer["reasons"]]
    )
    look(page, "phone-predict")
    assert_nothing_is_scrolled_away(page)

    page.get_by_role("link", name="Export").click()
    page.get_by_label("Dialect").select_option("duckdb")
    page.get_by_label("Schema").fill("sales")
    with page.expect_download() as saving:
        press(page, "Download SQL")
    assert saving.value.suggested_filename == "leavers-1-duckdb.sql"
    assert '"sales"."data"' in saving.value.path().read_text()


def test_a_sorted_table_is_plotted_from_end_to_end_with_each_quantile(page, running):  # noqa: F811
    noise = np.random.default_rng(0).normal(size=5000)
    rows = [{"x": x / 100, "y": x / 100 + own} for x, own in enumerate(noise)]
    train(running.client, "spread", rows=rows, target="y", type="quantile", quantiles=[0.1, 0.5, 0.9])
    page.goto("/#/models/spread/versions/1")
    expect(page.get_by_text("A random 2000 of the 5000 rows").last).to_be_visible()
    look(page, "quantiles")
    curve = page.get_by_role("img", name="Fitted curve along x")
    traces = curve.evaluate("(plot) => Object.fromEntries(plot.data.map(({name, x, y}) => [name, {x, y}]))")
    assert min(traces["Rows"]["x"]) < 1 and max(traces["Rows"]["x"]) > 49
    low, middle, high = (np.array(traces[f"Quantile {level}"]["y"]) for level in (0.1, 0.5, 0.9))
    np.testing.assert_allclose([middle - low, high - middle], 1.2816, atol=0.15)  # The normal's 90% point.


def test_maps_of_pairs_keep_to_the_content_policy(page, running):  # noqa: F811
    random = np.random.default_rng(0)
    (a, b), kind = random.normal(size=(2, 300)), random.choice(["p", "q", "r"], 300)
    y = a * b + a * (kind == "q") + random.normal(scale=0.1, size=300)
    rows = pl.DataFrame({"a": a, "b": b, "kind": kind, "y": y}).to_dicts()
    pairs = [["a", "b"], ["a", "kind"]]
    train(running.client, "paired", rows=rows, target="y", smooth="auto", interactions=pairs)
    page.goto("/#/models/paired/versions/1")
    expect(page.locator(".plot .hm image")).to_have_count(2)
    look(page, "pairs")

    train(running.client, "straight", rows=[row | {"y": row["a"] ** 2} for row in rows], target="y")
    page.goto("/#/models/straight/versions/1")
    expect(page.get_by_text("Train with smooth=auto, in place of")).to_be_visible()


def test_a_stale_page_moves_nothing_and_deleting_says_where_traffic_goes(page, running):  # noqa: F811
    for _ in range(3):
        train(running.client, "twice", **line(2))
    page.goto("/#/models/twice/compare/1/2")
    expect(page.get_by_text("Both were validated on the same table")).to_be_visible()

    ok(running.client.put(f"{MODELS}/twice/aliases/production", json={"version": 2}))
    press(page, "Promote version 1")
    press(page, "Promote")
    expect(page.get_by_text("production now points at version 2, so nothing was moved")).to_be_visible()
    expect(page.get_by_role("button", name="Promote version 2")).to_have_count(0)

    page.goto("/#/models/twice")
    press(page, "Delete the alias production")
    expect(page.get_by_role("dialog")).to_contain_text("will go to version 3")
    ok(running.client.delete(f"{MODELS}/twice/aliases/production"), 204)
    press(page, "Delete")
    expect(
        page.get_by_text("Since this page was opened, the alias production has been deleted")
    ).to_be_visible()
    page.get_by_text("Until a version is promoted").wait_for()
    page.goto("/#/models/twice/versions/3")
    press(page, "Delete version 3")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("serving now.* go to version 2"))
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()
