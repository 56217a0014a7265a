"""Each kind of threshold, as a rule that gives a decision."""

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
from evalpipe.evaluation.decisions.decision import (
    ByBudget,
    ByCutoff,
    ByOwnCutoff,
    ByTopClass,
    Decision,
)
from evalpipe.evaluation.design import CROSSFIT_FOLDS, Ranking, Scope
from evalpipe.evaluation.reduce.batches import Batch
from evalpipe.evaluation.reduce.grid import just_above, to_internal, to_own_units
from evalpipe.evaluation.reduce.source import Source
from evalpipe.evaluation.reduce.tally import NEG, POS, Tally
from evalpipe.metrics import Catalogue
from evalpipe.metrics.arrays import Floats, divide
from evalpipe.metrics.sweep import Sweep, sweep_of_rows
from evalpipe.results.figures import Threshold
from evalpipe.tasks.task import AnyRule, BuiltInCutoff, TopClass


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

    def choose(self, rule: Rule, edges: Floats, weight: Floats, squares: Floats) -> Choice:
        """Sums are by [step, NEG or POS]."""
        design, start = self.source.design, np.zeros(1, dtype=int)
        sweep = Sweep(
            edges, weight[:, POS], weight[:, NEG], start, squares=(squares[:, POS], squares[:, NEG])
        )
        costs, catalogue = design.task.costs(self.config, rule), Catalogue(self.config.metrics)
        # A guarantee must hold however alike a group's rows are, so each group counts as one.
        return choose_cutoff(rule, sweep, catalogue, costs, design.units / design.rows)

    def fitted(self, rule: Rule, choices: list[Choice], of_folds: Floats, where: str) -> Threshold:
        flipped = self.ranking.flipped
        return self.record(
            rule,
            kind="fitted",
            cutoff=float(to_own_units(np.median([each.cutoff for each in choices]), flipped)),
            description=f"{describe_rule(rule, Catalogue(self.config.metrics))}: {where}.",
            fold_cutoffs=to_own_units(of_folds, flipped).tolist() if len(of_folds) > 1 else [],
            note=describe_failure(rule, choices),
        )


@dataclass(frozen=True)
class CrossFit:
    """A rule for scores made elsewhere. It can decide only once the rows are tallied.

    All the rows choose the cutoff. How much that flatters it is measured by letting four fifths
    choose one, and seeing how much worse it does on the other fifth than on them.
    """

    setting: _Setting
    rule: Rule

    def decide(self, tallies: Mapping[Ranking, Mapping[Scope, Tally]]) -> Decision:
        setting, ranking = self.setting, self.setting.ranking
        scope = setting.source.design.scope("crossfit")
        assert scope
        tally = tallies[ranking][scope]

        def choose(without: list[int]) -> Choice:
            weight, squares = (
                np.delete(x, without, 0).sum(0) for x in (tally.weight, tally.squares)
            )
            tried = np.r_[True, weight[1:].any(axis=1)]
            return setting.choose(self.rule, tally.grid.edges[tried], weight[tried], squares[tried])

        deployed = choose([])
        of_folds = np.array([choose([fold]).cutoff for fold in range(CROSSFIT_FOLDS)])
        where = "chosen on these rows, and the figures allow for that by cross-fitting"
        return ByOwnCutoff(
            setting.candidate,
            setting.fitted(self.rule, [deployed], of_folds, where),
            ranking,
            np.array([deployed.cutoff]),
            goal=self.rule.maximize or "expected_cost",
            optimism=_optimism(tally, of_folds)[:: 1 if ranking.class_index == POS else -1],
        )


def _optimism(tally: Tally, cutoffs: Floats) -> Floats:
    """By NEG or POS: the share wrong in each fold at its own cutoff, less that in the others."""
    flagged = tally.grid.edges >= cutoffs[:, None]
    wrong = np.stack([flagged, ~flagged], axis=-1)
    by_cutoff_and_fold = np.einsum("cbs,fbs->cfs", wrong, tally.weight)
    sizes, left_out = tally.weight.sum(axis=1), np.einsum("ffs->fs", by_cutoff_and_fold)
    chose = np.nan_to_num(divide(by_cutoff_and_fold.sum(axis=1) - left_out, sizes.sum(0) - sizes))
    return np.nan_to_num(divide((left_out - chose * sizes).sum(axis=0), sizes.sum(axis=0)))


def start_rules(
    config: Config, predictions: Predictions, source: Source
) -> list[Decision | CrossFit]:
    """Every candidate's thresholds, in order."""
    return [
        _start(_Setting(config, predictions, source, index, name), rule)
        for index, candidate in enumerate(source.design.candidates)
        for name, rule in source.design.task.rules(config, candidate).items()
    ]


def _start(setting: _Setting, rule: AnyRule) -> Decision | CrossFit:
    match rule:
        case TopClass(description):
            record = setting.record(kind="label", cutoff=None, description=description)
            return ByTopClass(setting.candidate, record)
        case BuiltInCutoff(cutoffs):
            return _built_in(setting, np.array(cutoffs))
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


def _built_in(setting: _Setting, cutoffs: Floats) -> Decision:
    design, middle = setting.source.design, float(np.median(cutoffs))
    if np.ptp(cutoffs) == 0:
        record = setting.record(kind="fixed", cutoff=middle, description="The model's own cutoff.")
        return ByCutoff(setting.candidate, record, setting.ranking, cutoffs[:1])
    how = "The model's own cutoff in each fold; the one shown is their median."
    record = setting.record(
        kind="fitted", cutoff=middle, description=how, fold_cutoffs=cutoffs.tolist()
    )
    return ByCutoff(setting.candidate, record, setting.ranking, cutoffs, design.scope("fold"))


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
        assert sweep.squares
        sums = (sweep.neg, sweep.pos), sweep.squares[::-1]
        weight, squares = (np.insert(np.column_stack(each), 0, 0, axis=0) for each in sums)
        choices.append(setting.choose(rule, edges, weight, squares))
    where = "chosen on out-of-fold predictions inside the training rows"
    if len(choices) > 1:
        where += " of each fold; the cutoff shown is their median"
    cutoffs = np.array([choice.cutoff for choice in choices])
    record = setting.fitted(rule, choices, cutoffs, where)
    return ByCutoff(setting.candidate, record, ranking, cutoffs, design.scope("fold"))
