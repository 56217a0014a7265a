"""What a chart shows, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from evalpipe import numbers

INK = "#1d2329"
GREY = "#68717a"
FAINT = "#c3c9cf"
# Okabe and Ito's colours are for models. Paul Tol's are for classes and metrics, so that a
# model's colour means nothing else. Both are safe for colour-blind readers.
MODEL_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b4f2a", INK)
OTHER_COLOURS = ("#332288", "#aa4499", "#117733", "#999933", "#882255", "#44aa99", "#cc6677", GREY)
DASHES = ((), (6, 3), (2, 2), (9, 3, 2, 3), (12, 4), (4, 4), (1, 4), (7, 2, 1, 2, 1, 2))
# Outlines in a box from -1 to 1, shared by the charts and the page's legends.
SHAPES = (
    "M-1,0A1,1 0 1 0 1,0A1,1 0 1 0-1,0Z",
    "M-.9,-.9H.9V.9H-.9Z",
    "M0,-1.15L1.15,.9H-1.15Z",
    "M0,-1.25L1.25,0L0,1.25L-1.25,0Z",
    "M0,1.15L1.15,-.9H-1.15Z",
    "M-.4,-1.1H.4V-.4H1.1V.4H.4V1.1H-.4V.4H-1.1V-.4H-.4Z",
    "M1.15,0L-.9,1.15V-1.15Z",
    "M-1.15,0L.9,1.15V-1.15Z",
)
_PATCH = "M-1.5,-1.25H1.5V1.25H-1.5Z"
_TINT = 0.2  # a little darker than the shading, since a small patch looks paler

# Narrow enough to stay legible on a phone; wider pages set several charts side by side.
WIDTH = 360
LEFT, RIGHT, TOP, BOTTOM = 50, 14, 8, 40
INSET = 5  # between the ends of a scale and the edge of the plot, so that no mark is cut

Coordinates = Sequence[float | None]
Polyline = list[tuple[float, float]]


@dataclass(frozen=True)
class Style:
    """Dash and shape repeat what the colour says, so meaning never rests on colour alone."""

    colour: str
    dash: tuple[int, ...] = ()
    shape: str = SHAPES[0]
    width: float = 1.8
    hollow: bool = False


REFERENCE = Style(GREY, (3, 3), width=1)


def band_style(colour: str) -> Style:
    """A patch for a legend, as pale as the shading of an interval in this colour."""
    tint = bytes(round(255 - (255 - channel) * _TINT) for channel in bytes.fromhex(colour[1:]))
    return Style(f"#{tint.hex()}", shape=_PATCH)


def nth_style(position: int, colour: str | None = None) -> Style:
    """The style at this place in the cycle of dashes and markers."""
    turn = position % len(DASHES)
    return Style(colour or OTHER_COLOURS[turn], DASHES[turn], SHAPES[turn])


@dataclass(frozen=True)
class Axis:
    """A title, and the range of values that is drawn."""

    title: str
    domain: tuple[float, float] = (0, 1)
    ticks: dict[float, str] | None = None  # for dates and runs; numbers get their own
    rooted: bool = False  # placed by its cube root, which makes room near 0 and still has a 0


@dataclass(frozen=True)
class Line:
    """A labelled path."""

    label: str
    style: Style
    path: Polyline


@dataclass(frozen=True)
class Point:
    """A marker with a tooltip. Without a style it is invisible, and only adds the tooltip."""

    x: float
    y: float
    tip: str
    style: Style | None = None
    bar: tuple[float, float] | None = None


@dataclass(frozen=True)
class LinePlot:
    """Lines, markers and shaded areas on two axes."""

    x: Axis
    y: Axis
    lines: list[Line]
    points: list[Point] = field(default_factory=list)
    areas: list[Line] = field(default_factory=list)  # closed outlines, shaded
    height: int = 250

    @property
    def corners(self) -> tuple[int, int, int, int]:
        """Where the ends of the x scale, then the y scale, fall in the finished picture."""
        return LEFT + INSET, WIDTH - RIGHT - INSET, self.height - BOTTOM - INSET, TOP + INSET


@dataclass(frozen=True)
class Dot:
    """A value with its interval, the text beside it and its tooltip."""

    value: float
    low: float | None
    high: float | None
    style: Style
    text: str
    tip: str
    reference: float | None = None  # a value to compare with, drawn as a tick

    @staticmethod
    def of(found: numbers.Measured, name: str, style: Style, reference: float | None) -> "Dot":
        """The dot of a defined estimate. `name` opens its tooltip."""
        text = numbers.number(found.value, numbers.digits_for(found.low, found.high))
        tip = f"{name}: {numbers.estimate(found)}"
        return Dot(found.value or 0, found.low, found.high, style, text, tip, reference)


@dataclass(frozen=True)
class DotPlot:
    """Values with their intervals, one a line, in labelled groups."""

    x: Axis
    groups: list[tuple[str, list[Dot]]]
    # Of a forest plot, whose labels stand beside the dots: the last so many groups sum up the rest.
    totals: int = 0

    @staticmethod
    def spanning(
        title: str, groups: list[tuple[str, list[Dot]]], within: tuple[float, float] | None = None
    ) -> "DotPlot":
        """A plot whose axis holds every value, interval and reference."""
        dots = (dot for _, own in groups for dot in own)
        ends = [end for dot in dots for end in (dot.low, dot.value, dot.high, dot.reference)]
        return DotPlot(Axis(title, span(ends, within=within)), groups)


Plot = LinePlot | DotPlot


def trace(xs: Coordinates, ys: Coordinates) -> Polyline:
    """The points at which both values are defined."""
    return [(x, y) for x, y in zip(xs, ys, strict=True) if x is not None and y is not None]


def stepped(path: Polyline, beyond: float = -1) -> Polyline:
    """A step line: each point's y holds until the next point's x, if that is `beyond` so far."""
    steps = (
        [(x, y), (to, y)] if abs(to - x) > beyond else [(x, y)]
        for (x, y), (to, _) in pairwise(path)
    )
    return [point for step in steps for point in step] + path[-1:]


def bent(path: Polyline) -> Polyline:
    """With points along its long stretches, which a rooted axis must not draw straight."""
    finer = path[:1]
    for (x, y), (to_x, to_y) in pairwise(path):
        pieces = 1 + int(30 * abs(to_x ** (1 / 3) - x ** (1 / 3)))
        shares = ((k / pieces) ** 3 for k in range(1, pieces + 1))
        finer += [(x + share * (to_x - x), y + share * (to_y - y)) for share in shares]
    return finer


def band(style: Style, upper: Polyline, lower: Polyline) -> Line:
    """The closed outline between two paths, for shading."""
    return Line("", style, upper + lower[::-1])


def span(values: Coordinates, *, within: tuple[float, float] | None = None) -> tuple[float, float]:
    """A domain that holds all the values with a little room, and is never a single point."""
    known = [value for value in values if value is not None] or [0.0]
    low, high = min(known), max(known)
    room = (high - low) * 0.04 or abs(high) * 0.05 or 0.05
    floor, ceiling = within or (low - room, high + room)
    return max(low - room, floor), min(high + room, ceiling)


def without_outliers(rising: Sequence[float]) -> list[float]:
    """Drops the few values that lie further from the bulk than the bulk is wide.

    >>> without_outliers([*range(10), 99])[-1], without_outliers([*range(10), 14])[-1]
    (9, 14)
    """
    if len(rising) < 10:
        return list(rising)
    few = max(len(rising) // 50, 1)
    low, high = rising[few], rising[-1 - few]
    return [each for each in rising if 2 * low - high <= each <= 2 * high - low]
