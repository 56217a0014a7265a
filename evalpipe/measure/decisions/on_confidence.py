"""Cutoffs on confidence. The rows that choose one are never those that judge it."""

from dataclasses import dataclass, replace

import numpy as np

from evalpipe.config.schema import Rule
from evalpipe.measure.decisions.best_cutoff import Choice
from evalpipe.measure.decisions.decision import Decision, WhenSure
from evalpipe.measure.decisions.setting import (
    APART,
    IN_TRAINING,
    OF_EACH_FOLD,
    Setting,
    Tallied,
    Undecided,
    as_many_as,
)
from evalpipe.measure.design import CROSSFIT
from evalpipe.measure.reduce.batches import Batch
from evalpipe.measure.reduce.confidence import EDGES, ByConfidence, ConfidenceTally
from evalpipe.metrics import Catalogue
from evalpipe.metrics.answers import ALONG_CONFIDENCE
from evalpipe.metrics.formula import Formula


def on_confidence(setting: Setting, rule: float | Rule) -> Decision | Undecided:
    if not isinstance(rule, Rule):
        how = "Set in the config. Under it, the model abstains."
        record = setting.record(kind="fixed", cutoff=rule, description=how, on_confidence=True)
        return WhenSure(setting.candidate, record, np.array([rule]))
    if not setting.is_trained:
        return _ChosenApart(setting, rule)
    design, tally = setting.source.design, ConfidenceTally(setting.candidate)
    folds = setting.training_rows(setting.ranking)
    choices = [_choose(setting, rule, tally.add(Batch(rows, design)), []) for rows in folds]
    cutoffs = np.array([each.cutoff for each in choices])
    record = setting.fitted(rule, choices, cutoffs, IN_TRAINING + OF_EACH_FOLD * (len(folds) > 1))
    record = record.model_copy(update={"on_confidence": True})
    return WhenSure(setting.candidate, record, cutoffs, by=design.scope("fold"))


def _choose(setting: Setting, rule: Rule, sums: ByConfidence, without: list[int]) -> Choice:
    weight, squares = (np.delete(x, without, 0).sum(0) for x in (sums.weight, sums.squares))
    rows, catalogue = float(weight.sum()), Catalogue()
    restated = {
        id: replace(catalogue[id], formula=Formula(text.format(rows=rows)))
        for id, text in ALONG_CONFIDENCE.items()
    }
    tried = np.flatnonzero(np.r_[True, weight[1:-1].any(axis=1)])
    return setting.choose(rule, EDGES[tried], weight[tried], squares[tried], restated=restated)


@dataclass(frozen=True)
class _ChosenApart(Undecided):
    setting: Setting
    rule: Rule

    def decide(self, tallied: Tallied) -> Decision:
        setting, sums = self.setting, tallied.confidence[self.setting.candidate]
        choices = [_choose(setting, self.rule, sums, [part]) for part in range(CROSSFIT.size)]
        cutoffs = np.array([each.cutoff for each in choices])
        shown = as_many_as(EDGES, sums.weight[:, :-1].sum(axis=2), cutoffs)
        record = setting.fitted(self.rule, choices, cutoffs, APART)
        record = record.model_copy(update={"on_confidence": True, "cutoff": shown})
        return WhenSure(setting.candidate, record, cutoffs, by=CROSSFIT)
