import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.linear_model import LinearRegression

from service.jobs.contest import Contest
from tests.support.calls import (
    API,
    MODELS,
    codes,
    ids,
    job_of,
    ok,
    predict,
    refused,
    start_endless_job,
    train,
)
from tests.support.logs import send_outcomes, set_log
from tests.support.servers import until


def frame(seed, rows=200, slope=1.0):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, rows)).round(3)
    return pd.DataFrame({"x": x, "z": z, "y": (slope * x + z + random.normal(size=rows)).round(3)})


def as_file(table, **options):
    return {"file": ("table.csv", table.to_csv(index=False, **options).encode())}


def upload(server, table, read=None, **options):
    return ok(server.post(f"{API}/datasets", files=as_file(table, **options), data=read), 201)["id"]


def post(server, name, **body):
    return server.post(f"{MODELS}/{name}/train?wait=100", json=body)


def estimates(version):
    return [own["estimate"] for own in version["coefficients"]]


def production(server, name):
    return ok(server.get(f"{MODELS}/{name}"))["aliases"].get("production")


def test_like_repeats_the_wish_and_the_read_options_but_not_the_filing(server, name):
    def week(seed):
        table = frame(seed).assign(y=lambda own: own.y > 0.5)
        table.loc[:9, "x"] = -999
        return as_file(table)

    given = {"target": "y", "threshold": '{"recall": 0.7}', "missing_values": "-999", "exclude": "z"}
    first = train(server, name, week(1), alias="production", description="First", tags="a", **given)
    second = train(server, name, week(2), like="production", seed="3")
    wish = {"target": "y", "threshold": {"recall": 0.7}, "missing_values": ["-999"], "exclude": ["z"]}
    assert second["request"] == wish | {"seed": 3, "like": 1}
    assert second["features"][0]["min"] > -10
    assert second["options"]["threshold"] != first["options"]["threshold"]
    assert 0.7 <= second["metrics"]["validation"]["recall"] < 0.75
    assert (second["description"], second["tags"], production(server, name)) == (None, {}, 1)

    assert train(server, name, week(3), like="2", unset="threshold")["options"]["threshold"] == 0.5
    plain = upload(server, frame(4).assign(y=lambda own: own.y > 0).drop(columns="z"))
    assert (
        "missing_values"
        in refused(post(server, name, like=2, dataset=plain), 422, "invalid_request")["detail"]
    )
    last = train(server, name, like=2, dataset=plain, unset=["missing_values"], threshold=None)
    assert (last["options"]["threshold"], last["request"]["exclude"]) == (0.5, ["z"])
    refused(post(server, name, like=2, dataset=plain, unset=["treshold"]), 422, "invalid_option")
    refused(post(server, name, like="staging", dataset=plain), 404, "alias_not_found")


def test_like_warns_when_a_repeated_encoding_garbles_a_file(server, name):
    text = "place,y\n" + "".join(f"{('café', 'pub')[k % 2]},{k % 2 + k / 50}\n" for k in range(30))

    def doubts(saved_as, **options):
        version = train(server, name, {"file": ("a.csv", text.encode(saved_as))}, **options)
        return [own["message"] for own in version["warnings"] if own["code"] == "encoding_repeated"]

    assert doubts("cp1252", target="y", encoding="cp1252") == doubts("cp1252", like="1") == []
    [message] = doubts("utf-8", like="1")
    assert "'cafÃ©'" in message and "cp1252" in message
    assert doubts("utf-8", like="1", encoding="utf-8") == []


def test_like_warns_of_a_lost_column_and_of_a_version_with_no_request(server, name):
    train(server, name, as_file(frame(1)), target="y", alpha="auto")
    assert "features_changed" in codes(train(server, name, as_file(frame(2).drop(columns="z")), like="1"))
    export = ok(server.get(f"{MODELS}/{name}/versions/1/export"))
    del export["checksum"], export["source"]["request"]
    ok(server.post(f"{MODELS}/{name}/import", content=json.dumps(export)), 201)
    again = train(server, name, as_file(frame(2)), like="3")
    assert "request_not_kept" in codes(again)
    assert again["options"]["alpha"] == export["report"]["options"]["alpha"]


def test_tables_stack_by_name_and_meaning(server, name):
    tables = [frame(seed).assign(day=pd.date_range("2024-01-01", periods=200)) for seed in (1, 2, 3)]
    german = tables[1][["y", "day", "z", "x"]].rename(columns={"x": "X"}).assign(memo="a")
    datasets = [
        upload(server, tables[0]),
        upload(server, german, sep=";", decimal=",", date_format="%d.%m.%Y"),
    ]
    version = train(
        server, name, as_file(tables[2]), target="y", datasets=datasets, features=["x", "z", "day"]
    )
    whole = pd.concat(tables).assign(day=lambda own: (own.day - pd.Timestamp(0)).dt.days)
    expected = LinearRegression().fit(whole[["x", "z", "day"]], whole.y)
    assert estimates(version) == approx([expected.intercept_, *expected.coef_], rel=1e-8)
    assert "tables_overlap" not in codes(version)
    same = train(server, name, as_file(pd.concat(tables)), like="1")
    assert same["metrics"]["validation"]["rmse"] == approx(version["metrics"]["validation"]["rmse"])

    both = [datasets[0], upload(server, pd.concat([tables[0][:60], tables[1]]))]
    warnings = train(server, name, target="y", datasets=both)["warnings"]
    assert [own["count"] for own in warnings if own["code"] == "tables_overlap"] == [60]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda table: table.drop(columns="z"), "'z' is absent from dataset"),
        (lambda table: table.assign(z=[f"level {i}" for i in range(200)]), "'z' holds numbers in dataset"),
    ],
)
def test_columns_that_disagree_are_refused_unless_excluded(server, name, change, words):
    datasets = [upload(server, frame(1)), upload(server, change(frame(2)))]
    stored = ids(server, "datasets")
    assert (
        words in refused(post(server, name, target="y", datasets=datasets), 422, "unusable_column")["detail"]
    )
    assert ids(server, "datasets") == stored
    assert train(server, name, target="y", datasets=datasets, exclude=["z"])["rows_used"] == 400


def test_a_waiting_job_outlives_its_datasets(server, name):
    for seed in (1, 2):
        train(server, name, as_file(frame(seed)), target="y", alias="production")
    datasets = [upload(server, frame(seed, slope=3)) for seed in (3, 4)]
    slow = start_endless_job(server)
    job = ok(server.post(f"{MODELS}/{name}/train", json={"like": 1, "datasets": datasets}), 202)
    for dataset in datasets:
        ok(server.delete(f"{API}/datasets/{dataset}"), 204)
    ok(server.post(f"{API}/jobs/{slow['id']}/cancel"))
    assert job_of(server, job, wait=100)["result"]["rows_used"] == 400


def challenge(server, name, table, **options):
    version = train(server, name, as_file(table), like="production", promote_if_better="true", **options)
    assert ("not_promoted" in codes(version)) != version["promotion"]["promoted"]
    assert (production(server, name) == version["version"]) == version["promotion"]["promoted"]
    return version["promotion"]


def test_only_a_win_on_unseen_rows_moves_the_alias(server, name):
    old = frame(1)
    assert (
        train(server, name, as_file(old), target="y", promote_if_better="true")["promotion"]["outcome"]
        == "first"
    )
    few = challenge(server, name, pd.concat([old, frame(2, 20, slope=5)]))
    assert (few["outcome"], "Only 20 rows" in few["reason"]) == ("not_compared", True)
    # It fits its own rows far better, and new ones worse.
    overfitted = challenge(server, name, frame(3, 60), degree="6", interactions="true", alpha="0")
    assert (overfitted["outcome"], overfitted["trial"]["difference"] > 0) == ("not_better", True)
    assert challenge(server, name, frame(4, slope=5).assign(w=range(200)))["outcome"] == "unsafe"
    won = challenge(server, name, pd.concat([old, frame(5, 300, slope=3)]))
    assert (won["outcome"], won["incumbent"], won["trial"]["rows"]) == ("better", 1, 300)
    body = {"like": 1, "dataset": upload(server, old), "promote_if_better": True}
    refused(post(server, name, **body, alias="staging"), 404, "alias_not_found")


def squared_errors(trained_on, tested):
    fitted = LinearRegression().fit(trained_on[["x", "z"]], trained_on.y)
    return (fitted.predict(tested[["x", "z"]]) - tested.y).to_numpy() ** 2


def test_with_time_a_stand_in_sees_only_earlier_rows(server, name):
    weeks = [frame(seed, slope=slope).assign(week=seed) for seed, slope in ((1, 1), (2, 2), (3, 2))]
    train(server, name, as_file(weeks[0]), target="y", time="week", alias="production")
    trial = challenge(server, name, pd.concat(weeks))["trial"]
    paired = stats.ttest_rel(
        squared_errors(pd.concat(weeks[:2]), weeks[2]), squared_errors(weeks[0], weeks[2])
    )
    assert (trial["rows"], trial["lower"], trial["upper"]) == approx((200, *paired.confidence_interval()))


def test_with_group_whole_groups_are_held_out_and_counted(server, name):
    old, new = frame(1).assign(shop=np.arange(200) % 5), frame(2, slope=2).assign(shop=np.arange(200) % 5)
    train(server, name, as_file(old), target="y", group="shop", alias="production")
    whole = pd.concat([old, new])
    trial = challenge(server, name, whole)["trial"]
    gaps = [
        (squared_errors(whole[whole.shop != shop], own) - squared_errors(old, own)).mean()
        for shop, own in new.groupby("shop")
    ]
    assert (trial["groups"], trial["lower"], trial["upper"]) == approx(
        (5, *stats.ttest_1samp(gaps, 0).confidence_interval())
    )


def test_an_alias_that_moves_during_the_job_stays(server, name, monkeypatch):
    for seed in (1, 2):
        train(server, name, as_file(frame(seed)), target="y", alias="production")
    run = Contest.run

    def run_and_roll_back(*arguments):
        run(*arguments)
        ok(server.post(f"{MODELS}/{name}/aliases/production/rollback"))

    monkeypatch.setattr(Contest, "run", run_and_roll_back)
    promotion = challenge(server, name, frame(3, slope=4))
    assert (promotion["outcome"], promotion["trial"]["better"], production(server, name)) == (
        "alias_moved",
        True,
        1,
    )


def test_recalibrating_skips_the_old_rows_and_can_win(server, name):
    def rows(seed, bar):
        return frame(seed, 400).assign(y=lambda own: own.y > bar, shop=np.arange(400) % 20)

    old = rows(1, 0)
    wish = {"threshold": '{"recall": 0.7}', "group": "shop"}
    first = train(server, name, as_file(old), target="y", alias="production", **wish)
    new = train(
        server, name, as_file(pd.concat([old, rows(2, 1.5)])), recalibrate="true", promote_if_better="true"
    )
    assert (new["rows_used"], new["promotion"]["outcome"], new["promotion"]["trial"]["rows"]) == (
        400,
        "better",
        400,
    )
    assert new["metrics"]["validation"]["recall"] >= 0.7
    assert new["options"]["threshold"] not in (0.5, first["options"]["threshold"])
    assert estimates(new)[1:] == approx(new["calibration_lines"][0]["slope"] * np.array(estimates(first)[1:]))
    explained = predict(server, name, [{"x": 1, "z": 2}], explain=True)["predictions"][0]
    assert explained["base"] + sum(explained["contributions"].values()) == approx(
        np.dot(estimates(new), [1, 1, 2])
    )
    export = server.get(f"{MODELS}/{name}/versions/2/export").content
    imported = ok(server.post(f"{MODELS}/{name}/import", content=export), 201)
    assert (imported["request"], imported["coefficients"]) == (new["request"], new["coefficients"])

    assert "calibration_lines" not in train(server, name, as_file(rows(3, 1)), like="2")
    dataset = upload(server, old)
    refused(post(server, name, like=2, recalibrate=True, dataset=dataset), 422, "too_few_rows")
    refused(post(server, name, recalibrate=True, dataset=dataset, degree=2), 422, "invalid_option")


@pytest.mark.parametrize("options", [{"exclude": "customer"}, {"group": "customer"}], ids=str)
def test_logged_rows_with_outcomes_stack_with_a_dataset(server, name, options):
    old, new = frame(1).assign(customer=range(200)), frame(2, slope=3).assign(customer=range(200, 400))
    first = train(server, name, as_file(old), target="y", alias="production", **options)
    refused(post(server, name, like=1, logged=True), 422, "invalid_request")
    ok(server.put(f"{MODELS}/{name}/monitor", json={"log": True, "id": "customer"}))
    predict(server, name, new.drop(columns="y").to_dict("records"))
    outcomes = as_file(new[["customer", "y"]][:150])
    until(lambda: ok(server.post(f"{MODELS}/{name}/outcomes", files=outcomes))["matched"] == 150)
    for datasets, rows in (([], new[:150]), ([first["dataset"]], pd.concat([old, new[:150]]))):
        version = train(server, name, like=1, logged=True, datasets=datasets)
        expected = LinearRegression().fit(rows[["x", "z"]], rows.y)
        assert estimates(version) == approx([expected.intercept_, *expected.coef_])
    refused(post(server, name, like=1, logged=True, logged_since="2999-01-01"), 422, "empty_table")


def test_rows_that_share_an_outcome_can_win_only_as_groups(server, name):
    new = frame(2, slope=3).assign(customer=range(200))
    train(server, name, as_file(frame(1)), target="y", alias="production")
    set_log(server, name, id="customer")
    for step in (0, 0.001):
        predict(server, name, new.drop(columns="y").assign(z=new.z + step).to_dict("records"))
    send_outcomes(server, name, new[["customer", "y"]].to_dict("records"))
    request = {"like": 1, "logged": True, "promote_if_better": True}
    refusal = train(server, name, **request)["promotion"]
    assert (refusal["outcome"], production(server, name)) == ("not_compared", 1)
    assert "`group` set to 'customer'" in refusal["reason"]
    win = train(server, name, **request, group="customer")["promotion"]
    assert (win["outcome"], win["trial"]["groups"], production(server, name)) == ("better", 200, 3)
