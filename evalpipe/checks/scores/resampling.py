"""What resampling did to the probabilities, and whether moving the cutoff would do as well."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evalpipe import numbers
from evalpipe.checks.check import Check, Code, Need, Result
from evalpipe.checks.needs import CUTOFFS, SCORES
from evalpipe.checks.scores.calibration import FAIR_INTERCEPT
from evalpipe.measure.estimate.cutoffs import AlongCutoffs
from evalpipe.measure.estimate.records import estimates
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.reduce.tally import POS
from evalpipe.results.document import Candidate
from evalpipe.results.figures import Estimate
from evalpipe.results.lookup import Lookup, of
from evalpipe.results.statistics import Records
from evalpipe.tasks.wording import how_far_off

DISTORTED = Code("resampling-hurts-calibration", "resampling that distorts the probabilities")


def _at_matched_recall(evaluation: Evaluation, along: AlongCutoffs) -> Iterator[Estimate]:
    """The plain model at the cutoff whose recall is nearest to each resampled candidate's."""
    lookup, design, found = evaluation.lookup, evaluation.design, along.weight[:, POS].cumsum()
    for other in design.candidates:
        first = next(iter(of(other, lookup.thresholds)), None)
        resampled = other.model == along.candidate.model and other.resampling_method != "none"
        if resampled and first and (recall := lookup.value("recall", first)) is not None:
            # Of two cutoffs that are equally near, the one with the higher recall is taken.
            at = np.abs(found / found[-1] - recall - 1e-9).argmin(keepdims=True)
            moved = first.model_copy(update={"cutoff": float(along.cutoffs[at[0]])})
            counted = replace(along.at(at), threshold=moved)
            metrics = [evaluation.catalogue[id] for id in evaluation.task.roles.along_curves]
            measures = [along.measure(counted, metric) for metric in metrics]
            yield from estimates(measures, other.who, design.overall, design)


def _how_far_off(lookup: Lookup, who: Candidate, intercept: float) -> str:
    if ratio := lookup.value("oe_ratio", who):
        return how_far_off(1, ratio)
    return "too high" if intercept < 0 else "too low"


def _hurts_calibration(lookup: Lookup, model: str) -> Result:
    plain = lookup.unresampled(model)
    before = lookup.interval("calibration_intercept", plain) if plain else None
    resampled = [
        (who, after)
        for who in lookup.candidates
        if who.model == model and who is not plain
        if (after := lookup.interval("calibration_intercept", who))
    ]
    if not (before and resampled):
        return DISTORTED.skipped("It needs probabilities both with resampling and without.", model)
    shifted = [
        f"{_how_far_off(lookup, who, after.value)} with {who.resampling}"
        for who, after in resampled
        if max(after.low, -after.high) > max(FAIR_INTERCEPT, abs(before.value))
    ]
    if not shifted:
        return DISTORTED.clear(model)
    return DISTORTED.raised(
        model,
        severity="warning",
        message=f"Resampling distorts the probabilities of {model}: on average they are "
        f"{numbers.listed(shifted, len(shifted))}.",
        advice="Train without resampling and move the threshold, or add `calibrate`.",
    )


def _run(evaluation: Evaluation) -> Iterator[Result]:
    for along in evaluation.along_cutoffs:
        if along.candidate.resampling_method == "none":
            yield Records(moved_thresholds=list(_at_matched_recall(evaluation, along)))
    for model in evaluation.lookup.models:
        yield _hurts_calibration(evaluation.lookup, model)


_RESAMPLED = Need[Evaluation](
    "resampling",
    lambda e: any(each.resampling_method != "none" for each in e.design.candidates),
    "No model was trained with resampling.",
)
CHECK = Check("resampling", _run, [_RESAMPLED, CUTOFFS, SCORES], [DISTORTED], ["moved_thresholds"])
