"""The variance and interval of ROC AUC."""

import numpy as np
from scipy.special import ndtr

from evalpipe.intervals.spread import Ends
from evalpipe.metrics.arrays import Floats, divide
from evalpipe.metrics.ranking import roc_auc
from evalpipe.metrics.sweep import Sweep


def placements(sweep: Sweep) -> tuple[Floats, Floats]:
    """For a positive and a negative at each step: the share of its pairs in the right order."""
    below = divide(sweep.fp - sweep.neg / 2, sweep.spread(sweep.negatives))
    return 1 - below, divide(sweep.tp - sweep.pos / 2, sweep.spread(sweep.positives))


def delong_variance(sweep: Sweep) -> Floats:
    """The variance of ROC AUC: over both classes, the variance of placements divided by rows.

    It is that of DeLong, DeLong and Clarke-Pearson (1988), doi:10.2307/2531595.
    Squared weights extend it to sampling weights. It is NaN when a class has one row.
    """
    assert sweep.squares
    auc = sweep.spread(roc_auc(sweep))
    sides = zip(placements(sweep), sweep.squares, (sweep.positives, sweep.negatives), strict=True)
    of_positives, of_negatives = (
        divide(sweep.total(squares * (placed - auc) ** 2), total**2 - sweep.total(squares))
        for placed, squares, total in sides
    )
    return of_positives + of_negatives


def auc_ends(
    auc: Floats,
    variance: Floats,
    pos: Floats,
    neg: Floats,
    z: Floats,
    draws: Floats | float = np.inf,
) -> Ends:
    """A score interval for ROC AUC: the true values that this estimate is within z errors of.

    How the variance changes with the true value is Newcombe's model (2006, doi:10.1002/sim.2324),
    scaled to the measured variance. With few misordered pairs that variance is unreliable, and for
    a perfect score it is 0, so the modelled one then counts for more. `draws` is the sample size
    for rows that rank at random, where those are sampled more thinly than the rest of a class.
    """

    def modelled(theta: Floats) -> Floats:
        shape = (1 - theta) / (2 - theta) + theta / (1 + theta)
        return divide(theta * (1 - theta) * (1 + ((pos + neg) / 2 - 1) * shape), pos * neg)

    measured = divide(variance, modelled(auc))
    evidence = np.where(np.isnan(measured), 0, np.minimum(pos, neg) * np.minimum(auc, 1 - auc))
    scale = (evidence * np.nan_to_num(measured) + 1) / (evidence + 1)
    inside, outside = np.stack([auc, auc]), np.stack([auc * 0, auc * 0 + 1])
    for _ in range(30):
        middle = (inside + outside) / 2
        fits = (middle - auc) ** 2 <= z**2 * scale * modelled(middle)
        inside, outside = np.where(fits, middle, inside), np.where(fits, outside, middle)
    # However tidy the sample, it may have missed a small share of rows that rank at random.
    unseen = (auc - 0.5) * (1 - ndtr(-z) ** divide(1, np.fmin(np.minimum(pos, neg), draws)))
    return np.minimum(outside[0], auc - unseen), np.maximum(outside[1], auc - unseen)
