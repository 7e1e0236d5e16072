import re
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from pytest import approx

from models.fitted.effects import Effect, EffectAxis
from models.spec.presets import PRESETS
from service.reports.charts import chart_effect
from tests.support.calls import API, MODELS, ROOT, ok, refused, train
from tests.support.in_process import InProcessServer

MARKUP = "</style><img src=x>{{7*7}}\"'"
SECTIONS = {"Warnings", "Data", "Request", "Validation", "Evaluations", "History"}
TARGETS = {
    "logistic": "flag",
    "softmax": "grade",
    "ordinal": "grade",
    "multilabel": ["flag", "other"],
}


class Page(HTMLParser):
    """Holds every report to having nothing that runs or loads."""

    def __init__(self, server, name, ref=1):
        super().__init__()
        self.tags, self.texts = [], []
        response = server.get(f"{MODELS}/{name}/versions/{ref}/export?format=html")
        assert response.headers["content-type"] == "text/html; charset=utf-8", response.text
        self.feed(response.text)
        assert not {"script", "img", "link", "a", "iframe"} & set(self.tags)
        assert not re.search(r"url\(|@import|\b(None|nan|inf)\b|&amp;(lt|#)", response.text)
        assert set(self.texts) >= SECTIONS

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        assert not [name for name, _ in attrs if name.startswith("on") or name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data.strip())


def rows(seed):
    rng = np.random.default_rng(seed)
    return [
        {
            "x": x,
            MARKUP: str(rng.choice([MARKUP, "plain"])),
            "day": str(np.datetime64("2024-01-01") + rng.integers(300)),
            "count": int(1 + rng.poisson(np.exp(x))),
            "grade": int(np.digitize(x + rng.normal(), [-0.5, 0.5])),
            "flag": bool(x + rng.normal() > 0),
            "other": bool(rng.random() < 0.5),
            "part": "alone" if row == 0 else MARKUP,
        }
        for row, x in enumerate(rng.normal(size=150).tolist())
    ]


@pytest.mark.parametrize("kind", PRESETS)
def test_every_type_has_its_figures_and_users_text_stays_text(server, name, kind):
    options = {"type": kind, "target": TARGETS.get(kind, "count"), "features": ["x", MARKUP]}
    version = train(server, name, rows=rows(0), description=MARKUP, tags=[MARKUP], note=MARKUP, **options)
    result = ok(server.post(f"{MODELS}/{name}/evaluate", json={"rows": rows(1), "by": "part", "against": 1}))
    page = Page(server, name)
    loss = "log_loss" if kind in TARGETS else "mae"
    judged = [
        version["metrics"]["validation"],
        result["metrics"],
        *(own["metrics"] for own in result["segments"]),
    ]
    numbers = [float(text) for text in page.texts if re.fullmatch(r"-?[\d.]+(e-\d+)?", text)]
    for figure in [*(own[loss] for own in judged), *(own["estimate"] for own in version["coefficients"])]:
        assert approx(figure, rel=1e-3) in numbers
    assert {version["table_fingerprint"], result["table_fingerprint"], MARKUP, "alone"} <= set(page.texts)


def test_curves_are_drawn_and_history_outlives_an_alias_and_the_dataset(server, name):
    options = {"rows": rows(0), "target": "count", "features": ["x", "day", MARKUP], "smooth": ["x", "day"]}
    version = train(server, name, alias="live", **options)
    train(server, name, alias="live", note="Replaced", **options)
    ok(server.delete(f"{MODELS}/{name}/aliases/live"), 204)
    ok(server.delete(f"{API}/datasets/{version['dataset']}"), 204)
    page = Page(server, name)
    assert {"Effects", "Replaced", "Alias moved: live, from version 1, to version 2"} <= set(page.texts)
    assert f"{version['dataset']}, since deleted" in page.texts and page.tags.count("svg") >= 2
    refused(
        server.get(f"{MODELS}/{name}/versions/1/export?format=html&dialect=sqlite"), 422, "invalid_request"
    )


def test_a_curve_is_drawn_to_the_scale_of_its_ticks():
    axis = EffectAxis(feature="x", kind="curve", places=[0.0, 1.0, 4.0], shares=[0.3, 0.4, 0.3])
    band = {"values": [-1, 0, 2], "lower": [-2, -1, 1], "upper": [0, 1, 3]}
    effect = Effect(features=["x"], class_=None, importance=1, degrees_of_freedom=2, axes=[axis], **band)
    chart = chart_effect(effect, "y", [])
    across, up = ({text: own.place(at) for at, text in own.labels} for own in (chart.x, chart.y))
    expected = [f"{across[x]},{up[y]}" for x, y in (("0", "-1"), ("1", "0"), ("4", "2"))]
    assert dict(chart.paths)["line"].split() == expected
    assert across["4"] - across["0"] == approx(4 * (across["1"] - across["0"])) and up["2"] < up["0"]


def test_versions_of_the_first_release_and_imported_ones(tmp_path):
    release = ROOT / "tests/releases/0.1.0"
    with InProcessServer(tmp_path, home=shutil.copytree(release / "home", tmp_path / "home")) as running:
        for export in release.glob("*.json"):
            ok(running.client.post(f"{MODELS}/{export.stem}/import", content=export.read_bytes()), 201)
            stored, imported = (Page(running.client, export.stem, ref).texts for ref in (1, 2))
            assert {"Coefficients", "(intercept)", "f2f3f5a8ffd77ba7f94342a3763fa9bb"} <= set(stored) & set(
                imported
            )
            assert "Version imported" in imported


def test_a_recalibrated_version_and_its_contest(server, name):
    train(server, name, rows=rows(0), target="flag", features=["x"], promote_if_better=True)
    first = set(Page(server, name).texts)
    assert {"Promotion", "First", "Yes"} <= first and not {"Recalibration", "Against", "Difference"} & first
    version = train(server, name, rows=rows(1), like="1", recalibrate=True, promote_if_better=True)
    texts = Page(server, name, 2).texts
    assert {version["promotion"]["reason"], f"{version['calibration_lines'][0]['slope']:.4g}"} <= set(texts)
    assert {"Recalibration", "Promotion", "Version 1"} <= set(texts)
    shown = [text for text in texts[texts.index("Promotion") :] if text]
    figures = shown[shown.index("Log loss") + 1 :][:5]
    trial, names = (
        version["promotion"]["trial"],
        ["challenger_loss", "incumbent_loss", "difference", "lower", "upper"],
    )
    assert list(map(float, figures)) == approx([trial[own] for own in names], rel=1e-3)
