"""Stratified tests of each level against the other rows with the same score, or the same class."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from evalpipe.compare.multiplicity import bonferroni
from evalpipe.measure.decisions.errors import Errors
from evalpipe.measure.estimate.candidate import Measurer
from evalpipe.measure.reduce.tally import NEG, POS, Tally
from evalpipe.metrics.arrays import Floats, Integers, Mask, divide
from evalpipe.tasks.roles import Weakness

_STRATA = 40
# A slice follows the score if ranges of the score tell its levels apart this well,
# or if its levels hold this share of the variance of the ranks.
_PURITY, _RANK_VARIANCE = 0.6, 0.4


@dataclass(frozen=True)
class _Strata:
    """Weights and their squares by [level, stratum, NEG or POS]. POS is the event."""

    weight: Floats
    squares: Floats

    @staticmethod
    def of_scores(tally: Tally) -> "_Strata":
        """From the highest scores down, with about as much of each class in every stratum."""
        pooled = tally.weight.sum(axis=0)
        share = np.nan_to_num(divide(pooled, pooled.sum(axis=0))).sum(axis=1)
        stratum = (share.cumsum() - share / 2) * _STRATA // share.sum()
        held = np.flatnonzero(share)
        starts = held[np.unique(stratum[held], return_index=True)[1]]
        return _Strata(tally.weight, tally.squares).merged(starts)

    @staticmethod
    def of_errors(weight: Floats, wrong: Floats, squares: Floats) -> "_Strata":
        """Strata in which the event is an error. Each argument is by [level, stratum]."""
        sides = np.stack([weight - wrong, wrong], axis=-1).clip(0)
        return _Strata(sides, sides * np.nan_to_num(divide(squares, weight))[..., None])

    def merged(self, starts: Integers) -> "_Strata":
        """Each run of strata from one of these starts to the next, as one."""
        return _Strata(*(np.add.reduceat(x, starts, axis=1) for x in (self.weight, self.squares)))

    @cached_property
    def rate(self) -> Floats:
        """The event's rate in each stratum, over all the levels."""
        return np.nan_to_num(divide(self.weight[..., POS].sum(0), self.weight.sum(axis=(0, 2))))

    @property
    def is_low(self) -> Mask:
        """Whether the event is rarer in each stratum than in them all."""
        return np.asarray(self.rate < self.weight[..., POS].sum() / self.weight.sum())

    def in_order(self) -> "_Strata":
        """Strata merged by isotonic regression, until the event is rarer in each than in the last.

        Otherwise a level whose scores overlap with nobody's would have no like rows.
        """
        from scipy.optimize import isotonic_regression

        total = self.weight.sum(axis=(0, 2))
        held = np.flatnonzero(total > 0)
        fit = isotonic_regression(self.rate[held], weights=total[held], increasing=False)
        return self.merged(held[fit.blocks[:-1]])

    def p_value_of_excess(self, sign: Floats | float, design_effect: Floats) -> Floats:
        """Each level's one-sided Cochran–Mantel–Haenszel test, with a continuity correction.

        z = (Σ sign·(O − E) − ½) / √(design effect · Σ V), summed over the strata. O is the level's
        events, E those at the stratum's rate r, and V, for unit weights, n·r(1 − r)·f(1 − f), where
        the level has a share f of the stratum's n rows. That is Cochran's variance, without
        the hypergeometric factor n / (n − 1). A `sign` of −1 tests for too few events.
        """
        weight, squares = self.weight.sum(axis=2), self.squares.sum(axis=2)
        own, heavy = (np.nan_to_num(divide(x, x.sum(axis=0))) for x in (weight, squares))
        pooled = self.squares.sum(axis=0)
        noise = pooled[:, POS] * (1 - self.rate) ** 2 + pooled[:, NEG] * self.rate**2
        variance = noise * ((1 - own) ** 2 * heavy + own**2 * (1 - heavy)) * np.square(sign)
        excess = ((self.weight[..., POS] - weight * self.rate) * sign).sum(axis=1)
        half_a_row = divide(squares.sum(axis=1), weight.sum(axis=1)) / 2
        z = divide(excess - half_a_row, np.sqrt(variance.sum(axis=1) * design_effect))
        return np.asarray(np.nan_to_num(ndtr(-z), nan=1))

    @property
    def follow_the_levels(self) -> bool:
        """Whether the levels are largely bands of the score, which lowers ROC AUC within each."""
        weight = self.weight.sum(axis=2) / self.weight.sum()
        by_level, by_stratum = weight.sum(axis=1), weight.sum(axis=0)
        purity = divide(weight.max(axis=0).sum() - by_level.max(), 1 - by_level.max())
        rank = by_stratum.cumsum() - by_stratum / 2 - 0.5
        between = np.nansum(divide((weight @ rank) ** 2, by_level))
        return bool(purity > _PURITY or between > _RANK_VARIANCE * (by_stratum @ rank**2))


class StratifiedTest:
    """Tests whether the scores or classes that a level holds account for its weakness."""

    def __init__(self, measurer: Measurer, candidate: int) -> None:
        self._reduced, self._scope, self._candidate = measurer.reduced, measurer.scope, candidate
        self._bootstrap = bootstrap = measurer.bootstrap
        design_effect = divide(bootstrap.unit_weight, bootstrap.row_weight)
        self._design_effect = np.fmax.reduce(design_effect, axis=1) * bootstrap.stretch[:, 0] ** 2

    def p_value(self, weakness: Weakness) -> Floats | float:
        """A p-value for each level; 0 where nothing could account for the weakness."""
        if weakness == "errors":
            return np.maximum(self._for_its_classes(), self._for_its_top_scores())
        if weakness == "tags":
            return self._for_its_tags()
        if not self._by_score:
            return 0.0
        if len(self._by_score) > 1:
            return self._for_its_rankings()
        if not self._by_score[0].weight.sum(axis=(0, 1)).all():
            # With one class, only the way in which the levels were drawn could account for it.
            return float(self._by_score[0].follow_the_levels)
        strata = self._by_score[0].in_order()
        is_low = strata.is_low.astype(np.float64)
        signs: dict[Weakness, list[Floats | float]] = {
            "misses": [1.0, is_low],
            "false alarms": [-1.0, is_low - 1.0],
            "ranking": [is_low * 2.0 - 1],
        }
        p_values = [strata.p_value_of_excess(sign, self._design_effect) for sign in signs[weakness]]
        return bonferroni(np.min(p_values, axis=0), len(p_values))

    @cached_property
    def _by_score(self) -> list[_Strata]:
        rankings = self._reduced.design.rankings_of(self._candidate)
        return [_Strata.of_scores(self._reduced.tallies[r][self._scope]) for r in rankings]

    def _for_its_rankings(self) -> Floats:
        """For too many rows of each class or tag at its low scores, and too few at its high ones.

        One mistake can count for two classes, which at most doubles the variance.
        """
        parts = [each.in_order() for each in self._by_score]
        strata = _Strata(
            np.hstack([each.weight for each in parts]), np.hstack([each.squares for each in parts])
        )
        sign = np.hstack([each.is_low for each in parts]) * 2.0 - 1
        return strata.p_value_of_excess(sign, 2 * self._design_effect)

    def _for_its_classes(self) -> Floats:
        decision, actual = self._reduced.decisions_of(self._candidate)[0], self._bootstrap.actual
        missed = self._reduced.totals[Errors(decision)][self._scope].missed
        strata = _Strata.of_errors(actual.weight, missed.weight, actual.squares)
        return strata.p_value_of_excess(1.0, self._design_effect)

    def _for_its_tags(self) -> Floats:
        """Against rows that have each tag, and rows that lack it."""
        decision, has = self._reduced.decisions_of(self._candidate)[0], self._bootstrap.actual
        errors, whole = self._reduced.totals[Errors(decision)][self._scope], self._bootstrap.whole
        weight, squares = (
            np.c_[own, every - own]
            for own, every in ((has.weight, whole.weight), (has.squares, whole.squares))
        )
        strata = _Strata.of_errors(
            weight, np.c_[errors.missed.weight, errors.mistaken.weight], squares
        )
        return strata.p_value_of_excess(1.0, self._design_effect)

    def _for_its_top_scores(self) -> Floats | float:
        if self._candidate not in self._reduced.risks:
            return 0.0
        sums = self._reduced.risks[self._candidate][self._scope]
        weight = sums.weight.sum(axis=0)
        wrong = weight - sums.predicted - sums.gap.sum(axis=0)
        strata = _Strata.of_errors(weight, wrong, sums.squares).in_order()
        return strata.p_value_of_excess(1.0, self._design_effect)
