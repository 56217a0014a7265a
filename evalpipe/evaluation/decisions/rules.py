"""Each kind of threshold, as a rule that gives a decision. No cutoff judges rows that chose it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from evalpipe.config.schema import Config, Rule
from evalpipe.data.tables import FOLD, Predictions
from evalpipe.evaluation.decisions.best_cutoff import (
    Choice,
    choose_cutoff,
    describe_failure,
    describe_rule,
)
from evalpipe.evaluation.decisions.budget import budget_cutoff, describe_budget, fit_budget
from evalpipe.evaluation.decisions.decision import ByBudget, ByCutoff, ByTopClass, Decision
from evalpipe.evaluation.design import CROSSFIT_FOLDS, Ranking, Scope
from evalpipe.evaluation.reduce.batches import Batch
from evalpipe.evaluation.reduce.grid import just_above, to_internal, to_own_units
from evalpipe.evaluation.reduce.source import Source
from evalpipe.evaluation.reduce.tally import NEG, POS, Tally
from evalpipe.metrics import Catalogue
from evalpipe.metrics.arrays import Floats
from evalpipe.metrics.sweep import Sweep, sweep_of_rows
from evalpipe.results.document import Threshold
from evalpipe.tasks.task import TopClass


@dataclass(frozen=True)
class _Setting:
    """One candidate's threshold of one name."""

    config: Config
    predictions: Predictions
    source: Source
    candidate: int
    name: str

    @property
    def ranking(self) -> Ranking:
        return self.source.design.rankings_of(self.candidate)[0]

    def record(self, rule: Rule | None = None, **fields: Any) -> Threshold:
        design = self.source.design
        if costs := design.task.costs(self.config, rule):
            fields |= {"cost_fp": costs.fp, "cost_fn": costs.fn}
        return Threshold(
            **design.candidates[self.candidate].who._asdict(), name=self.name, **fields
        )

    def choose(self, rule: Rule, edges: Floats, pos: Floats, neg: Floats) -> Choice:
        costs = self.source.design.task.costs(self.config, rule)
        sweep = Sweep(edges, pos, neg, np.zeros(1, dtype=int))
        return choose_cutoff(rule, sweep, Catalogue(self.config.metrics), costs)

    def fitted(
        self,
        rule: Rule,
        deployed: Choice | None,
        choices: list[Choice],
        where: str,
        by: Scope | None,
    ) -> Decision:
        cutoffs, flipped = np.array([choice.cutoff for choice in choices]), self.ranking.flipped
        record = self.record(
            rule,
            kind="fitted",
            cutoff=float(
                to_own_units(deployed.cutoff if deployed else np.median(cutoffs), flipped)
            ),
            description=f"{describe_rule(rule, Catalogue(self.config.metrics))}: {where}.",
            fold_cutoffs=to_own_units(cutoffs, flipped).tolist() if by else [],
            note=describe_failure(choices, deployed),
        )
        return ByCutoff(self.candidate, record, self.ranking, cutoffs, by)


@dataclass(frozen=True)
class CrossFit:
    """A rule for scores made elsewhere. It can decide only once the rows are tallied."""

    setting: _Setting
    rule: Rule

    def decide(self, tallies: Mapping[Ranking, Mapping[Scope, Tally]]) -> Decision:
        scope = self.setting.source.design.scope("crossfit")
        assert scope
        tally = tallies[self.setting.ranking][scope]

        def choose(by_fold: Floats) -> Choice:
            weight = by_fold.sum(axis=0)
            tried = np.r_[True, weight[1:].any(axis=1)]
            sides = weight[tried, POS], weight[tried, NEG]
            return self.setting.choose(self.rule, tally.grid.edges[tried], *sides)

        choices = [choose(np.delete(tally.weight, fold, axis=0)) for fold in range(CROSSFIT_FOLDS)]
        where = (
            "the cutoff to deploy is chosen on all rows, and performance is measured with each "
            "fifth of the rows judged at a cutoff chosen on the rest"
        )
        return self.setting.fitted(self.rule, choose(tally.weight), choices, where, scope)


def start_rules(
    config: Config, predictions: Predictions, source: Source
) -> list[Decision | CrossFit]:
    """Every candidate's thresholds, in order."""
    return [
        _start(_Setting(config, predictions, source, index, name), rule)
        for index, candidate in enumerate(source.design.candidates)
        for name, rule in source.design.task.rules(
            config, candidate.model, candidate.output
        ).items()
    ]


def _start(setting: _Setting, rule: float | Rule | TopClass) -> Decision | CrossFit:
    match rule:
        case TopClass(description):
            record = setting.record(kind="label", cutoff=None, description=description)
            return ByTopClass(setting.candidate, record)
        case Rule(fitted=False):
            return _within_budget(setting, rule)
        case Rule() if setting.source.design.candidates[setting.candidate].kind == "trained":
            return _fitted_on_training_rows(setting, rule)
        case Rule():
            return CrossFit(setting, rule)
    ranking = setting.ranking
    how = "Set in the config." if setting.config.thresholds else "The default."
    record = setting.record(kind="fixed", cutoff=rule, description=how)
    return ByCutoff(setting.candidate, record, ranking, to_internal([rule], ranking.flipped))


def _within_budget(setting: _Setting, rule: Rule) -> Decision:
    ranking, design, workers = setting.ranking, setting.source.design, setting.source.workers
    partitions, split = setting.predictions.partitions, setting.predictions.split
    budget = fit_budget(rule, ranking, design, partitions, workers)
    record = setting.record(
        kind="top",
        cutoff=None if rule.per else budget_cutoff(budget, ranking, partitions, workers),
        description=describe_budget(rule, design.weighted, bool(split and split.method != "kfold")),
    )
    return ByBudget(setting.candidate, record, ranking, budget)


def _fitted_on_training_rows(setting: _Setting, rule: Rule) -> Decision:
    design, ranking, choices = setting.source.design, setting.ranking, []
    for fold in range(design.folds * design.repeats):
        rows = Batch(setting.predictions.inner[ranking.column].filter(pl.col(FOLD) == fold), design)
        sweep = sweep_of_rows(rows.score(ranking), rows.is_class(ranking), rows.weight)
        edges = np.r_[just_above(sweep.score[0]), sweep.score]
        choices.append(setting.choose(rule, edges, np.r_[0, sweep.pos], np.r_[0, sweep.neg]))
    where = "chosen on out-of-fold predictions inside the training rows"
    if len(choices) > 1:
        where += " of each fold; the cutoff shown is their median"
    return setting.fitted(rule, None, choices, where, design.scope("fold"))
