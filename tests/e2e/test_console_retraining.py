"""Retraining and recalibrating, in Chromium."""

from playwright.sync_api import expect

from tests.e2e.test_console import browser, look, page, press, pytestmark, running, shows_version  # noqa: F401
from tests.service.jobs.test_retraining import as_file, frame, upload
from tests.support.calls import MODELS, ok, train


def test_a_version_is_retrained_and_recalibrated(page, running):  # noqa: F811
    client = running.client
    train(client, "demand", as_file(frame(1)), target="y", alpha="auto", seed="4", alias="production")
    dataset = upload(client, frame(2, slope=3))
    page.goto("/#/models/demand/versions/1/retrain")
    press(page, "Retrain")
    expect(page.get_by_text("Choose a file, a dataset or the log first.")).to_be_visible()
    file = {"name": "week.csv", "mimeType": "text/csv", "buffer": as_file(frame(3, slope=3))["file"][1]}
    page.get_by_label("Table file").set_input_files(file)
    page.get_by_role("group", name="Stored datasets").locator("summary").click()
    page.get_by_label(dataset).check()
    page.get_by_text("Change the request").click()
    page.get_by_role("group", name="Options to drop").locator("summary").click()
    page.get_by_label("seed").check()
    page.get_by_label("Options to set").fill("folds=3")
    look(page, "retrain")
    press(page, "Retrain")
    shows_version(page, "demand", 2)
    expect(page.get_by_role("region", name="Promotion")).to_contain_text("moved. On 400 held-out rows")
    request = ok(client.get(f"{MODELS}/demand/versions/production"))["request"]
    assert (request["alpha"], request["folds"], "seed" in request) == ("auto", 3, False)

    page.goto("/#/models/demand/versions/1/retrain")
    page.get_by_label("Recalibrate").check()
    page.get_by_role("group", name="Stored datasets").locator("summary").click()
    page.get_by_label(dataset).check()
    press(page, "Retrain")
    shows_version(page, "demand", 3)
    expect(page.get_by_role("region", name="Recalibration")).to_contain_text("that of version 1")
    expect(page.get_by_text("Alias 'production' did not move.")).to_be_visible()
    look(page, "recalibrated")


def test_a_file_is_read_as_the_fields_say_which_start_as_the_request(page, running):  # noqa: F811
    text = "place,y\n" + "".join(f"{('café', 'pub', '-')[k % 3]},{k % 3 + k / 50}\n" for k in range(30))
    first = {"file": ("old.csv", text.encode("cp1252"))}
    train(running.client, "places", first, target="y", encoding="cp1252", missing_values='["-"]')
    page.goto("/#/models/places/versions/1/retrain")
    file = {"name": "new.csv", "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label("Table file").set_input_files(file)
    page.get_by_text("Read options").click()
    expect(page.get_by_label("Encoding")).to_have_value("cp1252")
    page.get_by_label("Encoding").select_option(label="UTF-8")
    press(page, "Retrain")
    shows_version(page, "places", 2)
    version = ok(running.client.get(f"{MODELS}/places/versions/2"))
    assert version["request"] == {"target": "y", "missing_values": ["-"], "like": 1, "unset": ["encoding"]}
