"""The records that the estimates and the analyses fill."""

from typing import Any, Literal

from pydantic import ConfigDict, Field, field_serializer

from evalpipe import numbers
from evalpipe.compare.differences import Interval
from evalpipe.results import labellers, monitoring, reviews
from evalpipe.results.characteristics import Characteristic
from evalpipe.results.keys import CandidateId, Key
from evalpipe.results.pooling import Pooled
from evalpipe.results.recalibration import Recalibration, RecalibrationGain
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

    @field_serializer("counts", when_used="json")
    def _without_decimals(self, counts: list[list[float]]) -> Any:
        """Of many classes nearly every count is 0, which takes half the room of 0.0."""
        is_whole = all(all(map(float.is_integer, row)) for row in counts)
        return [list(map(int, row)) for row in counts] if is_whole else counts


class Band(Record):
    """A curve's values with the ends of their intervals."""

    value: Column
    low: Column
    high: Column

    def at(self, place: int) -> tuple[float | None, float | None, float | None]:
        """The value and its two bounds at one place."""
        return self.value[place], self.low[place], self.high[place]


class Curve(Keyed):
    """About 200 cutoffs plus the configured ones, from flagging no row to flagging every row.

    Cutoffs are in the model's own units. `class` is set for one-vs-rest curves, which are thinner.
    `metrics` has recall, fpr and precision; for two classes also specificity, npv, accuracy, f1 and
    selection_rate, and expected_cost where costs are set.
    """

    class_: str | None = Field(None, alias="class")
    cutoff: list[float]
    printed: list[float] = []  # shorter ones that flag the same rows
    last_flagged: list[float] = []  # the last score that each flags; not for probabilities
    has_every_score: bool = False
    tp: list[float]
    fp: list[float]
    fn: list[float]
    tn: list[float]
    metrics: dict[str, Band]


class Calibration(Keyed):
    """Reliability bins, and a histogram of each class's probabilities in equal steps from 0."""

    predicted: list[float]
    observed: Band
    rows: list[int]
    positive_histogram: list[float]  # shares of the class
    negative_histogram: list[float]
    histogram_end: float = 1  # the last bar also holds any higher probability


class SmoothCalibration(Keyed):
    """The smooth calibration curve of all the rows, or of a level that is off."""

    slice: str | None = None
    level: str | None = None
    predicted: list[float]
    observed: Band  # pointwise
    edges: list[float]  # of a histogram of the probabilities
    shares: list[float]  # of the rows, between each two edges


class ConfidenceCurve(Keyed):
    """What answering only from each cutoff of confidence on would give, from the highest down."""

    cutoff: list[float]
    answer_rate: Band
    accuracy_answered: Band


class DecisionCurve(Keyed):
    """Net benefit by threshold probability. Treating no one has net benefit 0."""

    probability: list[float]
    net_benefit: Band
    treat_all: list[float]
    over_all: Band | None = None  # how much more it is than flagging every row


class Gains(Keyed):
    """Cumulative figures for the riskiest tenth of rows, the riskiest two tenths, and so on."""

    share: list[float]
    cutoff: list[float]
    printed: list[float] = []
    recall: Band
    precision: Band
    lift: Band


class FoldValue(Keyed):
    """A metric's value in each fold of a cross-validation."""

    threshold: str | None = None
    metric: str
    values: Column  # one a fold, repeat after repeat


class UnlabelledLevel(Record):
    """A level most of whose rows have no label. With no `level`: all that have none at all."""

    level: str | None
    rows: int  # with no label
    labelled: int

    def in_words(self, slice: str) -> str:
        """A sentence on it."""
        if self.level is None:
            return f"Levels of “{slice}” that hold {self.rows:,} of the rows have no label at all."
        total = self.rows + self.labelled
        return f"Of {total:,} rows where {slice} is “{self.level}”, {self.rows:,} have no label."


class SliceSummary(Record):
    """A slice's levels and their sizes."""

    name: str
    levels: list[str]
    rows: list[int]
    positives: list[int | None] | None = None  # null for a level that shows only its size
    reference: str | None = None  # the level that the others are compared with
    caveat: str | None = None  # says that numbers were put in ranges unasked
    missing: list[str] = []  # the levels that `order` lists, and that no evaluated row has
    unlabelled: list[UnlabelledLevel] = []  # only for a slice that has a gate


class Gap(Keyed):
    """The distance between a slice's highest and lowest level on one metric."""

    threshold: str
    slice: str
    metric: str
    lowest_level: str
    highest_level: str
    lowest: float
    highest: float
    difference: float
    low: float  # allows for having picked the two extremes out of all the levels
    high: float

    @property
    def is_significant(self) -> bool:
        """Whether the whole interval is above zero."""
        return self.low > 0


class CalibrationTest(Keyed):
    """The test of the whole curve, with the range of probabilities that is most significantly off.

    Of a slice, only the levels that are off have a record.
    """

    slice: str | None = None
    level: str | None = None
    p_adjusted: float
    off: bool
    lowest: float
    highest: float
    share: float  # of the rows, by weight, that lie in the range
    predicted: float
    observed: float
    mean_predicted: float | None = None  # over all of its rows
    mean_observed: float | None = None
    # Only where it is off, and these are significant too. `spread` is of all the rows.
    on_average: Literal["too low", "too high"] | None = None
    spread: Literal["too extreme", "too timid"] | None = None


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
    """Where some rows have no label: how those predicted to be a class are labelled."""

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


class Records(Record):
    """The lists that the estimates and the checks fill. A check declares those that it adds to."""

    model_config = ConfigDict(extra="forbid")

    thresholds: list[Threshold] = []
    # For two classes, `class` null is the positive class; precision, recall and f1 also come for
    # each class by name.
    estimates: list[Estimate] = []
    comparisons: list[Comparison] = []
    confusions: list[Confusion] = []
    curves: list[Curve] = []
    calibration: list[Calibration] = []
    smooth_calibration: list[SmoothCalibration] = []
    recalibrations: list[Recalibration] = []
    recalibration_gains: list[RecalibrationGain] = []
    confidence_curves: list[ConfidenceCurve] = []
    decision_curves: list[DecisionCurve] = []
    gains: list[Gains] = []
    top_gains: list[Gains] = []  # within the first tenth, where positives are rare
    weak_levels: list[reviews.WeakLevel] = []
    worst_levels: list[reviews.WorstLevel] = []
    folds: list[FoldValue] = []
    slices: list[SliceSummary] = []
    gaps: list[Gap] = []
    characteristics: list[Characteristic] = []
    pooled: list[Pooled] = []
    # With `dataset.time`: `slice` is day, week or month and `level` the period's first date.
    periods: list[Estimate] = []
    # For each resampled candidate: its model without resampling, with the cutoff moved until it
    # has the resampled one's recall at the headline threshold. `resampling` names the one matched.
    moved_thresholds: list[Estimate] = []
    calibration_tests: list[CalibrationTest] = []
    luck: list[SelectionBias] = []
    unpredicted: list[Unpredicted] = []
    labelling: list[Labelling] = []
    effective_labels: list[EffectiveLabels] = []
    swaps: list[reviews.Swap] = []
    head_to_head: list[Comparison] = []  # between challengers, on the primary metric
    same_volume: list[reviews.SameVolume] = []
    samples: list[monitoring.SampleSummary] = []
    sample_estimates: list[SampleEstimate] = []
    drift: list[monitoring.ColumnDrift] = []
    broken_features: list[monitoring.BrokenFeature] = []
    distributions: list[monitoring.Distribution] = []
    expected: list[monitoring.Expected] = []
    shifts: list[monitoring.LastingShift] = []  # those that have not ended
    ended_shifts: list[monitoring.LastingShift] = []
    immature_labels: list[monitoring.ImmatureLabels] = []
    segments: list[reviews.Segment] = []
    importance: list[reviews.Importance] = []
    disparities: list[reviews.Disparity] = []
    grades: list[reviews.Grade] = []
    label_doubts: list[reviews.LabelDoubt] = []
    examined: list[reviews.Examined] = []
    examples: list[reviews.Example] = []
    flips: list[reviews.Flip] = []
    agreement: list[labellers.Agreement] = []
    proxy_estimates: list[labellers.ProxyEstimate] = []


class Statistics(Records):
    """Every figure of a run."""

    model_config = ConfigDict(extra="ignore")  # a later release may have added fields

    majority: MajorityBaseline
    fresh: monitoring.Fresh | None = None
    # Set when ranking metrics come from bins: the most that any overall ROC AUC can be off.
    roc_auc_error_bound: float | None = None
