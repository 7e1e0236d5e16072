"""Gathering what the catalog knows of a version, and filling the template with it."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from sqlalchemy import Connection

from models.evaluation.metrics import Metrics, single_numbers
from models.fitted.report import Feature
from service.errors import DatasetNotFoundError
from service.registry.catalog import Catalog
from service.registry.datasets import read_dataset
from service.registry.documents import Version
from service.registry.evaluations import MOST_KEPT, page_evaluations
from service.registry.events import Event, page_events
from service.registry.paging import Paging
from service.registry.refs import aliases_of
from service.registry.schema import now
from service.registry.versions import Versions
from service.reports import charts
from service.reports.charts import Chart
from service.reports.formats import shorten, show, spell, title_of

MOST_ROWS = 1000
"""Of any one table in a report."""
MOST_EFFECTS_DRAWN = 48
MOST_EVALUATIONS_IN_FULL = 10
MOST_CLASSES_CROSSED = 15
NEGLIGIBLE = 0.002
"""Of the greatest importance. Drawn to its own scale, a lesser effect would pass for a finding."""


def write_report(catalog: Catalog, model: str, ref: str) -> tuple[int, bytes]:
    """The version's number and its report. A read key may ask, so no cell of the dataset is in it."""
    file = Versions(catalog).find_file(model, ref)
    version, dataset = Versions(catalog).get(model, str(file.version)), None
    with catalog.read() as db:
        with suppress(DatasetNotFoundError):
            dataset = read_dataset(db, version.dataset).summary() if version.dataset else None
        aliases = [alias for alias, named in aliases_of(db, model).items() if named == file.version]
        evaluations = page_evaluations(db, model, file.version, Paging(MOST_KEPT)).items
        events = list(_list_events(db, version))
    judged = version.metrics.validation or version.metrics.train
    page = _environment().get_template("report.html")
    return file.version, page.render(
        version=version,
        file=file,
        dataset=dataset,
        aliases=aliases,
        evaluations=evaluations,
        events=events,
        judged=judged,
        scale=_name_scale(version),
        effects=[dict(own, effect=charts.name_effect(own)) for own in version.effects or ()],
        effect_charts=list(_chart_effects(version)),
        metric_charts=list(_chart_metrics(judged)),
        written_at=now(),
    ).encode(errors="replace")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("service.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        show=show,
        spell=spell,
        shorten=shorten,
        title_of=title_of,
        single_numbers=single_numbers,
        describe_values=_describe_values,
    )
    environment.globals.update(
        MOST_ROWS=MOST_ROWS,
        MOST_EVALUATIONS_IN_FULL=MOST_EVALUATIONS_IN_FULL,
        MOST_CLASSES_CROSSED=MOST_CLASSES_CROSSED,
        WIDTH=charts.WIDTH,
        HEIGHT=charts.HEIGHT,
    )
    return environment


def _list_events(db: Connection, version: Version) -> Iterator[Event]:
    """Newest first, with the moves that took an alias away from it."""
    paging: Paging | None = Paging(MOST_ROWS)
    while paging:
        page = page_events(db, paging, model=version.model)
        for event in page.items:
            if version.version in (event.version, event.details.get("previous_version")):
                yield event
        paging = Paging(MOST_ROWS, page.next) if page.next else None


def _name_scale(version: Version) -> str:
    """What the coefficients and the effects add to."""
    if version.classes:
        return (
            "the class's score"
            if version.coefficients[0].class_ != version.coefficients[-1].class_
            else "log-odds"
        )
    target = spell(version.target)
    multiplies = version.link or any(own.ratio is not None for own in version.coefficients)
    return f"log({target})" if multiplies or target in version.options.get("log", ()) else target


def _chart_effects(version: Version) -> Iterator[Chart]:
    greatest = max((own.importance for own in version.effects or ()), default=0)
    drawn = [own for own in version.effects or () if own.axes and own.importance > NEGLIGIBLE * greatest]
    scale, has_several = _name_scale(version), len({own.class_ for own in drawn}) > 1
    for effect in sorted(drawn, key=lambda own: -own.importance)[:MOST_EFFECTS_DRAWN]:
        chart = charts.chart_effect(effect, scale, version.options.get("log", ()))
        if effect.quantile is not None or has_several:
            chart.title += f", for {spell(effect.class_ if effect.quantile is None else effect.quantile)}"
        yield chart


def _chart_metrics(metrics: Metrics) -> Iterator[Chart]:
    parts = dict(metrics)
    yield from charts.chart_ranking(parts.get("curve") or ())
    if parts.get("calibration"):
        yield charts.chart_calibration(parts["calibration"])
    if parts.get("deciles"):
        yield charts.chart_deciles(parts["deciles"])


def _describe_values(feature: Feature) -> str:
    if feature.levels is not None:
        return f"{len(feature.levels):,} levels: {shorten(spell(feature.levels[:100]), 200)}"
    if feature.min is None or feature.max is None:
        return f"{feature.words:,} words" if feature.words else f"{feature.size or 0:,} elements"
    if feature.type == "date":
        return " to ".join(str(np.datetime64(math.floor(own), "D")) for own in (feature.min, feature.max))
    return f"{show(feature.min)} to {show(feature.max)}"
