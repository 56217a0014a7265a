"""Levels on which a model does worse, and not merely because of the rows that they hold.

A band of low scores has a low recall, and so does a level with few positives under a calibrated
model. Neither is a fault. So a level must do worse, and its scores must not account for it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evalpipe import numbers
from evalpipe.checks.check import Code, Result
from evalpipe.checks.levels.stratified import StratifiedTest
from evalpipe.compare import false_alarms
from evalpipe.compare.differences import FAR_TAIL_Z, Interval, p_value_of_lower
from evalpipe.compare.multiplicity import bonferroni
from evalpipe.intervals.effective_size import kish
from evalpipe.intervals.proportion import fisher
from evalpipe.measure.estimate.candidate import Measurer
from evalpipe.measure.estimate.measure import Measure, Measures
from evalpipe.metrics import Metric
from evalpipe.metrics.arrays import Floats, divide
from evalpipe.results.document import Candidate
from evalpipe.results.lookup import grouped
from evalpipe.results.privacy import is_withheld
from evalpipe.results.reviews import WeakLevel, WorstLevel
from evalpipe.results.statistics import Records

WEAK_SLICE = Code("weak-slice", "a group on which a model does worse than its scores explain")
_LEVELS_NAMED = 3
_SMALLEST_SHORTFALL = 0.02
_SMALLEST_ERROR_RATIO = 1.5
_SMALLEST_AUC_SHORTFALL = 0.05


@dataclass(frozen=True)
class LevelTest:
    """One level against the other rows, on one metric."""

    candidate: Candidate
    slice: str
    level: str
    metric: Metric
    value: float
    others: float
    rows: int
    p: float
    p_of_gap: float  # against the other rows alone, whatever their scores

    @property
    def shortfall(self) -> float:
        """How much worse the level's figure is than that of the other rows."""
        ours, theirs = _errors(self.metric, np.array([self.value, self.others]))
        return float(ours - theirs)

    @property
    def record(self) -> WeakLevel:
        """What the results keep of it."""
        return WeakLevel(
            **self.candidate.who._asdict(),
            slice=self.slice,
            level=self.level,
            metric=self.metric.id,
            value=self.value,
            elsewhere=self.others,
            n=self.rows,
        )

    @property
    def matters(self) -> bool:
        """Whether the shortfall is large enough to report, however significant it is."""
        ours, theirs = _errors(self.metric, np.array([self.value, self.others]))
        if not self.metric.needs_threshold:
            return bool(ours >= theirs + _SMALLEST_AUC_SHORTFALL)
        return bool(ours >= theirs + _SMALLEST_SHORTFALL or ours > theirs * _SMALLEST_ERROR_RATIO)


def level_tests(measurer: Measurer, measures: Measures, candidate: int) -> Iterator[LevelTest]:
    """Each level against the rest, at the candidate's first threshold and on how it ranks."""
    design, scope, stratified = measurer.design, measurer.scope, StratifiedTest(measurer, candidate)
    first = next((name for _, name in measures if name is not None), None)
    # A level that shows only its size still counts among the others, unless it is all of them.
    rows = measurer.bootstrap.rows[:, 0]
    is_hidden = measurer.reduced.withheld(scope)
    is_hidden |= [is_withheld(rest, design.table_rows) for rest in rows.sum() - rows]
    for (form, threshold), measure in measures.items():
        weakness = design.task.roles.weak_slice.get(form.metric.id)
        if not weakness or form.named or threshold not in (None, first):
            continue
        whole = measure.with_every_level or measure
        others, p = _share_test(whole) if threshold else _auc_test(whole, design.z)
        p = np.where(is_hidden, np.nan, p)
        if not np.isfinite(p).any():
            continue
        # Both must hold, so the larger p counts: an intersection–union test.
        p_of_gap, p = p, np.maximum(p, stratified.p_value(weakness))
        for at in np.flatnonzero(np.isfinite(p)):
            figures = measure.value[at, 0], others[at], round(measure.n[at, 0]), p[at]
            who = design.candidates[candidate]
            yield LevelTest(
                who, scope.name, scope.levels[at], measure.metric, *figures, p_of_gap[at]
            )


def _weak_levels(who: Candidate, tests: list[LevelTest], alpha: float) -> list[LevelTest]:
    """The levels that are worse after Bonferroni's correction for all the tests.

    Each comes once, with the metric on which it loses most rows, and the costliest first.
    """

    def cost(test: LevelTest) -> tuple[bool, float]:
        return test.metric.needs_threshold, abs(test.value - test.others) * test.rows

    weak = [t for t in tests if t.candidate is who and t.matters]
    weak = [t for t in weak if bonferroni(t.p, len(tests)) < alpha]
    worst = {(t.slice, t.level): t for t in sorted(weak, key=cost)}
    return sorted(worst.values(), key=cost, reverse=True)


def weak_slice(who: Candidate, tests: list[LevelTest], alpha: float) -> Iterator[Result]:
    """A candidate's result and weak levels. `tests` are those of every candidate, as one family."""
    if not any(test.candidate is who for test in tests):
        yield WEAK_SLICE.skipped("No two levels can be compared.", who)
        return
    if not (weak := _weak_levels(who, tests, alpha)):
        yield WEAK_SLICE.clear(who)
        return
    first, *rest = weak[:_LEVELS_NAMED]
    # Every level of a column can be weak, each on another metric, so the metric is named.
    others = [
        f"{x.metric.name_in_list} is worse where {numbers.condition(x.slice, x.level)}"
        for x in rest
    ]
    also = f" Also, {', and '.join(others)}." if others else ""
    if weak[_LEVELS_NAMED:]:
        also += f" Of {len(weak):,} weak levels, these cost the most rows."
    here, elsewhere = first.metric.side_by_side(first.value, first.others)
    yield WEAK_SLICE.raised(
        who,
        severity="warning",
        message=f"{who.who.label} does worse where {numbers.condition(first.slice, first.level)}: "
        f"{first.metric.name_in_list} is {here} on "
        f"{numbers.counted(first.rows, first.metric.counted_over)}, "
        f"against {elsewhere} elsewhere.{also}",
        advice="Decide whether the model may be used for these rows, and whether they need a "
        f"cutoff of their own. The test allows for the {len(tests):,} comparisons made.",
    )
    yield Records(weak_levels=[each.record for each in weak])


def worst_levels(who: Candidate, tests: list[LevelTest]) -> list[WorstLevel]:
    """A candidate's significantly worse levels, widest gap first, or else the one nearest to that.

    Unlike `weak-slice`, this counts a level whose scores account for its gap, since a model that
    finds nobody in a group has still failed that group.
    """
    behind = [t for t in tests if t.candidate is who and t.shortfall > 1e-9]
    behind.sort(key=lambda t: (not t.metric.needs_threshold, -round(t.shortfall, 9)))
    significant = [
        t
        for t in behind
        if t.matters and bonferroni(t.p_of_gap, len(tests)) < false_alarms.WORST_LEVEL
    ]
    nearest = sorted(behind, key=lambda t: (not t.metric.needs_threshold, round(t.p_of_gap, 9)))
    by_level = grouped(significant or nearest[:1], lambda t: (t.slice, t.level))
    return [
        WorstLevel(**dict(own[0].record), significant=bool(significant))
        for own in by_level.values()
    ]


def _errors(metric: Metric, share: Floats) -> Floats:
    return 1 - share if metric.better == "higher" else share


def _mean_of_others(value: Floats, weight: Floats) -> Floats:
    weight = np.where(np.isfinite(value), weight, 0)
    sums = np.nan_to_num(value) * weight
    return divide(sums.sum() - sums, weight.sum() - weight)


def _share_test(measure: Measure) -> tuple[Floats, Floats]:
    """The other levels' proportion, and Fisher's one-sided test on the effective rows."""
    assert measure.effective_rows is not None and measure.denominator is not None
    value, weight = measure.value[:, 0], measure.denominator[:, 0]
    others = _mean_of_others(value, weight)
    rows = np.nan_to_num(measure.effective_rows / np.square(measure.stretch))[:, 0]
    # Effective rows do not add: a few heavy rows make the others' mean as noisy as they are.
    noise = np.nan_to_num(divide(weight**2, rows))
    rest = kish(weight.sum() - weight, noise.sum() - noise)
    rest = np.minimum(np.nan_to_num(rest), rows.sum() - rows)
    errors, other_errors = _errors(measure.metric, value), _errors(measure.metric, others)
    return others, fisher(errors, rows, other_errors, rest)


def _auc_test(measure: Measure, z: float) -> tuple[Floats, Floats]:
    """A level's ROC AUC against the mean of the others', with errors read off the intervals."""
    value, rows = measure.value[:, 0], np.where(np.isfinite(measure.value), measure.n, 0)[:, 0]
    low, high = (bound[:, 0] for bound in measure.ends(FAR_TAIL_Z / z))
    others = _mean_of_others(value, rows)
    spread = np.nan_to_num(rows * (value - low)) ** 2
    reach = divide(np.sqrt(spread.sum() - spread), rows.sum() - rows)
    own = map(Interval, value, low, high)
    rest = map(Interval, others, others - reach, others + reach)
    pairs = zip(own, rest, strict=True)
    return others, np.array([p_value_of_lower(a, b, FAR_TAIL_Z) for a, b in pairs])
