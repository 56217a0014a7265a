"""Plots as Vega-Lite specifications. Field names are fixed: users' text is only ever data."""

import json
from collections.abc import Iterator
from typing import Any
from unicodedata import east_asian_width

from evalpipe.report.charts import plots
from evalpipe.report.charts.axes import LABEL_GAP, LABEL_SIZE, named_ticks, number_format
from evalpipe.report.charts.plots import Axis, DotPlot, Line, LinePlot, Plot

Points = list[dict[str, Any]]
Layer = tuple[Points, dict[str, Any], dict[str, Any]]  # data, mark, encoding

# No font is named: the page sets its own.
THEME: dict[str, Any] = {
    "view": {"stroke": None},
    "axis": {
        "aria": False,
        "domain": False,
        "ticks": False,
        "gridColor": "#e6e9ec",
        "labelColor": "#4d565f",
        "labelFontSize": LABEL_SIZE,
        "labelPadding": 5,
        "labelFlush": False,
        "labelOverlap": True,
        "labelSeparation": LABEL_GAP,
        "titleColor": plots.INK,
        "titleFontSize": 11.5,
        "titleFontWeight": "normal",
    },
    "axisX": {"titlePadding": 8},
    "axisY": {"titleX": -38},
}
_LINE_HEIGHT = 15
_DOT_LEFT, _DOT_RIGHT = 18, 92
_FOREST_LEFT, _FOREST_COLUMNS = 96, 14
_LABEL_COLUMNS = 46  # characters to a line of a dot plot's label; wide ones count double


def _given(field: str) -> dict[str, Any]:
    """A channel that uses a field's values directly, with no scale or legend."""
    return {"field": field, "type": "nominal", "scale": None, "legend": None}


def _position(field: str, axis: Axis) -> dict[str, Any]:
    guide: dict[str, Any] = {"title": axis.title, "tickCount": 5}
    if ticks := named_ticks(axis):
        names = json.dumps(list(ticks.values()))
        places = list(ticks)
        guide |= {"values": places, "labelExpr": f"{names}[indexof({places}, datum.value)]"}
        guide |= {"tickCount": len(places), "labelBound": plots.RIGHT}
    elif style := number_format(max(map(abs, axis.domain))):
        guide["format"] = style
    scale = {"domain": list(axis.domain), "nice": False, "zero": False, "padding": plots.INSET}
    scale |= {"type": "pow", "exponent": 1 / 3} if axis.rooted else {}
    return {"field": field, "type": "quantitative", "scale": scale, "axis": guide}


def _simplified(path: plots.Polyline) -> plots.Polyline:
    """The same line, without the inner points of its horizontal and vertical segments."""
    kept: plots.Polyline = []
    for point in path:
        if len(kept) > 1:
            (x0, y0), (x1, y1), (x2, y2) = *kept[-2:], point
            onward = (x1 - x0) * (x2 - x1) + (y1 - y0) * (y2 - y1) >= 0
            if onward and (x0 == x1 == x2 or y0 == y1 == y2):
                kept.pop()
        kept.append(point)
    return kept


def _vertices(lines: list[Line]) -> Points:
    """Vega takes a line's style from its first point, so the others need not carry it."""
    rows: Points = []
    for series, line in enumerate(lines):
        points: Points = [{"series": series, "x": x, "y": y} for x, y in _simplified(line.path)]
        if points:
            style = line.style
            points[0] |= {"colour": style.colour, "dash": style.dash or (1, 0)}
            points[0] |= {"width": style.width, "tip": line.label}
        rows += points
    return rows


def _marker(style: plots.Style, size: float, edge: str) -> dict[str, Any]:
    colour, fill = (style.colour, "white") if style.hollow else (edge, style.colour)
    return {"colour": colour, "fill": fill, "shape": style.shape, "size": size}


def _markers(rows: Points, position: dict[str, Any]) -> Layer:
    drawn = {"stroke": "colour", "fill": "fill", "shape": "shape"}
    encoding = {channel: _given(field) for channel, field in drawn.items()}
    encoding["size"] = _given("size") | {"type": "quantitative"}
    mark = {"type": "point", "opacity": 1, "strokeWidth": 1.4}
    return rows, mark, position | encoding | {"description": {"field": "tip"}}


def _line_layers(plot: LinePlot) -> Iterator[Layer]:
    position = {"x": _position("x", plot.x), "y": _position("y", plot.y)}
    path = position | {"detail": {"field": "series", "type": "nominal"}}
    line = {"type": "line", "clip": True, "strokeJoin": "round", "order": False}
    shading = line | {"strokeWidth": 0, "fillOpacity": 0.14, "aria": False}
    yield _vertices(plot.areas), shading | {"fill": {"expr": "datum.colour"}}, path

    bars = [
        Line(point.tip, plots.Style(point.style.colour, width=1), [(point.x, y) for y in point.bar])
        for point in plot.points
        if point.bar and point.style
    ]
    fields = {
        "stroke": "colour",
        "strokeDash": "dash",
        "strokeWidth": "width",
        "description": "tip",
    }
    stroke = {name: {"expr": f"datum.{field}"} for name, field in fields.items()}
    # Reversed, so that the first line is drawn on top.
    yield _vertices(bars + plot.lines[::-1]), line | stroke, path

    size = 64 if sum(point.style is not None for point in plot.points) <= 24 else 36
    markers = [
        {"x": point.x, "y": point.y, "tip": point.tip}
        | (
            _marker(point.style, size, "white")
            if point.style
            else {"colour": None, "fill": "transparent", "shape": "circle", "size": 200}
        )
        for point in sorted(plot.points, key=lambda point: point.style is None)[::-1]
    ]
    yield _markers(markers, position)


def wrapped(text: str, columns: int = _LABEL_COLUMNS) -> list[str]:
    """Lines that fit in any font. `textwrap` would count a wide character as a narrow one."""

    def width(characters: str) -> float:
        return sum(
            2 if east_asian_width(c) in "WF" or c in "MWmw@%" else 1.3 if c.isupper() else 1
            for c in characters
        )

    lines = [""]
    for word in text.split():
        pieces = [f" {word}"] if width(word) <= columns else [" ", *word]
        for piece in pieces:
            if width((lines[-1] + piece).strip()) > columns:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]


def _dot_layers(plot: DotPlot, width: int) -> tuple[list[Layer], int]:
    texts: Points = []
    rules: Points = []
    markers: Points = []
    y = 0
    left, columns = (_FOREST_LEFT, _FOREST_COLUMNS) if plot.totals else (_DOT_LEFT, _LABEL_COLUMNS)
    for place, (label, dots) in enumerate(plot.groups):
        if place == len(plot.groups) - plot.totals:
            y += _LINE_HEIGHT
            ends = {"x": plot.x.domain[0], "x2": plot.x.domain[1], "y": y - 2, "y2": y - 2}
            rules.append(ends | {"colour": plots.FAINT})
        top = y
        for line in wrapped(label, columns):
            y += _LINE_HEIGHT
            texts.append({"left": -left + 2, "y": y, "text": line, "colour": plots.INK})
        below_label, y = y, top if plot.totals else y
        for dot in dots:
            y += _LINE_HEIGHT
            colour = dot.style.colour
            if dot.reference is not None:
                ends = {"y": y - _LINE_HEIGHT / 2, "y2": y + _LINE_HEIGHT / 2}
                rules.append({"x": dot.reference, "x2": dot.reference, "colour": plots.GREY} | ends)
            if dot.low is not None:
                rules.append({"x": dot.low, "x2": dot.high, "y": y, "y2": y, "colour": colour})
            texts.append({"left": width + 8, "y": y, "text": dot.text, "colour": "#4d565f"})
            markers.append(
                {"x": dot.value, "y": y, "tip": dot.tip} | _marker(dot.style, 52, colour)
            )
        y = max(y, below_label) + (1 if plot.totals and len(dots) == 1 else 6)
    x = _position("x", plot.x)
    x["axis"] |= {"grid": False, "domain": True, "ticks": True, "tickCount": 4}
    pixels = {"type": "quantitative", "scale": None, "axis": None}
    position = {"x": x, "y": pixels | {"field": "y"}}
    ends_of_rule = {"x2": {"field": "x2"}, "y2": {"field": "y2"}, "stroke": _given("colour")}
    text = {"type": "text", "align": "left", "fontSize": 11.5, "aria": False}
    layers = [
        (rules, {"type": "rule", "strokeWidth": 1.4, "aria": False}, position | ends_of_rule),
        _markers(markers, position),
        (
            texts,
            text | {"x": {"expr": "datum.left"}},
            {"y": position["y"], "text": {"field": "text"}, "fill": _given("colour")},
        ),
    ]
    return layers, y + 8


def specification(plot: Plot) -> dict[str, Any]:
    """The plot in Vega-Lite, with its data."""
    padding = {"left": plots.LEFT, "right": plots.RIGHT, "top": plots.TOP, "bottom": plots.BOTTOM}
    if isinstance(plot, DotPlot):
        padding |= {"left": _DOT_LEFT, "right": _DOT_RIGHT, "top": 0, "bottom": plots.BOTTOM + 6}
        padding |= {"left": _FOREST_LEFT} if plot.totals else {}
    width = plots.WIDTH - padding["left"] - padding["right"]
    if isinstance(plot, DotPlot):
        layers, height = _dot_layers(plot, width)
    else:
        layers, height = list(_line_layers(plot)), plot.height - plots.TOP - plots.BOTTOM
    datasets = {f"layer{place}": layer for place, layer in enumerate(layers) if layer[0]}
    return {
        "layer": [
            {"data": {"name": name}, "mark": mark, "encoding": encoding}
            for name, (_, mark, encoding) in datasets.items()
        ],
        "datasets": {name: rows for name, (rows, _, _) in datasets.items()},
        "width": width,
        "height": height,
        "padding": padding,
        "autosize": "none",  # fixed margins, so that the page's script can locate a value
        "config": THEME,
    }
