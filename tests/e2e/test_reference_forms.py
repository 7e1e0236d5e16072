"""The forms of /docs work as they are offered, in Chromium."""

import pytest

from tests.e2e.test_console import browser, page, pytestmark, running  # noqa: F401
from tests.support.calls import MODELS, ROOT, example, ok, train

FORM, FILE = "multipart/form-data", "application/octet-stream"


@pytest.fixture
def reference(page, running):  # noqa: F811
    train(running.client, "price", example("houses"), target="price", features="area")
    ok(running.client.put(f"{MODELS}/price/monitor", json={"log": True, "id": "customer_id"}))
    page.set_default_timeout(90_000)
    page.goto("/docs")
    return page


def try_out(reference, operation):
    block = reference.locator(f".opblock[id$='-{operation}']")
    block.locator(".opblock-summary-control").click()
    block.get_by_role("button", name="Try it out").click()
    if operation != "create_dataset":
        block.get_by_placeholder("name", exact=True).fill("price")
    return block


def choose(block, media_type):
    block.get_by_label("Request content type").select_option(media_type)


def execute(block):
    with block.page.expect_response("**/api/v1/**") as answered:
        block.get_by_role("button", name="Execute").click()
    assert answered.value.ok, (answered.value.url, answered.value.status)


def field(block, name):
    return block.locator(f"tr[data-property-name='{name}']")


def test_each_kind_of_body_of_each_table_route_works(reference, tmp_path):
    header, *lines = (ROOT / "examples" / "houses.csv").read_text().splitlines()
    (file := tmp_path / "t.csv").write_text(
        f"customer_id,{header}\n" + "".join(f"{number},{own}\n" for number, own in enumerate(lines))
    )
    for operation in (
        "create_dataset",
        "predict_rows",
        "score_table",
        "evaluate_model",
        "add_model_outcomes",
    ):
        block = try_out(reference, operation)
        execute(block)
        for media_type in (FORM, FILE):
            choose(block, media_type)
            block.locator("input[type=file]").set_input_files(file)
            execute(block)


def test_the_form_that_trains_sends_what_is_filled_in_and_no_more(reference, running):  # noqa: F811
    block = try_out(reference, "train_model")
    block.get_by_placeholder("wait").fill("60")
    execute(block)
    assert ok(running.client.get(f"{MODELS}/price/versions/latest"))["rows_used"] == 5

    choose(block, FORM)
    field(block, "target").get_by_role("textbox").fill("price")
    field(block, "dataset").get_by_role("textbox").fill(
        ok(running.client.get(f"{MODELS}/price/versions/1"))["dataset"]
    )
    for name in ("area", "age"):
        field(block, "features").get_by_role("button", name="Add string item").click()
        field(block, "features").get_by_role("textbox").last.fill(name)
    field(block, "monotone").get_by_role("textbox").fill('{"area": "increasing"}')
    given = {"target": "price", "features": ["area", "age"], "monotone": {"area": "increasing"}}
    execute(block)
    assert ok(running.client.get(f"{MODELS}/price/versions/latest"))["request"] == given
