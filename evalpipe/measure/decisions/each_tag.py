"""Cutoffs for several tags to a row: one for all of them, or a rule that is fitted for each."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evalpipe import numbers
from evalpipe.config.schema import Rule
from evalpipe.measure.decisions.best_cutoff import Choice, describe_failure, describe_rule
from evalpipe.measure.decisions.decision import ByTags, Decision
from evalpipe.measure.decisions.setting import (
    APART,
    IN_TRAINING,
    OF_EACH_FOLD,
    Setting,
    Tallied,
    Undecided,
    as_many_as,
)
from evalpipe.measure.design import Scope
from evalpipe.measure.reduce.grid import to_internal, to_own_units
from evalpipe.metrics import Catalogue
from evalpipe.metrics.arrays import Floats

_NAMED = 5


def for_each_tag(setting: Setting, rule: float | Rule | None) -> Decision | Undecided:
    design, candidate = setting.source.design, setting.candidate
    if rule is None:
        record = setting.record(kind="label", cutoff=None, description="The tags given.")
        return ByTags(candidate, record)
    if not isinstance(rule, Rule):
        how = "Set in the config" if setting.config.thresholds else "The default"
        record = setting.record(kind="fixed", cutoff=rule, description=f"{how}, for every tag.")
        return ByTags(candidate, record, to_internal([[rule]], setting.ranking.flipped))
    if not setting.is_trained:
        return _ChosenForEach(setting, rule)
    choices = [setting.choose_in_training(rule, each, 1) for each in design.rankings_of(candidate)]
    where = IN_TRAINING + OF_EACH_FOLD * (len(choices[0]) > 1)
    shown = np.median(_cutoffs(choices), axis=0)
    return _decided(setting, rule, choices, shown, where, design.scope("fold"))


def _cutoffs(choices: list[list[Choice]]) -> Floats:
    """By [part of the rows, tag]."""
    return np.array([[each.cutoff for each in of_tag] for of_tag in choices]).T


def _decided(
    setting: Setting,
    rule: Rule,
    choices: list[list[Choice]],
    shown: ArrayLike,
    where: str,
    by: Scope | None,
) -> Decision:
    tags = setting.source.design.classes
    failures = {
        tag: why
        for tag, own in zip(tags, choices, strict=True)
        if (why := describe_failure(rule, own))
    }
    notes = [f"“{tag}”: {why}" for tag, why in list(failures.items())[:_NAMED]]
    if rest := len(failures) - len(notes):
        notes.append(f"So too for {numbers.counted(rest, 'other tag')}.")
    goal = describe_rule(rule, Catalogue(setting.config.metrics))
    cutoffs = to_own_units(shown, setting.ranking.flipped).tolist()
    record = setting.record(
        rule,
        kind="fitted",
        cutoff=None,
        class_cutoffs=dict(zip(tags, cutoffs, strict=True)),
        description=f"{goal}, for each tag: {where}.",
        note=" ".join(notes) or None,
    )
    return ByTags(setting.candidate, record, _cutoffs(choices), by=by)


@dataclass(frozen=True)
class _ChosenForEach(Undecided):
    setting: Setting
    rule: Rule

    def decide(self, tallied: Tallied) -> Decision:
        setting, design = self.setting, self.setting.source.design
        scope = design.scope("crossfit")
        assert scope
        tallies = [tallied.scores[each][scope] for each in design.rankings_of(setting.candidate)]
        choices = [
            [setting.choose_without(self.rule, tally, [part]) for part in range(scope.size)]
            for tally in tallies
        ]
        shown = [
            as_many_as(tally.grid.edges, tally.weight.sum(axis=2), cutoffs)
            for tally, cutoffs in zip(tallies, _cutoffs(choices).T, strict=True)
        ]
        return _decided(setting, self.rule, choices, shown, APART, scope)
