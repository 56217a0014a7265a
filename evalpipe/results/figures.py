"""The records of thresholds, estimates and comparisons, and of the rows that they rest on."""

from itertools import compress
from typing import Any, Literal

from pydantic import Field, field_serializer

from evalpipe import numbers
from evalpipe.compare.differences import Interval
from evalpipe.results.keys import CandidateId, Key
from evalpipe.results.record import Keyed, Record

Outcome = Literal["better", "worse", "cannot tell apart"]
WhyUndefined = Literal[
    "these-rows",
    "needs-scores",
    "needs-probabilities",
    "no-fold-has-both",
    "like-labels",
    "withheld",
]
Column = list[float | None]


class Threshold(Keyed):
    """How one candidate's output becomes a decision."""

    name: str
    kind: Literal["fixed", "fitted", "top", "label"]
    on_confidence: bool = False  # under the cutoff, the model abstains
    cutoff: float | None  # the one to deploy, in the model's own units
    printed: float | None = None  # a shorter one that flags the same rows
    description: str  # the rule, and which rows chose the cutoff
    fold_cutoffs: list[float] = []
    class_cutoffs: dict[str, float] = {}  # in place of `cutoff`, where each tag has its own
    cost_fp: float | None = None
    cost_fn: float | None = None
    note: str | None = None  # a constraint that could not be met

    @property
    def is_chosen(self) -> bool:
        """Whether the rows chose the cutoff, so that another run would have another."""
        return self.kind in ("fitted", "top")

    @property
    def in_words(self) -> str:
        """`cutoff 0.5`, in the fewest digits that give the same counts, or what stands for one."""
        if self.class_cutoffs:
            return "a cutoff for each tag"
        if self.cutoff is None:
            return "predicted labels" if self.kind == "label" else "no single cutoff"
        if self.on_confidence:
            is_never = self.cutoff > 1
            return "no answers" if is_never else f"confidence ≥ {numbers.cutoff(self.cutoff, 12)}"
        return f"cutoff {numbers.exact(self.cutoff if self.printed is None else self.printed)}"


class Estimate(Keyed):
    """One metric's value with its interval, for all rows or one level."""

    threshold: str | None = None
    cutoff: float | None = None
    slice: str | None = None
    level: str | None = None
    class_: str | None = Field(None, alias="class")
    metric: str
    value: float | None
    se: float | None = None
    low: float | None = None
    high: float | None = None
    # Where the interval is widened for differences between periods: that of these periods alone.
    periods_low: float | None = None
    periods_high: float | None = None
    method: str | None = None
    n: int | None = None
    note: str | None = None
    undefined: WhyUndefined | None = None  # set exactly when `value` is null
    as_counted: float | None = None  # before correcting for selection bias, or by a judge's labels
    # Of one of the `measures`: the rows that lack it, and how far they could move the figure.
    missing: int | None = None
    missing_fall: float | None = None  # null, beside `missing`, where there is no bound
    missing_rise: float | None = None

    @property
    def key(self) -> Key:
        """The place of the figure."""
        return Key(*self.who, self.metric, self.threshold, self.slice, self.level, self.class_)

    @property
    def interval(self) -> Interval | None:
        """The value with its interval; None if it lacks either."""
        value, low, high = self.value, self.low, self.high
        return None if value is None or low is None or high is None else Interval(value, low, high)

    def of_these_periods(self) -> "Estimate":
        """With the interval of the evaluated periods, and not that of the long run."""
        if self.periods_low is None or self.periods_high is None:
            return self
        return self.model_copy(update={"low": self.periods_low, "high": self.periods_high})


class SampleEstimate(Estimate):
    """An estimate on one of the config's `samples`."""

    sample: str


class Comparison(Keyed):
    """A candidate's figure minus the baseline's, on the same rows."""

    threshold: str | None = None
    slice: str | None = None
    level: str | None = None
    class_: str | None = Field(None, alias="class")
    baseline_model: str
    baseline_resampling: str
    metric: str
    difference: float | None
    se: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    p_adjusted: float | None = None
    method: str | None = None
    outcome: Outcome | None = None  # by the adjusted p; null for a metric with no better side

    @property
    def key(self) -> Key:
        """The place of the figure."""
        return Key(*self.who, self.metric, self.threshold, self.slice, self.level, self.class_)

    @property
    def baseline(self) -> CandidateId:
        """The candidate whose figure is subtracted."""
        return CandidateId(self.baseline_model, self.baseline_resampling)


class Confusion(Keyed):
    """A candidate's confusion matrix at one threshold."""

    threshold: str
    counts: list[list[float]]  # [actual][predicted], in the order of `dataset.classes`
    unanswered: list[float] = []  # by actual class: abstentions, and answers that are no class

    @property
    def answered(self) -> float:
        """The weight of the rows that were given a class."""
        return sum(map(sum, self.counts))

    @field_serializer("counts", when_used="json")
    def _without_decimals(self, counts: list[list[float]]) -> Any:
        """Of many classes nearly every count is 0, which takes half the room of 0.0."""
        whole = [[0] * len(row) for row in counts]
        for own, row in zip(whole, counts, strict=True):
            for at in compress(range(len(row)), row):
                if not row[at].is_integer():
                    return counts
                own[at] = int(row[at])
        return whole


class FoldValue(Keyed):
    """A metric's value in each fold of a cross-validation."""

    threshold: str | None = None
    metric: str
    values: Column  # one a fold, repeat after repeat


class SelectionBias(Keyed):
    """The best candidate's figure, less what picking the best is expected to have added."""

    metric: str
    luck: float
    value: float
    low: float
    high: float


class Unpredicted(Record):
    """Labelled rows that were dropped for want of a model's output, weight, group or time.

    Lists are by class, then for labels that no evaluated row has. With a `slice` and no `level`,
    they are the rows that fall in none of its levels.
    """

    slice: str | None = None
    level: str | None = None
    rows: list[float]
    weight: list[float]
    known: list[float] = []  # the weight of each class among the evaluated rows beside them


class Labelling(Keyed):
    """How many of the rows that are predicted to be a class have no label."""

    threshold: str
    class_: str = Field(alias="class")
    unlabelled: int
    even: bool  # whether, among these rows, having a label is unrelated to every model's score


class EffectiveLabels(Keyed):
    """With `dataset.inclusion`: the random labels that would give an interval as narrow."""

    threshold: str | None
    metric: str
    random_labels: int


class CrossCheck(Keyed):
    """The headline's figures, ours beside scikit-learn's, both from the same rows."""

    rows: int
    sampled: bool
    note: str | None = None
    ours: dict[str, float | None]
    sklearn: dict[str, float | None]


class MajorityBaseline(Record):
    """The rows that were evaluated, and what always answering their commonest class scores."""

    class_counts: list[int]
    class_: str | None = Field(default=None, alias="class")  # null, like `accuracy`, with no labels
    # With several tags to a row: of giving none, over all pairs of row and tag.
    accuracy: float | None = None
    rows: int | None = None  # only where that is not the sum of the counts
    class_weights: list[float] | None = None  # the pool's, where the rows were picked from one

    @property
    def evaluated(self) -> int:
        """The number of rows that were evaluated."""
        return sum(self.class_counts) if self.rows is None else self.rows
