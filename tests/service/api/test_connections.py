"""Clients that are silent, slow, oversized or offer HTTP/2."""

import json
import select
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack
from http.client import HTTPResponse

import httpx
import psutil
import pytest

from tests.conftest import lacking
from tests.support.calls import API, MODELS, job_of, line, ok, train
from tests.support.curl import needs_curl
from tests.support.in_process import InProcessServer
from tests.support.servers import until

PATIENCE = 0.5
PREDICT = f"{MODELS}/line/predict"
ROW = b'{"rows": [{"x": 1}]}'
POST = f"POST {PREDICT} HTTP/1.1\r\nHost: localhost\r\n".encode()
LENGTH = b"Content-Length: %d\r\n\r\n" % len(ROW)
UPGRADE = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n" % (len(ROW), ROW)
JAVA = """
import java.net.URI;
import java.net.http.*;

class Post {
    public static void main(String[] given) throws Exception {
        var client = HttpClient.newHttpClient();
        var request = HttpRequest.newBuilder(URI.create(given[0])).POST(HttpRequest.BodyPublishers.ofString(given[1]));
        for (int i = 0; i < 2; i++)
            System.out.println(client.send(request.build(), HttpResponse.BodyHandlers.ofString()).body());
    }
}
"""


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    waits = dict.fromkeys(["header_seconds", "upload_idle_seconds", "download_idle_seconds"], PATIENCE)
    with InProcessServer(tmp_path_factory.mktemp("strict"), max_header_size=2000, **waits) as server:
        train(server.client, "line", **line(2))
        yield server


def reply_to(connection):
    reply = HTTPResponse(connection)
    reply.begin()
    return reply.status, json.loads(reply.read())


def refusal(connection):
    status, problem = reply_to(connection)
    assert connection.recv(1) == b""
    return status, problem["code"]


def predicted(server):
    return ok(server.client.post(PREDICT, content=ROW))


def test_clients_that_fall_silent_are_let_go(strict):
    with ExitStack() as stack:
        silent, head, body, second = (stack.enter_context(strict.connect()) for _ in range(4))
        head.sendall(POST)
        body.sendall(POST + LENGTH + ROW[:5])
        second.sendall(POST + LENGTH + ROW)
        assert reply_to(second)[0] == 200
        second.sendall(b"\r\n")
        assert silent.recv(1) == b""
        assert refusal(head) == refusal(second) == (408, "headers_stalled")
        assert refusal(body) == (408, "body_stalled")


def test_a_steady_body_may_take_its_time_but_headers_may_not(strict):
    with strict.connect() as body, strict.connect() as head:
        body.sendall(POST + LENGTH)
        head.sendall(POST + b"X: ")
        head_is_open = True
        for byte in ROW:
            time.sleep(PATIENCE / 8)
            body.sendall(bytes([byte]))
            head_is_open = head_is_open and not select.select([head], [], [], 0)[0]
            if head_is_open:
                head.sendall(b"x")
        assert reply_to(body) == (200, predicted(strict))
        assert not head_is_open


@pytest.mark.parametrize(
    "request_bytes",
    [
        lambda: POST + b"X: " + b"x" * 2000 + b"\r\n" + LENGTH + ROW,
        lambda: POST + b"X: " + b"x" * 50_000_000 + b"\r\n" + LENGTH + ROW,
        lambda: POST + b"X: x\r\n" * 1000 + LENGTH + ROW,
        lambda: b"GET /healthz?" + b"x" * 3000 + b" HTTP/1.1\r\n\r\n",
    ],
)
def test_a_large_head_gets_431(strict, request_bytes):
    with strict.connect() as connection:
        connection.sendall(request_bytes())
        assert refusal(connection) == (431, "headers_too_large")


def test_a_url_that_the_parser_cannot_take_gets_431(server):
    with socket.create_connection((server.base_url.host, server.base_url.port), timeout=60) as connection:
        connection.sendall(b"GET /healthz?" + b"x" * 70_000 + b" HTTP/1.1\r\n\r\n")
        assert refusal(connection) == (431, "headers_too_large")


def test_a_body_is_not_counted_as_head_but_its_trailers_are(strict):
    with strict.connect() as connection:
        connection.sendall(POST + b"Content-Length: 9000\r\n\r\n" + ROW.ljust(9000))
        assert reply_to(connection)[0] == 200
        connection.sendall(POST + b"Expect: 100-continue\r\n" + CHUNKED)
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        connection.sendall(b"X: " + b"x" * 3000)
        assert refusal(connection) == (431, "headers_too_large")


def test_a_download_that_nobody_reads_is_cut_short(strict):
    rows = "".join(f"{row}{'x' * 1000}\n" for row in range(16_000))
    dataset = ok(strict.client.post(f"{API}/datasets", content=f"text\n{rows}"), 201)
    url = f"{API}/datasets/{dataset['id']}/content"
    with strict.client.stream("GET", url) as unread:
        port = unread.extensions["network_stream"].get_extra_info("client_addr")[1]
        until(lambda: all(own.raddr[1:] != (port,) for own in psutil.Process().net_connections()))
        with pytest.raises(httpx.TransportError):
            unread.read()
    assert strict.client.get(url).text == f"text\n{rows}"


def test_the_longest_idle_connections_make_room_and_a_long_wait_is_kept(tmp_path):
    settings = {"max_connections": 8, "train_workers": 0, "upload_idle_seconds": PATIENCE}
    with InProcessServer(tmp_path, **settings) as server, ExitStack() as stack:
        job = ok(server.client.post(f"{MODELS}/m/train", json=line(1)), 202)
        waiting = stack.enter_context(server.connect())
        waiting.sendall(f"GET {API}/jobs/{job['id']}?wait=2 HTTP/1.1\r\n\r\n".encode())
        ok(server.client.get("/healthz"))
        silent = [stack.enter_context(server.connect()) for _ in range(30)]
        assert [connection.recv(1) for connection in silent[:10]] == [b""] * 10
        ok(server.client.get("/healthz"))
        assert reply_to(waiting) == (200, job_of(server.client, job))


@pytest.mark.parametrize("rest", [LENGTH + ROW, CHUNKED + b"\r\n", b"Connection: close\r\n" + LENGTH + ROW])
def test_an_offer_to_upgrade_is_ignored(strict, rest):
    with strict.connect() as connection:
        connection.sendall(POST + UPGRADE + rest)
        assert reply_to(connection) == (200, predicted(strict))


@needs_curl
def test_curl_that_offers_http2_keeps_its_body(strict):
    command = ["curl", "-s", "--noproxy", "*", "--http2", "-d", ROW, *[strict.url + PREDICT, "-w", "\n"] * 2]
    replies = subprocess.check_output(command, text=True, timeout=60).splitlines()
    assert list(map(json.loads, replies)) == [predicted(strict)] * 2


def test_java_that_offers_http2_keeps_its_body(strict, tmp_path):
    if not shutil.which("javac"):
        lacking("No JDK is on PATH.")
    (tmp_path / "Post.java").write_text(JAVA)
    command = ["java", "-XX:TieredStopAtLevel=1", tmp_path / "Post.java", strict.url + PREDICT, ROW]
    replies = subprocess.check_output(command, text=True, timeout=60).splitlines()
    assert list(map(json.loads, replies)) == [predicted(strict)] * 2
