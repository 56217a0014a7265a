"""What the rest of evalpipe may ask of a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
import polars as pl
from scipy.special import expit

from evalpipe import numbers
from evalpipe.config.codes import Severity
from evalpipe.config.schema import Config, CostMatrix, Costs, Rule
from evalpipe.metrics import Catalogue, Metric, answers, groups
from evalpipe.metrics.arrays import Floats, Mask
from evalpipe.metrics.engine import Form
from evalpipe.metrics.metric import Occasion
from evalpipe.metrics.scikit_learn import CheckedRows, Reference
from evalpipe.results.conclusions import GradeMisses
from evalpipe.results.document import Candidate, Document, OutputKind
from evalpipe.results.figures import CalibrationTest, Confusion, MajorityBaseline, WhyUndefined
from evalpipe.results.keys import CandidateId
from evalpipe.results.lookup import Lookup
from evalpipe.tasks.outputs import by_class

Ids = Sequence[str]
LayOut = Callable[[CostMatrix], list[list[float]] | None]  # as prices by [actual][predicted]
Weakness = Literal["misses", "false alarms", "ranking", "errors", "tags"]
UnusedKey = tuple[str, str, str]  # a config key, why it has no effect, and what to do

REMOVE_IT = "Remove it."
_LEVELS_NAMED = 3
_UNEVEN = 4  # accuracy flatters once the commonest class is this many times the rarest
_OCCASIONS: dict[Occasion, str] = {
    "ordered": "three or more classes that are `dataset.ordered`",
    "abstaining": "one class to a row",
    "top-k": "one class to a row, of more classes than its k",
    "fresh rows": "gates on the latest rows",
    "tags": "several tags to a row (`dataset.tags`)",
}
_CAUSES: dict[WhyUndefined, str] = {
    "needs-scores": "the model gives labels, not scores",
    "needs-probabilities": "the model's scores are not probabilities of {positive}",
    "like-labels": "the scores are all 0 or 1, so they look like labels, and have no log odds",
    "no-fold-has-both": "it is a mean over folds, and no fold has both {positive} and other rows",
}


def output_column(model: str, resampling: str = "none", class_index: int | None = None) -> str:
    """The column of a candidate's scores (Float64) or labels (UInt16 class codes). Never null."""
    return f"__output{(model, resampling, class_index)!r}"


def is_imbalanced(majority: MajorityBaseline) -> bool:
    """Whether the commonest class has at least four times the rows of the rarest."""
    return max(majority.class_counts) >= _UNEVEN * min(majority.class_counts)


@dataclass(frozen=True, kw_only=True)
class MetricRoles:
    """The metrics that each part of a report uses, by id, in the order that they are shown."""

    ranking: str  # the one figure for how well the scores rank
    primary: Ids  # the first of these that every model has says which is better
    spare: Ids  # lead the report when too few of the usual ones are defined
    along_curves: Ids
    compared_by_class: Ids = ()
    weakest_class: str = "recall"  # ranks the classes
    example_gate: str = "balanced_accuracy"  # in the config that `evalpipe init` writes
    decision_differences: Ids
    score_differences: Ids
    by_level: Ids  # kept for each period, and compared between models in each level of a slice
    slice_table: Ids
    slice_gaps: Ids
    fairness: Ids = ()  # compared between protected groups; by default `slice_gaps`
    # Also compared for each class: equal accuracy can hide that one group gets the worse answers.
    fairness_by_class: Ids = ("selection_rate", "recall")
    weak_slice: Mapping[str, Weakness]  # with what a worse value is a sign of
    resampling_table: Ids
    resampling_lead: Ids
    trend: Ids  # kept for later runs
    watched: Ids  # tested against the previous run; all run from 0 to 1, and higher is better
    watched_if_cutoff_moves: Ids = ()  # in their place, when each run chooses its own cutoff


@dataclass(frozen=True)
class Advice:
    """Which metrics suit the class balance, and which flatter."""

    balance: str
    suited: Ids
    flattering: Ids = ()


@dataclass(frozen=True)
class ExpectedEvent:
    """What is predicted of a row that has no label yet, and the metrics that follow from it."""

    name: Literal["positive", "correct"]
    metrics: Ids


@dataclass(frozen=True)
class TopClass:
    """The decision that needs no cutoff: the model's label, or its top-scoring class."""

    description: str


@dataclass(frozen=True)
class BuiltInCutoff:
    """The model's own: one for each fold in which it was trained, or just one."""

    cutoffs: Sequence[float]


@dataclass(frozen=True)
class OnConfidence:
    """Answer only from a confidence on: this one, or one that a rule chooses."""

    rule: float | Rule


@dataclass(frozen=True)
class ForEachTag:
    """One rule, applied to each tag's score in turn."""

    rule: float | Rule | None  # None where the model gives the tags themselves


AnyRule = float | Rule | TopClass | BuiltInCutoff | OnConfidence | ForEachTag


def confidence_rules(config: Config, model: str) -> dict[str, OnConfidence]:
    """The thresholds on confidence. A bare number is one only where it could mean nothing else."""
    only_labels = all(each.predictions for each in config.models.values())
    found = {}
    for name, rule in config.thresholds_for(model).items():
        if isinstance(rule, Rule):
            if config.is_on_confidence(rule):
                found[name] = OnConfidence(rule if rule.confidence is None else rule.confidence)
        elif config.models[model].confidence and (
            only_labels or isinstance((config.thresholds or {})[name], Rule)
        ):
            found[name] = OnConfidence(rule)
    return found


@dataclass(frozen=True)
class Task(ABC):
    """A kind of classification with its classes. Callers ask it to act, and never which it is."""

    classes: list[str]
    positive: str | None
    prices: list[list[float]] | None = None  # `costs.matrix`, by [actual, predicted]
    abstention_cost: float | None = None
    abstains: bool = False
    unanswered: bool = False  # some rows may be given no class
    top_k: Sequence[int] = ()

    name: ClassVar[str]  # stored as `dataset.task`
    usual_roles: ClassVar[MetricRoles]
    exclusive: ClassVar[bool] = True  # whether each row is of exactly one class
    is_ordered: ClassVar[bool] = False
    noun: ClassVar[str] = "class"
    nouns: ClassVar[str] = "classes"
    takes_cutoffs: ClassVar[bool]  # whether a row is decided by a cutoff on one score
    own_occasion: ClassVar[Occasion | None] = None  # the `only_for` of metrics that it alone has
    # Parts of sentences, headings and axis titles.
    class_layout: ClassVar[str] = "none singled out as positive"  # may name {first} and {last}
    score_name: ClassVar[str] = "Confidence"  # of the one figure that is shown for a row
    calibrated_units: ClassVar[str] = "rows"
    reliability_axes: ClassVar[tuple[str, str]]
    symbols: ClassVar[str]
    instead_of_accuracy: ClassVar[str]
    when_deciding: ClassVar[str]
    came_true: ClassVar[str]  # what a probability promises of a row; may name {positive}
    to_decide_better: ClassVar[str]
    very_few_rows: ClassVar[Severity] = "critical"  # how grave it is if one class has under ten

    def score_columns(self, who: CandidateId) -> dict[int, str]:
        """A candidate's output column for each class that needs a score."""
        return {k: output_column(*who, k) for k in range(len(self.classes))}

    @abstractmethod
    def _form(self, metric: Metric) -> Form | None: ...

    @abstractmethod
    def _rules(self, config: Config, who: Candidate) -> dict[str, AnyRule]: ...

    @abstractmethod
    def _gate_faults(self, metric: Metric, named: Sequence[str]) -> Iterator[tuple[str, str]]: ...

    @abstractmethod
    def reference(self, rows: CheckedRows) -> Reference:
        """scikit-learn's values of the metrics that it has."""

    @abstractmethod
    def _leading(self, majority: MajorityBaseline, priced: bool) -> Ids: ...

    @abstractmethod
    def advice(self, majority: MajorityBaseline) -> Advice:
        """Which metrics suit this class balance, and which flatter."""

    @abstractmethod
    def class_sizes(self, counts: Sequence[int]) -> str:
        """Ends the sentence "So many rows were evaluated, …"."""

    @abstractmethod
    def identity(self, spelling: Callable[[str], str]) -> tuple[str, ...]:
        """Two runs of one task measure the same thing only if this is equal."""

    @property
    def curve_points(self) -> int:
        """About how many cutoffs a stored curve has. The more classes, the fewer for each."""
        return max(40, min(100, 400 // len(self.classes)))

    @cached_property
    def roles(self) -> MetricRoles:
        """The usual ones, and the metrics that only this run has."""
        usual, answering = self.usual_roles, groups.ANSWERING if self.abstains else ()
        top = [answers.top_k(k).id for k in self.top_k]
        return replace(
            usual,
            decision_differences=(*answering, *usual.decision_differences),
            score_differences=(*top[:1], *usual.score_differences),
            by_level=(*usual.by_level, *answering, *top),
            slice_table=(*usual.slice_table[:2], *answering, *top[:1], *usual.slice_table[2:]),
            trend=(*usual.trend, *answering, *top),
            watched=(*usual.watched, *answering),
        )

    def configured(self, config: Config, lay_out: LayOut) -> "Task":
        """This task with the config's prices, and with abstentions if any model may abstain."""
        costs = config.costs
        by_rule = any(confidence_rules(config, name) for name in config.models)
        by_word = any(model.abstain for model in config.models.values())
        return replace(
            self,
            prices=lay_out(costs) if isinstance(costs, CostMatrix) else None,
            abstention_cost=costs.abstain if costs else None,
            abstains=by_rule or by_word or bool(config.named_metrics & {*groups.ANSWERING}),
        )

    @property
    def strata(self) -> list[str]:
        """What a row's label code can stand for, and so what a split can be stratified by."""
        return self.classes

    def catalogue(self, custom: Mapping[str, object] | None = None) -> Catalogue:
        """Every metric that this run can name, the config's own included."""
        return Catalogue(custom, self.top_k)

    def form(self, metric: Metric) -> Form | None:
        """How the metric is computed; None if it does not apply."""
        if metric.only_for is None:
            return self._form(metric)
        is_offered = (
            metric.only_for == self.own_occasion
            or (metric.only_for == "abstaining" and self.abstains)
            or (metric.only_for == "top-k" and answers.k_of(metric.id) in self.top_k)
        )
        return Form(metric) if is_offered else None

    def rules(self, config: Config, who: Candidate) -> dict[str, AnyRule]:
        """How a model's output becomes a decision, for each threshold by name, the main first."""
        sure = confidence_rules(config, who.model) if who.says_how_sure else {}
        found = self._rules(config, who) | sure
        return {name: found[name] for name in [*(config.thresholds or ()), *found] if name in found}

    def reads_confidence(self, who: Candidate, asked: bool) -> bool:
        """Whether accuracy is measured along the model's confidence. `asked`: a rule uses it."""
        return True

    def from_log_odds(self, scores: Floats) -> Floats:
        """Probabilities from log odds. Both are by [row, scored class]."""
        return np.asarray(expit(scores))

    def of_every_class(self, probabilities: Floats) -> Floats:
        """Probabilities by [row, class], from those of the classes that have a score."""
        return probabilities

    def name_outcomes(self, answer: pl.Series, outcome: pl.Series) -> pl.Series:
        """Each row's outcome, such as `correct` or `wrong`, in the task's own terms."""
        return outcome

    def gate_faults(self, metric: Metric, named: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Why a gate on this metric and these classes cannot be judged: a key and a message."""
        if metric.only_for is None:
            yield from self._gate_faults(metric, named)
        elif self.form(metric) is None and metric.only_for != "fresh rows":
            yield "metric", f"{metric.id} is for {_OCCASIONS[metric.only_for]}."
        elif named:
            yield "class", f"{metric.id} covers all the {self.nouns} at once. Remove `class`."

    def leading(self, majority: MajorityBaseline, priced: bool) -> Ids:
        """The metrics that lead the report. `priced` says whether errors have costs."""
        first, *rest = self._leading(majority, priced)
        top = [answers.top_k(k).id for k in self.top_k[:2]]
        return *(groups.ANSWERING if self.abstains else ()), first, *top, *rest

    def baseline(self, majority: MajorityBaseline) -> str:
        """What doing without a model would give."""
        assert majority.accuracy is not None
        return (
            f"always answering “{majority.class_}” is {numbers.percent(majority.accuracy)} accurate"
        )

    def read_output(
        self, returned: Any, kind: OutputKind, labels: Sequence[Any], places: Sequence[int]
    ) -> Floats:
        """What a model returned, by [row, class]. `places` are the classes of its `labels`."""
        return by_class(returned, kind, labels, places, len(self.classes))

    def label_columns(self, marks: Floats, who: CandidateId) -> dict[str, Any]:
        """The output columns of a model that gives labels, from a 1 for each by [row, class]."""
        return {output_column(*who): marks.argmax(axis=1).astype("uint16")}

    def output_labels(
        self, config: Config, model: str, labels: list[Any], notes: list[str]
    ) -> list[Any]:
        """What a fitted model calls its outputs, given its `classes_`."""
        return labels

    def cutoff_class(self, kind: OutputKind) -> int | None:
        """The class whose score alone decides a row, by a cutoff, if there is one."""
        return None

    def learnt_apart(self) -> range:
        """The classes that each get a two-class model of their own, in place of one for all."""
        return range(0)

    def price_table(self) -> list[list[float]] | None:
        """By [actual, answer], with the answers that are no class last."""
        if self.prices is None:
            return None
        errors = map(self._price_of_no_class, self.prices)
        own = self.abstention_cost
        return [
            [*row, error if own is None else own, error]
            for row, error in zip(self.prices, errors, strict=True)
        ]

    def _price_of_no_class(self, prices: Sequence[float]) -> float:
        return 1.0

    def error_costs(self, document: Document) -> tuple[float, float] | None:
        """The report's prices of a false alarm and of a miss, where errors are of those kinds."""
        return None

    def against_baseline(self, lookup: Lookup, majority: MajorityBaseline) -> str:
        """A clause that sets the headline's decisions against a constant answer; may be empty."""
        # Where one class dominates, accuracy is not the figure to lead with.
        if is_imbalanced(majority) and (found := lookup.interval("balanced_accuracy")):
            chance = 1 / sum(count > 0 for count in majority.class_counts)
            return (
                f"balanced accuracy is {numbers.estimate(found)}, against {chance:.2g} for "
                "always giving one answer"
            )
        if not (found := lookup.interval("accuracy")):
            return ""
        constant = numbers.number(majority.accuracy, numbers.digits_for(found.low, found.high))
        return (
            f"accuracy is {numbers.estimate(found)}, against {constant} for always answering "
            f"“{majority.class_}”"
        )

    def misses_by_distance(self, matrix: Confusion) -> list[GradeMisses]:
        """The errors at each distance from the label. Classes with no order have no distances."""
        return []

    def table_order(self, weakest_first: Sequence[str]) -> list[str]:
        """The order of all the classes in a table that is too long to be read whole."""
        return list(dict.fromkeys([*weakest_first, *self.classes]))

    @property
    def scored(self) -> list[int]:
        """The classes that need a score."""
        return list(self.score_columns(CandidateId("", "")))

    @property
    def about(self) -> str:
        """Goes with every table and chart, so that nobody has to guess the positive class."""
        return f"Positive class: {self.positive}." if self.positive else ""

    @property
    def aside(self) -> str:
        """The same, for the middle of a sentence."""
        return f" (positive class: {self.positive})" if self.positive else ""

    def forms(self, metrics: Iterable[Metric]) -> list[Form]:
        """Everything that is estimated, in the order of the records."""
        return [form for metric in metrics if (form := self.form(metric))]

    def each_class(self, metric: Metric) -> Form:
        """The form that gives the metric for each class against the rest."""
        return Form(metric, range(len(self.classes)), named=True)

    def sums_by_class(self, sums: Sequence[float]) -> Floats:
        """Sums over rows that were kept by each row's label, as far as they tell of the classes."""
        return np.array(sums, dtype=float)

    def class_key(self, name: str | None) -> str | None:
        """The `class` of a record about this class. The positive class goes without saying."""
        return None if name == self.positive else name

    def costs(self, config: Config, rule: Rule | None = None) -> Costs | None:
        """The prices of errors under this rule, or else throughout the report."""
        return None

    def lone_figure_fault(self, metric: Metric) -> str | None:
        """Why the metric has no single value for all the rows, if it has none."""
        if (form := self.form(metric)) and not form.named:
            return None
        if metric.only_for:
            return f"{metric.id} is for {_OCCASIONS[metric.only_for]}."
        unpriced = " without `costs.matrix`" if metric.priced_by_costs else ""
        return (
            f"With {len(self.classes)} {self.nouns}, {metric.id} has no single value{unpriced}. "
            f"Use a metric such as {', '.join(self.roles.slice_table[:3])}."
        )

    def miscalibration(self, who: str, off: Sequence[CalibrationTest], of_labels: bool) -> str:
        """Says where the probabilities, or a confidence in labels, are off, and in which levels."""
        came_true = "right" if of_labels else self.came_true.format(positive=self.positive)
        rows = "answers" if of_labels else self.calibrated_units

        def evidence(test: CalibrationTest) -> str:
            digits = int(min(test.observed, test.predicted) < 0.1)
            given = f"given {test.lowest:g} to {test.highest:g}"
            return (
                f"of the {rows}{'' if test.share > 0.999 else f' {given}'}, "
                f"{numbers.percent(test.observed, digits)} were "
                f"{came_true}, against a predicted "
                f"{numbers.percent(test.predicted, digits)}"
            )

        levels = sorted((test for test in off if test.slice), key=lambda test: test.p_adjusted)
        names = [
            numbers.condition(str(test.slice), str(test.level)) for test in levels[:_LEVELS_NAMED]
        ]
        more = f"; and {len(levels) - len(names):,} more" if len(levels) > len(names) else ""
        lead = f"The probabilities of {who} are off"
        if off[0].slice is None:
            also = f" They are off for {'; '.join(names)}{more}." if levels else ""
            return f"{lead}: {evidence(off[0])}.{also}"
        each = (f"{name} ({evidence(test)})" for name, test in zip(names, levels, strict=False))
        return f"{lead} for {'; '.join(each)}{more}."

    def expected_event(self, who: Candidate) -> ExpectedEvent | None:
        """What stands in for missing labels in this candidate's expected performance."""
        return ExpectedEvent("correct", ("accuracy",))

    def summarise_scores(self, scores: Floats) -> Floats:
        """One number for each row, from scores by [row, class]: the highest."""
        return np.asarray(scores.max(axis=1))

    def positives(self, rows: Sequence[Sequence[int]]) -> list[int] | None:
        """The positive class's rows in each level, from rows by level and class."""
        return None

    def classes_needing_rows(self, rows: Floats) -> Mask:
        """The classes that can have too few rows, given the rows of each."""
        return np.ones(len(rows), bool)

    def unknown_answers(self, who: Candidate, rows: int) -> tuple[str, str]:
        """A message and advice about a candidate's answers that are no class."""
        share = numbers.percent(min(who.unknown_rows / rows, 1), 1)
        given = f"{numbers.counted(who.unknown_rows, 'answer')} of {who.model} ({share})"
        return (
            f"No row has the class given in {given}. They count as wrong.",
            "If they mean that it cannot tell, list them in its `abstain`, or set that to other.",
        )

    def unused_keys(self, config: Config) -> Iterator[UnusedKey]:
        """The config's keys that have no effect on this task."""
        if config.grades:
            yield "grades", "it is for two classes", "For classes in order, set `dataset.ordered`."

    def unused_cutoffs(self, key: str) -> UnusedKey | None:
        """Why thresholds on a score, written under this key, have no effect; None if they have."""
        return None

    def _unused_abstention_cost(self, config: Config) -> Iterator[UnusedKey]:
        if config.costs and config.costs.abstain is not None and not self.abstains:
            yield "costs.abstain", "no model abstains", "Give a model `abstain`, or remove it."

    def notation(self, metric: Metric) -> str:
        """LaTeX for the metric's figure on all the rows."""
        return metric.latex

    def change_from(self, earlier: "Task", shorten: Callable[[str], str]) -> str:
        """Says how two runs' identities differ."""
        before, after = (shorten(", ".join(task.classes)) for task in (earlier, self))
        return f"the classes were {before} and are now {after}"

    def why_undefined(self, metric: Metric, why: WhyUndefined, class_: str | None) -> str:
        """Says why a metric has no value, naming the classes concerned."""
        name = class_ or self.positive
        return _CAUSES.get(why, metric.undefined).format(
            positive=f"each {self.noun}" if name is None else f"“{name}”",
            negative=self._other_than(name),
        )

    def _other_than(self, name: str | None) -> str:
        others = [other for other in self.classes if other != name]
        return f"“{others[0]}”" if len(others) == 1 else "of another class"
