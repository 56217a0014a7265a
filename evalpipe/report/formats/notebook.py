"""The report's charts as Altair objects, for notebooks."""

from typing import Any

import altair as alt
from altair.utils.schemapi import debug_mode

from evalpipe.report.charts.marks import specification
from evalpipe.report.outline import SECTIONS, built
from evalpipe.report.parts import Figure, Figures, Swatch
from evalpipe.report.text import joined
from evalpipe.report.view import View
from evalpipe.results.document import Document


def _layer(data: alt.Data, mark: dict[str, Any], encoding: dict[str, Any]) -> alt.Chart:
    if "description" in encoding:
        encoding = encoding | {"tooltip": {"field": "tip"}}
    return alt.Chart(data, mark=alt.MarkDef(**mark), encoding=alt.FacetedEncoding(**encoding))


def _standalone(figure: Figure, legend: list[Swatch], about: str) -> alt.LayerChart:
    """On the page the title and legend are HTML; here the chart carries them itself."""
    spec = specification(figure.plot)
    rows = spec.pop("datasets")  # added last, since Altair would be slow to copy them
    layers = [_layer(alt.NamedData(**x["data"]), x["mark"], x["encoding"]) for x in spec["layer"]]
    if labels := [key.label for key in legend]:
        field = {"field": "label", "type": "nominal", "title": None}
        ranges = {
            "color": [key.style.colour for key in legend],
            "shape": [key.style.shape if key.marker else "stroke" for key in legend],
        }
        encoding = {k: field | {"scale": {"domain": labels, "range": x}} for k, x in ranges.items()}
        data = alt.InlineData([{"label": label} for label in labels])
        layers.append(_layer(data, {"type": "point", "size": 0, "opacity": 1}, encoding))
        spec["config"] = spec["config"] | {"legend": {"symbolSize": 80}}
    title = {"text": figure.title, "subtitle": about, "anchor": "start"}
    spec |= {"layer": layers, "autosize": "pad", "padding": 8, "title": title}
    chart = alt.LayerChart(**spec)
    chart.datasets = rows
    return chart


def charts_with_captions(document: Document) -> list[tuple[str, alt.LayerChart, str]]:
    """Every chart of the report, between its name and its caption."""
    view = View(document)
    with debug_mode(False):
        return [
            (
                figure.name,
                _standalone(figure, [*part.legend, *figure.legend], view.about),
                joined(f"{figure.title}.", figure.caption, part.note),
            )
            for name in SECTIONS
            if (section := built(name, view))
            for part in section.parts
            if isinstance(part, Figures)
            for figure in part.figures
        ]


def named_charts(document: Document) -> dict[str, alt.LayerChart]:
    """Every chart of the report, under its name."""
    return {name: chart for name, chart, _ in charts_with_captions(document)}
