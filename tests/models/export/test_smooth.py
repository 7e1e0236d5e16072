"""Curves and surfaces at their edges, and JSON exports of them that were edited."""

import json
from datetime import datetime, timedelta
from functools import cache

import numpy as np
import pytest

from models.export.errors import InvalidExportError
from models.export.json.reading import read_json
from models.export.json.writing import write_json
from models.limits import Limits
from tests.models.export.cases import assert_agrees, served, train
from tests.models.export.test_json import SOURCE

START = datetime(1968, 1, 1)


@cache
def columns():
    random = np.random.default_rng(0)
    days, x, size = random.uniform(0, 1500, 400), random.normal(size=400).round(1), random.lognormal(size=400)
    shop = random.integers(15, size=400)
    cycles = np.sin(2 * np.pi * days) * (1 + x / 3) + (days % 7 > 5) + np.cos(days / 58) + days / 900
    return {
        "at": [START + timedelta(days=own) for own in days],
        "paid": [START + timedelta(days=own) for own in 800 + size],
        "x": x.tolist(),
        "size": size.tolist(),
        "shop": [f"shop {own}" for own in shop],
        "y": np.exp((cycles + np.log(size) + x * (shop % 3)) / 3 + random.normal(size=400) / 20).tolist(),
    }


@cache
def fitted():
    options = {"calendar": ["at"], "smooth": ["x"], "bins": {"size": "auto", "paid": "auto"}, "log": ["size"]}
    return train(columns(), type="gamma", interactions=[["at", "x"], ["x", "shop"]], **options)


@cache
def edge_rows():
    """The rows at which bins were cut, the same a hair lower, and then strange values."""
    own = {name: cells for name, cells in columns().items() if name != "y"}
    edges = {axis.knots[1] for (axis, *_) in fitted().model.design.shapes if axis.steps}
    order = np.argsort(own["size"])[50::50]
    assert np.log(own["size"][order[0]]) in edges
    rows = [{name: cells[row] for name, cells in own.items()} for row in order]
    tick, monday = timedelta(microseconds=1), datetime(1969, 12, 29)
    rows += [row | {"size": row["size"] * (1 - 2e-16), "paid": row["paid"] - tick} for row in rows]
    dates = [
        monday + timedelta(days=days) - less
        for days in (0, 3, 5, 7, -9996, 21000)
        for less in (0 * tick, tick)
    ]
    strange = {
        "at": [*dates, None],
        "x": [0.0, 1e-310, 1e-200, -1e90, 1e90, np.inf, None],
        "size": [1e-300, 0.0, -1.0, None],
        "shop": ["new", None],
    }
    rows += [rows[0] | {name: cell} for name, cells in strange.items() for cell in cells]
    table = {name: [row[name] for row in rows] for name in own}
    return table, served(fitted().model, table)


def test_bins_cycles_and_surfaces_agree_at_their_edges_and_beyond_their_range(engine):
    shapes = fitted().model.design.shapes
    assert {shape[0].cycle for shape in shapes if shape[1:]} == {None, "hour", "weekday", "day of year"}
    assert any(len(axis.places) > axis.size for shape in shapes for axis in shape)
    rows, expected = edge_rows()
    assert expected["prediction"].count(None) == 3
    assert_agrees(engine.run(fitted().model, rows), expected)


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("spline", {"feature": "absent"}),
        ("spline", {"feature": "shop"}),
        ("spline", {"knots": []}),
        ("spline", {"knots": [0, 1]}),
        ("spline", {"knots": lambda own: own[::-1]}),
        ("spline", {"knots": lambda own: [-1e308, *own[1:]]}),
        ("spline", {"cycle": "hour"}),
        ("spline", {"places": [0]}),
        ("spline", {"mass": []}),
        ("hour", {"knots": lambda own: [2 * knot for knot in own]}),
        ("levels", {"places": lambda own: own[1:]}),
        ("levels", {"places": lambda own: [999, *own[1:]]}),
        ("levels", {"places": lambda own: [-1, *own[1:]]}),
        ("model", {"axes": []}),
        ("model", {"shapes": []}),
        ("model", {"shapes": lambda own: [*own, []]}),
        ("model", {"shapes": lambda own: [*own, [99]]}),
        ("model", {"shapes": lambda own: [*own, [0, 0]]}),
        ("model", {"shapes": lambda own: [*own, own[0]]}),
    ],
)
def test_an_export_with_unsound_axes_or_shapes_is_refused(kind, change):
    document = json.loads(write_json(fitted().model, fitted().report, SOURCE)) | {"checksum": None}
    axes = {(own["feature"], own["cycle"]): own for own in document["model"]["axes"]}
    parts = {
        "spline": axes["x", None],
        "hour": axes["at", "hour"],
        "levels": axes["shop", None],
        "model": document["model"],
    }
    for key, value in change.items():
        parts[kind][key] = value(parts[kind][key]) if callable(value) else value
    with pytest.raises(InvalidExportError, match=r"`model\.(axes|shapes)"):
        read_json(json.dumps(document).encode(), Limits())


@cache
def scaled():
    return train(columns(), smooth="auto", features=["x", "size"], interactions=False, folds=2)


@pytest.mark.parametrize(
    "change",
    [{"knots": [5, 4, 3, 2, 1]}, {"below": [1]}, {"above": [1, 1, 0, 1, 1]}, {"ranks": [1]}],
    ids=str,
)
def test_scaled_intervals_are_imported_whole_or_refused(change):
    document = json.loads(write_json(scaled().model, scaled().report, SOURCE)) | {"checksum": None}
    loaded = read_json(json.dumps(document).encode(), Limits()).model
    np.testing.assert_equal(vars(loaded.spread), vars(scaled().model.spread))
    assert len(loaded.spread.knots) == 5
    document["model"]["intervals"] |= change
    with pytest.raises(InvalidExportError, match=r"`model\.intervals"):
        read_json(json.dumps(document).encode(), Limits())
