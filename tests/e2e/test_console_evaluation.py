"""Evaluating in the console, and the report, in Chromium."""

import polars as pl
from playwright.sync_api import expect

from tests.e2e.test_console import MARKUP, browser, look, page, press, pytestmark, running  # noqa: F401
from tests.support.calls import MODELS, ROOT, ok, train


def test_a_lone_version_is_evaluated_checked_for_drift_and_reported(page, running, tmp_path):  # noqa: F811
    houses = pl.read_csv(ROOT / "examples" / "houses.csv")
    half = len(houses) // 2
    train(running.client, "homes", rows=houses[:half].to_dicts(), target="price")
    week = houses[half - 20 :].with_columns(agent=pl.when(pl.col("age") > 20).then(pl.lit(MARKUP)))
    week.write_csv(tmp_path / "week.csv")
    week.drop("price").with_columns(pl.col("area") * 10).write_csv(tmp_path / "unlabelled.csv")
    page.goto("/#/models/homes/versions/1")
    page.get_by_role("link", name="Evaluate", exact=True).click()
    expect(page.get_by_text("None yet.")).to_be_visible()

    page.get_by_label("Table file").set_input_files(tmp_path / "week.csv")
    page.get_by_label("Segment by").fill("agent")
    page.get_by_label("Prediction interval").select_option("0.9")
    press(page, "Evaluate")
    expect(page.get_by_text("was trained on 20 of these")).to_be_visible()
    [result] = ok(running.client.get(f"{MODELS}/homes/versions/1/evaluations"))["items"]
    segments = page.get_by_role("table", name="Version 1 by agent")
    expect(segments).to_contain_text(MARKUP)
    expect(segments.get_by_role("row").last).to_contain_text(
        f"{result['segments'][1]['metrics']['rmse']:,.0f}"
    )
    look(page, "evaluate")

    page.get_by_label("Table file").set_input_files(tmp_path / "unlabelled.csv")
    page.get_by_label("Segment by").fill("")
    press(page, "Evaluate")
    expect(page.get_by_text("has shifted since training")).to_be_visible()
    expect(page.get_by_role("table", name="Drift")).to_be_visible()

    page.reload()
    expect(page.get_by_role("table", name="Kept evaluations").get_by_role("row")).to_have_count(3)
    press(page, "Show")
    expect(page.get_by_text(f"held {result['interval']['coverage']:.1%}")).to_be_visible()
    look(page, "kept-evaluations")

    with page.expect_download() as saving:
        press(page, "Download report")
    saving.value.save_as(report := tmp_path / saving.value.suggested_filename)
    page.goto(report.as_uri())
    expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    look(page, "report")
