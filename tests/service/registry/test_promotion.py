import json

import pytest

from tests.support.calls import API, MODELS, codes, line, ok, refused, slope_of, train
from tests.support.in_process import InProcessServer, call_command


def of(*values, target="y", **options):
    rows = [{"x": x % 7, target: values[x % len(values)]} for x in range(60)]
    return {"rows": rows, "target": target, "folds": 0, **options}


NUMBERS, CHURN = (1.5, 2.5, 4.0), ("no", "yes")
UNSAFE = {
    "from 'y' to 'minutes'": (of(*NUMBERS), of(*NUMBERS, target="minutes")),
    "from one `label` to a `value`": (of(0, 1), of(0, 1, type="linear")),
    "from one `label` to a list of `labels`": (of("a", "b", "c"), of(["a", "b"], ["c"], ["b"])),
    "to a `value` with the `quantiles` [0.5, 0.9]": (
        of(*NUMBERS),
        of(*NUMBERS, type="quantile", quantiles=[0.5, 0.9]),
    ),
    'classes lose "c" and gain "d"': (of("a", "b", "c"), of("a", "b", "d")),
    "classes lose 0, 1 and gain false, true": (of(0, 1), of(False, True)),
    'positive class changes from "yes" to "no"': (of(*CHURN), of(*CHURN, positive="no")),
    'order of the classes changes from "a", "b", "c" to "c", "a", "b"': (
        of("a", "b", "c"),
        of("a", "b", "c", type="ordinal", order=["c", "a", "b"]),
    ),
}


@pytest.mark.parametrize("reason", UNSAFE)
def test_a_move_that_changes_the_answers_meaning_must_be_forced(server, name, reason):
    old, new = UNSAFE[reason]
    train(server, name, **old, alias="production")
    train(server, name, **new)
    alias = f"{MODELS}/{name}/aliases/production"
    problem = refused(server.put(alias, json={"version": 2}), 409, "new_outputs")
    assert reason in problem["detail"] and any(reason in own["message"] for own in problem["errors"])
    assert ok(server.get(alias))["version"] == 1
    assert codes(ok(server.put(alias, json={"version": 2, "force": True}))) == ["new_outputs"]
    assert reason in " ".join(ok(server.get(f"{API}/events?model={name}"))["items"][0]["details"]["changes"])
    assert codes(ok(server.post(f"{alias}/rollback"))) == ["new_outputs"]
    assert "new_outputs" in codes(train(server, name, **new, alias="production"))
    assert ok(server.get(alias))["version"] == 3


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (of(*NUMBERS), of(*NUMBERS, target="Y", type="gamma")),
        (of(*CHURN), of(*CHURN[::-1], threshold=0.2, positive="yes")),
        (of(0, 1), of(0.0, 1.0)),
    ],
)
def test_a_move_that_keeps_the_meaning_is_free(server, name, old, new):
    train(server, name, **old, alias="production")
    assert "default_changed" not in codes(train(server, name, **new))
    assert codes(ok(server.put(f"{MODELS}/{name}/aliases/production", json={"version": 2}))) == []


def warned(response):
    ok(response, 204)
    warnings = json.loads(response.headers.get("Fitserve-Warning-Details", "[]"))
    assert response.headers.get("Fitserve-Warnings", "") == ", ".join(own["code"] for own in warnings)
    return {own["code"]: own["message"] for own in warnings}


def test_whatever_moves_the_traffic_unasked_says_so(server, name):
    model = f"{MODELS}/{name}"
    assert codes(train(server, name, **line(1))) == []
    assert codes(train(server, name, **line(2))) == ["default_changed"]
    assert {"default_changed", "new_outputs"} <= set(codes(train(server, name, **of(*CHURN))))
    export = server.get(f"{model}/versions/2/export").content
    assert codes(ok(server.post(f"{model}-copy/import", content=export), 201)) == []
    assert codes(ok(server.post(f"{model}/import", content=export), 201)) == [
        "default_changed",
        "new_outputs",
    ]
    assert warned(server.delete(f"{model}/versions/2")) == {}
    assert (
        "version 3 takes over from version 4"
        in warned(server.delete(f"{model}/versions/4"))["default_changed"]
    )
    assert codes(ok(server.put(f"{model}/aliases/production", json={"version": 1}))) == ["new_outputs"]
    ok(server.put(f"{model}/aliases/staging", json={"version": 1}))
    assert warned(server.delete(f"{model}/aliases/staging")) == {}
    warnings = warned(server.delete(f"{model}/aliases/production"))
    assert (
        "3, takes over from version 1" in warnings["default_changed"] and "`label`" in warnings["new_outputs"]
    )
    assert "now fail" in warned(server.delete(f"{model}-copy/versions/1"))["default_changed"]


def test_users_text_in_a_warning_stays_text_in_a_header_and_a_terminal(shared_server, name):
    server = shared_server.client
    for stem in ("a", "b", "c"):
        train(server, name, **of(*(f"{stem}{k}\x7f\x1b[2J{'語' * 200}" for k in range(10)), type="softmax"))
    response = server.delete(f"{MODELS}/{name}/versions/3")
    assert "c0\x7f" in warned(response)["new_outputs"]
    assert sum(map(len, response.headers.values())) < 2000
    flags = ["--url", shared_server.url]
    shown = call_command("delete", "version", name, 2, "--note", "\x1b[2Jwhy", *flags)
    assert "version 1 takes over" in shown.stderr and "\x1b" not in shown.stderr
    assert "\\x1b[2Jwhy" in call_command("events", "--model", name, *flags).stdout


def test_pinning_keeps_callers_on_the_version_that_they_have(tmp_path):
    with InProcessServer(tmp_path) as server:
        for slope in (1, 2):
            train(server.client, "older", **line(slope))
    with InProcessServer(tmp_path, pin_first_version=True) as server:
        client = server.client
        for name, slope in [("older", 3), ("newer", 4), ("newer", 5)]:
            assert codes(train(client, name, **line(slope))) == []
        for version in (1, 2):
            export = client.get(f"{MODELS}/newer/versions/{version}/export").content
            assert codes(ok(client.post(f"{MODELS}/imported/import", content=export), 201)) == []
        assert [slope_of(client, name) for name in ("older", "newer", "imported")] == [2, 4, 4]
        train(client, "newer", **line(6), alias="production")
        assert slope_of(client, "newer") == 6
