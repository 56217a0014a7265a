"""The results document. Every output is a view of it, and it holds no row of the data."""

from datetime import date
from typing import Any, Literal

from pydantic import Field

from evalpipe.results.conclusions import Conclusions
from evalpipe.results.figures import CrossCheck, Estimate
from evalpipe.results.judgement import (
    CheckResult,
    CheckStatus,
    CheckSummary,
    Finding,
    GateResult,
    History,
    Recommendation,
    Skipped,
    Status,
    WaiverResult,
)
from evalpipe.results.record import Keyed, Record
from evalpipe.results.statistics import Statistics

FORMAT = 1

OutputKind = Literal["probability", "score", "label"]


def data_date(*moments: str | None) -> str | None:
    """The first that is known of `--as-of` and the latest times in the data."""
    return next((moment.removesuffix("T00:00:00") for moment in moments if moment), None)


def is_ahead(moment: str | None, clock: str, days: int = 1) -> bool:
    """Whether a moment is more days ahead of the clock than this. One day allows for time zones."""
    if not moment:
        return False
    return (date.fromisoformat(moment[:10]) - date.fromisoformat(clock[:10])).days > days


class Run(Record):
    """All that may differ between two runs of one config on the same data."""

    id: str
    time: str  # ISO 8601, UTC
    durations: dict[str, float]
    versions: dict[str, str]
    config_hash: str
    data_hash: str
    page_hash: str | None = None  # of the page that was written with the results
    git_commit: str | None = None
    as_of: str | None = None
    streaming: bool = False
    latest_row: str | None = None  # where rows that have no label yet are later than the rest
    overridden: list[str] = []  # the keys that `--set` gave


class DatasetSummary(Record):
    """The rows that were read: their source, size, classes and columns."""

    source: str  # for a reader; never holds a secret
    target: str
    task: str
    rows: int
    dropped: int
    excluded: int
    excluded_by: dict[str, int] = {}  # `where`, `for_each`, `window`, `as_of` or `weight`
    classes: list[str]
    positive: str | None
    class_counts: list[int]  # usable rows, in the order of `classes`
    features: list[str] = []
    weight: str | None = None
    inclusion: str | None = None
    pool: int | None = None  # all the usable rows, where the labelled ones are a sample of them
    proxy: str | None = None
    raters: list[str] = []
    ties: int = 0  # those of the dropped rows on which the raters' votes tied
    blank: int = 0  # those of the dropped rows that were picked, and have no label
    prevalence: float | None = None  # as the config states it; the rows are weighted to it
    group: str | None = None
    groups: int | None = None
    has_repeats: bool = False  # some model was run more than once on an item
    time: str | None = None
    first_time: str | None = None
    last_time: str | None = None
    prices: list[list[float]] | None = None  # `costs.matrix`, by [actual][predicted]
    abstention_cost: float | None = None
    abstains: bool = False  # some model may decline to answer
    unanswered: bool = False  # that, or some answers are no class
    top_k: list[int] = []
    measures: list[str] = []  # the names under the models' `measures`
    notes: list[str] = []  # what reading decided, such as labels merged across letter case

    @property
    def is_weighted(self) -> bool:
        """Whether rows count for unequal amounts."""
        return bool(self.weight or self.prevalence or self.inclusion)


class SplitSummary(Record):
    """How the rows were divided into training and test rows."""

    method: str
    description: str  # one sentence
    folds: int = 1  # of one repeat
    repeats: int = 1
    train_rows: int  # mean over folds
    test_rows: int  # mean over folds


class ModelStep(Record):
    """A part of a pipeline or an ensemble, in the order that it is written."""

    depth: int
    name: str  # what its parent calls it
    description: str  # its class, with the parameters that differ from the defaults
    columns: list[str] = []  # those that its parent routes to it


class UnknownLevels(Record):
    """A column many of whose values a fitted model's encoder has never seen."""

    column: str
    share: float  # of the values that are not missing
    examples: list[str]  # only values that several rows share


class UnknownAnswer(Record):
    """An answer that is no class, and that several rows share."""

    answer: str
    rows: int
    near: str | None  # the class that it may be meant for


class ModelFileSummary(Record):
    """A model's own file, and how it matched the dataset."""

    source: str
    missing: int  # labelled items for which it has no output
    unmatched: int  # its keys that no row has, and its lines that have none
    failed_runs: int  # lines with no output that were passed over, as another run answered
    items_by_runs: list[int]  # how many usable items were run once, twice and so on

    @property
    def runs(self) -> int:
        """The runs of all the usable items."""
        return sum(times * items for times, items in enumerate(self.items_by_runs, start=1))

    @property
    def has_repeats(self) -> bool:
        """Whether any usable item was run more than once."""
        return len(self.items_by_runs) > 1

    @property
    def is_mostly_repeated(self) -> bool:
        """Whether at least half of the usable items were."""
        return 2 * self.items_by_runs[0] <= sum(self.items_by_runs)


class Candidate(Keyed):
    """Something that was evaluated. The first is the headline."""

    kind: Literal["trained", "file", "fitted", "function", "scores", "predictions"]
    description: str  # the estimator with its parameters, or the column
    own_file: ModelFileSummary | None = None
    estimator: str | None = None  # the name of a trained model's class
    steps: list[ModelStep] = []  # empty for an estimator that holds no other
    features: list[str] = []  # the columns that it reads, if it runs here
    encoded_features: list[str] = []  # those of a fitted model whose levels it records
    unknown_levels: list[UnknownLevels] = []
    unknown_answers: list[UnknownAnswer] = []  # the commonest
    unknown_rows: int = 0  # the usable rows with an answer, or a tag, that is no class
    undeclared_text: list[str] = []  # features that read as prose, and were not treated as such
    output: OutputKind
    has_confidence: bool = False  # beside its labels
    own_cutoffs: list[float] = []  # where its `predict` draws the line; one a fold if it is trained
    looks_like_labels: bool = False  # its scores are all 0, 1 or −1
    higher: Literal["positive", "negative"] = "positive"
    resampling_method: str = "none"
    random_training: bool = False  # it was trained here, and another seed may give another fit
    # Training rows of each class (mean over folds); for class_weight, "after" is total weight.
    counts_before: list[float] | None = None
    counts_after: list[float] | None = None
    chosen_params: list[dict[str, Any]] = []  # what `search` picked, one map a fold
    # ROC AUC (macro for several classes) on the rows it was fitted on; mean over folds.
    train_roc_auc: float | None = None
    reused_answers: bool = False  # a callable's, from the cache
    notes: list[str] = []  # preprocessing applied, library warnings
    status: Status | None = None  # from its own gates and findings; null if nothing judged it

    @property
    def says_how_sure(self) -> bool:
        """Whether each answer comes with a confidence or a probability."""
        return self.has_confidence or self.output == "probability"


class Document(Statistics):
    """One run's results, as `<name>.json` stores them."""

    format: int = FORMAT
    estimates: list[Estimate]
    name: str
    title: str
    description: str | None = None
    card: dict[str, str] = {}
    commentary: dict[str, str] = {}  # Markdown, by section
    run: Run
    config: dict[str, Any]  # defaults filled in, `${NAME}` unexpanded
    seed: int
    confidence: float
    dataset: DatasetSummary
    has_rows: bool = True  # false where none arrived; it then has one finding and no figure
    split: SplitSummary | None = None
    candidates: list[Candidate]
    cross_check: CrossCheck | None = None
    primary: str | None = None  # null where the models have no default in common
    champion: str | None = None
    verdict: Status | None = None
    recommendation: Recommendation | None = None  # null with one candidate
    gates: list[GateResult] = []
    failed_on: list[str] = []  # the codes that were raised, of those that `fail_on` covers
    unchecked: list[CheckResult] = []  # the checks that `fail_on` names, and that could not run
    waivers: list[WaiverResult] = []
    doubt: int | None = None  # above 0 if it may have fallen, and so cannot be a baseline
    findings: list[Finding] = []
    checks: list[CheckSummary] = []
    check_results: list[CheckResult] = []
    skipped: list[Skipped] = []
    history: History | None = None
    conclusions: Conclusions = Field(default_factory=Conclusions)
    digest: str | None = None  # of all the rest; set when the results are written

    @property
    def data_date(self) -> str | None:
        """`--as-of`, or else the latest time in the data; None if neither is known.

        A row that is dated after the clock is a slip, and gives the run no date.
        """
        newest = data_date(self.run.latest_row, self.dataset.last_time)
        return data_date(self.run.as_of, None if is_ahead(newest, self.run.time) else newest)

    @property
    def zone(self) -> str | None:
        """The time zone of `as_of` and of the data's times; None for UTC."""
        zone: str | None = self.config.get("dataset", {}).get("timezone")
        return zone

    @property
    def date(self) -> str:
        """The data's date or, failing that, the time of the run."""
        return self.data_date or self.run.time.removesuffix("+00:00")

    @property
    def dated_periods(self) -> list[Estimate]:
        """The estimates by period, without those of the rows that have no time."""
        return [each for each in self.periods if str(each.level)[0].isdigit()]

    def status_of(self, code: str) -> CheckStatus | None:
        """Whether a finding's code was raised, clear or skipped in this run."""
        return next((each.status for each in self.checks if each.code == code), None)

    def waives(self, code: str, model: str | None) -> bool:
        """Whether a waiver of this finding is in force for a model, or with None for all."""
        return any(waiver.covers_finding(code, model) for waiver in self.waivers)

    @property
    def has_labels(self) -> bool:
        """Whether any row was evaluated against a label."""
        return self.majority.evaluated > 0
