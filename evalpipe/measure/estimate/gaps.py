"""The expected calibration error: a sum of absolute gaps, which noise alone keeps above 0."""

import numpy as np
from scipy.special import ndtr

from evalpipe.intervals.spread import Ends
from evalpipe.measure.estimate.bootstrap import Bootstrap
from evalpipe.measure.estimate.measure import Measure
from evalpipe.measure.reduce.risks import RiskSums
from evalpipe.metrics.arrays import Floats, divide
from evalpipe.metrics.engine import Form
from evalpipe.metrics.reliability import in_tenths

_SURE = 3  # a gap of this many errors has the sign that it shows
_HALF_NORMAL_MEAN = np.sqrt(2 / np.pi)


def gap_measure(form: Form, bootstrap: Bootstrap, sums: RiskSums) -> Measure:
    """Each end of the interval is for the true gaps that are least favourable to it."""
    assert form.metric.of_gaps
    design, weight, gap = bootstrap.design, in_tenths(sums.weight), in_tenths(sums.gap)
    by_bucket = weight.sum(axis=2, keepdims=True)
    total = by_bucket.sum(axis=0)
    rows = bootstrap.rows * np.minimum(divide(total, bootstrap.total), 1)
    gaps = divide(gap.sum(axis=0), total)
    value, errors = form.metric.of_gaps(gaps)[:, None], divide(_noise(sums), total)
    shares = np.nan_to_num(divide(gap.sum(axis=0), weight.sum(axis=0)))
    # Rows of one group share their errors across bins, which adding variances would miss.
    together = ((gap - shares * weight) * np.sign(gaps)).sum(axis=2)
    error = np.linalg.norm(errors, axis=1, keepdims=True)
    if design.grouped or bootstrap.overlaps:
        error = np.fmax(error, divide(np.linalg.norm(together, axis=0)[:, None], total))
    unsure = errors * (np.abs(gaps) < _SURE * errors)
    bias = _HALF_NORMAL_MEAN * unsure.sum(axis=1, keepdims=True)
    spread = np.sqrt(error**2 - 2 / np.pi * (unsure**2).sum(axis=1, keepdims=True))

    def ends_at(stretch: Floats) -> Ends:
        z, noise = design.z * stretch, errors.sum(axis=1, keepdims=True)
        # A sum of absolute values is skewed, so its upper tail takes a little more than z.
        low = value - bias * stretch - z * spread * (1 + 0.15 * (1 - (spread / error) ** 2))
        inside, outside = value * 0, value + z * error
        for _ in range(20):
            middle = (inside + outside) / 2
            mean, deviation = _absolute_moments(middle / noise)
            fits = mean * noise - z * deviation * error <= value
            inside, outside = np.where(fits, middle, inside), np.where(fits, outside, middle)
        # Answers that are all certain and right leave room for the errors that chance hid.
        unseen = -np.log(ndtr(-z)) / np.maximum(rows, 1)
        return low, np.maximum(np.maximum(outside, value + error / 2), unseen)

    drawn = divide(bootstrap.reweight(gap), bootstrap.reweight(by_bucket))
    return Measure(
        form,
        value,
        rows,
        method="test inversion over groups" if design.grouped else "test inversion",
        se=error * bootstrap.inflation,
        ends_at=ends_at,
        stretch=bootstrap.stretch,
        possible_bias=bias,
        replicates=form.metric.of_gaps(drawn)[..., None],
    )


def _noise(sums: RiskSums) -> Floats:
    """The error of each [level, tenth]'s gap: as predicted, or as it is seen if that is more."""
    weight, gap = sums.weight.sum(axis=0), sums.gap.sum(axis=0)
    # A part of a row keeps a bin of certain answers from having no error.
    row = np.nan_to_num(divide(in_tenths(sums.squares), in_tenths(weight)))
    risk = np.nan_to_num(divide(sums.predicted, weight))
    predicted = in_tenths(sums.squares * risk * (1 - risk)) + row**2 / 16
    apart = in_tenths(sums.gap - np.nan_to_num(divide(gap, weight)) * sums.weight)
    return np.asarray(np.sqrt(np.maximum(predicted, (apart**2).sum(axis=0))))


def _absolute_moments(centre: Floats) -> Ends:
    """The mean and standard deviation of |centre + a standard normal|."""
    mean = _HALF_NORMAL_MEAN * np.exp(-(centre**2) / 2) + centre * (2 * ndtr(centre) - 1)
    return mean, np.sqrt(np.maximum(centre**2 + 1 - mean**2, 0))
