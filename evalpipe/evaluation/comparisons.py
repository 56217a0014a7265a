"""Paired differences between candidates, with Holm's adjustment."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, stdtr

from evalpipe.evaluation.bootstrap import Bootstrap
from evalpipe.evaluation.bucket_sums import Pair
from evalpipe.evaluation.design import Scope
from evalpipe.evaluation.intervals import spread, t_over_z
from evalpipe.evaluation.measure import Measure
from evalpipe.evaluation.measuring import Measures
from evalpipe.evaluation.pairs import paired_threshold
from evalpipe.evaluation.passes import Reduced
from evalpipe.evaluation.records import column, places
from evalpipe.metrics import Catalogue
from evalpipe.metrics.sweep import Floats, divide
from evalpipe.results.document import Comparison, Outcome

_NO_ERROR = 1e-12


@dataclass(frozen=True)
class _Test:
    method: str
    se: Floats
    degrees: Floats | float = np.inf
    p: Floats | None = None  # where it does not follow from the error


def compare(
    reduced: Reduced,
    scope: Scope,
    bootstrap: Bootstrap,
    pair: Pair,
    mine: Measures,
    theirs: Measures,
    wanted: Collection[tuple[str, bool]] | None,
) -> Iterator[Comparison]:
    """Model minus baseline. `wanted` limits it to these metrics, each overall or by class."""
    design = reduced.design
    candidate, baseline = (design.candidates[index] for index in pair)
    met = {
        decision.name: counterpart.name
        for decision in reduced.decisions[pair[0]]
        if (counterpart := paired_threshold(decision, reduced.decisions[pair[1]]))
    }
    for (id, threshold, by_class), one in mine.items():
        other = theirs.get((id, met.get(threshold or "", threshold), by_class))
        if not other or not _comparable(one, other) or (wanted and (id, by_class) not in wanted):
            continue
        difference = _difference(one, other)
        test = _test(reduced, scope, bootstrap, pair, one, other)
        reach = design.z * t_over_z(test.degrees, design.confidence) * test.se
        p = test.p
        if p is None:
            p = 2 * stdtr(test.degrees, -np.abs(difference) / np.maximum(test.se, _NO_ERROR))
        span = one.metric.range[1] - one.metric.range[0]
        ends = np.maximum(difference - reach, -span), np.minimum(difference + reach, span)
        figures = difference, test.se + 0 * difference, *ends, p
        for keys, value, se, low, high, chance in zip(
            places(one, scope, candidate), *map(column, figures), strict=True
        ):
            yield Comparison(
                **keys,
                baseline_model=baseline.model,
                baseline_resampling=baseline.resampling,
                difference=value,
                se=se,
                low=low,
                high=high,
                p=chance,
                method=None if chance is None else test.method,
            )


def _difference(one: Measure, other: Measure) -> Floats:
    difference = one.value - other.value
    if one.metric.averages and one.metric.averages[0] == "precision":
        # A model would gain by never predicting a hard class, which its average then leaves out.
        for place in one.notes.keys() | other.notes.keys():
            if one.notes.get(place) != other.notes.get(place):
                difference[place] = np.nan
    return difference


def _comparable(one: Measure, other: Measure) -> bool:
    if one.replicates is None or other.replicates is None:
        return False
    # Net benefit at two cutoffs prices errors in two ways, so the difference would mean nothing.
    priced = one.metric.formula and "cutoff" in one.metric.formula.settings
    return not (priced and one.threshold and other.threshold) or (
        one.threshold.cutoff == other.threshold.cutoff
    )


def _test(
    reduced: Reduced, scope: Scope, bootstrap: Bootstrap, pair: Pair, one: Measure, other: Measure
) -> _Test:
    design, sums, id = reduced.design, reduced.sums, one.metric.id
    if scope.role == "all" and one.metric.interval == "delong" and ("delong", *pair) in sums:
        rows = reduced.tallies[design.rankings_of(pair[0])[0], scope].weight[0].sum(axis=0)
        least, most = one.metric.range
        se = np.sqrt(divide(sums["delong", *pair], rows * (rows - 1)).sum()) * (most - least)
        if se > _NO_ERROR:
            return _Test("DeLong, paired", np.full_like(one.value, se))
    if scope.role == "all" and id in ("accuracy", "error_rate") and one.threshold:
        discordant = sums.get(("mcnemar", *pair, one.threshold.name))
        if discordant is not None:
            return _mcnemar(discordant[0], discordant[1], design.rows)
    assert one.replicates is not None and other.replicates is not None
    se = spread(one.replicates - other.replicates) * bootstrap.inflation
    if one.fold_values is not None and other.fold_values is not None:
        differences = one.fold_values - other.fold_values
        # A fold in which the metric is undefined is no evidence.
        folds = np.isfinite(differences).sum(axis=0) / design.repeats
        error = spread(differences) * np.sqrt(divide(1, folds) + design.test_to_train)
        # Folds that all agree do not make a difference certain.
        measured = error > _NO_ERROR
        se = np.where(measured, error, se * np.sqrt(design.fold_inflation))
        degrees = np.where(measured, np.maximum(folds - 1, 1), design.folds - 1)
        return _Test("Nadeau–Bengio corrected t-test", se, degrees)
    method = "paired Bayesian bootstrap" + (" over groups" if design.grouped else "")
    method += ", widened for cross-validation" if design.folds > 1 else ""
    return _Test(method, se * np.sqrt(design.fold_inflation), bootstrap.degrees)


def _mcnemar(only_one_right: int, only_other_right: int, rows: int) -> _Test:
    """The exact test, and the error of Agresti and Min (2005), doi:10.1002/sim.1781."""
    fewer, more = sorted((only_one_right, only_other_right))
    p = min(1.0, 2 * betainc(more, fewer + 1, 0.5)) if more else 1.0
    se = np.sqrt(fewer + more + 1 - (more - fewer) ** 2 / (rows + 2)) / (rows + 2)
    return _Test("McNemar, exact", np.array([[se]]), p=np.array([[p]]))


def holm(p: Floats) -> Floats:
    """Holm's step-down adjustment (1979), Scandinavian Journal of Statistics 6.

    >>> holm(np.array([0.01, 0.04, 0.03])).tolist()
    [0.03, 0.06, 0.06]
    """
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def adjusted(
    comparisons: list[Comparison], catalogue: Catalogue, confidence: float
) -> list[Comparison]:
    """With adjusted p and outcome. A family is one metric, threshold, baseline and slice."""
    families: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for position, c in enumerate(comparisons):
        if c.p is not None:
            baseline = c.baseline_model, c.baseline_resampling
            families[c.metric, c.threshold, baseline, c.slice, c.class_ is None].append(position)
    result = list(comparisons)
    for members in families.values():
        family = holm(np.array([comparisons[position].p for position in members]))
        for position, p in zip(members, family.tolist(), strict=True):
            comparison = comparisons[position]
            better = catalogue[comparison.metric].better
            outcome: Outcome | None = "cannot tell apart" if better else None
            if better and p < 1 - confidence:
                higher = (comparison.difference or 0) > 0
                outcome = "better" if higher == (better == "higher") else "worse"
            result[position] = comparison.model_copy(update={"p_adjusted": p, "outcome": outcome})
    return result
