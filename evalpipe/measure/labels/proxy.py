"""Prediction-powered inference: people's figure + λ × (the judge's on all rows − on their rows).

The weight λ is tuned for each figure, as in PPI++: Angelopoulos, Duchi and Zrnic (2023),
arXiv:2311.01453. The bracket has mean 0 whatever the judge does, so its bias never enters.
"""

from dataclasses import replace

import numpy as np

from evalpipe.intervals.spread import Ends, deviation
from evalpipe.measure.estimate.bootstrap import Bootstrap
from evalpipe.measure.estimate.measure import Measure, Proxied
from evalpipe.measure.labels.influence import Moments
from evalpipe.metrics.arrays import Floats, divide

_LEAST_EVIDENCE = 2.5  # standard errors by which the judge's labels must go with people's
_UNSEEN_ERRORS = 3.0  # rows on which the judge errs, and which the sample happened to miss


def prediction_powered(
    human: Measure,
    sample: Measure,
    pool: Measure,
    moments: Moments,
    bootstrap: Bootstrap,
    noise: Floats,
) -> Measure:
    """`human`, sharpened by the judge's figure on the same `sample` and on the whole `pool`.

    Its interval is the usual one, shrunk as its replicates are, with room for unseen errors of the
    judge. `noise` is standard normal, by [replicate, 1, 1]. Where λ is 0, nothing changes.
    """
    assert human.replicates is not None and human.se is not None and human.ends_at
    assert sample.replicates is not None and pool.replicates is not None
    counted = human.value if human.as_counted is None else human.as_counted
    weight, unseen, gain = _tuned(sample, pool, moments)
    # A level whose labels are all of one group says nothing of how groups differ.
    is_used = (weight > 0) & (bootstrap.clustered | (not bootstrap.design.grouped))
    is_used &= np.isfinite(counted + pool.value - sample.value)
    weight, unseen = np.where(is_used, weight, 0), np.where(is_used, unseen, 0)
    replicates = human.replicates + np.where(
        is_used, weight * (pool.replicates - sample.replicates), 0
    )
    ratio = np.where(is_used, divide(deviation(replicates), deviation(human.replicates)), 1)
    correction = np.where(is_used, weight * (pool.value - sample.value), 0)
    centre = np.where(is_used, np.clip(counted + correction, *human.metric.range), counted)
    own_ends, reach = human.ends_at, bootstrap.design.z * unseen

    def ends_at(stretch: Floats) -> Ends:
        low, high = own_ends(stretch)
        below, above = (np.hypot(ratio * (x - counted), reach * stretch) for x in (low, high))
        return np.where(is_used, centre - below, low), np.where(is_used, centre + above, high)

    # A cutoff that these rows chose flatters `sample` too, so the correction removes part of that.
    kept = np.where(is_used, 1 - gain, 1)
    se = np.hypot(ratio * human.se, unseen)
    worth = np.where(is_used, divide(human.se, se) ** 2, 1)
    return replace(
        human,
        value=centre + (human.value - counted) * kept,
        as_counted=np.where(is_used | (human.as_counted is not None), counted, np.nan),
        se=se,
        ends_at=ends_at,
        replicates=replicates + unseen * noise,
        shift=human.shift * kept,
        excess=human.excess * kept,
        effective_rows=None if human.effective_rows is None else human.effective_rows * worth,
        proxied=Proxied(weight, worth, human, replace(pool, replicates=None)),
    )


def _tuned(sample: Measure, pool: Measure, moments: Moments) -> tuple[Floats, Floats, Floats]:
    """λ, the error that is allowed for unseen mistakes, and the share of the variance removed."""
    variance = moments.proxy
    if pool.metric.proportion:
        # All the rows show how the judge's labels vary better than the sample does.
        variance = variance * divide(*(x.value * (1 - x.value) for x in (pool, sample)))
    most = divide(pool.n, pool.n - sample.n)  # which is 1 if the bracket is taken on other rows
    weight = np.nan_to_num(np.clip(divide(moments.covariance, variance), 0, most))
    unseen = weight * np.sqrt(_UNSEEN_ERRORS) * (moments.highest - moments.lowest)
    removed = 2 * weight * moments.covariance - weight**2 * moments.proxy
    is_shown = moments.covariance > _LEAST_EVIDENCE * np.sqrt(moments.covariance_noise)
    return weight * (is_shown & (removed > unseen**2)), unseen, divide(removed, moments.human)
