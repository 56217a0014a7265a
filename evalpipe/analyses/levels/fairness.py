"""Each protected group against a reference, as differences and ratios."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from evalpipe import numbers
from evalpipe.analyses.analysis import Analysed
from evalpipe.evaluation.design import Scope
from evalpipe.evaluation.estimate.measure import Measure, Measures
from evalpipe.evaluation.evaluate import Evaluation
from evalpipe.intervals.contrast import Ranged, difference, ratio
from evalpipe.intervals.multiplicity import holm
from evalpipe.intervals.proportion import fisher
from evalpipe.results.document import Candidate
from evalpipe.results.judgement import Finding, Skipped
from evalpipe.results.reviews import CLOSE_GAP, CLOSE_RATIO, Disparity

_FALSE_ALARMS = 0.035  # for all the comparisons together
_FAR_TAIL = 3  # a corrected test depends on the interval's ends this many errors out


class Contrast(NamedTuple):
    record: Disparity
    p: float
    words: str


def against_reference(
    evaluation: Evaluation, scope: Scope, reference: str, who: Candidate, measures: Measures
) -> Iterator[Contrast]:
    roles, base = evaluation.task.roles, scope.levels.index(reference)
    for id in roles.fairness or roles.slice_gaps:
        for (form, threshold), measure in measures.items():
            if form.metric.id != id or form.named or not evaluation.lookup.is_main(who, threshold):
                continue
            if measure.undefined != "these-rows":
                continue
            levels, chances = _ranges(measure), _chances(measure, base, evaluation.design.z)
            for at in (at for at in range(scope.size) if at != base):
                gap, times = difference(levels[at], levels[base]), ratio(levels[at], levels[base])
                figures = {
                    name + end: x if math.isfinite(x) and not math.isnan(gap.value) else None
                    for name, found in (("difference", gap), ("ratio", times or [math.nan] * 3))
                    for end, x in zip(("", "_low", "_high"), found, strict=True)
                }
                place = {"slice": scope.name, "level": scope.levels[at], "reference": reference}
                outcome = "close" if _is_close(gap, times) else "inconclusive"
                record = Disparity(
                    **who.who._asdict() | place | figures,
                    metric=id,
                    threshold=threshold,
                    outcome="undefined" if math.isnan(gap.value) else outcome,
                )
                own, theirs = (
                    numbers.number(np.nan_to_num(levels[k].value), 2) for k in (at, base)
                )
                words = (
                    f"{form.metric.name_in_list} is {own} for {scope.name} “{record.level}” and "
                    f"{theirs} for “{reference}”"
                )
                yield Contrast(record, float(np.nan_to_num(chances[at], nan=1)), words)


def _ranges(measure: Measure, wider: float = 1.0) -> list[Ranged]:
    return [Ranged(*each) for each in np.hstack([measure.value, *measure.ends(wider)]).tolist()]


def _chances(measure: Measure, base: int, z: float) -> list[float]:
    """Two-sided, that a level and the reference are the same."""
    if measure.effective_rows is not None:
        value, rows = measure.value[:, 0], measure.effective_rows[:, 0]
        other = np.full_like(value, value[base]), np.full_like(rows, rows[base])
        return list(2 * np.minimum(fisher(value, rows, *other), fisher(*other, value, rows)))
    levels = _ranges(measure, _FAR_TAIL / z)
    gaps = np.array([difference(each, levels[base]) for each in levels])
    arm = np.where(gaps[:, 0] > 0, gaps[:, 0] - gaps[:, 1], gaps[:, 2] - gaps[:, 0])
    return list(2 * ndtr(-_FAR_TAIL * np.abs(gaps[:, 0]) / np.maximum(arm, 1e-12)))


def _is_close(gap: Ranged, times: Ranged | None) -> bool:
    """Both ways: a rare outcome has small gaps, and a common one ratios near 1, however unfair."""
    is_near = max(-gap.low, gap.high) <= CLOSE_GAP
    return (
        is_near and times is not None and CLOSE_RATIO <= times.low <= times.high <= 1 / CLOSE_RATIO
    )


def _matters(record: Disparity) -> bool:
    is_near = CLOSE_RATIO < (record.ratio or 0) < 1 / CLOSE_RATIO
    return not is_near or abs(record.difference or 0) >= CLOSE_GAP / 2


def fairness(contrasts: Sequence[Contrast]) -> Analysed:
    if not (tested := [each for each in contrasts if each.record.outcome != "undefined"]):
        reason = "No two groups can be compared." if contrasts else "The config has no `fairness`."
        skipped = Skipped(analysis="fairness", lacks="groups", reason=reason, codes=["disparity"])
        return Analysed(disparities=[each.record for each in contrasts], skipped=[skipped])
    adjusted = holm(np.array([each.p for each in tested]))
    clear = [
        each
        for each, p in zip(tested, adjusted, strict=True)
        if p < _FALSE_ALARMS and each.record.outcome != "close" and _matters(each.record)
    ]
    findings = []
    for model in dict.fromkeys(each.record.model for each in clear):
        first, *rest = sorted((x for x in clear if x.record.model == model), key=lambda x: x.p)
        more = numbers.counted(len(rest), "more difference is", "more differences are")
        findings.append(
            Finding(
                code="disparity",
                severity="warning",
                model=model,
                message=f"Under {model}, {first.words}." + f" {more} clear." * bool(rest),
                advice="Decide which kind of equality this use calls for, and gate on it. Where "
                "base rates differ, no model can have every kind.",
            )
        )
    differing = {id(each) for each in clear}
    records = [
        each.record.model_copy(update={"outcome": "differs"} if id(each) in differing else {})
        for each in contrasts
    ]
    return Analysed(disparities=records, findings=findings)
