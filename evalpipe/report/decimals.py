"""Gives the figures in a table's column the same number of decimals."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from evalpipe import numbers

_USUAL_DIGITS = 3


@dataclass(frozen=True)
class CellFigure:
    """The numbers behind a cell, and the decimals that it would have alone."""

    value: float
    low: float | None
    high: float | None
    digits: int
    signed: bool = False

    def written(self, digits: int) -> tuple[str, str]:
        """The value and its interval, to so many decimals: 0.99998 is `>0.999`, and no longer."""
        text = numbers.number(self.value, digits, signed=self.signed)
        is_longer = len(text.partition(".")[2]) > digits >= _USUAL_DIGITS
        if is_longer and self.value > 0 and not self.signed:
            step = 10.0**-digits
            text = f">{1 - step:.{digits}f}" if self.value > 0.5 else f"<{step:.{digits}f}"
        return text, numbers.interval(self.low, self.high, digits, signed=self.signed)

    def in_a_column(self, digits: int) -> tuple[str, str]:
        """The same among others: a tiny difference is `+0.000`, whose sign shows it is not 0."""
        tiny = rf"[<>]?([+−])0\.0{{{digits}}}\d+"
        value, ends = (re.sub(tiny, rf"\g<1>{0:.{digits}f}", x) for x in self.written(digits))
        return value, ends

    @cached_property
    def needs(self) -> int:
        """Its decimals, with one that keeps it or an end off a false 0 or 1, as in 0.997."""
        if self.digits >= _USUAL_DIGITS:
            return self.digits
        printed = map(len, re.findall(r"\.(\d+)", " ".join(self.written(self.digits))))
        return max(self.digits, min(max(printed, default=0), _USUAL_DIGITS))

    @property
    def is_usual(self) -> bool:
        """Whether it is on the scale of a share, unlike a latency or a cost in fractions."""
        return abs(self.value) < 10 and self.needs <= _USUAL_DIGITS


def shared_digits(
    figures: Mapping[tuple[int, int], CellFigure], metric_rows: Sequence[bool]
) -> dict[tuple[int, int], int]:
    """The decimals of each figure by [row, column]: the most that any figure beside it needs.

    Where rows are metrics, the whole table agrees, except for a row on a scale of its own.
    """
    apart = {row for (row, _), figure in figures.items() if not figure.is_usual}

    def group(row: int, column: int) -> tuple[str, int]:
        if not metric_rows[row]:
            return "column", column
        return ("row", row) if row in apart else ("table", 0)

    most: dict[tuple[str, int], int] = {}
    for place, figure in figures.items():
        most[group(*place)] = max(most.get(group(*place), 0), figure.needs)
    return {place: most[group(*place)] for place in figures}
