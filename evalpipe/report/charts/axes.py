"""A chart's scales, ticks and tick labels, placed and worded as Vega does."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from evalpipe import numbers
from evalpipe.report.charts.plots import INSET, RIGHT, Axis, span

LABEL_SIZE, LABEL_GAP = 11, 6  # pixels
_LONGEST_LABEL = 29  # characters
_USUAL_HEIGHT = 170
_PREFIXES = ("", "k", "M", "G", "T", "P", "E", "Z", "Y")
# Arial's advance widths in ems, where they differ from a digit's.
_DIGIT_WIDTH = 0.556
_WIDTHS = {
    character: width
    for characters, width in {
        "ijl": 0.222,
        " ,./:ft": 0.278,
        "-r": 0.333,
        "Jcksvxyz": 0.5,
        "−": 0.584,
        "FTZ": 0.611,
        "AEPSY": 0.667,
        "DN": 0.722,
        "GO": 0.778,
        "Mm": 0.833,
    }.items()
    for character in characters
}


class Tick(NamedTuple):
    """A tick's place in pixels, and its label; None where there is no room for one."""

    place: float
    label: str | None


@dataclass(frozen=True)
class Scale:
    """An axis laid between two pixels. Its domain stops `INSET` short of each."""

    axis: Axis
    start: float
    end: float

    def place(self, value: float) -> float:
        """The pixel at which a value is drawn."""
        low, pixel, slope = self._line
        return pixel + slope * ((math.cbrt(value) if self.axis.rooted else value) - low)

    @cached_property
    def _line(self) -> tuple[float, float, float]:
        """The domain's start, its pixel, and the pixels to a unit. A lone value is centred."""
        low, high = map(math.cbrt, self.axis.domain) if self.axis.rooted else self.axis.domain
        if low == high:
            return low, (self.start + self.end) / 2, 0
        inset = math.copysign(INSET, self.end - self.start)
        return low, self.start + inset, (self.end - self.start - 2 * inset) / (high - low)

    def ticks(self, about: int) -> list[Tick]:
        """The axis's own ticks or about so many round numbers, from left to right or downwards."""
        first, last = sorted((self.start, self.end))
        named = named_ticks(self.axis)
        labels = named or self.round_ticks(about)
        placed = sorted((self.place(value), label) for value, label in labels.items())
        placed = [each for each in placed if not named or first <= each[0] <= last]
        is_upright = self.start > self.end
        halves = [(LABEL_SIZE if is_upright else _width(label)) / 2 for _, label in placed]
        spans = [(at - half, at + half) for (at, _), half in zip(placed, halves, strict=True)]
        shown = _uncrowded(spans[::-1] if is_upright else spans)
        if named:
            shown = [(a, b) for a, b in shown if first - RIGHT <= a and b <= last + RIGHT]
        return [
            Tick(at, label if own in shown else None)
            for (at, label), own in zip(placed, spans, strict=True)
        ]

    def round_ticks(self, about: int) -> dict[float, str]:
        """Multiples of 1, 2 or 5 times a power of ten, by the rule of d3's `ticks`."""
        low, high = sorted(self.axis.domain)
        room = (high - low) * INSET / (abs(self.end - self.start) - 2 * INSET)
        low, high, size = low - room, high + room, max(-low, high)
        if low == high:
            return {low: numbers.exact(low)}
        if not 1e-300 < high - low < math.inf:  # a step would underflow or overflow
            return {}
        power = math.floor(math.log10((high - low) / about))
        rough = (high - low) / about / 10.0**power
        digit = 10 if rough >= 50**0.5 else 5 if rough >= 10**0.5 else 2 if rough >= 2**0.5 else 1
        step, power = digit * 10.0**power, power + (digit == 10)
        values = [k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1)]
        style, thousands = number_format(size), 0
        if style == "~s":
            thousands = min(int(math.log10(max(-low, high))) // 3, len(_PREFIXES) - 1)

        def label(value: float) -> str:
            decimals = max(3 * thousands - power, 0)
            text = f"{value / 1000**thousands:{'' if style else ','}.{decimals}f}"
            text = text.rstrip("0").rstrip(".") if style and decimals else text
            text = text.replace("-", "−") + _PREFIXES[thousands]
            return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…"

        return {value: label(value) for value in values}


def upright_axis(title: str, values: list[float]) -> Axis:
    """A y axis for values of any size, whose labels fit in the margin.

    It spans at least 1% of its values, and tiny ones are labelled in thousandths or millionths.
    """
    size = max(map(abs, values), default=1)
    is_share = all(0 <= each <= 1 for each in values)
    if not (is_share and size >= 0.01):
        values = [*values, *(each * 0.99 for each in values)]
    domain = span(values, within=(0, 1) if is_share else None)
    if not 0 < size < 0.01:
        return Axis(title, domain)
    factor = 1000 ** min(math.ceil(-math.log10(size) / 3), len(_PREFIXES))
    larger = Scale(Axis(title, (domain[0] * factor, domain[1] * factor)), 0, _USUAL_HEIGHT)
    ticks = {value / factor: label for value, label in larger.round_ticks(4).items()}
    return Axis(f"{title} × {factor:,}", domain, ticks)


def named_ticks(axis: Axis) -> dict[float, str] | None:
    """The ticks of an axis that does not take evenly spaced numbers."""
    if not axis.rooted:
        return axis.ticks
    top, ticks = max(map(abs, axis.domain)), list[float]()
    # Round numbers, from the top down, that are far enough apart to be read.
    for tick in (float(f"{digit}e{power}") for power in range(0, -9, -1) for digit in (5, 2, 1)):
        place = (tick / top) ** (1 / 3)
        if 0.14 < place <= (1.001 if not ticks else (ticks[-1] / top) ** (1 / 3) - 0.17):
            ticks.append(tick)
    return {tick: numbers.exact(tick) for tick in [0, *ticks[::-1]]}


def number_format(size: float) -> str | None:
    """The d3 format for ticks of up to this size: as 20k, or with no trailing zero, or plain."""
    return "~s" if size >= 10_000 else "~r" if size < 0.001 else None


def _width(label: str) -> float:
    return LABEL_SIZE * sum(_WIDTHS.get(character, _DIGIT_WIDTH) for character in label)


def _uncrowded(spans: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Every other label is dropped until the rest stand apart. The last two are the outermost."""

    def is_crowded(some: list[tuple[float, float]]) -> bool:
        return any(max(b[0] - a[1], a[0] - b[1]) < LABEL_GAP for a, b in pairwise(some))

    kept = spans
    while len(kept) > 2 and is_crowded(kept):
        kept = kept[::2]
    return [spans[0], spans[-1]] if len(kept) < min(3, len(spans)) else kept
