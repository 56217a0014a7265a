"""What a rule is fitted with, and the tallies that some rules wait for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from evalpipe.config.schema import Costs, Rule
from evalpipe.data.tables import FOLD, LABEL, WEIGHT, Predictions
from evalpipe.intervals.effective_size import effective_sample_ratio
from evalpipe.measure.decisions.best_cutoff import (
    Choice,
    choose_cutoff,
    describe_failure,
    describe_rule,
)
from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.decisions.selection import cross_fit
from evalpipe.measure.design import Design, Ranking, Scope
from evalpipe.measure.outputs import ModelOutputs
from evalpipe.measure.plan import MeasurementPlan
from evalpipe.measure.reduce.confidence import ByConfidence
from evalpipe.measure.reduce.grid import just_above
from evalpipe.measure.reduce.tally import NEG, POS, Tally
from evalpipe.metrics import Catalogue, Metric
from evalpipe.metrics.arrays import Floats
from evalpipe.metrics.sweep import Sweep, sweep_of_rows
from evalpipe.results.figures import Threshold

ON_THESE_ROWS = "chosen on these rows, and the intervals allow for that by cross-fitting"


class Tallied(NamedTuple):
    """The tallies of the second pass."""

    scores: Mapping[Ranking, Mapping[Scope, Tally]]
    confidence: Mapping[int, ByConfidence]  # by candidate


Undecided = Callable[[Tallied], Decision]
"""A rule for outputs made elsewhere. It can decide only once the rows are tallied."""


class CrossFitted(NamedTuple):
    """The choice of all the rows, and what `cross_fit` says of it."""

    choice: Choice
    fold_cutoffs: Floats
    optimism: Floats


def in_training(folds: int) -> str:
    """Says which rows chose a trained model's cutoff."""
    where = "chosen on out-of-fold predictions inside the training rows"
    return f"{where} of each fold; the cutoff shown is their median" if folds > 1 else where


@dataclass(frozen=True)
class Setting:
    """One candidate's threshold of one name."""

    plan: MeasurementPlan
    predictions: Predictions
    candidate: int
    name: str

    @property
    def outputs(self) -> ModelOutputs:
        """The candidate's outputs."""
        return ModelOutputs(
            self.predictions.candidates[self.candidate], self.predictions.dataset.task
        )

    def costs(self, rule: Rule | None) -> Costs | None:
        """The prices of errors under this rule, or else throughout the report."""
        return (rule and rule.costs) or self.plan.costs

    def record(self, rule: Rule | None = None, **fields: Any) -> Threshold:
        """The threshold's record, with these fields."""
        if costs := self.costs(rule):
            fields |= {"cost_fp": costs.fp, "cost_fn": costs.fn}
        return Threshold(**self.outputs.candidate.who._asdict(), name=self.name, **fields)


@dataclass(frozen=True)
class Fitting:
    """A rule that chooses a cutoff from labelled rows."""

    setting: Setting
    rule: Rule
    design: Design

    @property
    def goal(self) -> str:
        """The rule in words."""
        return describe_rule(self.rule, Catalogue(self.setting.plan.metrics))

    def choose(
        self, edges: Floats, weight: Floats, squares: Floats, restated: Mapping[str, Metric] = {}
    ) -> Choice:
        """The best of these edges. Sums are by [bin, NEG or POS], and the first bin is empty."""
        tried = np.r_[True, weight[1:].any(axis=1)]
        edges, weight, squares = edges[tried], weight[tried], squares[tried]
        sides, start = (squares[:, POS], squares[:, NEG]), np.zeros(1, dtype=int)
        sweep = Sweep(edges, weight[:, POS], weight[:, NEG], start, squares=sides)
        catalogue = {**Catalogue(self.setting.plan.metrics), **restated}
        # A guarantee must hold however alike a group's rows are, so each group counts as one.
        units_per_row = effective_sample_ratio(self.design.units, self.design.rows)
        if self.setting.outputs.candidate.kind != "trained":  # whose training rows are the items
            units_per_row /= self.design.rows_per_item
        return choose_cutoff(
            self.rule, sweep, catalogue, self.setting.costs(self.rule), units_per_row
        )

    def on_all_rows(self, tallies: Mapping[Scope, Tally]) -> CrossFitted:
        """The cutoff that all the rows choose for one score column."""
        tally = tallies[self.design.scope("crossfit") or self.design.overall]
        edges, sums = tally.grid.edges, (tally.weight, tally.squares)
        return CrossFitted(
            self.choose(edges, tally.weight.sum(axis=0), tally.squares.sum(axis=0)),
            *cross_fit(self.design, edges, *sums, lambda w, s: self.choose(edges, w, s).cutoff),
        )

    def training_rows(self, ranking: Ranking) -> list[pl.DataFrame]:
        """For each fold, its training rows with their out-of-fold scores."""
        inner, design = self.setting.predictions.inner[ranking.column], self.design
        return [inner.filter(pl.col(FOLD) == fold) for fold in range(design.folds * design.repeats)]

    def in_training(self, ranking: Ranking, positive: int) -> list[Choice]:
        """The cutoff that each fold's training rows choose for one score column."""
        choices = []
        for rows in self.training_rows(ranking):
            weight = rows[WEIGHT].to_numpy() if WEIGHT in rows else None
            is_class = (rows[LABEL] == positive).to_numpy()
            sweep = sweep_of_rows(rows[ranking.column].to_numpy(), is_class, weight)
            assert sweep.squares
            sides = (sweep.neg, sweep.pos), sweep.squares[::-1]
            weight, squares = (np.insert(np.column_stack(x), 0, 0, axis=0) for x in sides)
            edges = np.r_[just_above(sweep.score[0]), sweep.score]
            choices.append(self.choose(edges, weight, squares))
        return choices

    def record(
        self, choices: list[Choice], of_folds: Floats, where: str, on_confidence: bool = False
    ) -> Threshold:
        """The record of one cutoff: the median of the choices, all in the model's own units."""
        return self.setting.record(
            self.rule,
            kind="fitted",
            on_confidence=on_confidence,
            cutoff=float(np.median([each.cutoff for each in choices])),
            description=f"{self.goal}: {where}.",
            fold_cutoffs=of_folds.tolist() if len(of_folds) > 1 else [],
            note=describe_failure(self.rule, choices),
        )
