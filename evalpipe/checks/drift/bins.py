"""A column's bins, set by the reference. The last two are for what is new, and what is missing."""

import zlib
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from evalpipe import numbers
from evalpipe.compare.psi import rounding_error
from evalpipe.data.parsing.distinct import recode, value_counts
from evalpipe.data.parsing.spelling import meaning, tidy
from evalpipe.data.prepare.classes.strays import SHARED_BY
from evalpipe.metrics.arrays import Floats, Integers

NEW, MISSING = -2, -1  # their places
MOST_CATEGORIES = 1000
_HEAVY = 0.05  # the share of the weight from which a number has a bin of its own
_COMMON = 0.01  # the share from which it would matter if rounding took it across an edge
_FEW_VALUES = 25  # a column of no more holds codes or counts, and each has a bin
_ROUNDING = 2e-7  # as far as single precision moves a number
HASHED_BINS = 4096
# Categories are sparse if there are over 10, and those of under 20 rows hold over 2% of the rows.
_FEW_CATEGORIES, _SMALL_CATEGORY, _SPARSE_SHARE = 10, 20, 0.02
_DECILES = np.arange(1, 10) / 10


@dataclass(frozen=True)
class NumberBins:
    """Deciles, with a bin of its own for each value that many rows share."""

    edges: Floats  # a bin runs up to and including its edge
    values: Floats  # the reference value beside which each edge lies
    flipped: bool = False  # they are of a score on which lower means the class

    @staticmethod
    def of(values: Floats, weight: Floats) -> "NumberBins":
        """The bins of these reference values, none of which is missing."""
        order = np.argsort(values)
        known, weight = values[order], weight[order]
        starts = np.flatnonzero(np.r_[True, np.diff(known) > 2 * _slack(known[1:])])
        least = 0 if len(starts) <= _FEW_VALUES else _HEAVY * weight.sum()
        repeats = np.diff(starts, append=len(known)) >= SHARED_BY
        held = np.add.reduceat(weight, starts)
        is_tie, is_common = (repeats & (held >= x) for x in (least, _COMMON * weight.sum()))
        deciles = np.searchsorted(weight.cumsum(), _DECILES * weight.sum())
        kept = np.union1d(np.searchsorted(starts, deciles, "right") - 1, np.flatnonzero(is_tie))
        tops = known[starts[kept]]
        # A common value must keep its bin when the next feed stores it to fewer decimals.
        reach = np.maximum(np.where(is_common[kept], rounding_error(tops), 0), 2 * _slack(tops))
        halfway = (tops[:-1] + tops[1:]) / 2
        below = np.fmax(tops - reach, np.r_[-np.inf, halfway])
        above = np.fmin(tops + reach, np.r_[halfway, np.inf])
        is_edge = np.c_[is_tie[kept], np.ones(len(kept), dtype=bool)]
        return NumberBins(np.c_[below, above][is_edge], np.c_[tops, tops][is_edge])

    @property
    def names(self) -> list[str]:
        """What to call each bin."""
        ends = [
            numbers.cutoff(float(f"{edge:.5g}") if abs(edge) > 1e-11 else 0) for edge in self.values
        ]
        between = [a if a == b else f"{a} to {b}" for a, b in pairwise(ends)]
        return [f"under {ends[0]}", *between, f"over {ends[-1]}", "(not a number)", "(missing)"]

    def comparable(self, shares: Floats) -> Floats:
        """Every bin's share. A flipped score's are mirrored, since order breaks ties in a test."""
        return np.r_[shares[:NEW][::-1], shares[NEW:]] if self.flipped else shares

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
    is_sparse: bool

    @staticmethod
    def of(values: pl.Series) -> "CategoryBins":
        """The bins of these reference values."""
        counts = value_counts(values).sort("len", "value", descending=[True, False])
        levels: list[str] = []
        codes: dict[str, int] = {}
        for value, rows in counts.rows():
            if codes.setdefault(meaning(value), len(levels)) == len(levels) < MOST_CATEGORIES:
                levels += [tidy(value)] if rows >= SHARED_BY else []
        sizes = counts["len"].to_numpy()
        large = sizes[sizes >= _SMALL_CATEGORY][:MOST_CATEGORIES].sum()
        is_sparse = len(codes) > _FEW_CATEGORIES and large < (1 - _SPARSE_SHARE) * sizes.sum()
        codes = {key: min(code, len(levels)) for key, code in codes.items()}
        return CategoryBins(levels, codes, bool(is_sparse))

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


def hashed_bins(values: pl.Series) -> Integers:
    """A bin for each category by its hash, which owes nothing to the reference. Missing is last."""
    codes = recode(values, lambda value: zlib.crc32(meaning(value).encode()) % (HASHED_BINS - 1))
    return codes.fill_null(HASHED_BINS - 1).to_numpy()


ColumnBins = NumberBins | CategoryBins


def bins_of(values: pl.Series, weight: Floats, flipped: bool = False) -> ColumnBins:
    """Bins for numbers if the reference has any, and otherwise for categories.

    A `flipped` score, on which lower means the class, gets the mirror image of its negation's bins.
    """
    if not (values.dtype.is_numeric() and (read := as_numbers(values)).count()):
        return CategoryBins.of(values)
    sign, known = -1 if flipped else 1, read.is_not_null().to_numpy()
    bins = NumberBins.of(sign * read.to_numpy()[known], weight[known])
    return NumberBins(sign * bins.edges[::sign], sign * bins.values[::sign], flipped)


def as_numbers(values: pl.Series) -> pl.Series:
    """Floats, with null for whatever is not a number."""
    values = values.cast(pl.String) if values.dtype.is_temporal() else values
    read = values.cast(pl.Float64, strict=False)
    return read if values.dtype.is_integer() or not read.is_nan().any() else read.fill_nan(None)


def _slack(values: Floats) -> Floats:
    return np.asarray(np.nan_to_num(np.abs(values), posinf=0) * _ROUNDING + 1e-12)
