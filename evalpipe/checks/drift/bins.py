"""A column's bins, set by the reference. The last two are for what is new, and what is missing."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from evalpipe import numbers
from evalpipe.data.parsing.distinct import recode, value_counts
from evalpipe.data.parsing.spelling import meaning, tidy
from evalpipe.data.prepare.classes.strays import SHARED_BY
from evalpipe.metrics.arrays import Floats, Integers

NEW, MISSING = -2, -1  # their places
MOST_CATEGORIES = 1000
_HEAVY = 0.05  # the share of the weight from which a number has a bin of its own
_FEW_VALUES = 25  # a column of no more holds codes or counts, and each has a bin
_ROUNDING = 2e-7  # as far as single precision moves a number
_DECILES = np.arange(1, 10) / 10


@dataclass(frozen=True)
class NumberBins:
    """Deciles, with a bin of its own for each value that many rows share."""

    edges: Floats  # a bin runs up to and including its edge

    @staticmethod
    def of(values: Floats, weight: Floats) -> "NumberBins":
        """The bins of these reference values, none of which is missing."""
        order = np.argsort(values)
        known, weight = values[order], weight[order]
        starts = np.flatnonzero(np.r_[True, np.diff(known) > 2 * _slack(known[1:])])
        least = 0 if len(starts) <= _FEW_VALUES else _HEAVY * weight.sum()
        is_heavy = np.add.reduceat(weight, starts) >= least
        tied = known[starts[is_heavy & (np.diff(starts, append=len(known)) >= SHARED_BY)]]
        deciles = known[np.searchsorted(weight.cumsum(), _DECILES * weight.sum())]
        tops = np.unique(np.r_[deciles, tied])
        tops = tops[np.r_[np.diff(tops) > 2 * _slack(tops[1:]), True]]
        return NumberBins(np.unique(np.r_[tops + 2 * _slack(tops), tied - _slack(tied)]))

    @property
    def names(self) -> list[str]:
        """What to call each bin."""
        ends = [
            numbers.cutoff(float(f"{edge:.5g}") if abs(edge) > 1e-11 else 0) for edge in self.edges
        ]
        between = [a if a == b else f"{a} to {b}" for a, b in pairwise(ends)]
        return [f"under {ends[0]}", *between, f"over {ends[-1]}", "(not a number)", "(missing)"]

    def comparable(self, shares: Floats) -> Floats:
        """The shares to test, which for numbers are those of every bin."""
        return shares

    def place(self, values: pl.Series) -> Integers:
        """Each value's bin."""
        read = as_numbers(values)
        # With a few dozen edges at most, counting those passed is quicker than a binary search.
        bins: Integers = (read.to_numpy() > self.edges[:, None]).sum(axis=0, dtype=np.uint8)
        if read.has_nulls():
            bins[read.is_null().to_numpy()] = len(self.edges) + 1
            missing = values.fill_nan(None) if values.dtype.is_float() else values
            bins[missing.is_null().to_numpy()] = len(self.edges) + 2
        return bins


@dataclass(frozen=True)
class CategoryBins:
    """A bin for each category that several rows share."""

    levels: list[str]  # the commonest first
    codes: dict[str, int]  # by meaning; those past the limit, or too rare to name, share a last one

    @staticmethod
    def of(values: pl.Series) -> "CategoryBins":
        """The bins of these reference values."""
        counts = value_counts(values).sort("len", "value", descending=[True, False])
        levels: list[str] = []
        codes: dict[str, int] = {}
        for value, rows in counts.rows():
            if codes.setdefault(meaning(value), len(levels)) == len(levels) < MOST_CATEGORIES:
                levels += [tidy(value)] if rows >= SHARED_BY else []
        return CategoryBins(levels, {key: min(code, len(levels)) for key, code in codes.items()})

    @property
    def names(self) -> list[str]:
        """What to call each bin."""
        return [*self.levels, "(rare)", "(new)", "(missing)"]

    def comparable(self, shares: Floats) -> Floats:
        """With the rare and the new in one bin: what is rare in one sample is new in the next."""
        return np.append(shares[:-3], [shares[-3:-1].sum(), shares[-1]])

    def place(self, values: pl.Series) -> Integers:
        """Each value's bin."""
        new = len(self.levels) + 1
        codes = recode(values, lambda value: self.codes.get(meaning(value), new))
        return codes.fill_null(new + 1).to_numpy()


ColumnBins = NumberBins | CategoryBins


def bins_of(values: pl.Series, weight: Floats, flipped: bool = False) -> ColumnBins:
    """Bins for numbers if the reference has any, and otherwise for categories.

    A `flipped` score, on which lower means the class, gets the mirror image of its negation's bins.
    """
    if not (values.dtype.is_numeric() and (read := as_numbers(values)).count()):
        return CategoryBins.of(values)
    sign, known = -1 if flipped else 1, read.is_not_null().to_numpy()
    return NumberBins(
        np.sort(sign * NumberBins.of(sign * read.to_numpy()[known], weight[known]).edges)
    )


def as_numbers(values: pl.Series) -> pl.Series:
    """Floats, with null for whatever is not a number."""
    values = values.cast(pl.String) if values.dtype.is_temporal() else values
    return values.cast(pl.Float64, strict=False).fill_nan(None)


def _slack(values: Floats) -> Floats:
    return np.asarray(np.nan_to_num(np.abs(values), posinf=0) * _ROUNDING + 1e-12)
