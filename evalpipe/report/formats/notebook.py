"""The report's charts as Altair objects, for notebooks."""

import altair as alt
from altair.utils.schemapi import debug_mode

from evalpipe.report.charts.marks import chart_and_rows
from evalpipe.report.outline import SECTIONS
from evalpipe.report.parts import Figure, Figures, Swatch
from evalpipe.report.view import View
from evalpipe.results.document import Document


def _standalone(figure: Figure, legend: list[Swatch], about: str) -> alt.LayerChart:
    """On the page the title and legend are HTML; here the chart carries them itself."""
    chart, rows = chart_and_rows(figure.plot)
    for layer in chart.layer:
        if layer.encoding.description is not alt.Undefined:
            layer.encoding.tooltip = {"field": "tip"}
    if legend:
        labels = [key.label for key in legend]

        def keyed(values: list[object]) -> dict[str, object]:
            scale = {"domain": labels, "range": values}
            return {"field": "label", "type": "nominal", "title": None, "scale": scale}

        samples = [key.style.shape if key.marker else "stroke" for key in legend]
        encoding = {
            "color": keyed([key.style.colour for key in legend]),
            "shape": keyed([*samples]),
        }
        mark = alt.MarkDef("point", size=0, opacity=1)
        data = alt.InlineData([{"label": label} for label in labels])
        chart.layer.append(alt.Chart(data, mark=mark, encoding=alt.FacetedEncoding(**encoding)))
        chart.config = chart.config | {"legend": {"symbolSize": 80}}
    chart.datasets, chart.autosize, chart.padding = rows, "pad", 8
    chart.title = {"text": figure.title, "subtitle": about, "anchor": "start"}
    return chart


def named_charts(document: Document) -> dict[str, alt.LayerChart]:
    view = View(document)
    with debug_mode(False):
        return {
            figure.name: _standalone(figure, [*part.legend, *figure.legend], view.about)
            for build in SECTIONS.values()
            if (section := build(view))
            for part in section.parts
            if isinstance(part, Figures)
            for figure in part.figures
        }
