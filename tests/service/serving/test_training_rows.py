import io
import shutil
from contextlib import contextmanager

import numpy as np
import polars as pl

from service.registry.datasets import Datasets
from service.registry.model_files import load_model
from service.registry.verify import open_home
from service.registry.versions import Versions
from service.serving.served import Served
from service.serving.training_rows import mark_training_rows
from tests.support.calls import API, ROOT, codes, ids, ok, train
from tests.support.in_process import InProcessServer, call_command


def customers(rows):
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "spend": pl.Series(rng.normal(size=rows)).scatter([70, 120], None),
            "plan": rng.choice(["01", "Gold", "basic"], rows),
            "joined": pl.Series(rng.integers(19000, 20000, rows)).cast(pl.Date),
            "member": rng.random(rows) < 0.5,
            "left": rng.choice(["yes", "no"], rows),
        }
    )


def upload(server, content):
    return ok(server.client.post(f"{API}/datasets", content=content), 201)["id"]


@contextmanager
def marking(server, name):
    with open_home(server.settings) as catalog:
        file = Versions(catalog).find_file(name, "1")
        served = Served(file, load_model(catalog.home, file))
        yield lambda dataset: mark_training_rows(catalog, served, Datasets(catalog).open(dataset)[1])


def test_rows_are_known_in_any_format_after_their_dataset_has_gone_and_in_a_backup(tmp_path):
    table = customers(150)
    later, parquet = table[60:].reverse().select(*reversed(table.columns), extra=1), io.BytesIO()
    later.write_parquet(parquet)
    with InProcessServer(tmp_path) as server:
        dataset = upload(server, table[:100].write_csv())
        train(server.client, "m", dataset=dataset, target="left")
        ok(server.client.delete(f"{API}/datasets/{dataset}"), 204)
        european = later.write_csv(separator=";", decimal_comma=True, float_precision=14)
        with marking(server, "m") as mark:
            for content in (european, later.write_json(), parquet.getvalue()):
                assert mark(upload(server, content)).tolist() == [False] * 50 + [True] * 40
            assert mark(upload(server, later.drop("left").write_csv())) is None
    call_command("backup", tmp_path / "copy", home=server.home)
    assert "Faults: 0" in call_command("check", home=tmp_path / "copy").stdout
    (tmp_path / "copy/registry/m/1/rows.bin").write_bytes(bytes(800))
    assert "rows.bin of version 1" in call_command("check", home=tmp_path / "copy").output


def test_the_rows_of_a_version_from_the_first_release_are_known_while_its_dataset_lasts(tmp_path):
    home = shutil.copytree(ROOT / "tests/releases/0.1.0/home", tmp_path / "home")
    with InProcessServer(tmp_path, home=home) as server, marking(server, "ridge") as mark:
        [dataset] = ids(server.client, "datasets")
        rows = server.client.get(f"{API}/datasets/{dataset}/content?format=json").json()["rows"]
        rows[0]["price"] += 1
        some = ok(server.client.post(f"{API}/datasets", json=rows[:10]), 201)["id"]
        assert mark(some).tolist() == [False] + [True] * 9
        ok(server.client.delete(f"{API}/datasets/{dataset}"), 204)
        assert mark(some) is None


def test_a_row_is_not_made_new_by_its_outcome(server, name):
    """Or a recalibration would see mostly those who left."""
    before, random = customers(600).with_columns(left=pl.int_range(600) % 10 == 0), np.random.default_rng(1)
    moved = pl.col("spend") + (pl.int_range(600) >= 400)
    after = before.with_columns(moved, left=random.random(600) < 0.1)
    train(server, name, {"file": before.write_csv()}, target="left")
    reply = ok(server.post(f"{API}/models/{name}/evaluate", content=after.write_csv()))
    assert reply["overlap"] == 400 and "worse_than_validation" not in codes(reply)
