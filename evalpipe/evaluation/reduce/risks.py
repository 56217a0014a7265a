"""Predicted risks and what happened, by bucket, level and risk bin."""

from dataclasses import dataclass

from evalpipe.evaluation.design import Scope
from evalpipe.evaluation.reduce.accumulator import Additive, ByScope
from evalpipe.evaluation.reduce.batches import Batch
from evalpipe.metrics.arrays import Floats, total_by
from evalpipe.metrics.engine import Form
from evalpipe.metrics.reliability import RISK_BINS, risk_bins


@dataclass(frozen=True)
class RiskSums(Additive):
    weight: Floats  # by [bucket, level, bin]
    gap: Floats  # what came true less what was predicted, likewise
    predicted: Floats  # by [level, bin]
    squares: Floats  # of the weights, likewise


@dataclass(frozen=True, eq=False)
class Risks(ByScope[RiskSums]):
    candidate: int
    form: Form

    def add(self, batch: Batch) -> dict[Scope, RiskSums]:
        risk, came_true = self.form.risks(batch.scores(self.candidate), batch.label)
        bins, gap, weight, sums = risk_bins(risk), came_true - risk, batch.weight, {}
        if weight is not None:
            risk, gap = risk * weight, gap * weight
        for scope, slot in batch.slots.items():
            place, shape = slot * RISK_BINS + bins, (scope.buckets, scope.size, RISK_BINS)
            weights = total_by(place, weight, *shape)
            squares = weights if weight is None else total_by(place, weight**2, *shape)
            gaps, predicted = (total_by(place, each, *shape) for each in (gap, risk))
            sums[scope] = RiskSums(weights, gaps, predicted.sum(axis=0), squares.sum(axis=0))
        return sums
