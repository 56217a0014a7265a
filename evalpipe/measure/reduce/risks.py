"""Predicted risks and what happened, by bucket, level and risk bin."""

from dataclasses import dataclass

from evalpipe.measure.design import Scope
from evalpipe.measure.reduce.accumulator import Additive, ByScope
from evalpipe.measure.reduce.batches import Batch, Pairs
from evalpipe.metrics.arrays import Floats, total_by
from evalpipe.metrics.engine import Form
from evalpipe.metrics.reliability import RISK_BINS, risk_bins


@dataclass(frozen=True)
class RiskSums(Additive):
    """Predicted and observed events in each bin of the probability."""

    weight: Floats  # by [bucket, level, bin]
    gap: Floats  # what came true less what was predicted, likewise
    predicted: Floats  # by [level, bin]
    squares: Floats  # of the weights, likewise
    event_squares: Floats  # of the weights of the rows that came true, likewise


@dataclass(frozen=True, eq=False)
class Risks(ByScope[RiskSums]):
    """Sums one candidate's probabilities and outcomes, for calibration."""

    candidate: int
    form: Form

    def add(self, batch: Batch) -> dict[Scope, RiskSums]:
        batch, risk, came_true = self._promises(batch)
        kept = slice(None) if risk.min() >= 0 else risk >= 0
        risk, weight = risk[kept], None if batch.weight is None else batch.weight[kept]
        bins, gap, sums = risk_bins(risk), came_true[kept] - risk, {}
        if weight is not None:
            risk, gap = risk * weight, gap * weight
        for scope, slot in batch.slots.items():
            place, shape = slot[kept] * RISK_BINS + bins, (scope.buckets, scope.size, RISK_BINS)
            weights = total_by(place, weight, *shape)
            squares = weights if weight is None else total_by(place, weight**2, *shape)
            gaps, predicted = (total_by(place, each, *shape) for each in (gap, risk))
            event_squares = gaps + predicted
            if weight is not None:
                event_squares = total_by(place, weight**2 * came_true[kept], *shape)
            by_level = (each.sum(axis=0) for each in (predicted, squares, event_squares))
            sums[scope] = RiskSums(weights, gaps, *by_level)
        return sums

    def _promises(self, batch: Batch) -> tuple[Batch, Floats, Floats]:
        """The rows, each one's probability (negative if it has none), and whether it came true."""
        design = batch.design
        if batch.has_tags:
            pairs = batch.once(Pairs)
            risk = pairs.score(design.rankings_of(self.candidate)[0])
            return pairs, risk, pairs.label.astype(float)
        if design.candidates[self.candidate].has_confidence or not self.form.classes:
            return batch, *batch.first_choice(self.candidate)
        return batch, *self.form.risks(batch.scores(self.candidate), batch.label)
