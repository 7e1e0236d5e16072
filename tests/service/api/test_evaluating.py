"""The expected metrics are scikit-learn's, of the predictions that `predict` gives."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.stats import ttest_rel
from sklearn import metrics as sk

from service.registry import evaluations
from tests.support.calls import API, MODELS, codes, line, ok, predict, refused, train
from tests.support.in_process import InProcessServer, call_command


def customers(rows, seed, noise=1.0):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, rows))
    score = x + rng.normal(size=rows) * noise
    return pl.DataFrame(
        {
            "x": x,
            "z": z,
            "y": score,
            "left": (score > 0).astype(int),
            "w": rng.integers(1, 9, rows),
            "region": rng.choice(np.array(["north", "North", "south", None]), rows).tolist(),
        }
    )


def evaluate(server, name, table, **query):
    return ok(server.post(f"{MODELS}/{name}/evaluate", content=table.write_csv(), params=query))


def kept(server, name, version=1, **query):
    return ok(server.get(f"{MODELS}/{name}/versions/{version}/evaluations", params=query))["items"]


def test_segments_of_a_column_that_is_no_feature_at_another_threshold(server, name):
    train(server, name, rows=customers(300, 0).to_dicts(), target="left", features=["x"], weights="w")
    table = customers(400, 1)
    reply = evaluate(server, name, table, by="region", threshold=0.2)
    answers = predict(server, name, table.to_dicts())["predictions"]
    table = table.with_columns(p=pl.Series([own["probabilities"]["1"] for own in answers]))
    assert (codes(reply), reply["overlap"]) == ([], 0)
    assert reply["metrics"]["f1"] == approx(
        sk.f1_score(table["left"], table["p"] > 0.2, sample_weight=table["w"])
    )
    assert [own["value"] and own["value"].lower() for own in reply["segments"]] == ["north", "south", None]
    for segment in reply["segments"]:
        value = segment["value"] and segment["value"].lower()
        own = table.filter(pl.col("region").str.to_lowercase().eq_missing(value))
        y, p, weights = own["left"], own["p"], {"sample_weight": own["w"]}
        expected = {
            "precision": sk.precision_score(y, p > 0.2, **weights),
            "recall": sk.recall_score(y, p > 0.2, **weights),
            "roc_auc": sk.roc_auc_score(y, p, **weights),
            "log_loss": sk.log_loss(y, p, **weights),
        }
        assert segment["rows"] == len(own)
        assert {key: segment["metrics"][key] for key in expected} == approx(expected)
    unweighed = evaluate(server, name, table.drop("w"))
    assert codes(unweighed) == ["weights_absent"]
    assert unweighed["metrics"]["log_loss"] == approx(sk.log_loss(table["left"], table["p"]))
    unlabelled = evaluate(server, name, table.drop("left", "w"), by="region")
    assert (codes(unlabelled), unlabelled["overlap"], unlabelled["segments"][0]["metrics"]) == (
        [],
        None,
        None,
    )


@pytest.mark.parametrize(
    "options", [{"weights": "w"}, {"log": ["y"]}, {"type": "poisson", "exposure": "w"}], ids=str
)
def test_intervals_are_those_that_predict_gives(server, name, options):
    old, new = (customers(300, seed).with_columns(y=pl.col("y").exp().ceil()) for seed in (0, 1))
    train(server, name, rows=old.to_dicts(), target="y", features=["x"], **options)
    unusable = new[:1].with_columns(w=pl.lit(0, pl.Int64), y=pl.lit(None, pl.Float64))
    reply = evaluate(server, name, pl.concat([unusable, new]), interval=0.8, by="left")
    answers = pl.DataFrame(predict(server, name, new.to_dicts(), interval=0.8)["predictions"])
    for found, where in ((reply, new["left"] >= 0), (reply["segments"][1], new["left"] == 1)):
        y, own = new["y"].filter(where), answers.filter(where)
        coverage, width = (
            y.is_between(own["lower"], own["upper"]).mean(),
            (own["upper"] - own["lower"]).mean(),
        )
        assert found["interval"] == approx({"level": 0.8, "coverage": coverage, "mean_width": width})


def test_what_by_threshold_and_interval_cannot_do_is_refused_and_not_kept(server, name):
    table = customers(101, 0)
    train(server, name, rows=table.to_dicts(), target="y", features=["x"])
    for query, code, words in (
        ("by=z", "invalid_option", "up to 100 values"),
        ("by=regoin", "unknown_column", "'region'"),
        ("threshold=0.5", "invalid_option", "no `threshold`"),
    ):
        response = server.post(f"{MODELS}/{name}/evaluate?{query}", content=table.write_csv())
        assert words in refused(response, 422, code)["detail"]
    assert kept(server, name) == []
    assert [own["value"] for own in evaluate(server, name, table[1:], by="z")["segments"]] == approx(
        sorted(table["z"][1:])
    )


def test_an_overfitted_challenger_does_not_win_on_rows_that_it_has_seen(server, name):
    noise = np.random.default_rng(0).normal(size=(300, 100))
    table = customers(300, 1).select("x", "y").hstack(pl.DataFrame(noise))
    train(server, name, rows=customers(300, 2).to_dicts(), target="y", features=["x"])
    train(server, name, rows=table[:200].to_dicts(), target="y")
    week = table[20:215]
    reply = evaluate(server, name, week, version=2, against=1)
    against, [warning] = reply["against"], [own for own in reply["warnings"] if "overlap" in own["code"]]
    assert reply["metrics"]["rmse"] < 0.9 * against["metrics"]["rmse"]
    assert (against["better"], against["rows"], reply["overlap"], warning["count"]) == (False, 15, 180, 180)
    errors = [
        (
            pl.DataFrame(predict(server, name, week[180:].to_dicts(), version=n)["predictions"])["value"]
            - week["y"][180:]
        )
        ** 2
        for n in (2, 1)
    ]
    assert (against["lower"], against["upper"]) == approx(ttest_rel(*errors).confidence_interval())
    for seen in (table[:200], table[:150]):
        against = evaluate(server, name, seen, version=2, against=1)["against"]
        assert against["upper"] < 0 and (against["better"], against["rows"]) == (False, 0)
    ok(
        server.post(
            f"{MODELS}/{name}/import", content=server.get(f"{MODELS}/{name}/versions/2/export").content
        ),
        201,
    )
    assert "overlap_unknown" in codes(evaluate(server, name, week, version=3, against=1))


def test_nor_does_it_where_rows_are_too_alike_to_tell(server, name):
    def draw(seed):
        cell, y = np.random.default_rng(seed).integers([[200], [2]], size=(2, 2000))
        return pl.DataFrame({"cell": [f"c{own}" for own in cell], "half": cell % 2, "y": y})

    train(server, name, rows=draw(0).to_dicts(), target="y", type="linear", features=["half"])
    train(server, name, rows=draw(1).to_dicts(), target="y", type="linear", features=["cell"])
    reply = evaluate(server, name, pl.concat([draw(1)[100:], draw(2)[:100]]), version=2, against=1)
    assert reply["against"]["upper"] < 0
    assert (reply["overlap"], reply["against"]["better"], codes(reply)) == (None, False, ["overlap_unknown"])


def test_one_row_of_training_is_found_by_a_continuous_column(server, name):
    table = customers(199, 0)
    train(server, name, rows=table[:100].to_dicts(), target="left", features=["x"])
    assert evaluate(server, name, table[99:])["overlap"] == 1


def test_rows_of_a_few_categories_are_no_overlap(server, name):
    old, new = (
        customers(400, seed).select(pl.col("region").fill_null("east"), "w", "left") for seed in (0, 1)
    )
    for _ in range(2):
        train(server, name, rows=old.to_dicts(), target="left")
    reply = evaluate(server, name, new, against=1)
    assert (codes(reply), reply["against"]["rows"]) == ([], 400)


@pytest.mark.parametrize(
    "options", [{"target": "y"}, {"target": "left", "class_weight": "balanced"}], ids=str
)
def test_a_loss_well_above_that_of_validation_is_a_warning(server, name, options):
    train(server, name, rows=customers(500, 0).to_dicts(), features=["x"], **options)
    assert codes(evaluate(server, name, customers(500, 1))) == []
    assert codes(evaluate(server, name, customers(500, 1, noise=3))) == ["worse_than_validation"]


def test_a_lasso_needs_no_feature_that_it_dropped(server, name):
    table = customers(300, 0).select("z", "x", "y")
    version = train(server, name, rows=table[:200].to_dicts(), target="y", type="lasso", alpha=0.3)
    assert [own["name"] for own in version["unused_features"]] == ["z"]
    intercept, slope = (own["estimate"] for own in version["coefficients"] if own["term"] != "z")
    for new in (table[150:], table[150:].drop("z"), table[150:].with_columns(z=pl.lit("text"))):
        expected, reply = intercept + slope * new["x"], evaluate(server, name, new)
        assert reply["metrics"]["rmse"] == approx(sk.root_mean_squared_error(new["y"], expected))
        assert (reply["overlap"], [own["feature"] for own in reply["drift"]]) == (50, ["x"])
        job = ok(server.post(f"{MODELS}/{name}/score?wait=60", content=new.write_csv()), 201)
        scored = pl.read_csv(server.get(f"{API}/datasets/{job['result']['id']}/content").content)
        assert scored["prediction"].to_list() == approx(expected.to_list())


def test_results_are_kept_within_bounds_and_go_with_their_version(tmp_path, database_url, monkeypatch):
    monkeypatch.setattr(evaluations, "MOST_KEPT", 3)
    key = "k" * 32
    with InProcessServer(tmp_path, database_url=database_url, named_keys=f"ada:admin:{key}") as running:
        server = running.client
        server.headers["Authorization"] = f"Bearer {key}"
        train(server, "m", **line(1)), train(server, "m", **line(2))
        dataset = ok(server.post(f"{API}/datasets", files={"file": ("week.csv", "x,y\n1,5\n2,6\n")}), 201)
        url = f"{MODELS}/m/evaluate"
        replies = [
            ok(server.post(url, json={"dataset": dataset["id"], "version": n})) for n in (2, 1, 1, 1, 1)
        ]
        assert (kept(server, "m"), kept(server, "m", "latest")) == (replies[:1:-1], replies[:1])
        said = [replies[0][field] for field in ("actor", "dataset", "table_name", "table_fingerprint")]
        assert said == ["ada", dataset["id"], "week.csv", dataset["fingerprint"]]
        monkeypatch.setattr(evaluations, "MOST_KEPT_BYTES", 1)
        newest = ok(server.post(url, json={"dataset": dataset["id"], "version": 1}))
        assert kept(server, "m") == [newest]
        ok(server.delete(f"{MODELS}/m/versions/1"), 204)
        refused(server.get(f"{MODELS}/m/versions/1/evaluations"), 404, "version_not_found")
        assert kept(server, "m", 2) == replies[:1]


def test_results_survive_a_backup_and_a_move_to_postgresql(tmp_path, new_database):
    with InProcessServer(tmp_path) as running:
        train(running.client, "m", **line(1))
        reply = evaluate(running.client, "m", pl.DataFrame(line(2)["rows"]), by="x")
    settings = {"home": tmp_path / "copy", "database_url": new_database()}
    call_command("backup", settings["home"], home=running.home)
    assert call_command("migrate", **settings).exit_code == 0
    with InProcessServer(tmp_path, **settings) as running:
        again = evaluate(running.client, "m", pl.DataFrame(line(3)["rows"]))
        assert kept(running.client, "m") == [again, reply]


def test_from_the_command_line(shared_server, server, name, tmp_path):
    for seed in (0, 1):
        train(server, name, rows=customers(100, seed).to_dicts(), target="y", features=["x"])
    customers(100, 2).write_csv(week := tmp_path / "week.csv")
    flags = "--against", 1, "--by", "region", "--interval", 0.9
    shown = call_command("evaluate", week, "--name", name, *flags, url=shared_server.url).stdout
    [result] = kept(server, name, 2)
    assert f"held {result['interval']['coverage']:.1%}" in shown and "than version 1" in shown
    assert f"{result['segments'][-1]['metrics']['mae']:.4g}" in shown.partition("(missing)")[2]
    assert "week.csv" in call_command("evaluations", name, url=shared_server.url).stdout
    assert "week.csv" in call_command("export", name, "--format", "html", url=shared_server.url).stdout


def test_a_result_that_overflows_is_kept_too(tmp_path, database_url):
    with InProcessServer(tmp_path, database_url=database_url) as running:
        train(running.client, "m", **line(2))
        reply = ok(running.client.post(f"{MODELS}/m/evaluate", json={"rows": line(1e200)["rows"]}))
        assert reply["metrics"]["rmse"] is None
        assert ok(running.client.get(f"{MODELS}/m/versions/1/evaluations"))["items"] == [reply]
