"""Each protected group against a reference, as differences and ratios."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evalpipe import numbers
from evalpipe.checks.check import Check, Code, Result, Unmet
from evalpipe.compare import false_alarms
from evalpipe.compare.differences import Interval, difference, p_value_of_difference, ratio
from evalpipe.compare.multiplicity import holm
from evalpipe.intervals.proportion import two_sided_fisher
from evalpipe.measure.design import Scope
from evalpipe.measure.estimate.measure import Measure, Measures
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.document import Candidate
from evalpipe.results.figures import Records
from evalpipe.results.reviews import CLOSE_GAP, CLOSE_RATIO, Disparity

DISPARITY = Code("disparity", "a protected group that is treated significantly differently")
_FAR_TAIL = 3  # a corrected test depends on the interval's ends this many errors out


class Contrast(NamedTuple):
    """One group against the reference on one metric, with its unadjusted two-sided p-value."""

    record: Disparity
    p: float
    words: str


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
        own, theirs = (numbers.number(np.nan_to_num(levels[k].value), 2) for k in (at, base))
        words = f"{name} is {own} for {scope.name} “{record.level}”"
        words += f" and {theirs} for “{record.reference}”"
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
    levels = _intervals(measure, column, _FAR_TAIL / z)
    return [p_value_of_difference(each, levels[base], _FAR_TAIL) for each in levels]


def _is_close(gap: Interval, times: Interval | None) -> bool:
    """Both ways: a rare outcome has small gaps, and a common one ratios near 1, however unfair."""
    is_near = max(-gap.low, gap.high) <= CLOSE_GAP
    return (
        is_near and times is not None and CLOSE_RATIO <= times.low <= times.high <= 1 / CLOSE_RATIO
    )


def _matters(record: Disparity) -> bool:
    is_near = CLOSE_RATIO < (record.ratio or 0) < 1 / CLOSE_RATIO
    return not is_near or abs(record.difference or 0) >= CLOSE_GAP / 2


def _run(contrasts: Sequence[Contrast]) -> Iterator[Result]:
    """The records, and each candidate's result, after Holm's correction over all the contrasts."""
    if not (tested := [each for each in contrasts if each.record.outcome != "undefined"]):
        yield Records(disparities=[each.record for each in contrasts])
        yield Unmet("groups", "It takes two groups, and a cutoff under `thresholds`.")
        return
    adjusted = holm(np.array([each.p for each in tested]))
    significant = [
        each
        for each, p in zip(tested, adjusted, strict=True)
        if p < false_alarms.DISPARITY and each.record.outcome != "close" and _matters(each.record)
    ]
    for who in {each.record.who: each.record for each in tested}.values():
        own = sorted(
            (each for each in significant if each.record.who == who.who), key=lambda x: x.p
        )
        if not own:
            yield DISPARITY.clear(who)
            continue
        message = f"Under {who.model}, {own[0].words}."
        if rest := own[1:]:
            more = numbers.counted(len(rest), "more difference is", "more differences are")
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
