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

_LINE = "M-2.5,0H2.5"  # a legend's symbol, long enough to show a dash
_KEYED = ("stroke", "fill", "shape", "strokeDash")
# Below the chart, since a dot plot has its figures on the right.
_LEGEND = {"orient": "bottom", "columns": 2, "symbolSize": 80, "labelOffset": 10, "labelLimit": 0}


def _layer(data: alt.Data, mark: dict[str, Any], encoding: dict[str, Any]) -> alt.Chart:
    if "description" in encoding:
        encoding = encoding | {"tooltip": {"field": "tip"}}
    return alt.Chart(data, mark=alt.MarkDef(**mark), encoding=alt.FacetedEncoding(**encoding))


def _legend(keys: list[Swatch]) -> alt.Chart:
    """A layer that draws nothing, and whose scales make the legend."""
    names = [key.label for key in keys]
    # A scale would merge equal labels, and give each later one the style of its neighbour.
    labels = [name + " " * names[:at].count(name) for at, name in enumerate(names)]
    ranges = {
        "stroke": [key.style.colour for key in keys],
        "fill": ["white" if key.style.hollow else key.style.colour for key in keys],
        "shape": [key.style.shape if key.marker else _LINE for key in keys],
        "strokeDash": [[1, 0] if key.marker else [*key.style.dash] or [1, 0] for key in keys],
    }
    field = {"field": "label", "type": "nominal", "title": None}
    encoding = {k: field | {"scale": {"domain": labels, "range": x}} for k, x in ranges.items()}
    data = alt.InlineData([{"label": label} for label in labels])
    return _layer(data, {"type": "point", "size": 0, "opacity": 1, "aria": False}, encoding)


def _standalone(figure: Figure, legend: list[Swatch], about: str) -> alt.LayerChart:
    """On the page the title and legend are HTML; here the chart carries them itself."""
    spec = specification(figure.plot)
    rows = spec.pop("datasets")  # added last, since Altair would be slow to copy them
    layers = [_layer(alt.NamedData(**x["data"]), x["mark"], x["encoding"]) for x in spec["layer"]]
    if legend:
        layers.append(_legend(legend))
        spec["config"] = spec["config"] | {"legend": _LEGEND}
        # Shared with the other layers, which have no legend, these would have none either.
        spec["resolve"] = {"scale": dict.fromkeys(_KEYED, "independent")}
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
