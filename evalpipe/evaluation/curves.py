"""Curves: the metrics of the confusion matrix, with cutoffs in the place of a slice's levels."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from evalpipe.config.schema import Costs
from evalpipe.evaluation.bootstrap import Bootstrap
from evalpipe.evaluation.bucket_sums import ClassSums
from evalpipe.evaluation.cells import bins_at_shares, gather
from evalpipe.evaluation.count_measures import Confusion
from evalpipe.evaluation.design import Ranking
from evalpipe.evaluation.grid import PROBABILITY_STEPS, to_own_units
from evalpipe.evaluation.measure import Measure, widened_for_folds
from evalpipe.evaluation.passes import Reduced
from evalpipe.evaluation.records import band, estimates
from evalpipe.evaluation.tally import NEG, POS
from evalpipe.metrics import Catalogue
from evalpipe.metrics.sweep import Floats, Integers, divide
from evalpipe.results.document import Calibration, Curve, DecisionCurve, Estimate, Gains, Threshold

_ONE_VS_REST = ("recall", "fpr", "precision")
_TWO_CLASSES = (*_ONE_VS_REST, "specificity", "npv", "accuracy", "f1", "selection_rate")
_LIFT = {"formula": "tp / (tp + fp) / ((tp + fn) / n)"}
_HISTOGRAM_BARS = 20
_ROWS_PER_RELIABILITY_BIN = 30
_SLIVER = 1 / 3  # of a full bin


def _without_slivers(ends: Integers, weight: Floats, bins: int) -> Integers:
    """Tied scores can leave a bin a few rows, whose share would draw a spike: it joins the next."""
    share, kept = weight.cumsum() / weight.sum(), [ends[0]]
    for end in ends[1:-1]:
        if min(share[end] - share[kept[-1]], 1 - share[end]) >= _SLIVER / bins:
            kept.append(end)
    return np.array([*kept, ends[-1]])


class Curves:
    """Everything that is read along one ranking's cutoffs."""

    def __init__(self, reduced: Reduced, ranking: Ranking, multipliers: Floats) -> None:
        self._design, self._ranking, self._multipliers = reduced.design, ranking, multipliers
        self._catalogue, scope = Catalogue({"lift": _LIFT}), reduced.design.overall
        tally, cells = reduced.tallies[ranking, scope], reduced.cells["curve", scope, ranking]
        self._edges = tally.grid.edges[reduced.curve_bins[ranking]]
        self._cutoffs = to_own_units(self._edges, ranking.flipped)
        buckets = reduced.sums["curve", scope, ranking][: multipliers.shape[1], 0]
        squares = np.stack([gather(cells, tally.squares[..., side])[0] for side in (NEG, POS)], 1)
        self._weight = buckets.sum(axis=0)
        self._flagged = buckets.cumsum(axis=1), squares.cumsum(axis=0)
        self._score_sum = gather(cells, tally.score_sum.sum(axis=2))[0].cumsum()
        candidate = self._design.candidates[ranking.candidate]
        thresholds = (decision.record for decision in reduced.decisions[ranking.candidate])
        self._fixed = [t.cutoff for t in thresholds if t.kind == "fixed" and t.cutoff is not None]
        self._keys: dict[str, Any] = {"model": candidate.model, "resampling": candidate.resampling}

    def curve(self, costs: Costs | None) -> Curve:
        binary, settings = self._design.positive is not None, {}
        ids = list(_TWO_CLASSES if binary else _ONE_VS_REST)
        if costs and binary:
            ids.append("expected_cost")
            settings = {"cost_fp": costs.fp, "cost_fn": costs.fn}
        confusion = self._at(np.arange(len(self._edges)), settings)
        return Curve(
            **self._keys,
            **{name: count[:, POS].tolist() for name, count in confusion.weights.items()},
            class_=None if binary else self._design.classes[self._ranking.class_index],
            cutoff=self._cutoffs.tolist(),
            metrics={id: band(self._measure(confusion, id)) for id in ids},
        )

    def decision_curve(self) -> DecisionCurve:
        """Vickers and Elkin (2006), doi:10.1177/0272989X06295361."""
        risks = [*PROBABILITY_STEPS, *(cutoff for cutoff in self._fixed if 0 < cutoff < 1)]
        at = np.flatnonzero(np.isin(self._edges, risks))[::-1]
        probability = self._edges[at]
        confusion = self._at(at, {"cutoff": probability[:, None]})
        formula, (neg, pos) = self._catalogue["net_benefit"].formula, self._weight.sum(axis=0)
        assert formula
        everyone = formula({"tp": pos, "fp": neg, "fn": 0, "tn": 0, "cutoff": probability})
        return DecisionCurve(
            **self._keys,
            probability=probability.tolist(),
            net_benefit=band(self._measure(confusion, "net_benefit")),
            treat_all=everyone.tolist(),
        )

    def gains(self) -> Gains:
        by_cell = self._weight.sum(axis=1)
        at = np.unique(bins_at_shares(by_cell, 10))
        share, confusion = by_cell.cumsum()[at] / by_cell.sum(), self._at(at)
        return Gains(
            **self._keys,
            share=share.tolist(),
            cutoff=self._cutoffs[at].tolist(),
            recall=band(self._measure(confusion, "recall")),
            precision=band(self._measure(confusion, "precision")),
            lift=band(self._measure(confusion, "lift")),
        )

    def calibration(self) -> Calibration:
        """Bins of about equal size, from the lowest probabilities to the highest."""
        by_cell, design = self._weight.sum(axis=1), self._design
        count = int(np.clip(design.rows // _ROWS_PER_RELIABILITY_BIN, 3, 10))
        ends = _without_slivers(np.unique(np.r_[0, bins_at_shares(by_cell, count)]), by_cell, count)
        buckets, squares = self._flagged
        inside = self._sums(
            np.diff(buckets[:, ends], axis=1)[:, ::-1], np.diff(squares[ends], axis=0)[::-1]
        )
        nothing = inside / np.inf
        bootstrap = Bootstrap(design, inside, self._multipliers)
        observed = self._measure(Confusion(bootstrap, nothing, nothing, 0), "prevalence")
        weight = bootstrap.total[:, 0]
        bar = np.minimum(self._edges * _HISTOGRAM_BARS + 1e-9, _HISTOGRAM_BARS - 1).astype(int)
        neg, pos = (
            np.nan_to_num(divide(np.bincount(bar.clip(0), side, _HISTOGRAM_BARS), side.sum()))
            for side in self._weight.T
        )
        return Calibration(
            **self._keys,
            predicted=(np.diff(self._score_sum[ends])[::-1] / weight).tolist(),
            observed=band(observed),
            rows=(weight / weight.sum() * design.rows).round().astype(int).tolist(),
            positive_histogram=pos.tolist(),
            negative_histogram=neg.tolist(),
        )

    def at_recall(self, recall: float, matched: Threshold) -> list[Estimate]:
        """The figures at the highest cutoff whose recall is nearest to this, a tie going up."""
        found = self._weight[:, POS].cumsum()
        at = np.abs(found / found[-1] - recall - 1e-9).argmin(keepdims=True)
        threshold = matched.model_copy(update={"cutoff": float(self._cutoffs[at[0]])})
        confusion = replace(self._at(at), threshold=threshold)
        measures = [self._measure(confusion, id) for id in _TWO_CLASSES]
        candidate = self._design.candidates[self._ranking.candidate]
        candidate = candidate.model_copy(update={"resampling": matched.resampling})
        return estimates(measures, self._design.overall, candidate, self._design)

    def _at(self, at: Integers, settings: Mapping[str, Floats | float] | None = None) -> Confusion:
        buckets, squares = self._flagged
        everything = np.full_like(at, -1)
        actual = self._sums(buckets[:, everything], squares[everything])
        flagged = buckets[:, at], squares[at]
        for part, whole in zip(flagged, (actual.buckets, actual.squares), strict=True):
            part[..., POS] = whole[..., POS] - part[..., POS]
        missed = self._sums(*flagged)
        bootstrap = Bootstrap(self._design, actual, self._multipliers)
        return Confusion(
            bootstrap, missed, missed.reversed(), self._ranking.candidate, None, settings
        )

    def _sums(self, buckets: Floats, squares: Floats) -> ClassSums:
        """Cells keep no row counts, so weight stands in for them, at the mean weight of a row."""
        per_row = self._weight.sum() / self._design.rows if self._design.weighted else 1
        return ClassSums(buckets, squares, buckets.sum(axis=0) / per_row)

    def _measure(self, confusion: Confusion, id: str) -> Measure:
        return widened_for_folds(confusion.of_class(self._catalogue[id], POS), self._design, None)
