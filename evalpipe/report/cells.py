"""Figures, counts and cutoffs as the cells of a table."""

import re
from dataclasses import replace

from evalpipe import numbers
from evalpipe.metrics.formula import COUNTS
from evalpipe.report.decimals import CellFigure
from evalpipe.report.parts import Cell
from evalpipe.results.figures import Comparison, Estimate
from evalpipe.results.judgement import Move
from evalpipe.results.privacy import WHY_WITHHELD

_MOST_PADDED = 6  # decimals


def interval_cell(
    value: float | None, low: float | None, high: float | None, *, signed: bool = False
) -> Cell:
    """A value over its interval, to the digits that the interval supports."""
    if value is None:
        return Cell(numbers.UNDEFINED, "figure", numbers.interval(low, high, signed=signed))
    measured = CellFigure(value, low, high, numbers.digits_for(low, high), signed)
    return Cell("", "figure", measured=measured).to_digits(measured.digits)


def figure_cell(estimate: Estimate | None) -> Cell:
    """A value with its interval, or why there is none."""
    if estimate is None:
        return Cell("–", "figure")
    if estimate.undefined == "withheld":
        return Cell("–", "figure", note=estimate.note)
    if estimate.metric in COUNTS and estimate.value is not None:
        return Cell(numbers.count(estimate.value), "figure")
    return replace(interval_cell(estimate.value, estimate.low, estimate.high), note=estimate.note)


def number_cell(value: float | None, digits: int = 2, detail: str = "") -> Cell:
    """A figure with no interval."""
    measured = None if value is None else CellFigure(value, None, None, digits)
    return Cell(numbers.number(value, digits), "figure", detail, measured=measured)


def cutoff_cell(text: str) -> Cell:
    """A printed cutoff. A table may pad a short one with zeros, which leaves it exact."""
    digits = len(text.partition(".")[2])
    if digits > _MOST_PADDED or not re.fullmatch(r"−?[\d.]+", text):
        return Cell(text, "figure")
    return number_cell(float(text.replace("−", "-")), digits)


def difference_cell(record: Comparison | Move) -> Cell:
    """A signed difference with its interval."""
    return interval_cell(record.difference, record.low, record.high, signed=True)


def share_cell(share: float) -> Cell:
    """A percentage, with a bar of that length."""
    return Cell(numbers.percent(share, 1), "count", bar=share)


def count_cell(value: float | None, bar: float | None = None) -> Cell:
    """A count, with a bar of this share of the cell's width if one is given."""
    if value is None:
        return Cell("–", "count", note=f"Withheld: {WHY_WITHHELD}.")
    return Cell(numbers.count(value), "count", bar=bar)
