"""From strata and a budget to inclusion probabilities, and to the number picked of each."""

import numpy as np
from scipy.optimize import brentq

from evalpipe.metrics.arrays import Floats

# No row's probability is under this share of a simple random sample's. That bounds the weights, so
# however wrong the scores are, no variance is much over 1 / LEAST_RATE times that sample's.
LEAST_RATE = 0.55
_DIGITS = 4  # few enough for a spreadsheet to save them all


def inclusion_probabilities(priority: Floats, rows: Floats, budget: int) -> Floats:
    """Each stratum's probability: in proportion to `priority`, between the floor and 1.

    None falls as the budget grows.

    >>> inclusion_probabilities(np.array([1e-3, 1]), np.array([9900.0, 100]), 100).tolist()
    [0.0055, 0.4555]
    """
    if budget >= (total := rows.sum()):
        return np.ones_like(priority)
    priority = priority * total / (priority @ rows)
    scale = brentq(lambda x: np.maximum(x * priority, LEAST_RATE) @ rows - total, 0, 2)
    rate = np.maximum(scale * priority, LEAST_RATE)
    share = brentq(lambda x: np.minimum(x * rate, 1) @ rows - budget, 0, 2 / LEAST_RATE)
    return np.array([float(f"{each:.{_DIGITS}g}") for each in np.minimum(share * rate, 1)])


def sample_sizes(inclusion: Floats, units: Floats, draws: Floats) -> Floats:
    """Each stratum's expected number, rounded up or down by its own uniform draw.

    Every unit's probability is then exactly its `inclusion`, however small its stratum.
    """
    return np.floor(inclusion * units + draws)
