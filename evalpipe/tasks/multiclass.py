"""Three or more classes. Each has a score, and the top-scoring one is predicted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from evalpipe import numbers
from evalpipe.config.schema import Config, Costs
from evalpipe.metrics import Metric, scikit_learn
from evalpipe.metrics.answers import k_of
from evalpipe.metrics.arrays import Floats
from evalpipe.metrics.engine import Form
from evalpipe.metrics.scikit_learn import CheckedRows, Reference
from evalpipe.results.document import Candidate
from evalpipe.results.figures import MajorityBaseline
from evalpipe.tasks.roles import Advice, Ids, MetricRoles, is_imbalanced
from evalpipe.tasks.rules import AnyRule, TopClass, confidence_rules
from evalpipe.tasks.task import LayOut, Task, UnusedKey

_MAIN = ("accuracy", "balanced_accuracy", "f1_macro", "roc_auc_macro")


class Multiclass(Task):
    """One of three or more unordered classes to a row."""

    name = "multiclass"
    usual_roles = MetricRoles(
        ranking="roc_auc_macro",
        primary=("expected_cost", "roc_auc_macro", "balanced_accuracy"),
        spare=("brier", "balanced_accuracy"),
        along_curves=("recall", "fpr", "precision"),
        compared_by_class=("precision", "recall", "f1", "roc_auc"),
        decision_differences=("accuracy", "f1_macro"),
        score_differences=("roc_auc_macro", "average_precision_macro", "brier"),
        by_level=(*_MAIN, "brier"),
        slice_table=("accuracy", "f1_macro", "balanced_accuracy", "roc_auc_macro", "brier"),
        slice_gaps=("accuracy",),
        weak_slice={"accuracy": "errors", "roc_auc_macro": "ranking"},
        resampling_table=(*_MAIN, "brier", "log_loss"),
        resampling_lead=("balanced_accuracy", "accuracy"),
        trend=(*_MAIN, "mcc", "kappa", "brier", "log_loss", "expected_cost"),
        watched=_MAIN,
        watched_if_cutoff_moves=("roc_auc_macro",),
    )
    symbols = (
        "K is the number of classes, k one of them and n the number of rows; y is 1 for a "
        "row’s class, p is its predicted probability and s its score. Per-class metrics take "
        "each class in turn as the positive one."
    )
    instead_of_accuracy = "macro averages"
    when_deciding = "By its top-scoring class"
    reliability_axes = "Probability of the top class", "Share of rows that are of it"
    calibrated_units = "first choices"
    calibrated_scores = "The probabilities that {who} gives to its first choices"
    came_true = "right"
    to_decide_better = "calibrate them or rebalance the classes"

    def configured(self, config: Config, lay_out: LayOut) -> Task:
        """Adds top-k accuracy for each k that is asked for and is under the number of classes."""
        asked = {*config.top_k, *filter(None, map(k_of, config.named_metrics))}
        top_k = sorted(k for k in asked if k < len(self.classes))
        return replace(super().configured(config, lay_out), top_k=top_k)

    def _form(self, metric: Metric) -> Form | None:
        if metric.covers_all_classes or (metric.priced_by_costs and self.prices):
            return Form(metric)
        return None if metric.for_many == "not given" else self.each_class(metric)

    def _rules(self, config: Config, who: Candidate) -> dict[str, AnyRule]:
        how = "The top-scoring class; a tie is shared."
        how = "The label given." if who.output == "label" else how
        if config.thresholds and not confidence_rules(config, who.model):
            how += " The config's thresholds need two classes, and were not used."
        return {"default": TopClass(how)}

    def from_log_odds(self, scores: Floats) -> Floats:
        return np.asarray(softmax(scores, axis=1))

    def _gate_faults(self, metric: Metric, named: Sequence[str]) -> Iterator[tuple[str, str]]:
        form, id = self.form(metric), metric.id
        if form is None and metric.priced_by_costs:
            yield "metric", "With three or more classes, price the errors in `costs.matrix`."
        elif form is None:
            message = f"{id} is for two classes, and this data has {len(self.classes)}."
            yield "metric", f"{message} Use a metric such as accuracy, f1_macro or log_loss."
        else:
            yield from self._class_faults(form, named)

    def reference(self, rows: CheckedRows) -> Reference:
        found = scikit_learn.of_top_class(*rows.answers(len(self.classes)))
        if rows.scores is None:
            return found
        found |= scikit_learn.of_class_scores(rows, rows.scores)
        found |= scikit_learn.of_top_k(rows.label, rows.scores, rows.weight, self.top_k)
        if rows.are_probabilities:
            classes = len(self.classes)
            found |= scikit_learn.of_probabilities(rows.label, rows.scores, rows.weight, classes)
        return found

    def _leading(self, majority: MajorityBaseline, priced: bool) -> Ids:
        return (
            *_MAIN[:3],
            "expected_cost" if self.prices else "mcc",
            "roc_auc_macro",
            "log_loss",
            "kappa",
        )

    def advice(self, majority: MajorityBaseline) -> Advice:
        if not is_imbalanced(majority):
            return Advice("Classes are of comparable size", ["accuracy", "f1_macro", "log_loss"])
        suited = ["balanced_accuracy", "f1_macro", "mcc", "log_loss"]
        flattering = ["accuracy", "f1_weighted", "roc_auc_weighted"]
        return Advice("Class sizes differ widely", suited, flattering)

    def class_sizes(self, counts: Sequence[int]) -> str:
        sizes = f"{min(counts):,} to {max(counts):,} rows"
        if min(counts) == max(counts):
            sizes = numbers.counted(counts[0], "row")
        return f"in {len(counts):,} classes of {sizes} each."

    def unused_keys(self, config: Config) -> Iterator[UnusedKey]:
        yield from super().unused_keys(config)
        if isinstance(config.costs, Costs):
            cure = "Price the errors as `costs: {matrix: {ACTUAL: {PREDICTED: 5}}}`."
            yield "costs", f"it is for two classes, and there are {len(self.classes):,}", cure
        else:
            yield from self._unused_abstention_cost(config)

    def unused_cutoffs(self, key: str) -> UnusedKey:
        cure = "Remove it or, to answer only when confident, write it as {confidence: 0.9}."
        return key, f"it is for two classes, and there are {len(self.classes):,}", cure

    def notation(self, metric: Metric) -> str:
        return metric.multiclass_latex or metric.latex
