"""Behind nginx with a path prefix, configured as the manual says."""

import re
import shutil
import socket
import subprocess

import pytest
from playwright.sync_api import expect

from fitserve import Client
from tests.conftest import lacking
from tests.e2e.test_console import browser, look, page, press, pytestmark, shows_version  # noqa: F401
from tests.support.calls import API, MODELS, ROOT, line, ok
from tests.support.in_process import InProcessServer
from tests.support.manual import blocks_of
from tests.support.servers import Reachable, until

PREFIX = "/fitserve"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    nginx = shutil.which("nginx") or shutil.which("/usr/sbin/nginx") or lacking("nginx is not installed.")
    folder = tmp_path_factory.mktemp("proxy")
    [location] = (block.text for block in blocks_of("docs/operations.md", "Behind a proxy"))
    with InProcessServer(folder) as server:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (folder / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; events {} http { access_log off; "
            + "".join(f"{kind}_temp_path {kind}; " for kind in kinds)
            + f"server {{ listen 127.0.0.1:{port}; {location.replace('http://127.0.0.1:8000', server.url)} }} }}"
        )
        proxy = Reachable()
        proxy.reach(f"http://127.0.0.1:{port}{PREFIX}/")
        with (
            subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process,
            proxy.client,
        ):
            try:
                until(lambda: process.poll() is not None or (folder / "nginx.pid").exists())
                yield proxy
            finally:
                process.terminate()


def test_each_location_leads_to_what_was_made(running):
    client = running.client
    job = client.post(f"{MODELS}/line/train?wait=60", json=line(2))
    dataset = client.post(f"{API}/datasets", content="x\n1\n")
    export = client.get(f"{MODELS}/line/versions/1/export").content
    for made in (job, dataset, client.post(f"{MODELS}/copy/import", content=export)):
        assert made.headers["Location"].startswith(f"{PREFIX}{API}/")
        assert ok(client.get(made.url.join(made.headers["Location"]))) == ok(made, 201)
    assert Client(running.url).predict("line", [{"x": 1}])["predictions"][0]["value"] == pytest.approx(2)


def test_the_reference_calls_the_server_through_the_proxy(page, running):  # noqa: F811
    assert ok(running.client.get("/openapi.json"))["servers"] == [{"url": PREFIX}]
    page.goto("docs")
    page.get_by_text("/healthz", exact=True).first.click()
    press(page, "Try it out")
    with page.expect_response(re.compile("/healthz")) as reply:
        press(page, "Execute")
    assert (reply.value.url, reply.value.status) == (f"{running.url}healthz", 200)


def test_the_console_stays_under_the_prefix(page, running):  # noqa: F811
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(running.url.removesuffix("/"))
    page.get_by_label("Table file").set_input_files(ROOT / "examples" / "houses.csv")
    page.get_by_label("Target", exact=True).select_option("price")
    press(page, "Train")
    shows_version(page, "houses", 1)
    look(page, "proxied")
    page.get_by_role("link", name="API", exact=True).click()
    page.get_by_role("link", name="fitserve console").click()
    expect(page).to_have_url(running.url)
    assert [url for url in asked[1:] if url.startswith("http") and not url.startswith(running.url)] == []
