"""Reading a file, starting a training and finding both again, in Chromium."""

import re

from playwright.sync_api import expect

from tests.e2e.test_console import browser, look, page, press, pytestmark, running, shows_version  # noqa: F401
from tests.service.tables.formats.test_formats import workbook
from tests.support.calls import API, MODELS, endless, example, line, ok, train


def drop(page, name, content):  # noqa: F811
    page.get_by_label("Table file").set_input_files({"name": name, "mimeType": "", "buffer": content})


def shown_dataset(page, running, about):  # noqa: F811
    expect(page.locator(".about")).to_contain_text(about)
    return ok(running.client.get(f"{API}/datasets/{page.url.rpartition('/')[2]}"))


def test_a_file_is_read_again_with_the_options_in_force(page, running):  # noqa: F811
    south = [["year", "zip", "sold"], *([2019 + k, 10115 + k, [-999, -1, 7][k % 3]] for k in range(6))]
    page.goto("/")
    drop(page, "regions.xlsx", workbook(North=[["a", "b"], *[[1, 2]] * 6], South=south))
    page.get_by_text("other sheets").first.click()
    page.get_by_role("region", name="Warnings").get_by_role("button", name="Sheet").click()
    expect(page.get_by_label("Sheet")).to_be_focused()
    page.get_by_label("Sheet").select_option("South")
    page.get_by_label("Missing values").fill("-999,1")
    press(page, "Read again")
    expect(page.get_by_role("alert")).to_contain_text("In Missing values, -999,1 could be one number or two")
    page.get_by_label("Missing values").fill("-999, -1")
    press(page, "Read again")
    assert shown_dataset(page, running, "sheet South")["columns"][2]["missing"] == 4
    expect(page.get_by_role("table", name="Columns")).to_contain_text("2019 to 2024")

    page.get_by_text("Read it another way").click()
    page.get_by_role("button", name="Set a column").click()
    page.get_by_label("Column", exact=True).select_option("zip")
    look(page, "read-again")
    press(page, "Read again")
    given = {"sheet": "South", "missing_values": ["-999", "-1"], "types": {"zip": "text"}}
    assert shown_dataset(page, running, "zip as text")["read_as_given"] == given
    page.get_by_role("link", name="Datasets").click()
    expect(page.get_by_role("row", name="regions.xlsx")).to_contain_text(["zip as text", "South", "North"])
    look(page, "readings")

    page.goto("/")
    drop(page, "Продажи.csv", "вид;цена\nлилия;1,5\nдыня;2,5\n".encode("cp1251"))
    expect(page.get_by_role("alert")).to_contain_text("such as Western European (Windows-1252) for")
    page.get_by_role("alert").get_by_role("button", name="Encoding").click()
    expect(page.get_by_label("Encoding")).to_be_focused()
    page.get_by_label("Encoding").select_option(label="Cyrillic (Windows-1251)")
    page.get_by_label("Decimal mark").select_option(",")
    press(page, "Read again")
    dataset = shown_dataset(page, running, "cp1251")
    expect(page.get_by_label("Model name")).to_have_value(f"model-{dataset['id'][-6:]}")
    page.reload()
    expect(page.get_by_label("Encoding")).to_have_value("cp1251")
    expect(page.get_by_label("Decimal mark")).to_have_value(",")

    page.goto("/")
    page.route("**/datasets", lambda _: None, times=1)  # The first upload never ends.
    with page.expect_request("**/datasets"):
        drop(page, "first.csv", b"a\n1\n")
    drop(page, "second.csv", b"b\n1\n2\n")
    assert shown_dataset(page, running, "2 rows")["name"] == "second.csv"


def test_a_training_takes_no_name_by_accident_and_reopens_as_it_was_sent(page, running):  # noqa: F811
    client, features = running.client, page.get_by_role("group", name="Features")
    train(client, "customers", **line(2))
    page.goto("/")
    drop(page, *example("customers")["file"][:2])
    expect(page.get_by_label("Model name")).to_have_value("customers-2")
    features.locator("summary").click()
    features.get_by_role("button", name="All").click()
    page.get_by_label("Target", exact=True).select_option("left")
    features.get_by_role("button", name="All").click()
    expect(features.get_by_label("left")).not_to_be_checked()
    page.get_by_label("Alpha").fill("-1")
    page.get_by_label("Model name").fill("customers")
    press(page, "Train")
    expect(page.get_by_role("dialog")).to_contain_text(
        "predicts “y”. This will be its next version. It will take"
    )
    press(page, "Add a version")
    page.get_by_role("alert").get_by_role("button", name="Alpha").click()
    expect(page.get_by_label("Alpha")).to_be_focused()

    sent = {"type": "logistic", "alpha": [0.1, 1.0], "threshold": {"recall": 0.8}, "folds": 3, "seed": 5}
    first = train(client, "kept", example("customers"), target="LEFT", alias="production")
    ask = {"dataset": first["dataset"], "target": "left", "exclude": ["plan"], **sent}
    used = ok(client.post(f"{MODELS}/kept/train?wait=60", json=ask), 201)["result"]["request"]
    for number, trained, expected in [(2, 3, used), (1, 4, {"target": "left", "type": "auto"})]:
        page.goto(f"/#/models/kept/versions/{number}")
        page.get_by_role("link", name="Train another").click()
        expect(page.get_by_text(f"options of kept version {number}")).to_be_visible()
        look(page, f"train-another-{number}")
        press(page, "Train")
        shows_version(page, "kept", trained)
        assert ok(client.get(f"{MODELS}/kept/versions/{trained}"))["request"] == expected

    page.get_by_role("link", name="Score a file").click()
    drop(page, "regions.xlsx", workbook(North=[["a"]], South=[["a"]]))
    page.get_by_text("Read options").click()
    expect(page.get_by_label("Sheet").locator("option")).to_have_text(["Detect", "North", "South"])
    page.go_back()

    client.delete(f"{API}/datasets/{first['dataset']}")
    page.reload()
    expect(page.get_by_text(f"{first['dataset']} (deleted)")).to_be_visible()
    expect(page.locator("a[href^='#/datasets/']")).to_have_count(0)


def test_the_jobs_list_keeps_fresh_and_leads_back_to_a_job_without_its_table(page, running):  # noqa: F811
    client = running.client
    job = ok(client.post(f"{MODELS}/slow/train", json=endless() | {"seed": 9}), 202)
    page.goto("/#/jobs")
    row = page.get_by_role("row", name="Training slow")
    expect(row).to_contain_text(re.compile("queued|running"))
    ok(client.post(f"{API}/jobs/{job['id']}/cancel"))
    expect(row).to_contain_text("cancelled")
    row.get_by_role("link").click()
    page.get_by_role("link", name="Change the options and train again").click()
    expect(page.get_by_text("no longer stored")).to_be_visible()
    drop(page, "again.csv", b"x,y\n1,2\n2,5\n3,5\n")
    expect(page.get_by_label("Seed")).to_have_value("9")
    expect(page.get_by_label("Model name")).to_have_value("slow")

    for k in range(11):
        ok(client.post(f"{API}/datasets?name=filler-{k}", content=b"x\n1\n"), 201)
    page.get_by_role("link", name="Datasets").click()
    with page.expect_request(re.compile("search=AGAIN")):
        page.get_by_label("Filter: Datasets").fill("AGAIN")
    expect(page.locator("tbody tr")).to_have_text([re.compile("^again.csv")])
    look(page, "searched")
