"""Accuracy against the share answered, as the cutoff on confidence falls."""

from collections.abc import Iterator

import numpy as np

from evalpipe.checks.check import Check, Need, Result
from evalpipe.intervals.effective_size import effective_sample_ratio, kish
from evalpipe.intervals.proportion import wilson
from evalpipe.measure.estimate.records import column
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.reduce.cells import bins_at_shares
from evalpipe.measure.reduce.confidence import EDGES, ByConfidence
from evalpipe.metrics.arrays import Floats, divide
from evalpipe.results.curves import Band, ConfidenceCurve
from evalpipe.results.statistics import Records

_STEPS = 50
_ROUND_CUTOFFS = (0.01, 0.02, 0.05, *(k / 10 for k in range(1, 10)), 0.95, 0.99, 0.999)


def _curve(evaluation: Evaluation, candidate: int, sums: ByConfidence) -> ConfidenceCurve:
    """Both shares at each cutoff, with Wilson intervals on Kish's effective sample size."""
    design, weight, squares = evaluation.design, sums.weight.sum(0), sums.squares.sum((0, 2))
    by_bin = weight.sum(axis=1)
    kept = np.r_[
        bins_at_shares(by_bin[:-1], _STEPS), np.flatnonzero(np.isin(EDGES, _ROUND_CUTOFFS))
    ]
    kept = np.unique(np.r_[kept, np.flatnonzero(by_bin[:-1])[-1:]])
    answered, right = by_bin.cumsum()[kept], weight[:, 1].cumsum()[kept]
    # Each group counts as one row, and a row once, however often it was tested.
    ratio = effective_sample_ratio(design.units, design.rows)
    ratio /= design.repeats * design.rows_per_item
    ratio /= design.shared_rows**2 if design.folds > 1 else 1

    def band(part: Floats, whole: Floats, squares: Floats) -> Band:
        share = divide(part, whole).clip(0, 1)
        low, high = wilson(share, kish(whole, squares) * ratio, design.z)
        return Band(value=column(share), low=column(low), high=column(high))

    return ConfidenceCurve(
        **design.candidates[candidate].who._asdict(),
        cutoff=EDGES[kept].tolist(),
        answer_rate=band(answered, by_bin.sum(), squares.sum()),
        accuracy_answered=band(right, answered, squares.cumsum()[kept]),
    )


def _run(evaluation: Evaluation) -> Iterator[Result]:
    candidates, tallies = evaluation.design.candidates, evaluation.reduced.confidence
    graded = [at for at in tallies if not candidates[at].looks_like_labels]
    yield Records(confidence_curves=[_curve(evaluation, at, tallies[at]) for at in graded])


_SURE = Need[Evaluation](
    "confidence", lambda e: e.reduced.confidence, "No model says how sure it is."
)
CHECK = Check("answering", _run, [_SURE], records=["confidence_curves"])
