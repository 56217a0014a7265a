"""How far the distribution of scores has moved between two runs, from their stored curves.

The population stability index is Σ (a − b) ln(a / b) over the shares a and b of each bin, here the
earlier run's deciles. A curve holds the exact share of rows flagged at each of its cutoffs, which
include every percentile, so the later run's share at a bin edge is known to within 1% of its rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from evalpipe.metrics.arrays import Floats
from evalpipe.metrics.groups import OF_EVERY_ROW
from evalpipe.results.document import Candidate, Document
from evalpipe.results.figures import Curve
from evalpipe.results.lookup import of

_DECILES = np.arange(1, 10) / 10
_THINNED_STEP = 0.015


@dataclass(frozen=True)
class ScoreShift:
    psi: float
    p: float  # of a shift this large between two samples of one distribution


def score_shift(
    earlier: Document, was: Candidate, later: Document, now: Candidate
) -> ScoreShift | None:
    """For several classes, the shift of the class that moved most; for labels, of their shares."""
    if (was.output, was.higher) != (now.output, now.higher) or not (
        earlier.has_labels and later.has_labels
    ):
        return None
    if now.output == "label" and not later.confusions:
        before_rates, after_rates = _tag_rates(earlier, was), _tag_rates(later, now)
        binned = [(before_rates[tag], x) for tag, x in after_rates.items() if tag in before_rates]
    elif now.output == "label":
        classes = sorted({*earlier.dataset.classes, *later.dataset.classes})
        binned = [(_label_shares(earlier, was, classes), _label_shares(later, now, classes))]
    else:
        before = {curve.class_: curve for curve in of(was, earlier.curves)}
        binned = [
            _decile_shares(before[curve.class_], curve, now.higher == "positive")
            for curve in of(now, later.curves)
            if curve.class_ in before
        ]
    rows = _independent_rows(earlier), _independent_rows(later)
    shifts = [shift_between(*shares, *rows) for shares in binned]
    if not shifts:
        return None
    most = max(shifts, key=lambda shift: shift.psi)
    return ScoreShift(most.psi, min(1.0, most.p * len(shifts)))


def shift_between(
    before: Floats, after: Floats, rows_before: float, rows_after: float
) -> ScoreShift:
    """PSI of two sets of bin shares, with Pearson's test that they have one source."""
    used = before + after > 0
    before, after = before[used], after[used]
    pooled = (before * rows_before + after * rows_after) / (rows_before + rows_after)
    statistic = np.sum((after - before) ** 2 / pooled) / (1 / rows_before + 1 / rows_after)
    # An empty bin counts as half a row of the larger run, which keeps the logarithm finite.
    floor = 0.5 / max(rows_before, rows_after)
    ratio = np.maximum(after, floor) / np.maximum(before, floor)
    return ScoreShift(
        psi=float(np.sum((after - before) * np.log(ratio))),
        p=float(chdtrc(len(pooled) - 1, statistic)) if len(pooled) > 1 else 1.0,
    )


def _flagged(curve: Curve) -> Floats:
    flagged: Floats = np.add(curve.tp, curve.fp)
    return flagged / (curve.tp[0] + curve.fp[0] + curve.fn[0] + curve.tn[0])


def _decile_shares(before: Curve, after: Curve, higher_is_positive: bool) -> tuple[Floats, Floats]:
    flagged = _flagged(before)
    edges = np.unique(np.abs(flagged[:, None] - _DECILES).argmin(axis=0))
    # A heavy tie needs an edge on both sides, or a move in one direction would go unseen.
    ties = np.flatnonzero(np.diff(flagged) >= _DECILES[0])
    edges = np.unique(np.r_[edges, ties, ties + 1])
    sign = -1 if higher_is_positive else 1  # so that cutoffs rise, from strict to lenient
    wanted, cutoffs = sign * np.array(before.cutoff)[edges], sign * np.array(after.cutoff)
    # Between two cutoffs a small step is rows that were thinned out, and a large one is a tie.
    flagged_after = _flagged(after)
    reached = np.searchsorted(cutoffs, wanted, side="right")
    at_least, at_most = np.r_[0, flagged_after][reached], np.r_[flagged_after, 1][reached]
    beside_tie = at_least
    if not higher_is_positive:
        # A scorecard's cutoffs lie past its scores, so a tie may be on either side of an edge
        # within its step. The side that agrees better with the earlier run invents no drift.
        passed = ~np.isin(wanted, cutoffs) & (at_most + at_least < 2 * flagged[edges])
        beside_tie = np.where(passed, at_most, at_least)
    thinned = at_most - at_least <= _THINNED_STEP
    shares = np.where(thinned, np.interp(wanted, cutoffs, flagged_after), beside_tie)
    return _between(flagged[edges]), _between(shares)


def _between(cumulative: Floats) -> Floats:
    return np.diff(cumulative, prepend=0, append=1).round(12).clip(min=0)


def _label_shares(document: Document, candidate: Candidate, classes: list[str]) -> Floats:
    matrix = of(candidate, document.confusions)[0]
    predicted = dict(zip(document.dataset.classes, np.sum(matrix.counts, axis=0), strict=True))
    answers = np.array([*(predicted.get(name, 0.0) for name in classes), sum(matrix.unanswered)])
    return np.asarray(answers / answers.sum())


def _tag_rates(document: Document, candidate: Candidate) -> dict[str | None, Floats]:
    return {
        each.class_: np.array([each.value, 1 - each.value])
        for each in of(candidate, document.estimates)
        if each.metric == "selection_rate" and each.slice is None and each.value is not None
    }


def _independent_rows(document: Document) -> float:
    """The evaluated rows, discounted where weights or groups make them worth fewer."""
    data = document.dataset
    rows = float(document.majority.evaluated)
    if data.groups:
        rows *= data.groups / data.rows  # as if the rows of a group all scored alike
    if not data.weight:
        return max(rows, 1)
    implied = [
        estimate.value * (1 - estimate.value) / estimate.se**2
        for estimate in document.estimates
        if estimate.metric in OF_EVERY_ROW and estimate.slice is None
        if estimate.value and estimate.value < 1 and estimate.se
    ]
    return max(min([rows, *implied]), 1)
