"""Intervals for the long run, where the periods of `dataset.time` differ by more than chance."""

from dataclasses import dataclass, replace

import numpy as np

from evalpipe.intervals.periods import heterogeneity
from evalpipe.intervals.spread import deviation
from evalpipe.measure.estimate.candidate import Measurer
from evalpipe.measure.estimate.measure import Measure, Measures
from evalpipe.metrics.arrays import Floats, divide

_KEPT_REPLICATES = 200  # enough for a variance that is summed over the periods
# The level of the tests. One metric's is stricter where the periods are so many that the test of
# all the proportions together has power.
_LEVEL, _STRICT_LEVEL, _MANY_PERIODS = 0.05, 0.01, 8
# With two or three periods, t is so large that a false alarm leaves an interval that says nothing.
_LEVEL_WITH_FEW, _FEW_PERIODS = 0.001, 3
WIDENED = ", widened for differences between periods"


@dataclass(frozen=True)
class ByPeriod:
    """Each candidate's measures in each period, and on all the rows as if they were independent."""

    measures: list[Measures]
    pooled: list[Measures]
    weight: Floats  # by [period, 1]
    confidence: float

    @staticmethod
    def of(measurer: Measurer, pooled: list[Measures]) -> "ByPeriod":
        """`measurer` is that of the periods."""
        measures = [
            {key: _with_few_replicates(each) for key, each in measurer.measures(at).items()}
            for at in range(len(pooled))
        ]
        return ByPeriod(measures, pooled, measurer.bootstrap.total, measurer.design.confidence)

    def widened(self, candidate: int, measures: Measures) -> Measures:
        """These measures, of all the rows or of a slice's levels, with the periods allowed for."""
        by_period, pooled, found = self.measures[candidate], self.pooled[candidate], dict(measures)
        tests = {
            key: heterogeneity(own.value, own.se, self._sizes(own), error)
            for key, own in by_period.items()
            if own.se is not None and (error := pooled[key].se) is not None
        }
        # A shift too slight to show in one metric is often plain in the share of rows flagged.
        of_shares = [test.p.ravel() for (form, _), test in tests.items() if form.metric.proportion]
        p = np.concatenate([[1], *of_shares])
        level = _STRICT_LEVEL if np.count_nonzero(self.weight) >= _MANY_PERIODS else self._level
        if (p < self._level / len(p)).any():
            level = 1.0
        for key, test in tests.items():
            measure, factor = measures[key], test.widening(self.confidence, level)
            if measure.se is not None and (factor > 1).any():
                factor = _within_levels(factor, measure, pooled[key])
                found[key] = replace(
                    measure,
                    se=measure.se * factor,
                    stretch=measure.stretch * factor,
                    period_widening=factor,
                    method=f"{measure.method}{WIDENED}",
                )
        return found

    def widening_of_difference(self, pair: tuple[int, int], one: Measure, other: Measure) -> Floats:
        """The factor on the error of `one` less `other`. A shift that both share cancels."""
        (mine, pooled), (theirs, their_pooled) = map(self._find, pair, (one, other))
        errors = _paired_error(mine, theirs), _paired_error(pooled, their_pooled)
        sizes = self._sizes(mine) + self._sizes(theirs)
        test = heterogeneity(mine.value - theirs.value, errors[0], sizes, errors[1])
        return _within_levels(test.widening(self.confidence, self._level), one, pooled)

    @property
    def _level(self) -> float:
        return _LEVEL if np.count_nonzero(self.weight) > _FEW_PERIODS else _LEVEL_WITH_FEW

    def _find(self, candidate: int, measure: Measure) -> tuple[Measure, Measure]:
        key = measure.form, measure.threshold_name
        return self.measures[candidate][key], self.pooled[candidate][key]

    def _sizes(self, measure: Measure) -> Floats:
        return self.weight if measure.denominator is None else measure.denominator


def _with_few_replicates(measure: Measure) -> Measure:
    if measure.replicates is None:
        return measure
    return replace(measure, replicates=measure.replicates[:_KEPT_REPLICATES].copy(), proxied=None)


def _paired_error(one: Measure, other: Measure) -> Floats:
    assert one.replicates is not None and other.replicates is not None
    return deviation(one.replicates - other.replicates)


def _within_levels(factor: Floats, measure: Measure, pooled: Measure) -> Floats:
    """A design effect's excess over 1 is in proportion to the rows that a cluster holds."""
    return np.sqrt(1 + (factor**2 - 1) * np.nan_to_num(divide(measure.n, pooled.n)))
