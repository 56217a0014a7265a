"""Each protected group against a reference, as differences and ratios."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from evalpipe import numbers
from evalpipe.checks.check import Check, Code, Result, Unmet
from evalpipe.compare import false_alarms
from evalpipe.compare.differences import (
    FAR_TAIL_Z,
    Interval,
    difference,
    p_value_of_difference,
    ratio,
)
from evalpipe.compare.multiplicity import holm
from evalpipe.intervals.proportion import two_sided_fisher
from evalpipe.measure.design import Scope
from evalpipe.measure.estimate.measure import Measure, Measures
from evalpipe.measure.estimate.records import estimates
from evalpipe.measure.evaluate import Evaluation
from evalpipe.metrics.arrays import Floats, Mask
from evalpipe.results.document import Candidate
from evalpipe.results.figures import Estimate
from evalpipe.results.levels import SliceSummary
from evalpipe.results.lookup import grouped
from evalpipe.results.privacy import FEWEST_ROWS_SHOWN
from evalpipe.results.reviews import CLOSE_GAP, CLOSE_RATIO, Disparity
from evalpipe.results.statistics import Records

DISPARITY = Code("disparity", "a protected group that is treated significantly differently")
_COLUMNS_NAMED = 3


class Contrast(NamedTuple):
    """One group against the reference on one metric, with its unadjusted two-sided p-value."""

    record: Disparity
    p: float
    words: str
    is_unasked: bool = False  # of a crossing that `fairness` does not list


def against_reference(
    evaluation: Evaluation, scope: Scope, reference: str, who: Candidate, measures: Measures
) -> Iterator[Contrast]:
    """A candidate's contrasts in one protected column, at its main threshold."""
    task = evaluation.task
    wanted = [(id, False) for id in task.roles.fairness or task.roles.slice_gaps]
    wanted += [(id, True) for id in task.roles.fairness_by_class]
    for key in wanted:
        for (form, threshold), measure in measures.items():
            if (form.metric.id, form.named) != key or measure.undefined != "these-rows":
                continue
            if not evaluation.lookup.is_main(who, threshold):
                continue
            for column in range(measure.value.shape[1]):
                about = {"slice": scope.name, "reference": reference, "metric": form.metric.id}
                about |= {"class": task.classes[column]} if form.named else {}
                known = {**who.who._asdict(), **about, "threshold": threshold}
                yield from _of_levels(measure, column, scope, known, evaluation.design.z)


def of_crossing(
    evaluation: Evaluation, scope: Scope, slices: Mapping[str, SliceSummary]
) -> tuple[list[Contrast], list[Estimate]]:
    """The contrasts between the groups of two protected columns together, and their figures."""
    slicings = evaluation.predictions.dataset.slicings
    sides = [slices[x] for each in slicings if each.name == scope.name for x in each.columns]
    measurer = evaluation.measurer(scope)
    rows = measurer.bootstrap.rows[:, 0].round()
    is_shown = _large_enough(rows.reshape([len(each.levels) for each in sides])).ravel()
    shown = {level: rows[at] for at, level in enumerate(scope.levels) if is_shown[at]}
    if len(shown) < 2:
        return [], []
    joint = " × ".join(str(each.reference) for each in sides)
    reference = joint if joint in shown else max(shown, key=shown.__getitem__)
    contrasts: list[Contrast] = []
    figures: list[Estimate] = []
    for index, who in enumerate(evaluation.design.candidates):
        if who not in evaluation.examined:
            continue
        measures = measurer.measures(index)
        every = against_reference(evaluation, scope, reference, who, measures)
        own = [x._replace(is_unasked=True) for x in every if x.record.level in shown]
        contrasts += own
        compared = {"prevalence", *(each.record.metric for each in own)}
        long_run = evaluation.for_the_long_run(index, measures).values()
        wanted = (each for each in long_run if each.metric.id in compared)
        figures += estimates(wanted, who.who, scope, evaluation.design)
    return contrasts, [each for each in figures if each.level in shown]


def _large_enough(rows: Floats) -> Mask:
    """The cells of a crossing that may be shown, by complementary suppression.

    A small cell's figures would be its column's less those of the cells beside it, so the smallest
    of those is left out too.

    >>> _large_enough(np.array([[1, 40, 90], [50, 60, 70], [80, 80, 80]])).astype(int).tolist()
    [[0, 0, 1], [0, 1, 1], [1, 1, 1]]
    """
    is_shown = rows >= FEWEST_ROWS_SHOWN
    for sizes, shown in (*zip(rows, is_shown, strict=True), *zip(rows.T, is_shown.T, strict=True)):
        if 0 < sizes[~shown].sum() < FEWEST_ROWS_SHOWN:
            shown[np.argmin(np.where(shown, sizes, np.inf))] = False
    return is_shown


def _of_levels(
    measure: Measure, column: int, scope: Scope, known: dict[str, str | None], z: float
) -> Iterator[Contrast]:
    base, name = scope.levels.index(str(known["reference"])), measure.metric.name_in_list
    name += f" of “{known['class']}”" if "class" in known else ""
    levels, p_values = _intervals(measure, column), _p_values(measure, column, base, z)
    for at in (at for at in range(scope.size) if at != base):
        gap, times = difference(levels[at], levels[base]), ratio(levels[at], levels[base])
        figures = {
            key + end: x if math.isfinite(x) and not math.isnan(gap.value) else None
            for key, found in (("difference", gap), ("ratio", times or [math.nan] * 3))
            for end, x in zip(("", "_low", "_high"), found, strict=True)
        }
        outcome = "close" if _is_close(gap, times) else "inconclusive"
        outcome = "undefined" if math.isnan(gap.value) else outcome
        record = Disparity(**known, **figures, level=scope.levels[at], outcome=outcome)
        own, theirs = measure.metric.side_by_side(
            *np.nan_to_num([levels[at].value, levels[base].value])
        )
        words = f"By {scope.name}, {name} is {own} for “{record.level}”"
        words += f" and {theirs} for “{record.reference}”."
        yield Contrast(record, float(np.nan_to_num(p_values[at], nan=1)), words)


def _intervals(measure: Measure, column: int, wider: float = 1.0) -> list[Interval]:
    table = np.stack([measure.value, *measure.ends(wider)], axis=-1)[:, column]
    return [Interval(*each) for each in table.tolist()]


def _p_values(measure: Measure, column: int, base: int, z: float) -> list[float]:
    """Each level's two-sided p-value for equality with the reference.

    A proportion has Fisher's exact test on its effective rows. Any other metric has a z-test.
    """
    if measure.effective_rows is not None:
        value, rows = measure.value[:, column], measure.effective_rows[:, column]
        other = np.full_like(value, value[base]), np.full_like(rows, rows[base])
        return list(two_sided_fisher(value, rows, *other))
    levels = _intervals(measure, column, FAR_TAIL_Z / z)
    return [p_value_of_difference(each, levels[base], FAR_TAIL_Z) for each in levels]


def _is_close(gap: Interval, times: Interval | None) -> bool:
    """Both ways: a rare outcome has small gaps, and a common one ratios near 1, however unfair."""
    is_near = max(-gap.low, gap.high) <= CLOSE_GAP
    return (
        is_near and times is not None and CLOSE_RATIO <= times.low <= times.high <= 1 / CLOSE_RATIO
    )


def _matters(record: Disparity) -> bool:
    is_near = CLOSE_RATIO < (record.ratio or 0) < 1 / CLOSE_RATIO
    return not is_near or abs(record.difference or 0) >= CLOSE_GAP / 2


def _significant(family: Sequence[Contrast], alpha: float) -> list[Contrast]:
    adjusted = holm(np.array([each.p for each in family]))
    return [
        each
        for each, p in zip(family, adjusted, strict=True)
        if p < alpha and each.record.outcome != "close" and _matters(each.record)
    ]


def _run(contrasts: Sequence[Contrast]) -> Iterator[Result]:
    """The records, and each candidate's result, after Holm's correction.

    Unasked crossings are a family of their own, so that they cost the listed columns no power.
    """
    if not (tested := [each for each in contrasts if each.record.outcome != "undefined"]):
        yield Records(disparities=[each.record for each in contrasts])
        yield Unmet("groups", "It takes two groups, and a cutoff under `thresholds`.")
        return
    significant = [
        *_significant([x for x in tested if not x.is_unasked], false_alarms.DISPARITY),
        *_significant([x for x in tested if x.is_unasked], false_alarms.DISPARITY_IN_A_CROSSING),
    ]
    for who in {each.record.who: each.record for each in tested}.values():
        own = sorted(
            (each for each in significant if each.record.who == who.who), key=lambda x: x.p
        )
        if not own:
            yield DISPARITY.clear(who)
            continue
        named = [*grouped(own, lambda each: each.record.slice).values()][:_COLUMNS_NAMED]
        message = f"{who.model} treats groups differently. {' '.join(x[0].words for x in named)}"
        if rest := len(own) - len(named):
            more = numbers.counted(rest, "more difference is", "more differences are")
            message += f" {more} significant."
        yield DISPARITY.raised(
            who,
            severity="warning",
            message=message,
            advice="Decide which kind of equality this use calls for, and gate on it. Where "
            "base rates differ, no model can have every kind.",
        )
    differing = {id(each) for each in significant}
    records = [
        each.record.model_copy(update={"outcome": "differs"} if id(each) in differing else {})
        for each in contrasts
    ]
    yield Records(disparities=records)


# The check of slices runs this one, so that each level is measured once.
CHECK = Check("fairness", _run, codes=[DISPARITY], records=["disparities"])
