"""How far the distribution of scores has moved between two runs, from their stored curves.

The bins are the earlier run's deciles. A curve holds the exact share of rows flagged at each of its
cutoffs, which include every percentile, so the later run's share at a bin edge is known to within
1% of its rows.
"""

from collections.abc import Iterable

import numpy as np

from evalpipe.compare import false_alarms
from evalpipe.compare.psi import (
    PROBABILITY_LIMITS,
    DriftTest,
    Histogram,
    drift_tests,
    psi,
    rounding_error,
)
from evalpipe.intervals.effective_size import (
    effective_sample_ratio,
    size_for_variance,
)
from evalpipe.metrics.arrays import Floats, Mask
from evalpipe.metrics.groups import OF_EVERY_ROW
from evalpipe.results.curves import Curve
from evalpipe.results.document import Candidate, Document
from evalpipe.results.keys import CandidateId
from evalpipe.results.lookup import of

_DECILES = np.arange(1, 10) / 10
_THINNED_STEP = 0.015


def output_drift(
    earlier: Document, later: Document, pairs: Iterable[tuple[Candidate, Candidate]]
) -> dict[CandidateId, DriftTest]:
    """The test of each pair of an earlier and a later candidate whose outputs can be compared.

    With a score for each class or tag, it is that of the one that drifted most.
    """
    if not (earlier.has_labels and later.has_labels):
        return {}
    sizes = _sizes(earlier), _sizes(later)
    indices = [
        (now.who, psi(Histogram(before, *sizes[0]), Histogram(after, *sizes[1])))
        for was, now in pairs
        for before, after in _binned_outputs(earlier, was, later, now)
    ]
    tests = drift_tests([each for _, each in indices], false_alarms.DRIFT_FROM_PREVIOUS_RUN)
    worst: dict[CandidateId, DriftTest] = {}
    for (who, _), test in zip(indices, tests, strict=True):
        worst[who] = max(worst.get(who, test), test, key=lambda x: (x.drifted, x.psi.value))
    return worst


def _binned_outputs(
    earlier: Document, was: Candidate, later: Document, now: Candidate
) -> list[tuple[Floats, Floats]]:
    """Both runs' shares by bin: of the labels given, or of each score."""
    if (was.output, was.higher) != (now.output, now.higher):
        return []
    if now.output == "label" and not later.confusions:
        before_rates, after_rates = _tag_rates(earlier, was), _tag_rates(later, now)
        return [(before_rates[tag], x) for tag, x in after_rates.items() if tag in before_rates]
    if now.output == "label":
        classes = sorted({*earlier.dataset.classes, *later.dataset.classes})
        return [(_label_shares(earlier, was, classes), _label_shares(later, now, classes))]
    before = {curve.class_: curve for curve in of(was, earlier.curves)}
    return [
        _decile_shares(before[curve.class_], curve, now)
        for curve in of(now, later.curves)
        if curve.class_ in before
    ]


def _points(curve: Curve, who: Candidate) -> tuple[Floats, Floats]:
    """Scores, turned to rise from strict to lenient, and the share flagged up to and with each."""
    cutoffs = np.array(curve.last_flagged or curve.cutoff)
    if who.higher == "negative" and not curve.last_flagged:
        cutoffs = np.nextafter(cutoffs, -np.inf)
    if who.output == "probability":
        cutoffs = cutoffs.clip(*PROBABILITY_LIMITS)
    flagged = np.add(curve.tp, curve.fp) / (curve.tp[0] + curve.fp[0] + curve.fn[0] + curve.tn[0])
    is_last = np.r_[cutoffs[1:] != cutoffs[:-1], True]
    return (-cutoffs if who.higher == "positive" else cutoffs)[is_last], flagged[is_last]


def _onto_ties(wanted: Floats, stops_short: Mask, cutoffs: Floats, flagged: Floats) -> Floats:
    """Each edge moved to the nearest of these cutoffs, if that is a tie and rounding parts them.

    An edge that `stops_short` of its score stops short of the tie too.
    """
    nearest = np.where(flagged > 0, np.abs(wanted[:, None] - cutoffs), np.inf).argmin(axis=1)
    is_tie = np.diff(flagged, prepend=0)[nearest] > _THINNED_STEP
    is_near = np.abs(wanted - cutoffs[nearest]) <= rounding_error(wanted)
    moved = np.where(stops_short, np.nextafter(cutoffs[nearest], -np.inf), cutoffs[nearest])
    return np.where(is_tie & is_near, moved, wanted)


def _decile_shares(before: Curve, after: Curve, who: Candidate) -> tuple[Floats, Floats]:
    (wanted, flagged), (cutoffs, flagged_after) = _points(before, who), _points(after, who)
    edges = np.unique(np.abs(flagged[:, None] - _DECILES).argmin(axis=0))
    # A heavy tie needs an edge on both sides, or a move in one direction would go unseen.
    ties = np.flatnonzero(np.diff(flagged) >= _DECILES[0])
    edges = np.unique(np.r_[edges, ties, ties + 1])
    is_past_scores = who.higher == "negative" and not before.last_flagged
    stops_short = (flagged[edges] == 0) | (is_past_scores and bool(after.last_flagged))
    wanted = _onto_ties(wanted[edges], stops_short, cutoffs, flagged_after)
    # Between two cutoffs a small step is rows that were thinned out, and a large one is a tie.
    reached = np.searchsorted(cutoffs, wanted, side="right")
    at_least, at_most = np.r_[0, flagged_after][reached], np.r_[flagged_after, 1][reached]
    beside_tie = at_least
    if who.higher == "negative" and not after.last_flagged:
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


def _sizes(document: Document) -> tuple[float, float]:
    """The evaluated rows, and their effective sample size."""
    data, rows = document.dataset, document.majority.evaluated
    sizes = [rows * effective_sample_ratio(data.groups, data.rows)]
    if data.is_weighted:
        # The weights are not stored, but a proportion's standard error shows their effect.
        sizes += [
            float(size_for_variance(estimate.value, estimate.se**2))
            for estimate in document.estimates
            if estimate.metric in OF_EVERY_ROW and estimate.slice is None
            if estimate.value and estimate.value < 1 and estimate.se
        ]
    return rows, max(min(sizes), 1)
