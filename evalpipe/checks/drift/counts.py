"""The accumulators of monitored rows. Each total is by span: the fresh rows, then each period."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from evalpipe.checks.drift.bins import HASHED_BINS, MISSING, NEW, CategoryBins, hashed_bins
from evalpipe.checks.drift.columns import Column
from evalpipe.checks.drift.expectation import Expectation
from evalpipe.compare.psi import Histogram, Psi, merge_sparse, psi
from evalpipe.data.parsing.distinct import value_counts
from evalpipe.data.tables import TIME, pool_weights
from evalpipe.intervals.effective_size import effective_sample_ratio, kish
from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.design import Scope
from evalpipe.measure.reduce.accumulator import Accumulator, Additive
from evalpipe.measure.reduce.batches import Batch
from evalpipe.measure.reduce.source import Source
from evalpipe.metrics.arrays import Floats, Integers, Mask, total_by
from evalpipe.workers import Workers

FRESH = 0  # the first span
_NEW_LEVELS = 50

Spans = int | slice  # one, or several periods together


def _over(span: Spans, totals: Floats) -> Floats:
    return np.asarray(totals[span].sum(axis=0) if isinstance(span, slice) else totals[span])


def _weight(batch: Batch) -> Floats | None:
    """Each row's weight among all the rows, whether or not it was picked for a label."""
    return None if batch.weight is None else pool_weights(batch.frame).to_numpy()


@dataclass(frozen=True, eq=False)
class _Spans:
    periods: Scope
    fresh_after: datetime | None

    def is_fresh(self, batch: Batch) -> Mask:
        """Which rows lie in the latest window, or all of them if there is none."""
        if self.fresh_after is None:
            return np.ones(len(batch), dtype=bool)
        return (batch.frame[TIME] > self.fresh_after).to_numpy()

    def _slots(self, batch: Batch) -> Integers:
        return batch.level(self.periods).astype(np.intp) * 2 + self.is_fresh(batch)

    def total(
        self, batch: Batch, weight: Floats | None, bins: Integers | int = 0, size: int = 1
    ) -> Floats:
        """The weight by [span, bin]."""
        sums = total_by(batch.once(self._slots) * size + bins, weight, self.periods.size, 2, size)
        return np.concatenate([sums[:, 1].sum(axis=0, keepdims=True), sums.sum(axis=1)])


@dataclass(frozen=True)
class _Size(Additive):
    sums: Floats  # by [span, rows or weight or squared weight]
    times: list[datetime]  # among them are the first and the last of the fresh rows


@dataclass(frozen=True, eq=False)
class _Sizes(Accumulator[_Size]):
    spans: _Spans

    def add(self, batch: Batch) -> _Size:
        weight, frame = batch.once(_weight), batch.frame
        powers = None, weight, None if weight is None else weight**2
        times = frame[TIME].filter(self.spans.is_fresh(batch)) if TIME in frame else pl.Series([])
        ends: list[Any] = [times.min(), times.max()] if len(times) else []
        return _Size(np.hstack([self.spans.total(batch, each) for each in powers]), ends)


@dataclass(frozen=True)
class Binned(Additive):
    """One column's totals."""

    weight: Floats  # by [span, bin]
    new_levels: Counter[str]  # the fresh rows' commonest categories that the reference lacks


@dataclass(frozen=True, eq=False)
class _Bins(Accumulator[Binned]):
    spans: _Spans
    column: Column

    def add(self, batch: Batch) -> Binned:
        values, bins = self.column.read(batch.frame), self.column.bins
        place, size, new = bins.place(values), len(bins.names), Counter[str]()
        weight = self.spans.total(batch, batch.once(_weight), place, size)
        if isinstance(bins, CategoryBins) and weight[FRESH, NEW]:
            unseen = values.filter((place == size + NEW) & self.spans.is_fresh(batch))
            commonest = value_counts(unseen).sort("len", "value", descending=[True, False])
            new.update(dict(commonest.head(_NEW_LEVELS).rows()))
        return Binned(weight, new)


@dataclass(frozen=True, eq=False)
class _HashedBins(Accumulator[Floats]):
    """Of a column of sparse categories, by [span, weight or rows, bin]."""

    spans: _Spans
    column: Column

    def add(self, batch: Batch) -> Floats:
        place = hashed_bins(self.column.read(batch.frame))
        weights = batch.once(_weight), None
        totals = [self.spans.total(batch, x, place, HASHED_BINS) for x in weights]
        return np.stack(totals, axis=1)


@dataclass(frozen=True, eq=False)
class _Selections(Accumulator[Floats]):
    """By [span, flagged or with any output]."""

    spans: _Spans
    decision: Decision

    def add(self, batch: Batch) -> Floats:
        outputs = self.decision.outputs
        weight = outputs.known(batch.frame) * pool_weights(batch.frame).to_numpy()
        flagged = self.decision.apply(batch.frame).given(outputs.task.scored[0])
        return np.hstack([self.spans.total(batch, each) for each in (weight * flagged, weight)])


@dataclass(frozen=True, eq=False)
class _ExpectedEvents(Accumulator[Floats]):
    """By [span, bin of the score, term of the expectation]."""

    spans: _Spans
    expectation: Expectation
    workers: Workers

    def add(self, batch: Batch) -> Floats:
        place, terms = self.expectation.terms(batch.frame, self.workers)
        size = len(self.expectation.edges) + 1
        return np.stack([self.spans.total(batch, each, place, size) for each in terms], axis=-1)


class Counts:
    """The totals of a set of rows. With no `fresh_after`, every row is fresh."""

    def __init__(
        self,
        source: Source,
        columns: Sequence[Column],
        decisions: Sequence[Decision] = (),
        expectations: Iterable[Expectation] = (),
        fresh_after: datetime | None = None,
        threads: Workers = Workers(),  # noqa: B008
    ) -> None:
        design, periods = source.design, source.design.scope("period")
        spans = _Spans(periods or design.overall, fresh_after)
        sizes, bins = _Sizes(spans), {each: _Bins(spans, each) for each in columns}
        selections = {each: _Selections(spans, each) for each in decisions}
        # Rows that stream are read only once. Others leave the expectations until they are needed.
        threads = threads if source.whole else Workers()
        self._events = (_ExpectedEvents(spans, each, threads) for each in expectations)
        expected = {} if source.whole else {each.expectation: each for each in self._events}
        hashed = {
            each: _HashedBins(spans, each)
            for each in columns
            if isinstance(each.bins, CategoryBins) and each.bins.is_sparse
        }
        totals = source.accumulate(
            [sizes, *bins.values(), *hashed.values(), *selections.values(), *expected.values()],
            "Monitoring",
        )
        self._hashed = totals.each(hashed)
        self.bins, self.selections = totals.each(bins), totals.each(selections)
        self._source, self._expected = source, totals.each(expected)
        self.times = totals[sizes].times
        self.periods = periods.levels if periods else ()
        self.rows, self.weight, squares = totals[sizes].sums.T
        self.effective_ratio = effective_sample_ratio(design.units, design.rows)
        self.effective_size = np.nan_to_num(kish(self.weight, squares)) * self.effective_ratio

    @cached_property
    def expected(self) -> dict[Expectation, Floats]:
        """Each expectation's sums, by [span, bin of the score, term]."""
        if not (events := {each.expectation: each for each in self._events}):
            return self._expected
        return self._source.accumulate([*events.values()], "Monitoring").each(events)

    def shares(self, column: Column, span: Spans = FRESH) -> Floats:
        """The share of a span's weight in each of the column's bins."""
        return _over(span, self.bins[column].weight) / _over(span, self.weight)

    def psi(self, reference: "Counts", column: Column, span: Spans = FRESH) -> Psi:
        """The population stability index of a span's rows against the reference's."""
        histograms = [reference._histogram(column, FRESH), self._histogram(column, span)]
        if column in self._hashed:
            rows = reference._hashed[column][FRESH, 1] + _over(span, self._hashed[column])[1]
            histograms = merge_sparse(histograms[0], histograms[1], rows)
        return psi(*histograms)

    def _histogram(self, column: Column, span: Spans) -> Histogram:
        if column in self._hashed:
            shares = _over(span, self._hashed[column])[0] / _over(span, self.weight)
        else:
            shares = column.bins.comparable(self.shares(column, span))
        return Histogram(shares, *(float(_over(span, x)) for x in (self.rows, self.effective_size)))

    def missing(self, column: Column) -> tuple[float, float]:
        """The weight of the fresh rows that have no value, and of them all."""
        return self.bins[column].weight[FRESH, MISSING], self.weight[FRESH]
