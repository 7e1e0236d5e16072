"""The console, in Chromium. With SCREENSHOTS set to a folder, each step leaves a picture there."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from pytest import approx

from tests.conftest import lacking
from tests.support.calls import API, MODELS, ROOT, endless, example, line, ok, predict, train
from tests.support.in_process import InProcessServer

pytestmark = pytest.mark.skipif(os.environ.get("CI") != "true", reason="Slow; set CI=true to run it.")

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = "<img src=x onerror=alert(1)><b>%{x}"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome") or lacking("Chromium is not on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with InProcessServer(tmp_path_factory.mktemp("console")) as server:
        yield server


@pytest.fixture
def page(browser, running):
    """No script may fail, break the content policy, open an alert or ask anything of another host."""
    context = browser.new_context(base_url=running.url, permissions=["clipboard-read", "clipboard-write"])
    page, faults = context.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda own: "Content Security Policy" in own.text and faults.append(own.text))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda own: re.match("http(?!://127.0.0.1:)", own.url) and faults.append(own.url))
    yield page
    context.close()
    assert faults == []


def look(page, name):
    """Waits for every plot, and checks that nothing failed or spills over the window's edge."""
    expect(page.get_by_text("Loading…")).to_have_count(0)
    expect(page.locator(".plot:not(:has(.main-svg))")).to_have_count(0)
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    expect(page.locator(".message.bad")).to_have_count(0)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def shows_version(page, name, number):
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{name} version {number}")


def headings(page):
    return page.get_by_role("heading", level=2).all_inner_texts()


def tab_to(page, text):
    for _ in range(80):
        page.keyboard.press("Tab")
        if page.evaluate(
            "(document.activeElement.labels?.[0] ?? document.activeElement).innerText"
        ).startswith(text):
            return
    pytest.fail(f"The keyboard can't reach {text!r}.")


def test_from_a_file_to_a_promotion_and_back(page, running):
    houses = ROOT / "examples" / "houses.csv"
    page.goto("/")
    look(page, "start")
    page.get_by_label("Table file").set_input_files(houses)
    expect(page.get_by_role("heading", level=1)).to_have_text("houses.csv")
    expect(page.get_by_role("row", name=re.compile("^district"))).to_contain_text("harbour")
    page.get_by_label("Target", exact=True).select_option("price")
    look(page, "dataset")
    press(page, "Train")
    shows_version(page, "houses", 1)
    look(page, "linear")
    assert {"Coefficients", "Predicted against actual", "Residuals"} <= set(headings(page))

    page.get_by_role("link", name="Predict", exact=True).click()
    for feature, value in {"area": "90", "age": "12"}.items():
        page.get_by_label(feature, exact=True).fill(value)
    page.get_by_label("district", exact=True).select_option("harbour")
    press(page, "Predict")
    [expected] = predict(running.client, "houses", [{"area": 90, "age": 12, "district": "harbour"}])[
        "predictions"
    ]
    expect(page.get_by_text(f"{expected['value']:,.0f}")).to_be_visible()
    press(page, "Copy the command")
    reply = subprocess.check_output(page.evaluate("navigator.clipboard.readText()"), shell=True)
    assert json.loads(reply)["predictions"][0]["value"] == approx(expected["value"])
    look(page, "predict")

    page.get_by_role("link", name="Score a file").click()
    page.get_by_label("Table file").set_input_files(houses)
    press(page, "Score")
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    lines = download.value.path().read_text().splitlines()
    assert len(lines) == 301 and lines[0].startswith("area,age,district,price,prediction")
    look(page, "scored")

    page.goto("/#/models/houses/versions/1")
    page.get_by_role("link", name="Train another").click()
    page.get_by_label("Type", exact=True).select_option("ridge")
    press(page, "Train")
    shows_version(page, "houses", 2)
    look(page, "ridge")
    assert any("alpha" in heading.lower() for heading in headings(page))

    page.get_by_role("link", name="houses", exact=True).click()
    for number in (1, 2):
        press(page, f"Promote version {number}")
        press(page, "Promote")
        expect(page.get_by_role("button", name=f"Promote version {number}")).to_have_count(0)
        expect(page.get_by_text(f"version {number} serves")).to_be_visible()
    press(page, "Roll back production")
    press(page, "Roll back")
    expect(page.get_by_text("version 1 serves")).to_be_visible()
    assert ok(running.client.get(f"{MODELS}/houses"))["aliases"] == {"production": 1}
    look(page, "model")
    press(page, "Compare")
    expect(page.get_by_role("row", name=re.compile("^type"))).to_contain_text("ridge")
    look(page, "compare")


@pytest.mark.parametrize("title", ["Customers", "Fruit", "Songs"])
def test_an_example_trains_by_keyboard_on_a_narrow_screen(page, title):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto("/")
    look(page, "narrow-start")
    tab_to(page, title)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{title.lower()}.csv")
    look(page, f"narrow-{title}-dataset")
    tab_to(page, "Model name")
    page.keyboard.press("Enter")
    shows_version(page, title.lower(), 1)
    look(page, f"narrow-{title}")
    assert {"Calibration", "Loss curve"} <= set(headings(page))
    assert ("Confusion matrix" in headings(page)) == (title != "Songs")


def test_the_threshold_slider_moves_recall(page, running):
    train(running.client, "churn", example("customers"), target="left")
    page.goto("/#/models/churn/versions/1")
    look(page, "logistic")
    slider = page.get_by_role("slider")
    slider.press("Home")
    expect(slider).to_have_attribute("aria-valuetext", re.compile("Recall 100"))
    slider.press("End")
    expect(slider).to_have_attribute("aria-valuetext", re.compile(r"Recall \d\b"))


def test_claims_are_fitted_with_an_exposure_and_shown_as_rates(page, running):
    table = example("policies")["file"][1] + b"40,city,0,0,0\n40,city,,0,0\n"
    dataset = ok(running.client.post(f"{API}/datasets", content=table), 201)["id"]
    page.goto(f"/#/datasets/{dataset}")
    page.get_by_label("Target", exact=True).select_option("claims")
    expect(page.get_by_label("Exposure", exact=True)).to_be_hidden()
    page.get_by_label("Type", exact=True).select_option("poisson")
    page.get_by_label("Exposure", exact=True).select_option("years")
    page.get_by_role("group", name="Leave out").get_by_text("Nothing").click()
    page.get_by_role("group", name="Leave out").get_by_label("cost").check()
    page.get_by_label("Model name").fill("claims")
    page.get_by_text("More options").click()
    page.get_by_label("Standard errors").select_option("robust")
    look(page, "poisson-form")
    press(page, "Train")
    shows_version(page, "claims", 1)
    look(page, "poisson")
    assert {"Actual against expected", "Fit and tests", "Residuals", "Fitted curve"} <= set(headings(page))
    for words in (
        "Rate ratio",
        "claims per years",
        "area = “city”",
        "robust",
        "Gini",
        "less 2 that training",
    ):
        expect(page.locator("main")).to_contain_text(words)


def test_costs_and_firth_are_sent_from_the_form(page, running):
    dataset = ok(running.client.post(f"{API}/datasets", files=example("customers")), 201)["id"]
    page.goto(f"/#/datasets/{dataset}")
    page.get_by_label("Target", exact=True).select_option("left")
    page.get_by_label("Threshold", exact=True).select_option("cost")
    page.get_by_label("Model name").fill("costs")
    page.get_by_text("More options").click()
    page.get_by_label("Firth").select_option("true")
    look(page, "cost-form")
    press(page, "Train")
    shows_version(page, "costs", 1)
    options = ok(running.client.get(f"{MODELS}/costs/versions/1"))["options"]
    assert options["firth"] and options["threshold"] < 0.3
    expect(page.locator("main")).to_contain_text("Odds ratio")


def test_one_feature_gets_its_curve_and_warnings_come_first(page, running):
    rows = [{"x": x / 4, "k": 1, "y": (x / 4 - 5) ** 2 + 3 * (x * 7 % 5)} for x in range(60)]
    train(running.client, "curve", rows=rows, target="y", degree="auto")
    page.emulate_media(color_scheme="dark")
    page.goto("/#/models/curve/versions/1")
    look(page, "curve")
    page.get_by_text("1 note: column left out").click()
    text = page.locator("main").inner_text()
    assert "Fitted curve" in headings(page) and text.index("'k'") < text.index("RMSE") < text.index(
        "Coefficients"
    )


def test_a_running_job_shows_its_progress_and_can_be_cancelled(page, running):
    job = ok(running.client.post(f"{MODELS}/slow/train", json=endless()), 202)
    page.goto(f"/#/jobs/{job['id']}")
    expect(page.get_by_text(re.compile(r"Fitting: \d+%"))).to_be_visible()
    press(page, "Cancel the job")
    expect(page.get_by_text("The job was cancelled")).to_be_visible()


def test_names_and_cells_stay_text(page, running):
    rows = [{MARKUP: x, "c": [MARKUP, "a"][x % 2], "y": [MARKUP, "b"][x % 3 == 0]} for x in range(40)]
    classes = train(running.client, "markup", rows=rows, target="y", positive=MARKUP, description=MARKUP)
    train(
        running.client,
        "markup",
        rows=[{MARKUP: x, f"{MARKUP}!": x % 7 + x} for x in range(40)],
        target=MARKUP,
    )
    sums = [row | {f"{MARKUP}!": row[MARKUP] * (1 + 3 * (row["c"] == "a"))} for row in rows]
    train(
        running.client, "markup", rows=sums, target=f"{MARKUP}!", smooth="auto", interactions=[[MARKUP, "c"]]
    )
    versions = [
        f"models/markup/{path}"
        for path in ("versions/1", "versions/1/predict", "versions/2", "versions/3", "compare/1/2")
    ]
    for path in [f"datasets/{classes['dataset']}", "models", "models/markup", *versions]:
        page.goto(f"/#/{path}")
        expect(page.locator("main")).to_contain_text(MARKUP)
        look(page, "markup")
        expect(page.locator("main img, main b, .plot tspan[style*=bold]")).to_have_count(0)


def test_a_key_is_asked_for_and_kept_out_of_the_command(page, tmp_path):
    with InProcessServer(tmp_path, admin_keys="open-sesame") as server:
        server.client.headers["Authorization"] = "Bearer open-sesame"
        train(server.client, "line", **line(2))
        page.goto(f"{server.url}/#/models/line/versions/1/predict")
        for key in ("wrong", "open-sesame"):
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
            expect(page.get_by_role("alert")).to_have_count(int(key == "wrong"))
        expect(page.get_by_label("curl command")).to_contain_text("$FITSERVE_KEY")
        assert "open-sesame" not in page.content()


def test_the_reference_lists_the_routes(page):
    page.goto("/docs")
    page.get_by_text("/api/v1/models/{name}/predict").click()
    expect(page.get_by_text("One prediction a row, in order.")).to_be_visible()
    look(page, "reference")


def test_the_most_accurate_model_is_one_choice_and_shows_its_effects(page, running):
    dataset = ok(running.client.post(f"{API}/datasets", files=example("sales")), 201)["id"]
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"/#/datasets/{dataset}")
    page.get_by_label("Target", exact=True).select_option("sold")
    page.get_by_label("Alpha").fill("0.1")
    page.get_by_label("Most accurate").check()
    expect(page.get_by_label("Alpha")).to_be_hidden()
    press(page, "Train")
    shows_version(page, "sales", 1)
    look(page, "smooth")
    effects = page.get_by_role("region", name="Effects")
    expect(effects).to_contain_text("adds to sold")
    expect(effects.get_by_role("img").first).to_have_accessible_name("Effect of day: weekday")
    expect(effects.get_by_role("img").first).to_contain_text("Sat")
    expect(page.get_by_role("table", name="Coefficients")).to_be_hidden()
    assert "Loss curve" not in headings(page)


def test_bins_and_directions_are_sent_from_the_form(page, running):
    dataset = ok(running.client.post(f"{API}/datasets", files=example("loans")), 201)["id"]
    page.goto(f"/#/datasets/{dataset}")
    page.get_by_label("Target", exact=True).select_option("defaulted")
    page.get_by_text("More options").click()
    page.get_by_label("Bins").fill('{"debt": [0.3, 0.5]}')
    falling = page.get_by_role("group", name="Effect may only fall")
    falling.locator("summary").click()
    falling.get_by_label("income").check()
    press(page, "Train")
    shows_version(page, "loans", 1)
    look(page, "scorecard")
    options = ok(running.client.get(f"{MODELS}/loans/versions/1"))["options"]
    assert (options["bins"], options["monotone"]) == ({"debt": [0.3, 0.5]}, {"income": "decreasing"})
    expect(page.get_by_role("region", name="Effects")).to_contain_text("log-odds of “true”")


def test_a_lasso_shows_its_path(page, running):
    train(
        running.client, "sparse", example("houses"), target="price", type="lasso", degree=3, interactions=True
    )
    page.goto("/#/models/sparse/versions/1")
    shows_version(page, "sparse", 1)
    look(page, "lasso")
    expect(page.get_by_role("img", name="Coefficient path")).to_contain_text("area")


@pytest.mark.parametrize(
    ("options", "shown", "answered"),
    [
        ({"type": "quantile", "target": "price"}, "Pinball loss", "Quantile 0.9"),
        (
            {"type": "ordinal", "target": "district", "order": ["suburb", "harbour", "centre"]},
            "(cut ",
            "Probability",
        ),
    ],
    ids=["quantile", "ordinal"],
)
def test_quantiles_and_ordered_classes_are_shown(page, running, options, shown, answered):
    name = options["type"]
    train(running.client, name, example("houses"), **options)
    page.goto(f"/#/models/{name}/versions/1")
    expect(page.get_by_text(shown).first).to_be_visible()
    look(page, name)
    page.get_by_role("link", name="Predict", exact=True).click()
    expect(page.get_by_text(answered).first).to_be_visible()
    expect(page.get_by_text("Prediction interval")).to_have_count(0)
    look(page, f"{name}-predict")
