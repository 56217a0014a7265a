"""Two classes. One is positive, has the score, and is flagged from a cutoff on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
import polars as pl

from evalpipe import numbers
from evalpipe.config.schema import Config, Costs, Rule
from evalpipe.metrics import Metric, scikit_learn
from evalpipe.metrics.arrays import Floats
from evalpipe.metrics.engine import Form
from evalpipe.metrics.scikit_learn import CheckedRows, Reference
from evalpipe.results.document import Candidate, Document, OutputKind
from evalpipe.results.figures import MajorityBaseline
from evalpipe.results.keys import CandidateId
from evalpipe.tasks.roles import Advice, ExpectedEvent, Ids, MetricRoles, is_imbalanced
from evalpipe.tasks.rules import AnyRule, BuiltInCutoff, CutoffOfCosts, TopClass
from evalpipe.tasks.task import REMOVE_IT, LayOut, Task, UnusedKey, output_column

_FOR_EITHER_CLASS = ("precision", "recall", "f1")
_EXPECTED = ("recall", "precision", "f1", "accuracy")
_WATCHED = ("recall", "precision", "specificity", "f1", "accuracy", "roc_auc")


class Binary(Task):
    """One of two classes to a row."""

    name = "binary"
    curve_points = 200
    usual_roles = MetricRoles(
        ranking="roc_auc",
        primary=("expected_cost", "roc_auc", "balanced_accuracy"),
        spare=("average_precision", "ks", "gini", "brier", "balanced_accuracy", "prevalence"),
        along_curves=(
            *("recall", "fpr", "precision", "specificity", "npv", "accuracy", "f1"),
            "selection_rate",
        ),
        decision_differences=("recall", "precision", "accuracy"),
        score_differences=("roc_auc", "average_precision", "brier"),
        by_level=(
            *(*_WATCHED, "prevalence", "selection_rate", "balanced_accuracy", "fpr"),
            *("average_precision", "brier"),
        ),
        slice_table=(
            *("recall", "fpr", "precision", "selection_rate", "accuracy"),
            *("roc_auc", "average_precision", "brier"),
        ),
        slice_gaps=("recall", "fpr", "precision", "selection_rate"),
        fairness=("selection_rate", "recall", "fpr", "precision", "oe_ratio"),
        fairness_by_class=(),
        weak_slice={"recall": "misses", "fpr": "false alarms", "roc_auc": "ranking"},
        resampling_table=("recall", "precision", "f1", "accuracy", "roc_auc", "brier", "oe_ratio"),
        resampling_lead=("recall", "precision"),
        trend=(
            *_WATCHED,
            *("balanced_accuracy", "npv", "mcc", "kappa", "average_precision", "ks", "gini"),
            *("brier", "log_loss", "prevalence", "expected_cost"),
        ),
        watched=_WATCHED,
        watched_if_cutoff_moves=("roc_auc", "average_precision"),
    )
    symbols = (
        "n is the number of rows, y a row’s label (1 if positive), p its predicted probability, "
        "s its score, t the cutoff and c the cost of an error."
    )
    instead_of_accuracy = "recall, precision and average precision"
    when_deciding = "At its threshold"
    purpose = "looks for {positive} cases"
    achievements: ClassVar = {
        "recall": "finds {share} of them",
        "precision": "Of the cases that it flags, {share} really are {positive}",
    }
    rates_in_words: ClassVar = {
        "recall": "finds {share} of the {positive} cases",
        "fnr": "misses {share} of the {positive} cases",
        "fpr": "wrongly flags {share} of the {negative} cases",
        "specificity": "rightly clears {share} of the {negative} cases",
        "precision": "is right in {share} of the cases that it flags",
        "accuracy": "is right in {share} of the cases",
        "selection_rate": "flags {share} of the cases",
    }
    score_name = "Score"
    reliability_axes = "Predicted probability", "Observed share of positives"
    came_true = "{positive}"
    to_decide_better = "choose another cutoff"

    @property
    def _code(self) -> int:
        return self.classes.index(str(self.positive))

    def score_columns(self, who: CandidateId) -> dict[int, str]:
        return {self._code: output_column(*who)}

    def configured(self, config: Config, lay_out: LayOut) -> Task:
        """Beside a price for abstaining, `fp` and `fn` become a matrix."""
        task, costs = super().configured(config, lay_out), config.costs
        if not isinstance(costs, Costs) or costs.abstain is None:
            return task
        first, second = (costs.fn, costs.fp) if self._code == 0 else (costs.fp, costs.fn)
        return replace(task, prices=[[0, first], [second, 0]])

    def cutoff_class(self, kind: OutputKind) -> int | None:
        return None if kind == "label" else self._code

    def _form(self, metric: Metric) -> Form | None:
        if metric.base:
            return None
        if self.unanswered and metric.of_classes:
            return Form(metric)
        return Form(metric, range(self._code, self._code + 1), unanswered=self.unanswered)

    def forms(self, metrics: Iterable[Metric]) -> list[Form]:
        usual = super().forms(metrics)
        return usual + [
            self.each_class(f.metric) for f in usual if f.metric.id in _FOR_EITHER_CLASS
        ]

    def _rules(self, config: Config, who: Candidate) -> dict[str, AnyRule]:
        if who.output == "label":
            return {"default": TopClass("The label given.")}
        written = config.thresholds_for(who.model).items()
        cutoffs: dict[str, AnyRule] = {k: x for k, x in written if not config.is_on_confidence(x)}
        is_unset = not config.has_cutoffs
        if by_costs := self.default_rule(config):
            # A cutoff fitted to the judged rows would follow a fault in the scores, and hide it.
            is_given = who.output == "probability" and who.kind != "trained"
            costs = by_costs.costs if is_given else None
            return {"default": CutoffOfCosts.of(costs) if costs else by_costs}
        if is_unset and who.own_cutoffs:
            return {"default": BuiltInCutoff(who.own_cutoffs)}
        return {"default": 0.5} if is_unset and who.output == "probability" else cutoffs

    def default_rule(self, config: Config) -> Rule | None:
        """The least expected cost, if errors have prices and the config sets no cutoff."""
        costs = self.costs(config) if config.costs_set_the_cutoff else None
        return (
            Rule(costs=Costs(fp=costs.fp, fn=costs.fn)) if costs and costs.fp + costs.fn else None
        )

    def reads_confidence(self, who: Candidate, asked: bool) -> bool:
        """A probability of one of two classes is read as a confidence only where a rule asks."""
        return who.has_confidence or asked

    def of_every_class(self, probabilities: Floats) -> Floats:
        return np.insert(probabilities, 1 - self._code, 1 - probabilities[:, 0], axis=1)

    def name_outcomes(self, answer: pl.Series, outcome: pl.Series) -> pl.Series:
        flagged = outcome.replace({"correct": "TP", "wrong": "FP"})
        passed = outcome.replace({"correct": "TN", "wrong": "FN"})
        others = passed.zip_with(answer == self.classes[1 - self._code], outcome)
        return flagged.zip_with(answer == self.positive, others)

    def costs(self, config: Config, rule: Rule | None = None) -> Costs | None:
        rules = (each for model in config.models for each in config.thresholds_for(model).values())
        first = next((each.costs for each in rules if isinstance(each, Rule) and each.costs), None)
        own, code = config.costs if isinstance(config.costs, Costs) else None, self._code
        if self.prices:
            own = Costs(fp=self.prices[1 - code][code], fn=self.prices[code][1 - code])
        return (rule and rule.costs) or own or first

    def error_costs(self, document: Document) -> tuple[float, float] | None:
        """The config's own prices, or else those of its first threshold rule that has any."""
        if "fp" in (own := document.config.get("costs") or {}):
            return own["fp"], own["fn"]
        if self.prices:
            return self.prices[1 - self._code][self._code], self.prices[self._code][1 - self._code]
        priced = ((each.cost_fp, each.cost_fn) for each in document.thresholds)
        return next(((fp, fn) for fp, fn in priced if fp is not None and fn is not None), None)

    def price_of_no_class(self, prices: Sequence[float]) -> float:
        return max(prices)

    def _gate_faults(self, metric: Metric, named: Sequence[str]) -> Iterator[tuple[str, str]]:
        others = set(named) & set(self.classes) - {self.positive}
        if metric.base:
            yield "metric", f"This is for three or more classes. Use {metric.base.id}."
        elif others and metric.id not in _FOR_EITHER_CLASS:
            message = f"With two classes, {metric.id} is given for {self.positive!r} only."
            yield "class", f"{message} Remove `class`, or use precision, recall or f1."

    def reference(self, rows: CheckedRows) -> Reference:
        label, found = (rows.label == self._code).astype(int), Reference()
        flagged = rows.flagged if rows.predicted is None else rows.predicted == self._code
        if flagged is not None and self.unanswered:
            answer = rows.predicted
            if answer is None and np.isin(flagged, (0, 1)).all():
                answer = np.where(flagged, self._code, 1 - self._code)
            if answer is not None:
                given = replace(rows, predicted=answer).answers(2)
                found |= scikit_learn.of_two_answers(*given, self._code)
        elif flagged is not None:
            found |= scikit_learn.of_flags(label, flagged, rows.weight)
        if rows.scores is not None:
            found |= scikit_learn.of_scores(label, rows.scores[:, 0], rows.weight, rows.fold)
            if rows.are_probabilities:
                found |= scikit_learn.of_probabilities(label, rows.scores[:, 0], rows.weight, 2)
        return found

    def _leading(self, majority: MajorityBaseline, priced: bool) -> Ids:
        # F1 and MCC guess at a balance of the two errors, which costs state outright.
        f1, mcc = ("expected_cost",) * 2 if priced else ("f1", "mcc")
        if not is_imbalanced(majority):
            return "recall", "precision", "specificity", f1, "accuracy", "roc_auc"
        if majority.class_ == self.positive:
            return "recall", "specificity", "npv", "balanced_accuracy", mcc, "roc_auc"
        return "recall", "precision", "specificity", f1, "average_precision", "roc_auc"

    def advice(self, majority: MajorityBaseline) -> Advice:
        if not all(majority.class_counts):
            return Advice("Only one class occurs", ["recall", "specificity"], ["accuracy"])
        if not is_imbalanced(majority):
            suited = ["recall", "precision", "specificity", "mcc", "roc_auc"]
            return Advice("Neither class is rare", suited)
        if majority.class_ == self.positive:
            suited = ["specificity", "npv", "balanced_accuracy", "mcc", "roc_auc"]
            flattering = ["accuracy", "precision", "f1", "average_precision"]
            return Advice("Most rows are positive", suited, flattering)
        suited = ["recall", "precision", "average_precision", "mcc"]
        return Advice("Positives are rare", suited, ["accuracy", "specificity", "npv", "roc_auc"])

    def class_sizes(self, counts: Sequence[int]) -> str:
        positives = counts[self._code]
        return (
            f"of which {positives:,} ({numbers.percent(positives / sum(counts))}) "
            f"{'belongs' if positives == 1 else 'belong'} to the positive class, “{self.positive}”."
        )

    def expected_event(self, who: Candidate) -> ExpectedEvent | None:
        if who.output != "label":
            return ExpectedEvent("positive", ("roc_auc", *_EXPECTED))
        if self.unanswered:
            return super().expected_event(who)
        return ExpectedEvent("positive", _EXPECTED)

    def positives(self, rows: Sequence[Sequence[int]]) -> list[int]:
        return [level[self._code] for level in rows]

    def unused_keys(self, config: Config) -> Iterator[UnusedKey]:
        if config.dataset.ordered:
            yield "dataset.ordered", "two classes have no near misses", REMOVE_IT
        yield from self._unused_abstention_cost(config)
