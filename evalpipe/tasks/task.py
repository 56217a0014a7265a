"""What the rest of evalpipe may ask of a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from evalpipe import numbers
from evalpipe.config.schema import Config, Costs, Rule
from evalpipe.metrics import Metric
from evalpipe.metrics.engine import Form
from evalpipe.metrics.scikit_learn import CheckedRows, Reference
from evalpipe.results.document import Candidate
from evalpipe.results.figures import CalibrationTest, MajorityBaseline, WhyUndefined
from evalpipe.results.keys import CandidateId

Ids = Sequence[str]
Weakness = Literal["misses", "false alarms", "ranking", "errors"]

_LEVELS_NAMED = 3
_UNEVEN = 4  # accuracy flatters once the commonest class is this many times the rarest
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
    return max(majority.class_counts) >= _UNEVEN * min(majority.class_counts)


@dataclass(frozen=True, kw_only=True)
class MetricRoles:
    """The metrics that each part of a report uses, by id, in the order that they are shown."""

    ranking: str  # the one figure for how well the scores rank
    primary: Ids  # the first of these that every model has says which is better
    spare: Ids  # lead the report when too few of the usual ones are defined
    along_curves: Ids
    compared_by_class: Ids = ()
    decision_differences: Ids
    score_differences: Ids
    by_level: Ids  # kept for each period, and compared between models in each level of a slice
    slice_table: Ids
    slice_gaps: Ids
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
class TopClass:
    """The decision that needs no cutoff: the model's label, or its top-scoring class."""

    description: str


@dataclass(frozen=True)
class BuiltInCutoff:
    """The model's own: one for each fold in which it was trained, or just one."""

    cutoffs: Sequence[float]


AnyRule = float | Rule | TopClass | BuiltInCutoff


@dataclass(frozen=True)
class Task(ABC):
    classes: list[str]
    positive: str | None
    prices: list[list[float]] | None = None  # `costs.matrix`, by [actual, predicted]

    name: ClassVar[str]  # stored as `dataset.task`
    roles: ClassVar[MetricRoles]
    takes_cutoffs: ClassVar[bool]  # whether a row is decided by a cutoff on one score
    # Parts of sentences.
    symbols: ClassVar[str]
    instead_of_accuracy: ClassVar[str]
    when_deciding: ClassVar[str]
    came_true: ClassVar[str]  # what a probability promises of a row; may name {positive}
    to_decide_better: ClassVar[str]

    @abstractmethod
    def score_columns(self, who: CandidateId) -> dict[int, str]:
        """A candidate's output column for each class that needs a score."""

    @abstractmethod
    def form(self, metric: Metric) -> Form | None:
        """How the metric is computed; None if it does not apply."""

    @abstractmethod
    def rules(self, config: Config, who: Candidate) -> dict[str, AnyRule]:
        """How a model's output becomes a decision, for each threshold by name."""

    @abstractmethod
    def gate_faults(self, metric: Metric, named: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Why a gate on this metric and these classes cannot be judged: a key and a message."""

    @abstractmethod
    def reference(self, rows: CheckedRows) -> Reference:
        """scikit-learn's values of the metrics that it has."""

    @abstractmethod
    def leading(self, majority: MajorityBaseline, priced: bool) -> Ids:
        """The metrics that lead the report. `priced` says whether errors have costs."""

    @abstractmethod
    def advice(self, majority: MajorityBaseline) -> Advice: ...

    @abstractmethod
    def class_sizes(self, counts: Sequence[int]) -> str:
        """Ends the sentence "So many rows were evaluated, …"."""

    @abstractmethod
    def identity(self, spelling: Callable[[str], str]) -> tuple[str, ...]:
        """Two runs of one task measure the same thing only if this is equal."""

    @property
    @abstractmethod
    def curve_points(self) -> int: ...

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
        return Form(metric, range(len(self.classes)), named=True)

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
        return (
            f"With {len(self.classes)} classes, {metric.id} has no single value"
            f"{' without `costs.matrix`' * metric.priced_by_costs}. Use a metric such as "
            f"{', '.join(self.roles.slice_table[:3])}."
        )

    def miscalibration(self, who: str, off: Sequence[CalibrationTest]) -> str:
        """Says where the probabilities are off: on all the rows, and in which levels."""

        def evidence(test: CalibrationTest) -> str:
            digits = int(min(test.observed, test.predicted) < 0.1)
            given = f"given {test.lowest:g} to {test.highest:g}"
            return (
                f"of the rows{'' if test.share > 0.999 else f' {given}'}, "
                f"{numbers.percent(test.observed, digits)} were "
                f"{self.came_true.format(positive=self.positive)}, against a predicted "
                f"{numbers.percent(test.predicted, digits)}"
            )

        levels = sorted((test for test in off if test.slice), key=lambda test: test.p_adjusted)
        names = [f"{test.slice} = {test.level}" for test in levels[:_LEVELS_NAMED]]
        more = f"; and {len(levels) - len(names):,} more" * (len(levels) > len(names))
        lead = f"The probabilities of {who} are off"
        if off[0].slice is None:
            also = f" They are off for {'; '.join(names)}{more}." * bool(levels)
            return f"{lead}: {evidence(off[0])}.{also}"
        each = (f"{name} ({evidence(test)})" for name, test in zip(names, levels, strict=False))
        return f"{lead} for {'; '.join(each)}{more}."

    def positives(self, rows: Sequence[Sequence[int]]) -> list[int] | None:
        """The positive class's rows in each level, from rows by level and class."""
        return None

    def notation(self, metric: Metric) -> str:
        """LaTeX for the metric's figure on all the rows."""
        return metric.latex

    def change_from(self, earlier: "Task", shorten: Callable[[str], str]) -> str:
        """Says how two runs' identities differ."""
        before, after = (shorten(", ".join(task.classes)) for task in (earlier, self))
        return f"the classes were {before} and are now {after}"

    def why_undefined(self, metric: Metric, why: WhyUndefined, class_: str | None) -> str:
        name = class_ or self.positive
        others = [other for other in self.classes if other != name]
        return _CAUSES.get(why, metric.undefined).format(
            positive="each class" if name is None else f"“{name}”",
            negative=f"“{others[0]}”" if len(others) == 1 else "of another class",
        )
