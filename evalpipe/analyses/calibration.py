"""Whether the probabilities can be taken at face value."""

from collections.abc import Iterator

import numpy as np

from evalpipe import numbers
from evalpipe.analyses.analysis import CUTOFFS, PROBABILITIES, Analysed, Analysis
from evalpipe.evaluation.estimate.cutoffs import AlongCutoffs
from evalpipe.evaluation.estimate.records import band
from evalpipe.evaluation.evaluate import Evaluation
from evalpipe.evaluation.reduce.cells import bins_at_shares
from evalpipe.metrics import Catalogue
from evalpipe.metrics.arrays import Floats, Integers, divide
from evalpipe.results.document import Calibration, Finding
from evalpipe.results.lookup import Lookup

FAIR_INTERCEPT = 0.2
FAIR_SLOPE = (0.8, 1.25)
_HISTOGRAM_BARS = 20
_ROWS_PER_BIN = 30
_SLIVER = 1 / 3  # of a full bin


def _without_slivers(ends: Integers, weight: Floats, bins: int) -> Integers:
    """Tied scores can leave a bin very few rows, which would draw a spike. It joins the next."""
    share, kept = weight.cumsum() / weight.sum(), [ends[0]]
    for end in ends[1:-1]:
        if min(share[end] - share[kept[-1]], 1 - share[end]) >= _SLIVER / bins:
            kept.append(end)
    return np.array([*kept, ends[-1]])


def _reliability(along: AlongCutoffs, catalogue: Catalogue) -> Calibration:
    """Bins of about equal size, from the lowest probabilities to the highest."""
    added, rows = along.weight.sum(axis=1), along.design.rows
    count = int(np.clip(rows // _ROWS_PER_BIN, 3, 10))
    ends = _without_slivers(np.unique(np.r_[0, bins_at_shares(added, count)]), added, count)
    inside = along.between(ends)
    weight = inside.bootstrap.total[:, 0]
    bar = np.minimum(along.edges * _HISTOGRAM_BARS + 1e-9, _HISTOGRAM_BARS - 1).astype(int)
    neg, pos = (
        np.nan_to_num(divide(np.bincount(bar.clip(0), side, _HISTOGRAM_BARS), side.sum()))
        for side in along.weight.T
    )
    return Calibration(
        **along.candidate.who._asdict(),
        predicted=(np.diff(along.score_sum[ends])[::-1] / weight).tolist(),
        observed=band(along.measure(inside, catalogue["prevalence"])),
        rows=(weight / weight.sum() * rows).round().astype(int).tolist(),
        positive_histogram=pos.tolist(),
        negative_histogram=neg.tolist(),
    )


def _miscalibrated(lookup: Lookup) -> Iterator[Finding]:
    for who in (lookup.unresampled(first.model) or first for first in lookup.leaders):
        faults = {}
        intercept = lookup.interval("calibration_intercept", who)
        if intercept and max(intercept.low, -intercept.high) > FAIR_INTERCEPT:
            side = "low" if intercept.low > 0 else "high"
            faults[side] = f"the intercept is {numbers.estimate(intercept)}, and 0 is ideal"
        slope, auc = lookup.interval("calibration_slope", who), lookup.interval("roc_auc", who)
        # A model with no skill has a slope of about 0, and another finding already covers it.
        ranks = auc and auc.low > 0.5
        if slope and ranks and (slope.high < FAIR_SLOPE[0] or slope.low > FAIR_SLOPE[1]):
            side = "extreme" if slope.high < 1 else "timid"
            faults[side] = f"the slope is {numbers.estimate(slope)}, and 1 is ideal"
        if faults:
            yield Finding(
                code="miscalibrated",
                severity="warning",
                model=who.model,
                message=f"The probabilities of {who.in_words} are too {' and too '.join(faults)}: "
                f"{'; '.join(faults.values())}.",
                advice="Do not read them as risks until they are recalibrated"
                + (" (`calibrate`)." if who.kind == "trained" else " on other rows.")
                + " Ranking metrics are not affected.",
            )


def _run(evaluation: Evaluation) -> Analysed:
    risks = [along for along in evaluation.along_cutoffs if along.ranking.probability]
    return Analysed(
        calibration=[_reliability(along, evaluation.catalogue) for along in risks],
        findings=list(_miscalibrated(evaluation.lookup)),
    )


ANALYSIS = Analysis("calibration", _run, [CUTOFFS, PROBABILITIES])
