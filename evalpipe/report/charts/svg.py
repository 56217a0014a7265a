"""Plots as inline SVG.

It paints the layers of a plot's Vega-Lite specification as Vega would, in a hundredth of the time
and with no JavaScript engine to start. The tests hold the two pictures together.
"""

import math
from collections.abc import Iterator
from html import escape
from typing import Any

from evalpipe.report.charts import plots
from evalpipe.report.charts.axes import LABEL_SIZE, Scale
from evalpipe.report.charts.marks import THEME, Points, specification
from evalpipe.report.charts.plots import LinePlot, Plot
from evalpipe.report.text import printable
from evalpipe.results.lookup import grouped

_AXIS: dict[str, Any] = THEME["axis"]
_TITLE = f'text-anchor="middle" font-size="{_AXIS["titleFontSize"]}" fill="{_AXIS["titleColor"]}"'
_LABEL = f'font-size="{LABEL_SIZE}" fill="{_AXIS["labelColor"]}"'
_TICK_COLOUR, _TICK_LENGTH = "#888", 5
_TO_BASELINE = 3  # from the middle of a line of text


def to_svg(name: str, plot: Plot) -> str:
    """Draws a plot as compact SVG whose ids start with `name`."""
    spec = specification(plot)
    width, height, padding = spec["width"], spec["height"], spec["padding"]
    x = Scale(plot.x, 0, width)
    y = Scale(plot.y, height, 0) if isinstance(plot, LinePlot) else None
    clip, parts = f"{escape(name)}-clip", list(_axes(x, y, height) if spec["layer"] else ())
    for layer in spec["layer"]:
        mark, rows = layer["mark"], _in_pixels(spec["datasets"][layer["data"]["name"]], x, y)
        clipped = f' clip-path="url(#{clip})"' if mark.get("clip") else ""
        parts += [f"<g{clipped}>", *_PAINTERS[mark["type"]](rows, mark), "</g>"]
    if y:
        parts.append(f'<clipPath id="{clip}"><rect width="{width}" height="{height}"/></clipPath>')
    whole = height + padding["top"] + padding["bottom"]
    return (
        f'<svg viewBox="0 0 {plots.WIDTH} {whole}">'
        f'<rect width="{plots.WIDTH}" height="{whole}" fill="white"/>'
        f'<g fill="none" stroke-miterlimit="10" '
        f'transform="translate({padding["left"]},{padding["top"]})">{"".join(parts)}</g></svg>'
    )


def _axes(x: Scale, y: Scale | None, height: int) -> Iterator[str]:
    """A grid or, with no y scale, a ruler. The half pixel keeps their lines sharp."""
    across, up = x.ticks(5 if y else 4), y.ticks(5) if y else []
    columns, rows = ([math.floor(tick.place + 0.5) for tick in each] for each in (across, up))
    if y:
        lines = [f"M{at},0V{height}" for at in columns] + [f"M0,{at}H{x.end}" for at in rows]
    else:
        lines = [f"M{at},{height}v{_TICK_LENGTH}" for at in columns] + [f"M0,{height}H{x.end}"]
    below = height + (0 if y else _TICK_LENGTH)
    yield '<g transform="translate(0.5,0.5)" pointer-events="none">'
    yield f'<path d="{"".join(lines)}" stroke="{_AXIS["gridColor"] if y else _TICK_COLOUR}"/>'
    yield f'<g text-anchor="middle" {_LABEL}>'
    yield from (_text(label, at, below + 14) for at, label in across if label)
    yield "</g>" + _text(x.axis.title, x.end / 2, below + 33, _TITLE)
    if y:
        yield f'<g text-anchor="end" {_LABEL}>'
        left = -_AXIS["labelPadding"]
        yield from (_text(label, left, at + _TO_BASELINE) for at, label in up if label)
        turned = f'transform="rotate(-90)" {_TITLE}'
        yield "</g>" + _text(y.axis.title, -height / 2, THEME["axisY"]["titleX"] - 2, turned)
    yield "</g>"


def _in_pixels(rows: Points, x: Scale, y: Scale | None) -> Points:
    """The rows that have a place, at that place. With no scale, y is in pixels already."""
    placed = [
        row | {"x": x.place(row.get("x", 0)), "y": y.place(row["y"]) if y else row["y"]}
        for row in rows
    ]
    for row in (row for row in placed if "x2" in row):
        row["x2"] = x.place(row["x2"])
    return [row for row in placed if math.isfinite(row["x"] + row["y"])]


def _lines(rows: Points, mark: dict[str, Any]) -> Iterator[str]:
    for points in grouped(rows, lambda row: row["series"]).values():
        path = "M" + "L".join(f"{_short(each['x'])},{_short(each['y'])}" for each in points)
        style = points[0]
        if "fill" in mark:
            fill = f'fill="{style["colour"]}" fill-opacity="{mark["fillOpacity"]}"'
            yield f'<path d="{path}" {fill}/>'
            continue
        stroke = f'stroke="{style["colour"]}" stroke-width="{style["width"]}"'
        dash = f'stroke-dasharray="{",".join(map(str, style["dash"]))}"'
        yield _with_tip(f'd="{path}" {stroke} stroke-linejoin="round" {dash}', style["tip"])


def _markers(rows: Points, mark: dict[str, Any]) -> Iterator[str]:
    for row in rows:
        radius = math.sqrt(row["size"]) / 2
        place = f'transform="translate({_short(row["x"])},{_short(row["y"])})scale({radius:.4g})"'
        if row["colour"]:
            edge = f'stroke="{row["colour"]}" stroke-width="{mark["strokeWidth"] / radius:.3g}"'
            look = f'd="{row["shape"]}" fill="{row["fill"]}" {edge}'
        else:  # it is there only for its tooltip
            look = f'd="{plots.SHAPES[0]}" pointer-events="all"'
        yield _with_tip(f"{place} {look}", row["tip"])


def _rules(rows: Points, mark: dict[str, Any]) -> Iterator[str]:
    for row in rows:
        path = "M{},{}L{},{}".format(*(_short(row[key]) for key in ("x", "y", "x2", "y2")))
        yield f'<path d="{path}" stroke="{row["colour"]}" stroke-width="{mark["strokeWidth"]}"/>'


def _texts(rows: Points, mark: dict[str, Any]) -> Iterator[str]:
    for row in rows:
        look = f'font-size="{mark["fontSize"]}" fill="{row["colour"]}"'
        yield _text(row["text"], row["left"], row["y"] + _TO_BASELINE, look)


_PAINTERS = {"line": _lines, "point": _markers, "rule": _rules, "text": _texts}


def _text(text: str, x: float, y: float, look: str = "") -> str:
    attributes = f'x="{_short(x)}" y="{_short(y)}" {look}'.rstrip()
    return f"<text {attributes}>{_inert(text)}</text>" if text else ""


def _with_tip(attributes: str, tip: str) -> str:
    """A path whose title is a tooltip that needs no script."""
    title = f"<title>{_inert(tip)}</title>" if tip else ""
    return f"<path {attributes}>{title}</path>"


def _inert(text: str) -> str:
    return escape(printable(text))


def _short(pixels: float) -> str:
    return f"{pixels:.2f}".rstrip("0").rstrip(".")
