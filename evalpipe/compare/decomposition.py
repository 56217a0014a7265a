"""A change in a rate, split into a change in the mix of levels and a change within them."""

import numpy as np

from evalpipe.metrics.arrays import Floats


def kitagawa(sizes: Floats, rates: Floats, errors: Floats) -> tuple[float, float, float]:
    """The mix effect, the rate effect and the latter's standard error.

    Each argument is by [level, before or after]. With w a level's share of the denominator, r its
    rate and a bar for the mean of before and after, the effects are Σ r̄ Δw and Σ w̄ Δr. They add up
    to the whole change: Kitagawa (1955), doi:10.1080/01621459.1955.10501299.

    >>> sizes, rates = np.array([[50, 75], [50, 25]]), np.array([[1, 0.5], [0, 0]])
    >>> kitagawa(sizes, rates, errors=np.zeros((2, 2)))
    (0.1875, -0.3125, 0.0)
    """
    shares = sizes / sizes.sum(axis=0)
    mix = np.diff(shares)[:, 0] @ rates.mean(axis=1)
    rate = np.diff(rates)[:, 0] @ shares.mean(axis=1)
    variance = (errors**2).sum(axis=1) @ shares.mean(axis=1) ** 2
    return float(mix), float(rate), float(np.sqrt(variance))
