"""Each kind of threshold, as a rule that gives a decision."""

from dataclasses import dataclass

import numpy as np

from evalpipe.config.schema import Config, Rule
from evalpipe.data.tables import Predictions
from evalpipe.measure.decisions.budget import budget_cutoff, describe_budget, fit_budget
from evalpipe.measure.decisions.decision import (
    ByBudget,
    ByCutoff,
    ByOwnCutoff,
    ByTopClass,
    Decision,
)
from evalpipe.measure.decisions.each_tag import for_each_tag
from evalpipe.measure.decisions.on_confidence import on_confidence
from evalpipe.measure.decisions.setting import (
    IN_TRAINING,
    OF_EACH_FOLD,
    Setting,
    Tallied,
    Undecided,
)
from evalpipe.measure.design import CROSSFIT_FOLDS
from evalpipe.measure.reduce.grid import to_internal
from evalpipe.measure.reduce.source import Source
from evalpipe.measure.reduce.tally import POS, Tally
from evalpipe.metrics.arrays import Floats, divide
from evalpipe.tasks.task import AnyRule, BuiltInCutoff, ForEachTag, OnConfidence, TopClass


@dataclass(frozen=True)
class CrossFit(Undecided):
    """A rule for scores of two classes.

    All the rows choose the cutoff. How much that flatters it is measured by letting four fifths
    choose one, and seeing how much worse it does on the other fifth than on them.
    """

    setting: Setting
    rule: Rule

    def decide(self, tallied: Tallied) -> Decision:
        setting, ranking = self.setting, self.setting.ranking
        scope = setting.source.design.scope("crossfit")
        assert scope
        tally = tallied.scores[ranking][scope]
        deployed = setting.choose_without(self.rule, tally, [])
        others = (setting.choose_without(self.rule, tally, [k]) for k in range(CROSSFIT_FOLDS))
        of_folds = np.array([each.cutoff for each in others])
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
) -> list[Decision | Undecided]:
    """Every candidate's thresholds, in order."""
    return [
        _start(Setting(config, predictions, source, index, name), rule)
        for index, candidate in enumerate(source.design.candidates)
        for name, rule in source.design.task.rules(config, candidate).items()
    ]


def _start(setting: Setting, rule: AnyRule) -> Decision | Undecided:
    match rule:
        case TopClass(description):
            record = setting.record(kind="label", cutoff=None, description=description)
            return ByTopClass(setting.candidate, record)
        case OnConfidence(inner):
            return on_confidence(setting, inner)
        case ForEachTag(shared):
            return for_each_tag(setting, shared)
        case BuiltInCutoff(cutoffs):
            return _built_in(setting, np.array(cutoffs))
        case Rule(fitted=False):
            return _within_budget(setting, rule)
        case Rule() if setting.is_trained:
            return _fitted_on_training_rows(setting, rule)
        case Rule():
            return CrossFit(setting, rule)
    ranking = setting.ranking
    how = (
        "Set in the config."
        if setting.name in (setting.config.thresholds or ())
        else "The default."
    )
    record = setting.record(kind="fixed", cutoff=rule, description=how)
    return ByCutoff(setting.candidate, record, ranking, to_internal([rule], ranking.flipped))


def _built_in(setting: Setting, cutoffs: Floats) -> Decision:
    design, middle = setting.source.design, float(np.median(cutoffs))
    if np.ptp(cutoffs) == 0:
        record = setting.record(kind="fixed", cutoff=middle, description="The model's own cutoff.")
        return ByCutoff(setting.candidate, record, setting.ranking, cutoffs[:1])
    how = "The model's own cutoff in each fold; the one shown is their median."
    record = setting.record(
        kind="fitted", cutoff=middle, description=how, fold_cutoffs=cutoffs.tolist()
    )
    return ByCutoff(setting.candidate, record, setting.ranking, cutoffs, by=design.scope("fold"))


def _within_budget(setting: Setting, rule: Rule) -> Decision:
    ranking, design, workers = setting.ranking, setting.source.design, setting.source.workers
    partitions, split = setting.predictions.partitions, setting.predictions.split
    budget = fit_budget(rule, ranking, design, partitions, workers)
    record = setting.record(
        kind="top",
        cutoff=None if rule.per else budget_cutoff(budget, ranking, partitions, workers),
        description=describe_budget(rule, design.weighted, bool(split and split.method != "kfold")),
    )
    return ByBudget(setting.candidate, record, ranking, budget)


def _fitted_on_training_rows(setting: Setting, rule: Rule) -> Decision:
    design, ranking = setting.source.design, setting.ranking
    choices = setting.choose_in_training(rule, ranking, ranking.class_index)
    where = IN_TRAINING + OF_EACH_FOLD * (len(choices) > 1)
    cutoffs = np.array([choice.cutoff for choice in choices])
    record = setting.fitted(rule, choices, cutoffs, where)
    return ByCutoff(setting.candidate, record, ranking, cutoffs, by=design.scope("fold"))
