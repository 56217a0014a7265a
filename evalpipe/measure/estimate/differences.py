"""Paired differences between candidates, with Holm's adjustment."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betainc, stdtr

from evalpipe.compare.multiplicity import holm
from evalpipe.intervals.skewed import Spread
from evalpipe.intervals.spread import deviation, percentiles, t_over_z
from evalpipe.measure.decisions.pairs import paired_threshold
from evalpipe.measure.design import Design
from evalpipe.measure.estimate.candidate import Measurer
from evalpipe.measure.estimate.measure import Measure, Measures
from evalpipe.measure.estimate.periods import WIDENED, ByPeriod
from evalpipe.measure.estimate.records import column, keys
from evalpipe.measure.plan import Pair
from evalpipe.metrics import Catalogue
from evalpipe.metrics.arrays import Floats, Mask, divide
from evalpipe.metrics.engine import Form
from evalpipe.results.figures import Comparison, Outcome
from evalpipe.results.lookup import Lookup

_NO_ERROR = 1e-12


@dataclass(frozen=True)
class _PairedTest:
    method: str
    se: Floats
    degrees: Floats | float = np.inf
    p: Floats | None = None  # where it does not follow from the error
    arms: tuple[Floats | float, Floats | float] = (1.0, 1.0)  # below and above, of the usual reach


def compare(
    measurer: Measurer,
    pair: Pair,
    mine: Measures,
    theirs: Measures,
    wanted: Collection[Form],
    by_period: ByPeriod | None,
) -> Iterator[Comparison]:
    """The first of the pair minus the second, for the wanted forms."""
    design, decisions = measurer.design, measurer.reduced.decisions_of
    candidate, baseline = (design.candidates[index] for index in pair)
    counterparts: dict[str | None, str] = {
        decision.record.name: counterpart.record.name
        for decision in decisions(pair[0])
        if (counterpart := paired_threshold(decision, decisions(pair[1])))
    }
    for (form, threshold), one in mine.items():
        other = theirs.get((form, counterparts.get(threshold, threshold)))
        if not other or form not in wanted or not _comparable(one, other):
            continue
        difference = _difference(one, other)
        test, centre = _sharper_test(measurer, pair, one, other)
        if by_period and ((factor := by_period.widening_of_difference(pair, one, other)) > 1).any():
            test = replace(test, method=test.method + WIDENED, se=test.se * factor, p=None)
        allowance = np.maximum(one.possible_bias, other.possible_bias) / design.z
        test = replace(test, se=test.se + allowance)
        reach = design.z * t_over_z(test.degrees, design.confidence) * test.se
        p, (below, above) = test.p, test.arms
        if p is None:
            error = test.se * np.where(centre > 0, below, above)
            p = 2 * stdtr(test.degrees, -np.abs(centre) / np.maximum(error, _NO_ERROR))
        low, high = centre - reach * below, centre + reach * above
        p = np.where(_hangs_on_missing_values(one, other, low, high), np.nan, p)
        span = one.metric.range[1] - one.metric.range[0]
        ends = np.maximum(low, -span), np.minimum(high, span)
        figures = difference, test.se + 0 * difference, *ends, p
        places = keys(one, candidate.who, measurer.scope, design)
        for key, value, se, least, most, chance in zip(places, *map(column, figures), strict=True):
            yield Comparison(
                **key._asdict(),
                baseline_model=baseline.model,
                baseline_resampling=baseline.resampling,
                difference=value,
                se=se,
                low=least,
                high=most,
                p=chance,
                method=None if chance is None and least is None else test.method,
            )


def _difference(one: Measure, other: Measure) -> Floats:
    difference, base = one.value - other.value, one.metric.base
    if base and base.needs_a_prediction:
        # A model would gain by never predicting a hard class, which its average then leaves out.
        difference[np.any(one.averaged_over != other.averaged_over, axis=1)] = np.nan
    return difference


def _hangs_on_missing_values(one: Measure, other: Measure, low: Floats, high: Floats) -> Mask:
    """Whether the interval of a difference leaves out 0 only as long as they are ignored."""
    if one.if_missing is None or other.if_missing is None:
        return np.zeros(low.shape, bool)
    (fall, rise), (their_fall, their_rise) = one.if_missing, other.if_missing
    stands = (low + fall - their_rise > 0) | (high + rise - their_fall < 0)
    return np.asarray(((low > 0) | (high < 0)) & ~stands)


def _comparable(one: Measure, other: Measure) -> bool:
    if one.replicates is None or other.replicates is None:
        return False
    # Net benefit at two cutoffs prices errors in two ways, so the difference would mean nothing.
    cutoffs = {each.threshold and each.threshold.cutoff for each in (one, other)}
    return not one.metric.priced_by_cutoff or len(cutoffs) == 1


def _sharper_test(
    measurer: Measurer, pair: Pair, one: Measure, other: Measure
) -> tuple[_PairedTest, Floats]:
    """The test, and the difference that it is about.

    A judge's weight is tuned for each model's figure, and may blur their difference. The test on
    human labels alone then stands, as long as its interval holds the reported difference.
    """
    test, difference = _test(measurer, pair, one, other), _difference(one, other)
    if not (one.proxied and other.proxied and (one.uses_proxy or other.uses_proxy)):
        return test, difference
    humans = one.proxied.human, other.proxied.human
    alone, centre = _test(measurer, pair, *humans), _difference(*humans)
    stands = (alone.se < test.se) & (np.abs(difference - centre) < measurer.design.z * alone.se)
    if stands.all():
        return replace(alone, method=f"{alone.method}, human labels alone"), centre
    se = np.where(stands, alone.se, test.se)
    return replace(test, se=se), np.where(stands, centre, difference)


def _test(measurer: Measurer, pair: Pair, one: Measure, other: Measure) -> _PairedTest:
    design, reduced, bootstrap = measurer.design, measurer.reduced, measurer.bootstrap
    overall, metric = measurer.scope.role == "all", one.metric
    uses_proxy = one.uses_proxy or other.uses_proxy
    if metric.measure:
        return _of_values(one, other, design)
    if overall and metric.interval == "delong" and pair in reduced.placement_gaps:
        tally = reduced.tallies[design.rankings_of(pair[0])[0]][design.overall]
        rows = np.array([side.sum() for side in tally.weight[0].T])
        variance = divide(reduced.placement_gaps[pair], rows * (rows - 1)).sum()
        if (se := np.sqrt(variance) * (metric.range[1] - metric.range[0])) > _NO_ERROR:
            return _PairedTest("DeLong, paired", np.full_like(one.value, se))
    discordant = reduced.disagreements.get((pair, one.threshold_name or ""))
    is_counted = overall and metric.paired_test == "mcnemar" and not uses_proxy
    if is_counted and discordant is not None and not discordant[2]:
        return _mcnemar(discordant[0], discordant[1], design.rows)
    assert one.replicates is not None and other.replicates is not None
    se = deviation(one.replicates - other.replicates) * bootstrap.inflation
    if one.fold_values is not None and other.fold_values is not None:
        differences = one.fold_values - other.fold_values
        # A fold in which the metric is undefined is no evidence.
        folds = np.isfinite(differences).sum(axis=0)
        error = deviation(differences) * np.sqrt(divide(1, folds) + design.test_to_train)
        # Folds that all agree give an error of 0, so the bootstrap's error stands in.
        measured = error > _NO_ERROR
        se = np.where(measured, error, se * np.sqrt(design.fold_inflation))
        degrees = np.where(measured, np.maximum(folds - 1, 1), design.folds - 1)
        return _PairedTest("Nadeau–Bengio corrected t-test", se, degrees)
    method = "paired Bayesian bootstrap" + (" over groups" if design.grouped else "")
    method += ", prediction-powered" if uses_proxy else ""
    method += ", widened for cross-validation" if design.folds > 1 else ""
    return _PairedTest(method, se * np.sqrt(design.fold_inflation), bootstrap.degrees)


def _of_values(one: Measure, other: Measure, design: Design) -> _PairedTest:
    """A difference of skewed measures is skewed too, so its interval has unequal arms."""
    over, degrees = " over groups" if design.grouped else "", np.minimum(one.degrees, other.degrees)
    # Where either has too few rows for an interval of its own, the difference has none.
    lacking = 0 * sum((*one.ends(), *other.ends()))
    if one.influence is not None and other.influence is not None:
        spread = Spread.of(one.influence - other.influence, degrees + 1)
        critical = design.z * t_over_z(degrees, design.confidence)
        below, above = spread.arms(critical)
        method, arms = f"paired t, corrected for skew{over}", (below / critical, above / critical)
        return _PairedTest(method, spread.se + lacking, degrees, arms=arms)
    assert one.replicates is not None and other.replicates is not None
    drawn, difference = one.replicates - other.replicates, one.value - other.value
    (low, high), se = percentiles(drawn, design.confidence), deviation(drawn)
    below, above = (
        np.fmax(divide(x, design.z * se), 0.5) for x in (difference - low, high - difference)
    )
    return _PairedTest(
        f"paired Bayesian bootstrap{over}", se + lacking, degrees, arms=(below, above)
    )


def _mcnemar(only_one_right: int, only_other_right: int, rows: int) -> _PairedTest:
    """The exact test, and the error of Agresti and Min (2005), doi:10.1002/sim.1781."""
    fewer, more = sorted((only_one_right, only_other_right))
    p = min(1.0, 2 * betainc(more, fewer + 1, 0.5)) if more else 1.0
    se = np.sqrt(fewer + more + 1 - (more - fewer) ** 2 / (rows + 2)) / (rows + 2)
    return _PairedTest("McNemar, exact", np.array([[se]]), p=np.array([[p]]))


def adjusted(
    comparisons: list[Comparison], lookup: Lookup, catalogue: Catalogue, confidence: float
) -> list[Comparison]:
    """With adjusted p and outcome. A family is one metric, threshold, baseline and slice."""
    families: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for position, c in enumerate(comparisons):
        if c.p is not None:
            threshold = None if lookup.is_main(c, c.threshold) else c.threshold
            families[c.metric, threshold, c.baseline, c.slice, c.class_ is None].append(position)
    result = list(comparisons)
    for members in families.values():
        family = with_outcomes([comparisons[at] for at in members], catalogue, confidence)
        for position, comparison in zip(members, family, strict=True):
            result[position] = comparison
    return result


def with_outcomes(
    family: list[Comparison], catalogue: Catalogue, confidence: float
) -> list[Comparison]:
    """One family of tests, each with its p after Holm's adjustment and the outcome by that."""
    result, p_values = [], holm(np.array([each.p for each in family], float))
    for comparison, p in zip(family, p_values.tolist(), strict=True):
        better = catalogue[comparison.metric].better
        outcome: Outcome | None = "cannot tell apart" if better else None
        if better and p < 1 - confidence:
            higher = (comparison.difference or 0) > 0
            outcome = "better" if higher == (better == "higher") else "worse"
        result.append(comparison.model_copy(update={"p_adjusted": p, "outcome": outcome}))
    return result
