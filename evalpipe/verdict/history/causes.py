"""Whether a figure moved because the model did, or because the mix of rows did."""

from collections.abc import Callable, Iterator

import numpy as np

from evalpipe.compare import false_alarms
from evalpipe.compare.decomposition import kitagawa
from evalpipe.compare.differences import p_value_of_lower
from evalpipe.compare.multiplicity import bonferroni, bonferroni_z
from evalpipe.intervals.spread import critical_z
from evalpipe.metrics import Catalogue, groups
from evalpipe.metrics.formula import COUNTS
from evalpipe.results.document import Document
from evalpipe.results.figures import Estimate
from evalpipe.results.lookup import Lookup, look_in
from evalpipe.results.monitoring import MixSplit
from evalpipe.results.record import Keyed

_METRICS = Catalogue()

Value = Callable[[str], float | None]


def is_by_prevalence(metric: str, before: Value, after: Value) -> bool:
    """Whether most of the change is what the classes' new shares alone would give."""
    was, now = before(metric), after(metric)
    if metric not in groups.MOVED_BY_PREVALENCE or was is None or now is None:
        return False
    (recall, specificity), share = map(before, groups.OF_ONE_CLASS_EACH), after("prevalence")
    formula = _METRICS[metric].formula
    if formula and recall is not None and specificity is not None and share is not None:
        counts = (
            share * recall,
            (1 - share) * (1 - specificity),
            share * (1 - recall),
            (1 - share) * specificity,
        )
        return bool(abs(now - formula(dict(zip(COUNTS, counts, strict=True)))) < abs(now - was) / 2)
    steady = before("balanced_accuracy"), after("balanced_accuracy")
    return (
        steady[0] is not None
        and steady[1] is not None
        and abs(steady[1] - steady[0]) < abs(now - was) / 4
    )


def mix_splits(
    earlier: Document,
    later: Document,
    who: Keyed,
    metrics: list[str],
    restated: Lookup | None = None,
) -> Iterator[MixSplit]:
    """Each proportion's change, split by each slice. Weighted denominators are not stored.

    `who` may be a threshold. `restated` has the earlier figures under the later run's names.
    """
    if earlier.dataset.is_weighted or later.dataset.is_weighted:
        return
    then, now = restated or look_in(earlier), look_in(later)
    shares = [id for id in metrics if id in _METRICS and _METRICS[id].proportion]
    critical = bonferroni_z(false_alarms.CHANGE_WITHIN_LEVELS / 2, len(shares) * len(later.slices))
    z = critical_z(later.confidence)
    for each in later.slices:
        had = [level for x in earlier.slices if x.name == each.name for level in x.levels]
        names = dict.fromkeys([*each.levels, *had])
        for id in shares:
            found = (
                (x.get(id, who, within=(each.name, level)) for x in (then, now)) for level in names
            )
            levels = [
                [(each.n, each.value, _standard_error(each, z)) for each in (was, own)]
                for was, own in found
                if was and own and was.n and own.n and None not in (was.value, own.value)
            ]
            before, after = (x.get(id, who) for x in (then, now))
            if len(names) < 2 or not (levels and before and after and before.n and after.n):
                continue
            sizes, rates, errors = np.moveaxis(np.array(levels, dtype=float), 2, 0)
            if (sizes.sum(axis=0) < np.array([before.n, after.n]) / 2).all():
                continue  # the levels that both runs have say little of either
            mix, rate, error = kitagawa(sizes, rates, errors)
            if len(levels) < len(names):  # a level that came or went is a change of the mix
                mix = (after.value or 0) - (before.value or 0) - rate
            yield MixSplit(
                **who.who._asdict(),
                metric=id,
                threshold=after.threshold,
                slice=each.name,
                mix=mix,
                rate=rate,
                rate_low=rate - z * error,
                rate_high=rate + z * error,
                rate_moved=abs(rate) > critical * error,
            )


def only_level_that_fell(
    earlier: Document, later: Document, who: Keyed, metric: str
) -> tuple[str, str] | None:
    """A slice and its level, if that fell significantly, and by over twice as much as any other."""
    then, now, z = look_in(earlier), look_in(later), critical_z(later.confidence)
    for each in later.slices:
        falls = []
        for level in each.levels:
            was, own = (x.interval(metric, who, (each.name, level)) for x in (then, now))
            if was and own:
                p = bonferroni(p_value_of_lower(own, was, z), len(each.levels) * len(later.slices))
                falls.append((was.value - own.value, level, p))
        fell = [x for x in falls if x[2] < false_alarms.CHANGE_WITHIN_LEVELS]
        if len(fell) == 1 < len(falls) and fell[0][0] > 2 * sorted(falls)[-2][0]:
            return each.name, fell[0][1]
    return None


def _standard_error(estimate: Estimate, z: float) -> float:
    """From the interval, which unlike `se` is not 0 for a share of 0 or 1."""
    return ((estimate.high or 0) - (estimate.low or 0)) / 2 / z


def hides_a_change_of_mix(split: MixSplit) -> bool:
    """Whether the mix of levels moved the figure enough for the total alone to mislead."""
    return abs(split.mix) > max(abs(split.rate) / 2, split.rate_high - split.rate)


def in_words(split: MixSplit) -> str:
    """One sentence that gives both parts of a change."""
    metric, way = _METRICS[split.metric], "fell" if split.rate < 0 else "rose"
    rate, mix = (metric.spoken_gap(abs(each), 3) for each in (split.rate, split.mix))
    within = f"{way} by {rate}" if split.rate_moved else "did not move significantly"
    return (
        f"Within the levels of {split.slice}, {metric.name_in_list} {within}; the mix of levels "
        f"{'took off' if split.mix < 0 else 'added'} {mix}."
    )
