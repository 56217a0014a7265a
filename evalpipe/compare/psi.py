"""The population stability index (PSI), and the test of whether a distribution has drifted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from evalpipe.compare.multiplicity import holm
from evalpipe.metrics.arrays import Floats, Integers

NOTABLE_PSI, LARGE_PSI = 0.1, 0.25
_FEWEST_EXPECTED = 8  # rows in a bin, for the chi-squared approximation to hold
_FEWEST_WHEN_SPARSE = 16  # rows in a bin, for the index not to be mostly bias
_THIRD_DECIMAL, _RELATIVE_ROUNDING = 0.000501, 0.01
# Five decimals store a probability beyond these as 0 or 1, so no two there are told apart.
PROBABILITY_LIMITS = 5e-6, 1 - 5e-6


def rounding_error(values: Floats) -> Floats:
    """How far storing a number to three decimals or more may move it, up to 1% of itself."""
    return np.asarray(np.minimum(_THIRD_DECIMAL, _RELATIVE_ROUNDING * np.abs(values)))


class Histogram(NamedTuple):
    """One sample's share of its weight in each bin."""

    shares: Floats
    rows: float
    effective_size: float


class Psi(NamedTuple):
    """A population stability index, with what sampling error contributes to it."""

    value: float
    bias: float  # its mean between two samples of one population
    se: float
    p: float  # of the hypothesis that the samples are of one population

    def ends(self, z: float) -> tuple[float, float]:
        """The interval: `z` standard errors each way, with the bias taken off the low end."""
        return max(self.value - self.bias - z * self.se, 0), self.value + z * self.se


def psi(before: Histogram, after: Histogram) -> Psi:
    """PSI = Σ (b − a) ln(b / a), over the shares a and b of the k bins that either sample uses.

    This is Jeffreys' divergence. An empty bin counts as half a row. With effective sample sizes n
    and m, the bias is (k − 1)(1/n + 1/m), and the standard error is by the delta method.

    >>> before, after = np.array([0.5, 0.5]), np.array([0.8, 0.2])
    >>> round(psi(Histogram(before, 99, 99), Histogram(after, 99, 99)).value, 4)
    0.4159
    """
    used = before.shares + after.shares > 0
    before, after = (each._replace(shares=each.shares[used]) for each in (before, after))
    a, b = (np.where(each.shares > 0, each.shares, 0.5 / each.rows) for each in (before, after))
    log_ratio = np.log(b / a)
    variance = sum(
        (each.shares @ gradient**2 - (each.shares @ gradient) ** 2) / each.effective_size
        for each, gradient in ((after, log_ratio - a / b), (before, -log_ratio - b / a))
    )
    return Psi(
        value=float((b - a) @ log_ratio),
        bias=(len(a) - 1) * (1 / before.effective_size + 1 / after.effective_size),
        se=float(np.sqrt(max(variance, 0))),
        p=_homogeneity_p_value(before, after),
    )


def _homogeneity_p_value(before: Histogram, after: Histogram) -> float:
    """Pearson's chi-squared test: Σ (b − a)² / pooled share, over 1/n + 1/m, on k − 1 degrees.

    The rarest bins are first merged, until each expects enough rows in the smaller sample.
    """
    n, m = before.effective_size, after.effective_size
    pooled = (before.shares * n + after.shares * m) / (n + m)
    order = np.argsort(pooled)
    starts = _starts_of_runs(pooled[order] * min(n, m), _FEWEST_EXPECTED)
    if len(starts) == 1:
        return 1.0
    gap, pooled = (
        np.add.reduceat(each[order], starts) for each in (after.shares - before.shares, pooled)
    )
    return float(chdtrc(len(starts) - 1, (gap**2 / pooled).sum() / (1 / n + 1 / m)))


def merge_sparse(before: Histogram, after: Histogram, rows: Floats) -> list[Histogram]:
    """Both histograms with their bins merged, from the rarest up, until each expects enough rows.

    `rows` is each bin's count in the two samples together, which says nothing of how they differ.
    Merging by one sample's counts would gather the bins in which that sample fell short by chance.
    """
    order = np.argsort(rows, kind="stable")
    smaller = min(before.effective_size, after.effective_size)
    starts = _starts_of_runs(rows[order] / rows.sum() * smaller, _FEWEST_WHEN_SPARSE)
    return [x._replace(shares=np.add.reduceat(x.shares[order], starts)) for x in (before, after)]


def _starts_of_runs(sizes: Floats, least: float) -> Integers:
    """Where to cut, so that each run of sizes but the last adds up to `least` or more."""
    starts, merged = [0], 0.0
    for at, size in enumerate(sizes[:-1], start=1):
        merged += size
        if merged >= least:
            starts.append(at)
            merged = 0.0
    return np.array(starts)


class DriftTest(NamedTuple):
    """One column's index, judged among all the columns that were looked at."""

    psi: Psi
    p_adjusted: float
    drifted: bool


def drift_tests(indices: Sequence[Psi], alpha: float) -> list[DriftTest]:
    """Drift is a PSI that is notable less its bias, and significant after Holm's correction."""
    adjusted = holm(np.array([each.p for each in indices])).tolist()
    return [
        DriftTest(each, p, bool(p < alpha and each.value - each.bias >= NOTABLE_PSI))
        for each, p in zip(indices, adjusted, strict=True)
    ]
