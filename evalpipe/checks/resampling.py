"""What resampling did to the probabilities, and whether moving the cutoff would do as well."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evalpipe import numbers
from evalpipe.checks.analysis import CUTOFFS, SCORES, Analysed, Analysis, Need
from evalpipe.measure.estimate.cutoffs import AlongCutoffs
from evalpipe.measure.estimate.records import estimates
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.reduce.tally import POS
from evalpipe.results.figures import Estimate
from evalpipe.results.judgement import Finding
from evalpipe.results.lookup import Lookup, of

FAIR_INTERCEPT = 0.2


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


def _hurts_calibration(lookup: Lookup) -> Iterator[Finding]:
    for model in lookup.models:
        plain = lookup.unresampled(model)
        if not plain or not (before := lookup.interval("calibration_intercept", plain)):
            continue
        shifted = [
            f"{numbers.estimate(after)} with {who.resampling}"
            for who in lookup.candidates
            if who.model == model and (after := lookup.interval("calibration_intercept", who))
            if max(after.low, -after.high) > max(FAIR_INTERCEPT, abs(before.value))
        ]
        if shifted:
            yield Finding(
                code="resampling-hurts-calibration",
                severity="warning",
                model=model,
                message=f"Resampling distorts the probabilities of {model}: the calibration "
                f"intercept goes from {numbers.estimate(before)} to {', '.join(shifted)}. "
                "0 is ideal.",
                advice="Train without resampling and move the threshold, or add `calibrate`.",
            )


def _run(evaluation: Evaluation) -> Analysed:
    plain = [
        each for each in evaluation.along_cutoffs if each.candidate.resampling_method == "none"
    ]
    return Analysed(
        moved_thresholds=[x for along in plain for x in _at_matched_recall(evaluation, along)],
        findings=list(_hurts_calibration(evaluation.lookup)),
    )


_RESAMPLED = Need[Evaluation](
    "resampling",
    lambda e: any(each.resampling_method != "none" for each in e.design.candidates),
    "No model was trained with resampling.",
)
ANALYSIS = Analysis(
    "resampling", _run, [_RESAMPLED, CUTOFFS, SCORES], ["resampling-hurts-calibration"]
)
