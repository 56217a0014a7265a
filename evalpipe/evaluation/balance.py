"""The error that every fold shares, and that the variance between folds therefore cannot show.

A model learns its base rate from the sample. Where the sample happens to hold more positives than
the population, every fit's log odds run high by that much, which is as if the cutoff were lower.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from evalpipe.evaluation.bucket_sums import ClassSums
from evalpipe.evaluation.count_measures import Confusion, one_vs_rest
from evalpipe.evaluation.measure import ALL_CLASSES, Measure
from evalpipe.evaluation.tally import NEG, POS, Tally
from evalpipe.metrics.sweep import Floats, divide


def log_odds_error(actual: ClassSums) -> float:
    """Of the whole sample's class balance: for plain rows, √(1 / positives + 1 / negatives)."""
    shares = divide(actual.buckets[:, 0], actual.weight[0])
    return float(np.nan_to_num(np.linalg.norm(shares[:, 0] - shares[:, 1])))


def with_balance_error(
    measure: Measure, confusion: Confusion, tally: Tally, error: float
) -> Measure:
    """The measure, with how far it moves when the cutoff moves by `error` in log odds."""
    positive, formula = confusion.bootstrap.design.positive, measure.metric.formula
    assert formula and measure.threshold and measure.threshold.cutoff and positive is not None
    by_class = [NEG, POS] if positive else [POS, NEG]

    def value_at(cutoff: float) -> Floats:
        flagged = tally.grid.edges >= cutoff
        wrong = (
            tally.weight[:, flagged, NEG].sum(axis=1),
            tally.weight[:, ~flagged, POS].sum(axis=1),
        )
        missed = np.stack(wrong, axis=1)[:, by_class]
        counts = one_vs_rest(tally.weight.sum(axis=1)[:, by_class], missed, missed[:, ::-1])
        values = formula({**counts, **(confusion.settings or {})})
        return values[:, [positive]] if measure.classes == ALL_CLASSES else values

    below, above = map(value_at, expit(logit(measure.threshold.cutoff) + np.r_[-error, error]))
    return replace(measure, shared_error=np.nan_to_num(np.abs(above - below) / 2))
