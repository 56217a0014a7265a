"""The mean and the quantiles of one of a model's `measures`, and what missing values could do."""

from dataclasses import replace

import numpy as np

from evalpipe import numbers
from evalpipe.intervals.effective_size import effective_count, kish, size_for_variance
from evalpipe.intervals.skewed import Spread, quantile_shares
from evalpipe.intervals.spread import Ends, deviation, t_over_z
from evalpipe.measure.design import Scope
from evalpipe.measure.estimate.bootstrap import Bootstrap
from evalpipe.measure.estimate.measure import Measure
from evalpipe.measure.reduce.values import SummedValues
from evalpipe.metrics.arrays import Floats, divide
from evalpipe.metrics.engine import Form
from evalpipe.metrics.groups import NEGLIGIBLE
from evalpipe.results.document import Candidate

_FEWEST_UNITS = 5  # for an interval of a mean
_NEIGHBOURS = np.linspace(-1.6, 1.6, 9)  # in standard errors of the share under a quantile


class MeasuredValues:
    """One measure in every level of a scope. Arrays by level have the shape [level, 1]."""

    def __init__(
        self, summed: SummedValues, bootstrap: Bootstrap, scope: Scope, who: Candidate
    ) -> None:
        self.summed, self.bootstrap, self.design = summed, bootstrap, bootstrap.design
        self.known = known = summed.sums.rows.first(1)
        self.units = effective_count(known.buckets)
        self.blanks = summed.sums.rows.rows[:, 1:]
        dropped, dropped_weight = self.design.unpredicted_in(scope)
        absent = summed.sums.rows.weight[:, 1:] + dropped_weight
        self.missing_rows = self.blanks + dropped
        if (file := who.own_file) and file.failed_runs:
            # Runs that failed were passed over. Each level is taken to have its share of them.
            absent = absent + bootstrap.total * file.failed_runs / file.runs
            failed_share = file.failed_runs / (file.failed_runs + file.runs)
            self.missing_rows += (failed_share * bootstrap.rows).round(6)
        self.missing_share = divide(absent, absent + known.weight)
        # A measure with no negative value is taken to have none among those that are missing.
        self.floor = np.where(summed.edges[:, :1] >= 0, 0, -np.inf)

    def measure(self, form: Form) -> Measure:
        """The mean or a quantile of the rows that have a value."""
        share = form.metric.quantile
        measure = self._mean(form) if share is None else self._quantile(form, share)
        notes = {
            (level, 0): f"Leaves out {numbers.counted(rows, 'row')} with no value."
            for level, rows in enumerate(self.blanks[:, 0].tolist())
            if rows
        }
        assert measure.if_missing
        fall, rise = (np.where(self.missing_rows > 0, x, 0) for x in measure.if_missing)
        return replace(
            measure,
            if_missing=(fall, rise),
            method=f"{measure.method} over groups" if self.design.grouped else measure.method,
            degrees=self.units - 1,
            missing_rows=self.missing_rows,
            notes=notes,
        )

    def _mean(self, form: Form) -> Measure:
        known, totals, z = self.known, self.summed.sums.totals[..., None], self.design.z
        mean = divide(totals.sum(axis=0), known.weight)
        influence = divide(totals - mean * known.buckets, known.weight)
        spread = Spread.of(
            influence, np.where(self.units > _FEWEST_UNITS - 0.5, self.units, np.nan)
        )

        def ends_at(stretch: Floats) -> Ends:
            below, above = spread.arms(z * stretch)
            return np.maximum(mean - below * spread.se, self.floor), mean + above * spread.se

        # A missing value has no bound. Only a few rows with no prediction count as the largest.
        is_bounded = (self.blanks == 0) & (self.missing_share < NEGLIGIBLE)
        extremes = self.floor, np.where(is_bounded, self.summed.edges[:, -1:], np.inf)
        with np.errstate(invalid="ignore"):
            fall, rise = (self.missing_share * (each - mean) for each in extremes)
        return Measure(
            form,
            mean,
            known.rows,
            method="Student's t, corrected for skew",
            se=spread.se,
            ends_at=ends_at,
            stretch=t_over_z(self.units - 1, self.design.confidence),
            replicates=divide(*map(self.bootstrap.reweight, (totals, known.buckets))),
            influence=influence,
            if_missing=(fall, rise),
        )

    def _quantile(self, form: Form, share: float) -> Measure:
        value = np.array([each.quantiles([share]) for each in self.summed.distributions])
        n, z, missing = self._effective_rows(value), self.design.z, self.missing_share

        def at(low: Floats, high: Floats) -> Ends:
            levels = zip(self.summed.distributions, np.hstack([low, high]), n[:, 0], strict=True)
            ends = np.array([each.order_statistics(*rest) for each, *rest in levels])
            return ends[:, :1], ends[:, 1:]

        # Were all the missing values at one extreme, the ends would lie at these shares.
        low, high = quantile_shares(share, n, np.asarray(z))
        worst = at(divide(low - missing, 1 - missing), divide(high, 1 - missing))
        (least, most), replicates = at(low, high), self._replicates(share, n)
        fall = np.fmax(worst[0], self.floor) - np.where(np.isnan(least), value, least)
        return Measure(
            form,
            value,
            self.known.rows,
            method="order statistics",
            se=deviation(replicates),
            ends_at=lambda stretch: at(*quantile_shares(share, n, z * stretch)),
            stretch=t_over_z(self._degrees_of_groups(), self.design.confidence),
            replicates=replicates,
            if_missing=(fall, np.where(np.isnan(worst[1]), np.inf, worst[1] - most)),
        )

    def _degrees_of_groups(self) -> Floats:
        return np.where(self.bootstrap.clustered, self.units - 1, np.inf)

    def _effective_rows(self, quantile: Floats) -> Floats:
        """Kish's number of rows or, if fewer, as many as the share under the quantile is worth."""
        known, rows = self.known, kish(self.known.weight, self.known.squares)
        if not (self.design.grouped or self.design.weighted):
            return rows
        # The largest value is left above, since a share of 1 has no variance to show.
        edges = self.summed.edges
        is_under = (edges <= quantile) & (edges < edges[:, -1:])
        under = (self.summed.sums.cells * is_under).sum(axis=-1, keepdims=True)
        share = divide(under.sum(axis=0), known.weight)
        variance = (divide(under - share * known.buckets, known.weight) ** 2).sum(axis=0)
        return np.asarray(np.fmin(rows, size_for_variance(share, variance)))

    def _replicates(self, share: float, n: Floats) -> Floats:
        """The quantile under each replicate's weights, as the mean of its neighbours.

        One order statistic jumps from value to value, which would overstate a paired error.
        """
        errors, found = np.nan_to_num(np.sqrt(divide(share * (1 - share), n))), []
        for level, edges in enumerate(self.summed.edges):
            under = self.bootstrap.reweight(self.summed.sums.cells[:, level]).cumsum(axis=1)
            shares = np.minimum(share + errors[level] * _NEIGHBOURS, 1)[:, None, None]
            found.append(edges[(under < shares * under[:, -1:]).sum(axis=-1)].mean(axis=0))
        return np.array(found).T[..., None]
