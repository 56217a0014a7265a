"""Wider intervals under cross-validation, where the fitted models vary as well as the test rows."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from evalpipe.evaluation.design import Design
from evalpipe.evaluation.estimate.measure import Measure
from evalpipe.evaluation.intervals.spread import corrected_fold_error, t_over_z
from evalpipe.evaluation.reduce.classes import ClassSums
from evalpipe.evaluation.reduce.tally import NEG, POS, Tally
from evalpipe.metrics.arrays import Floats, divide
from evalpipe.metrics.engine import Settings, one_vs_rest

_EXPECTED_DEGREES = 4  # the expected fold error counts for as much as this many folds


def widened_for_folds(measure: Measure, design: Design, fold_values: Floats | None) -> Measure:
    """The error across folds is expected to be the pooled error times a known factor.

    A few folds measure that error poorly, so the interval averages the measured and the expected
    one. A slice has no fold values, and uses the expected one alone.
    """
    if design.folds == 1 or measure.se is None:
        return measure
    shared = np.nan_to_num(divide(measure.shared_error, measure.se)) ** 2
    factor = np.full_like(measure.value, np.sqrt(design.fold_inflation))
    stretch = np.sqrt(factor**2 + shared)
    how = "widened for cross-validation"
    if fold_values is not None:
        error = corrected_fold_error(fold_values, design.folds, design.test_to_train)
        factor = np.where(np.isnan(error), factor, np.nan_to_num(divide(error, measure.se)))
        degrees = design.folds - 1 + _EXPECTED_DEGREES
        variance = (design.folds - 1) * factor**2 + _EXPECTED_DEGREES * design.fold_inflation
        stretch = np.sqrt(variance / degrees + shared) * t_over_z(degrees, design.confidence)
        how = "corrected fold variance"
    return replace(
        measure,
        method=f"{measure.method}, {how}",
        se=measure.se * np.maximum(factor, 1),
        stretch=measure.stretch * np.maximum(stretch, 1),
        fold_values=fold_values,
    )


def with_base_rate_error(
    measure: Measure, settings: Settings, tally: Tally, actual: ClassSums
) -> Measure:
    """Adds an error that is the same in every fold, so that their variance cannot show it.

    Every fit learns its base rate from the one sample. If that holds too many positives, all the
    log odds run high, which has the same effect as a lower cutoff.
    """
    assert measure.threshold and measure.threshold.cutoff
    # The error of the sample's log odds. For plain rows it is √(1 / positives + 1 / negatives).
    shares = divide(actual.buckets[:, 0], actual.weight[0])
    error = float(np.nan_to_num(np.linalg.norm(shares[:, 0] - shares[:, 1])))
    by_class = [NEG, POS] if tally.grid.ranking.class_index else [POS, NEG]

    def value_at(cutoff: float) -> Floats:
        flagged = tally.grid.edges >= cutoff
        wrong = (
            tally.weight[:, flagged, NEG].sum(axis=1),
            tally.weight[:, ~flagged, POS].sum(axis=1),
        )
        missed = np.stack(wrong, axis=1)[:, by_class]
        counts = one_vs_rest(tally.weight.sum(axis=1)[:, by_class], missed, missed[:, ::-1])
        return measure.form.of_counts(counts, settings)

    below, above = map(value_at, expit(logit(measure.threshold.cutoff) + np.r_[-error, error]))
    return replace(measure, shared_error=np.nan_to_num(np.abs(above - below) / 2))
