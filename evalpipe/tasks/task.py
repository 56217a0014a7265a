"""The interface of a task, with the behaviour that most tasks share."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import polars as pl
from scipy.special import expit

from evalpipe.config.schema import Config, CostMatrix, Costs, Rule
from evalpipe.metrics import Catalogue, Metric, answers, groups
from evalpipe.metrics.arrays import Floats, Mask
from evalpipe.metrics.catalogue import of_measure
from evalpipe.metrics.engine import Form
from evalpipe.metrics.metric import Occasion
from evalpipe.metrics.scikit_learn import CheckedRows, Reference
from evalpipe.results.conclusions import GradeMisses
from evalpipe.results.document import Candidate, Document, OutputKind
from evalpipe.results.figures import Confusion, MajorityBaseline
from evalpipe.results.judgement import Severity
from evalpipe.results.keys import CandidateId
from evalpipe.tasks.outputs import by_class
from evalpipe.tasks.roles import Advice, ExpectedEvent, Ids, MetricRoles
from evalpipe.tasks.rules import AnyRule, confidence_rules
from evalpipe.tasks.wording import TaskWording

LayOut = Callable[[CostMatrix], list[list[float]] | None]  # as prices by [actual][predicted]
UnusedKey = tuple[str, str, str]  # a config key, why it has no effect, and what to do
REMOVE_IT = "Remove it."
_OCCASIONS: dict[Occasion, str] = {
    "ordered": "three or more classes that are `dataset.ordered`",
    "abstaining": "one class to a row",
    "top-k": "one class to a row, of more classes than its k",
    "fresh rows": "gates on the latest rows",
    "repeats": "a model whose own file has several runs of an item",
    "tags": "several tags to a row (`dataset.tags`)",
}


def output_column(model: str, resampling: str = "none", class_index: int | None = None) -> str:
    """The column of a candidate's scores (Float64) or labels (UInt16 class codes). Never null."""
    return f"__output{(model, resampling, class_index)!r}"


@dataclass(frozen=True)
class Task(TaskWording):
    """A kind of classification with its classes. Callers ask it to act, and never which it is."""

    prices: list[list[float]] | None = None  # `costs.matrix`, by [actual, predicted]
    abstention_cost: float | None = None
    abstains: bool = False
    unanswered: bool = False  # some rows may be given no class
    top_k: Sequence[int] = ()
    has_repeats: bool = False  # some model was run more than once on an item
    measures: Sequence[str] = ()  # the names under the models' `measures`

    name: ClassVar[str]  # stored as `dataset.task`
    usual_roles: ClassVar[MetricRoles]
    own_occasion: ClassVar[Occasion | None] = None  # the `only_for` of metrics that it alone has
    very_few_rows: ClassVar[Severity] = "critical"  # how grave it is if one class has under ten

    # Its metrics.

    @cached_property
    def roles(self) -> MetricRoles:
        """The usual ones, and the metrics that only this run has."""
        usual, answering = self.usual_roles, groups.ANSWERING if self.abstains else ()
        top = [answers.top_k(k).id for k in self.top_k]
        repeats = groups.OF_REPEATS if self.has_repeats else ()
        measured = [metric.id for name in self.measures for metric in of_measure(name)]
        return replace(
            usual,
            decision_differences=(*answering, *usual.decision_differences, *repeats),
            score_differences=(*top[:1], *usual.score_differences),
            by_level=(*usual.by_level, *answering, *top, *repeats, *measured),
            slice_table=(*usual.slice_table[:2], *answering, *top[:1], *usual.slice_table[2:]),
            trend=(*usual.trend, *answering, *top, *repeats, *measured),
            watched=(*usual.watched, *answering),
        )

    def catalogue(self, custom: Mapping[str, object] | None = None) -> Catalogue:
        """Every metric that this run can name, the config's own included."""
        return Catalogue(custom, self.top_k, self.measures)

    def form(self, metric: Metric) -> Form | None:
        """How the metric is computed; None if it does not apply."""
        if metric.only_for is None:
            return self._form(metric)
        is_offered = (
            metric.only_for in (self.own_occasion, "measures")
            or (metric.only_for == "abstaining" and self.abstains)
            or (metric.only_for == "repeats" and self.has_repeats)
            or (metric.only_for == "top-k" and answers.k_of(metric.id) in self.top_k)
        )
        return Form(metric) if is_offered else None

    @abstractmethod
    def _form(self, metric: Metric) -> Form | None: ...

    def forms(self, metrics: Iterable[Metric]) -> list[Form]:
        """Everything that is estimated, in the order of the records."""
        return [form for metric in metrics if (form := self.form(metric))]

    def each_class(self, metric: Metric) -> Form:
        """The form that gives the metric for each class against the rest."""
        return Form(metric, range(len(self.classes)), named=True)

    def class_key(self, name: str | None) -> str | None:
        """The `class` of a record about this class. The positive class goes without saying."""
        return None if name == self.positive else name

    def leading(self, majority: MajorityBaseline, priced: bool) -> Ids:
        """The metrics that lead the report. `priced` says whether errors have costs."""
        first, *rest = self._leading(majority, priced)
        top = [answers.top_k(k).id for k in self.top_k[:2]]
        repeats = groups.OF_REPEATS if self.has_repeats else ()
        return *(groups.ANSWERING if self.abstains else ()), first, *repeats, *top, *rest

    def headline_metrics(self, document: Document, is_defined: Callable[[str], bool]) -> list[str]:
        """Four to six leading metrics. Spare ones replace any that the model cannot give."""
        leading = self.leading(document.majority, bool(self.error_costs(document)))
        shown = list(filter(is_defined, leading))[:6]
        spare = list(filter(is_defined, dict.fromkeys([*shown, *self.roles.spare])))
        return shown if len(shown) >= 4 else spare[:5]

    @abstractmethod
    def _leading(self, majority: MajorityBaseline, priced: bool) -> Ids: ...

    @abstractmethod
    def advice(self, majority: MajorityBaseline) -> Advice:
        """Which metrics suit this class balance, and which flatter."""

    def expected_event(self, who: Candidate) -> ExpectedEvent | None:
        """The event whose probability is modelled to estimate performance without labels."""
        return ExpectedEvent("correct", ("accuracy",))

    @abstractmethod
    def reference(self, rows: CheckedRows) -> Reference:
        """scikit-learn's values of the metrics that it has."""

    @property
    def curve_points(self) -> int:
        """About how many cutoffs a stored curve has. The more classes, the fewer for each."""
        return max(40, min(100, 400 // len(self.classes)))

    # Its models' outputs.

    def score_columns(self, who: CandidateId) -> dict[int, str]:
        """A candidate's output column for each class that needs a score."""
        return {k: output_column(*who, k) for k in range(len(self.classes))}

    @cached_property
    def scored(self) -> list[int]:
        """The classes that need a score."""
        return list(self.score_columns(CandidateId("", "")))

    def label_columns(self, marks: Floats, who: CandidateId) -> dict[str, Any]:
        """The output columns of a model that gives labels, from a 1 for each by [row, class]."""
        return {output_column(*who): marks.argmax(axis=1).astype("uint16")}

    def output_labels(
        self, config: Config, model: str, labels: list[Any], notes: list[str]
    ) -> list[Any]:
        """What a fitted model calls its outputs, given its `classes_`."""
        return labels

    def read_output(
        self, returned: Any, kind: OutputKind, labels: Sequence[Any], places: Sequence[int]
    ) -> Floats:
        """What a model returned, by [row, class]. `places` are the classes of its `labels`."""
        return by_class(returned, kind, labels, places, len(self.classes))

    def learnt_apart(self) -> range:
        """The classes that each get a two-class model of their own, in place of one for all."""
        return range(0)

    def from_log_odds(self, scores: Floats) -> Floats:
        """Probabilities from log odds. Both are by [row, scored class]."""
        return np.asarray(expit(scores))

    def of_every_class(self, probabilities: Floats) -> Floats:
        """Probabilities by [row, class], from those of the classes that have a score."""
        return probabilities

    def summarise_scores(self, scores: Floats) -> Floats:
        """One number for each row, from scores by [row, class]: the highest."""
        return np.asarray(scores.max(axis=1))

    def reads_confidence(self, who: Candidate, asked: bool) -> bool:
        """Whether accuracy is measured along the model's confidence. `asked`: a rule uses it."""
        return True

    # Its decisions and their prices.

    def rules(self, config: Config, who: Candidate) -> dict[str, AnyRule]:
        """How a model's output becomes a decision, for each threshold by name, the main first."""
        confident = confidence_rules(config, who.model) if who.says_how_sure else {}
        found = self._rules(config, who) | confident
        return {name: found[name] for name in [*(config.thresholds or ()), *found] if name in found}

    @abstractmethod
    def _rules(self, config: Config, who: Candidate) -> dict[str, AnyRule]: ...

    def default_rule(self, config: Config) -> Rule | None:
        """The rule that chooses every score's cutoff, though `thresholds` does not name it."""
        return None

    def cutoff_class(self, kind: OutputKind) -> int | None:
        """The class whose score alone decides a row, by a cutoff, if there is one."""
        return None

    def name_outcomes(self, answer: pl.Series, outcome: pl.Series) -> pl.Series:
        """Each row's outcome, such as `correct` or `wrong`, in the task's own terms."""
        return outcome

    def costs(self, config: Config, rule: Rule | None = None) -> Costs | None:
        """The prices of errors under this rule, or else throughout the report."""
        return None

    def error_costs(self, document: Document) -> tuple[float, float] | None:
        """The report's prices of a false alarm and of a miss, where errors are of those kinds."""
        return None

    def price_table(self) -> list[list[float]] | None:
        """By [actual, answer], with the answers that are no class last."""
        if self.prices is None:
            return None
        errors = map(self.price_of_no_class, self.prices)
        own = self.abstention_cost
        return [
            [*row, error if own is None else own, error]
            for row, error in zip(self.prices, errors, strict=True)
        ]

    def price_of_no_class(self, prices: Sequence[float]) -> float:
        """The cost of such an answer, given one actual class's row of prices.

        It is that of an unlisted error, unless that would make it cheaper than every mistake.
        """
        return max(sorted(prices)[1], 1.0)

    def misses_by_distance(self, matrix: Confusion) -> list[GradeMisses]:
        """The errors at each distance from the label. Classes with no order have no distances."""
        return []

    # Its classes.

    @property
    def strata(self) -> list[str]:
        """What a row's label code can stand for, and so what a split can be stratified by."""
        return self.classes

    def sums_by_class(self, sums: Sequence[float]) -> Floats:
        """Sums by class, from sums by label code."""
        return np.array(sums, dtype=float)

    def positives(self, rows: Sequence[Sequence[int]]) -> list[int] | None:
        """The positive class's rows in each level, from rows by level and class."""
        return None

    def classes_needing_rows(self, rows: Floats) -> Mask:
        """Which classes `few-positives` examines, given the rows of each."""
        return np.ones(len(rows), bool)

    def table_order(self, weakest_first: Sequence[str]) -> list[str]:
        """The order of all the classes in a table that is too long to be read whole."""
        return list(dict.fromkeys([*weakest_first, *self.classes]))

    # What a config may ask of it.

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

    def gate_faults(self, metric: Metric, named: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Why a gate on this metric and these classes cannot be judged: a key and a message."""
        if metric.only_for is None:
            yield from self._gate_faults(metric, named)
        elif self.form(metric) is None and metric.only_for != "fresh rows":
            yield "metric", f"{metric.id} is for {_OCCASIONS[metric.only_for]}."
        else:
            yield from self._class_faults(Form(metric), named)

    def _class_faults(
        self, form: Form, named: Sequence[str], average: str = "macro"
    ) -> Iterator[tuple[str, str]]:
        """A gate must name a class exactly if its metric has a value for each."""
        id = form.metric.id
        if form.named and not named:
            instead = f", or use {id}_{average}" if f"{id}_{average}" in Catalogue() else ""
            yield "class", f"{id} has a value for each {self.noun}. Name one, or `each`{instead}."
        elif named and not form.named:
            yield "class", f"{id} covers all the {self.nouns} at once. Remove `class`."

    @abstractmethod
    def _gate_faults(self, metric: Metric, named: Sequence[str]) -> Iterator[tuple[str, str]]: ...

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
