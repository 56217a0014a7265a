"""The results document. Every output is a view of it, and it holds no row of the data."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from evalpipe.results.keys import CandidateId, Key

FORMAT = 1

Status = Literal["pass", "fail", "inconclusive"]
Severity = Literal["critical", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("critical", "warning", "info")
WORST_FIRST: tuple[Status, ...] = ("fail", "inconclusive", "pass")
Outcome = Literal["better", "worse", "cannot tell apart"]
OutputKind = Literal["probability", "score", "label"]
WhyUndefined = Literal["these-rows", "needs-scores", "needs-probabilities", "no-fold-has-both"]
Column = list[float | None]


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, populate_by_name=True, serialize_by_alias=True, allow_inf_nan=False
    )


class Keyed(Record):
    """A record about one model trained with one resampling."""

    model: str
    resampling: str

    @property
    def who(self) -> CandidateId:
        return CandidateId(self.model, self.resampling)


class Run(Record):
    """All that may differ between two runs of one config on the same data."""

    id: str
    time: str  # ISO 8601, UTC
    durations: dict[str, float]
    versions: dict[str, str]
    config_hash: str
    data_hash: str
    git_commit: str | None = None
    as_of: str | None = None
    streaming: bool = False


class DatasetSummary(Record):
    source: str  # for a reader; never holds a secret
    target: str
    task: str
    rows: int
    dropped: int
    excluded: int
    classes: list[str]
    positive: str | None
    class_counts: list[int]  # usable rows, in the order of `classes`
    features: list[str] = []
    weight: str | None = None
    group: str | None = None
    groups: int | None = None
    time: str | None = None
    first_time: str | None = None
    last_time: str | None = None
    notes: list[str] = []  # what reading decided, such as labels merged across letter case


class SplitSummary(Record):
    method: str
    description: str  # one sentence
    folds: int = 1  # of one repeat
    repeats: int = 1
    train_rows: int  # mean over folds
    test_rows: int  # mean over folds


class Candidate(Keyed):
    """Something that was evaluated. The first is the headline."""

    kind: Literal["trained", "file", "scores", "predictions"]
    description: str  # the estimator with its parameters, or the column
    estimator: str | None = None  # the name of a trained model's class
    output: OutputKind
    higher: Literal["positive", "negative"] = "positive"
    resampling_method: str = "none"
    # Training rows of each class (mean over folds); for class_weight, "after" is total weight.
    counts_before: list[float] | None = None
    counts_after: list[float] | None = None
    chosen_params: list[dict[str, Any]] = []  # what `search` picked, one map a fold
    # ROC AUC (macro for several classes) on the rows it was fitted on; mean over folds.
    train_roc_auc: float | None = None
    notes: list[str] = []  # preprocessing applied, library warnings

    @property
    def in_words(self) -> str:
        """Its name inside a finding's sentence. Everywhere else it is `who.label`."""
        plain = self.resampling_method == "none"
        return self.model if plain else f"{self.model} with {self.resampling}"


class Threshold(Keyed):
    name: str
    kind: Literal["fixed", "fitted", "top", "label"]
    cutoff: float | None  # the one to deploy, in the model's own units
    description: str  # the rule, and which rows chose the cutoff
    fold_cutoffs: list[float] = []
    cost_fp: float | None = None
    cost_fn: float | None = None
    note: str | None = None  # a constraint that could not be met

    @property
    def is_chosen(self) -> bool:
        """Whether the rows chose the cutoff, so that another run would have another."""
        return self.kind in ("fitted", "top")


class Estimate(Keyed):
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
    method: str | None = None
    n: int | None = None
    note: str | None = None
    undefined: WhyUndefined | None = None  # set exactly when `value` is null

    @property
    def key(self) -> Key:
        return Key(*self.who, self.metric, self.threshold, self.slice, self.level, self.class_)


class Comparison(Keyed):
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
        return Key(*self.who, self.metric, self.threshold, self.slice, self.level, self.class_)

    @property
    def baseline(self) -> CandidateId:
        return CandidateId(self.baseline_model, self.baseline_resampling)


class Confusion(Keyed):
    threshold: str
    counts: list[list[float]]  # [actual][predicted], in the order of `dataset.classes`


class Band(Record):
    value: Column
    low: Column
    high: Column


class Curve(Keyed):
    """About 200 cutoffs plus the configured ones, from flagging no row to flagging every row.

    Cutoffs are in the model's own units. `class` is set for one-vs-rest curves, which are thinner.
    `metrics` has recall, fpr and precision; for two classes also specificity, npv, accuracy, f1 and
    selection_rate, and expected_cost where costs are set.
    """

    class_: str | None = Field(None, alias="class")
    cutoff: list[float]
    tp: list[float]
    fp: list[float]
    fn: list[float]
    tn: list[float]
    metrics: dict[str, Band]


class Calibration(Keyed):
    """Reliability bins, and a histogram of each class's probabilities over equal steps of 0–1."""

    predicted: list[float]
    observed: Band
    rows: list[int]
    positive_histogram: list[float]  # shares of the class
    negative_histogram: list[float]


class DecisionCurve(Keyed):
    """Net benefit by threshold probability. Treating no one has net benefit 0."""

    probability: list[float]
    net_benefit: Band
    treat_all: list[float]


class Gains(Keyed):
    """Cumulative figures for the riskiest tenth of rows, the riskiest two tenths, and so on."""

    share: list[float]
    cutoff: list[float]
    recall: Band
    precision: Band
    lift: Band


class FoldValue(Keyed):
    threshold: str | None = None
    metric: str
    values: Column  # one a fold, repeat after repeat


class SliceSummary(Record):
    name: str
    levels: list[str]
    rows: list[int]
    positives: list[int] | None = None
    caveat: str | None = None  # says that numbers were put in ranges unasked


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


class CrossCheck(Record):
    """The headline's figures, ours beside scikit-learn's, both from the same rows."""

    rows: int
    sampled: bool
    note: str | None = None
    ours: dict[str, float | None]
    sklearn: dict[str, float | None]


class MajorityBaseline(Record):
    """The rows that were evaluated, and what always answering their commonest class scores."""

    class_counts: list[int]
    class_: str = Field(alias="class")
    accuracy: float


class Records(Record):
    """The lists that the estimates and the analyses fill. An analysis may add a list of its own."""

    model_config = ConfigDict(extra="allow")

    thresholds: list[Threshold] = []
    # For two classes, `class` null is the positive class; precision, recall and f1 also come for
    # each class by name.
    estimates: list[Estimate] = []
    comparisons: list[Comparison] = []
    confusions: list[Confusion] = []
    curves: list[Curve] = []
    calibration: list[Calibration] = []
    decision_curves: list[DecisionCurve] = []
    gains: list[Gains] = []
    folds: list[FoldValue] = []
    slices: list[SliceSummary] = []
    gaps: list[Gap] = []
    # With `dataset.time`: `slice` is day, week or month and `level` the period's first date.
    periods: list[Estimate] = []
    # For each resampled candidate: its model without resampling, with the cutoff moved until it
    # has the resampled one's recall at the headline threshold. `resampling` names the one matched.
    moved_thresholds: list[Estimate] = []


class Statistics(Records):
    majority: MajorityBaseline
    # Set when ranking metrics come from bins: the most that any overall ROC AUC can be off.
    roc_auc_error_bound: float | None = None


class Finding(Record):
    code: str
    severity: Severity
    message: str  # the evidence, in numbers
    advice: str  # what to do next
    model: str | None = None


class Skipped(Record):
    """An analysis that did not run."""

    analysis: str
    lacks: str  # the code of what it needs
    reason: str


class GateResult(Record):
    metric: str
    min: float | None = None
    max: float | None = None
    versus: str | None = None
    margin: float | None = None
    model: str
    resampling: str
    threshold: str | None = None
    class_: str | None = Field(None, alias="class")
    slice: str | None = None
    level: str | None = None
    min_n: int | None = None
    judge: str = "interval"
    value: float | None  # with `versus`, the difference
    low: float | None
    high: float | None
    status: Status
    gate: int  # position in the config's list
    requirement: str  # such as "recall ≥ 0.8"
    reason: str
    rows_needed: int | None = None
    skipped: list[str] = []
    caveat: str | None = None  # what to know even of a pass; `reason` ends with it

    @property
    def who(self) -> CandidateId:
        return CandidateId(self.model, self.resampling)


class PastRun(Record):
    id: str
    time: str
    verdict: Status | None
    estimates: list[Estimate]
    unchanged: list[str] = []  # models with the same rows and predictions in the run judged


class Change(Record):
    kind: Literal["config", "data", "version"]
    what: str
    before: str | None
    after: str | None


class Move(Keyed):
    """A metric against the previous run."""

    threshold: str | None = None
    metric: str
    before: float
    after: float
    difference: float
    low: float
    high: float
    beyond_noise: bool


class Drift(Keyed):
    psi: float


class History(Record):
    trend: list[PastRun] = []  # earlier comparable runs, oldest first, headline metrics only
    previous: str | None = None  # id of the run that `changes`, `moves` and `drift` refer to
    baseline: PastRun | None = None  # what `versus: previous` was judged against
    changes: list[Change] = []
    moves: list[Move] = []
    drift: list[Drift] = []
    notes: list[str] = []  # why a run was not compared; damaged entries that were skipped
    not_compared: list[str] = []  # those of the notes that say why a run was not compared


class Document(Statistics):
    format: int = FORMAT
    estimates: list[Estimate]
    name: str
    title: str
    description: str | None = None
    card: dict[str, str] = {}
    run: Run
    config: dict[str, Any]  # defaults filled in, `${NAME}` unexpanded
    seed: int
    confidence: float
    dataset: DatasetSummary
    split: SplitSummary | None = None
    candidates: list[Candidate]
    cross_check: CrossCheck | None = None
    verdict: Status | None = None
    gates: list[GateResult] = []
    findings: list[Finding] = []
    skipped: list[Skipped] = []
    history: History | None = None
