"""What the passes leave of the rows. It is small, however many there were."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.decisions.errors import Errors
from evalpipe.measure.design import Design, Ranking, Scope
from evalpipe.measure.labels.proxy_sums import ProxySums
from evalpipe.measure.plan import Pair
from evalpipe.measure.reduce.accumulator import Totals
from evalpipe.measure.reduce.cells import Cells
from evalpipe.measure.reduce.classes import ClassSums
from evalpipe.measure.reduce.confidence import ByConfidence
from evalpipe.measure.reduce.risks import RiskSums
from evalpipe.measure.reduce.source import Source
from evalpipe.measure.reduce.sweeps import SweepValues
from evalpipe.measure.reduce.tally import Tally
from evalpipe.measure.reduce.values import SummedValues
from evalpipe.metrics.arrays import Floats, Integers, Mask
from evalpipe.results.privacy import is_withheld


@dataclass(frozen=True)
class Reduced:
    """The rows, reduced to sums."""

    source: Source
    actual: Mapping[Scope, ClassSums]
    decisions: list[Decision]
    totals: Totals  # of the last pass; look one up as `totals[Errors(decision)]`
    confidence: Mapping[int, ByConfidence]  # by candidate
    risks: Mapping[int, Mapping[Scope, RiskSums]]  # by candidate
    tallies: Mapping[Ranking, Mapping[Scope, Tally]]
    swept: Mapping[Ranking, Mapping[Scope, SweepValues]]
    cells: Mapping[Ranking, Mapping[Scope, Cells]]
    cell_weights: Mapping[Ranking, Mapping[Scope, Floats]]
    curve_bins: Mapping[Ranking, Integers]
    curve_weights: Mapping[Ranking, Mapping[Scope, Floats]]
    pairs: list[Pair]
    placement_gaps: Mapping[Pair, Floats]
    disagreements: Mapping[tuple[Pair, str], Integers]  # the second key is the threshold
    swaps: Mapping[tuple[Decision, Decision], Mapping[Scope, Floats]]
    checked: list[pl.DataFrame]
    values: Mapping[tuple[str, str], Mapping[Scope, SummedValues]]  # by model and measure
    missed_rows: Mapping[Decision, Mapping[Scope, Floats]]  # see `missed_weights`
    proxy: ProxySums | None = None

    @property
    def design(self) -> Design:
        """What the sums cover."""
        return self.source.design

    def decisions_of(self, candidate: int) -> list[Decision]:
        """One candidate's decisions, the main one first."""
        return [decision for decision in self.decisions if decision.candidate == candidate]

    def withheld(self, scope: Scope) -> Mask:
        """Whether each level is so small that it shows only its size."""
        is_named, table = scope.role in ("slice", "crossing", "period"), self.design.table_rows
        rows = self.actual[scope].whole.rows[:, 0].tolist()
        return np.array([is_named and is_withheld(each, table) for each in rows])

    def confusion(self, decision: Decision) -> Floats:
        """The weight of all the rows by [actual class, answer]. It is empty with tags."""
        errors = self.totals[Errors(decision)][self.design.overall]
        if not errors.confused.size:
            return errors.confused
        right = np.maximum(self.actual[self.design.overall].weight - errors.missed.weight, 0)[0]
        return np.asarray(errors.confused + right[:, None] * np.eye(*errors.confused.shape))
