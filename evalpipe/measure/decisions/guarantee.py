"""Cutoffs at which a bound on a share holds on new rows, and not only on these."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evalpipe import numbers
from evalpipe.intervals.proportion import binomial_tail
from evalpipe.metrics import Metric
from evalpipe.metrics.arrays import Floats, divide

_START_RATIO = 3


@dataclass(frozen=True)
class Guarantee:
    """One bound, restated as "at least `target` of the rows are good". Arrays are by cutoff."""

    metric: Metric
    target: float
    risk: float  # the chance of breaking it that is allowed
    good: Floats
    whole: Floats
    rows: Floats  # the effective sample size of `whole`

    @property
    def fewest_rows(self) -> int:
        """With fewer, even a sample with no error is not significant."""
        return math.ceil(math.log(self.risk) / math.log(self.target))

    def p_where_unproven(self) -> Floats:
        """For each cutoff: 0 where the bound is guaranteed, and otherwise its p-value."""
        p = binomial_tail(divide(self.good, self.whole), self.rows, self.target)
        p = np.nan_to_num(p, nan=1)
        # A share of one class moves one way with the cutoff, so the tests need no correction:
        # Tong, Feng and Li (2018), doi:10.1126/sciadv.aao1659.
        holds = p <= self.risk if np.allclose(self.whole, self.whole[0]) else self._in_sequence(p)
        return np.where(holds, 0, np.maximum(p, self.risk))

    def _in_sequence(self, p: Floats) -> NDArray[np.bool_]:
        """Test ever more rows until one test fails, from each of a few starts that share the risk.

        A sequence that reaches the next start hands its share on. This is Learn then Test:
        Angelopoulos and others (2021), arXiv:2110.01052.
        """
        order = np.argsort(self.whole, kind="stable")
        rows, p = np.maximum.accumulate(self.rows[order]), p[order]
        # Past this many rows, there are too few good ones for the bound to hold.
        most = rows[-1] * self.good.max() / self.whole.max() / self.target
        first = min(2 * self.fewest_rows, max(most / 1.5, self.fewest_rows))
        count = 1 + int(math.log(max(most / first / 1.5, 1), _START_RATIO))
        starts = np.searchsorted(rows, first * float(_START_RATIO) ** np.arange(count))
        holds, allowed = np.zeros(len(p), dtype=bool), 0.0
        for start, end in zip(starts, [*starts[1:], len(p)], strict=True):
            allowed += self.risk / count
            holds[order[start:end]] = passed = np.logical_and.accumulate(p[start:end] <= allowed)
            allowed *= passed.all()
        return holds

    def shortage(self) -> str:
        """How many rows the guarantee takes."""
        noun, have = self.metric.counted_over, int(self.rows.max())
        rows = numbers.counted(self.fewest_rows, noun)
        least = f"A guarantee of {self.metric.name_in_list} takes {rows}"
        if have < self.fewest_rows:
            return f"{least} with no error among them, and there are in effect {have:,}."
        return f"{least} with no error among them, and more with each error."
