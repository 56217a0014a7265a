"""From each kind of threshold in a plan to its decision."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from evalpipe.config.schema import Config, Rule
from evalpipe.data.tables import Predictions
from evalpipe.measure.decisions.budget import budget_cutoff, describe_budget, fit_budget
from evalpipe.measure.decisions.decision import (
    ByBudget,
    ByConfidenceCutoff,
    ByCutoff,
    ByGivenTags,
    ByTagCutoffs,
    ByTopClass,
    Decision,
)
from evalpipe.measure.decisions.fitting import fit_confidence_cutoff, fit_cutoff, fit_tag_cutoffs
from evalpipe.measure.decisions.setting import Fitting, Setting, Undecided
from evalpipe.measure.plan import MeasurementPlan
from evalpipe.measure.reduce.grid import to_internal
from evalpipe.measure.reduce.source import Source
from evalpipe.results.figures import Threshold
from evalpipe.tasks.rules import (
    AnyRule,
    BuiltInCutoff,
    CutoffOfCosts,
    ForEachTag,
    OnConfidence,
    TopClass,
)


def decisions_for(
    config: Config, rows: Predictions, fitted: Iterable[Threshold] = ()
) -> list[Decision]:
    """The decisions that need nothing from these rows, which may have no labels.

    They are the fixed thresholds, and the rules whose cutoffs are among the `fitted`.
    """
    return [
        _at_threshold(setting, rule, record)
        for setting, rule in _settings(MeasurementPlan.of(config, rows, fitted), rows)
        if (record := _known_threshold(setting, rule) or _bayes_threshold(setting, rule))
    ]


def start_rules(
    plan: MeasurementPlan, rows: Predictions, source: Source
) -> list[Decision | Undecided]:
    """Every candidate's thresholds, in order, fitted as far as they can be before any pass."""
    return [
        _at_threshold(setting, rule, record)
        if (record := _known_threshold(setting, rule))
        else _fit(setting, rule, source)
        for setting, rule in _settings(plan, rows)
    ]


def _settings(plan: MeasurementPlan, rows: Predictions) -> Iterator[tuple[Setting, AnyRule]]:
    for at, candidate in enumerate(rows.candidates):
        for name, rule in plan.rules[candidate.who].items():
            yield Setting(plan, rows, at, name), rule


def _known_threshold(setting: Setting, rule: AnyRule) -> Threshold | None:
    """The record of a threshold that is fixed, or that other rows chose; else None."""
    if fitted := setting.plan.fitted_threshold(setting.outputs.candidate.who, setting.name):
        return fitted
    how = "Set in the config" if setting.name in setting.plan.configured else "The default"
    fixed = partial(setting.record, kind="fixed")
    match rule:
        case TopClass(description):
            return setting.record(kind="label", cutoff=None, description=description)
        case ForEachTag(None):
            return setting.record(kind="label", cutoff=None, description="The tags given.")
        case ForEachTag(float() | int() as cutoff):
            return fixed(cutoff=cutoff, description=f"{how}, for every tag.")
        case OnConfidence(float() | int() as cutoff):
            description = f"{how}. Under it, the model abstains."
            return fixed(cutoff=cutoff, description=description, on_confidence=True)
        case BuiltInCutoff(cutoffs) if len(set(cutoffs)) == 1:
            return fixed(cutoff=cutoffs[0], description="The model's own cutoff.")
        case CutoffOfCosts(cutoff):
            return fixed(cutoff=cutoff, description="Set by the costs, as fp / (fp + fn).")
        case float() | int():
            return fixed(cutoff=rule, description=f"{how}.")
    return None


def _bayes_threshold(setting: Setting, rule: AnyRule) -> Threshold | None:
    """With no label to fit it to, a rule of costs takes a probability at its word."""
    costs = rule.costs if isinstance(rule, Rule) else None
    if not costs or setting.outputs.candidate.output != "probability":
        return None
    return _known_threshold(setting, CutoffOfCosts.of(costs))


def _at_threshold(setting: Setting, rule: AnyRule, record: Threshold) -> Decision:
    """The decision that a record describes, at the cutoffs that the report prints."""
    outputs = setting.outputs
    common = setting.candidate, outputs, record
    match rule:
        case TopClass():
            return ByTopClass(*common)
        case ForEachTag(None):
            return ByGivenTags(*common)
        case ForEachTag():
            # A tag that the choosing rows lacked has no cutoff (NaN), and is never given.
            own = [record.class_cutoffs.get(tag, record.cutoff) for tag in outputs.task.classes]
            return ByTagCutoffs(*common, to_internal(np.array([own], float), outputs.flipped))
        case OnConfidence():
            return ByConfidenceCutoff(*common, np.array([record.cutoff]))
    return ByCutoff(*common, to_internal(np.array([record.cutoff]), outputs.flipped))


def _fit(setting: Setting, rule: AnyRule, source: Source) -> Decision | Undecided:
    match rule:
        case BuiltInCutoff(cutoffs):
            return _own_cutoff_in_each_fold(setting, list(cutoffs))
        case Rule(fitted=False):
            return _within_budget(setting, rule, source)
        case OnConfidence(Rule() as inner):
            fit = partial(fit_confidence_cutoff, Fitting(setting, inner, source.design))
        case ForEachTag(Rule() as inner):
            fit = partial(fit_tag_cutoffs, Fitting(setting, inner, source.design))
        case Rule():
            fit = partial(fit_cutoff, Fitting(setting, rule, source.design))
    return fit(None) if setting.outputs.candidate.kind == "trained" else fit


def _own_cutoff_in_each_fold(setting: Setting, cutoffs: list[float]) -> Decision:
    record = setting.record(
        kind="fitted",
        cutoff=float(np.median(cutoffs)),
        description="The model's own cutoff in each fold; the one shown is their median.",
        fold_cutoffs=cutoffs,
    )
    return ByCutoff(setting.candidate, setting.outputs, record, np.array(cutoffs))


def _within_budget(setting: Setting, rule: Rule, source: Source) -> Decision:
    design, workers = source.design, source.workers
    (ranking,) = design.rankings_of(setting.candidate)
    partitions, split = setting.predictions.partitions, setting.predictions.split
    summary = setting.predictions.dataset.summary
    budget = fit_budget(rule, ranking, design, partitions, workers)
    record = setting.record(
        kind="top",
        cutoff=None if rule.per else budget_cutoff(budget, ranking, partitions, workers),
        description=describe_budget(
            rule, bool(summary.weight), bool(split and split.method != "kfold")
        ),
    )
    return ByBudget(setting.candidate, setting.outputs, record, budget)
