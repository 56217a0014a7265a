"""Any number of tags to a row. Each tag has a score, and is given from a cutoff on."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from evalpipe import numbers
from evalpipe.config.schema import Config, Costs, Rule
from evalpipe.errors import InputError
from evalpipe.metrics import Metric, scikit_learn
from evalpipe.metrics.arrays import Floats, Mask
from evalpipe.metrics.engine import Form
from evalpipe.metrics.scikit_learn import CheckedRows, Reference
from evalpipe.results.document import Candidate, OutputKind
from evalpipe.results.figures import MajorityBaseline
from evalpipe.results.keys import CandidateId
from evalpipe.results.lookup import Lookup
from evalpipe.tasks.outputs import by_tag
from evalpipe.tasks.roles import Advice, Ids, MetricRoles
from evalpipe.tasks.rules import AnyRule, ForEachTag
from evalpipe.tasks.task import LayOut, Task, UnusedKey

_MAIN = ("f1_micro", "f1_macro", "subset_accuracy", "hamming_loss", "roc_auc_macro")


class Multilabel(Task):
    """Any number of tags to a row."""

    name = "multilabel"
    own_occasion = "tags"
    noun, nouns = "tag", "tags"
    usual_roles = MetricRoles(
        ranking="roc_auc_macro",
        primary=("roc_auc_macro", "f1_micro"),
        spare=("average_precision_macro", "roc_auc_micro", "brier"),
        along_curves=("recall", "fpr", "precision"),
        compared_by_class=("precision", "recall", "f1", "roc_auc"),
        weakest_class="f1",
        example_gate="f1_micro",
        decision_differences=("f1_micro", "f1_macro", "subset_accuracy"),
        score_differences=("roc_auc_macro", "average_precision_macro", "brier"),
        by_level=(*_MAIN, "precision_micro", "recall_micro"),
        slice_table=_MAIN,
        slice_gaps=("subset_accuracy", "f1_micro"),
        weak_slice={"subset_accuracy": "tags"},
        resampling_table=(*_MAIN, "brier"),
        resampling_lead=("recall_micro", "precision_micro"),
        trend=(*_MAIN, "precision_micro", "recall_micro", "average_precision_macro", "brier"),
        watched=("f1_micro", "f1_macro", "subset_accuracy", "roc_auc_macro"),
        watched_if_cutoff_moves=("roc_auc_macro", "average_precision_macro"),
    )
    symbols = (
        "K is the number of tags, k one of them, n the number of rows and Σ a sum over the tags; y "
        "is 1 if a row has a tag, p is its predicted probability and s its score. Losses and "
        "calibration are over all pairs of a row and a tag."
    )
    instead_of_accuracy = "micro and macro F1"
    when_deciding = "At its threshold"
    class_layout = "any number to a row"
    rates_in_words: ClassVar = {"subset_accuracy": "gets every tag right in {share} of the rows"}
    purpose = "gives each row any of {classes} tags"
    achievements: ClassVar = {"subset_accuracy": "gets every tag right in {share} of the rows"}
    calibrated_units = "possible tags"
    reliability_axes = "Probability of a tag", "Share of such tags that are true"
    very_few_rows = "warning"
    came_true = "true"
    to_decide_better = "choose another cutoff"

    def configured(self, config: Config, lay_out: LayOut) -> Task:
        """Tags have no price matrix, and no model of them abstains."""
        return self

    @property
    def strata(self) -> list[str]:
        """One stratum: the label code says only that a row's tags are known."""
        return self.classes[:1]

    def read_output(
        self, returned: Any, kind: OutputKind, labels: Sequence[Any], places: Sequence[int]
    ) -> Floats:
        return by_tag(returned, labels, places)

    def label_columns(self, marks: Floats, who: CandidateId) -> dict[str, Any]:
        return {name: marks[:, k] > 0 for k, name in self.score_columns(who).items()}

    def output_labels(
        self, config: Config, model: str, labels: list[Any], notes: list[str]
    ) -> list[Any]:
        """A model knows its tags only by position, which the config may map to names."""
        tags, columns, at = self.classes, config.dataset.target, ("models", model)
        if len(labels) != len(tags):
            cure = "List its own in dataset.classes, in its order."
            raise InputError(f"It has {len(labels):,} outputs, for {len(tags):,} tags. {cure}", at)
        if config.models[model].label_map:
            return list(range(len(tags)))
        is_reordered = list(map(str.casefold, columns or ())) != list(map(str.casefold, tags))
        if isinstance(columns, list) and config.dataset.classes and is_reordered:
            raise InputError("Say which tag each output is, as in classes: {0: TAG}.", at)
        order = numbers.listed(list(map(repr, tags)), 8)
        notes.append(f"Its outputs were taken to be in this order: {order}.")
        return tags

    def learnt_apart(self) -> range:
        return range(len(self.classes))

    def _form(self, metric: Metric) -> Form | None:
        if metric.of_classes or metric.for_many == "not given" or metric.averaging == "one-vs-one":
            return None
        return Form(metric) if metric.covers_all_classes else self.each_class(metric)

    def _rules(self, config: Config, who: Candidate) -> dict[str, AnyRule]:
        if who.output == "label":
            return {"default": ForEachTag(None)}
        only_ranks = who.output == "score" and who.kind in ("scores", "function")
        if config.thresholds is None and not only_ranks:
            return {"default": ForEachTag(0.5 if who.output == "probability" else 0.0)}
        return {name: ForEachTag(rule) for name, rule in config.thresholds_for(who.model).items()}

    def sums_by_class(self, sums: Sequence[float]) -> Floats:
        """A row has no one tag, so only the total is known."""
        return np.array([sum(sums)], dtype=float)

    def reads_confidence(self, who: Candidate, asked: bool) -> bool:
        return False

    def costs(self, config: Config, rule: Rule | None = None) -> Costs | None:
        return rule.costs if rule else None

    def _gate_faults(self, metric: Metric, named: Sequence[str]) -> Iterator[tuple[str, str]]:
        form, id = self.form(metric), metric.id
        if form is None:
            cure = "Use a metric such as f1_micro, subset_accuracy or hamming_loss."
            yield "metric", f"{id} is for one class to a row. {cure}"
        else:
            yield from self._class_faults(form, named, "micro")

    def reference(self, rows: CheckedRows) -> Reference:
        return scikit_learn.of_tags(rows)

    def _leading(self, majority: MajorityBaseline, priced: bool) -> Ids:
        return *_MAIN, "average_precision_macro", "precision_micro", "recall_micro"

    def advice(self, majority: MajorityBaseline) -> Advice:
        suited = ["f1_micro", "f1_macro", "average_precision_macro"]
        return Advice("A row may have several tags", suited, ["hamming_loss"])

    def baseline(self, majority: MajorityBaseline) -> str:
        assert majority.accuracy is not None
        return (
            f"giving no tag at all has a Hamming loss of {numbers.number(1 - majority.accuracy, 2)}"
        )

    def against_baseline(self, lookup: Lookup, majority: MajorityBaseline) -> str:
        """Micro F1 stands alone, since giving no tag at all scores 0."""
        found, name = lookup.get("f1_micro"), self.catalogue()["f1_micro"].name_in_list
        return (
            f"has a {name} of {numbers.estimate(found)}"
            if found and found.value is not None
            else ""
        )

    def _other_than(self, name: str | None) -> str:
        return "without it"

    def class_sizes(self, counts: Sequence[int]) -> str:
        return f"with {len(counts):,} tags that {min(counts):,} to {max(counts):,} rows each have."

    def classes_needing_rows(self, rows: Floats) -> Mask:
        """A tag that no row has is in no average, and a note says so."""
        return np.asarray((rows > 0) | ~rows.any())

    def unknown_answers(self, who: Candidate, rows: int) -> tuple[str, str]:
        return (
            f"{who.model} gave {numbers.counted(who.unknown_rows, 'tag')} that no row has.",
            "Those that are not among the report's tags are in no figure. To count one as wrongly "
            "given, list it in `dataset.classes`.",
        )

    def unused_keys(self, config: Config) -> Iterator[UnusedKey]:
        yield from super().unused_keys(config)
        if config.costs:
            yield "costs", "a row has several tags", "Use a `costs` rule under `thresholds`."

    def expected_event(self, who: Candidate) -> None:
        return None

    def summarise_scores(self, scores: Floats) -> Floats:
        """Their sum, which for probabilities is the expected number of tags."""
        return np.asarray(scores.sum(axis=1))
