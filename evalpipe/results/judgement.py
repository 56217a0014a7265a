"""The records of findings, gates, waivers, the recommendation and earlier runs."""

from typing import Literal

from pydantic import Field

from evalpipe.results.figures import Estimate
from evalpipe.results.keys import CandidateId, Key
from evalpipe.results.monitoring import MixSplit
from evalpipe.results.record import Keyed, Record
from evalpipe.results.reviews import Disparity

Severity = Literal["critical", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("critical", "warning", "info")  # the gravest first
Status = Literal["pass", "fail", "inconclusive"]
CheckStatus = Literal["raised", "clear", "skipped"]
WORST_FIRST: tuple[Status, ...] = ("fail", "inconclusive", "pass")
Action = Literal["switch", "keep", "undecided", "none"]


class AboutCandidates(Record):
    """A record about one candidate, one model or the whole run."""

    model: str | None = None  # null where it is about the whole run
    resampling: str | None = None  # null where it is about each of the model's candidates

    def covers(self, who: Keyed | Key | CandidateId) -> bool:
        """Whether it applies to a candidate."""
        return self.model in (None, who.model) and self.resampling in (None, who.resampling)


# The data cannot show whether these flatter the figures, so they are warnings that block a pass.
_FOR_A_PERSON_TO_JUDGE = ("target-leak", "random-time-split")


class Finding(AboutCandidates):
    """A doubt about the evaluation or a model, which a check has raised."""

    code: str
    severity: Severity
    message: str  # the evidence, in numbers
    advice: str  # what to do next
    waived: bool = False  # for every model that it is about

    @property
    def blocks_a_pass(self) -> bool:
        """Whether it keeps gates from passing. `few-positives` is left to the intervals."""
        is_critical = self.severity == "critical" and self.code != "few-positives"
        return is_critical or self.code in _FOR_A_PERSON_TO_JUDGE


class Skipped(Record):
    """An analysis that did not run."""

    analysis: str
    lacks: str  # the code of what it needs
    reason: str
    codes: list[str] = []  # the findings that it would have looked for


class CheckResult(AboutCandidates):
    """What a check reported for one code. A candidate that no result covers is unchecked."""

    code: str
    status: CheckStatus
    reason: str | None = None  # why it was skipped


class CheckSummary(Record):
    """A code's status in a run: raised if any result is, else clear if any is, else skipped."""

    code: str
    status: CheckStatus
    reason: str


class GateResult(Record):
    """One gate's result for one model, class and level."""

    metric: str
    min: float | None = None
    max: float | None = None
    versus: str | None = None
    margin: float | None = None
    min_ratio: float | None = None
    max_gap: float | None = None
    model: str
    resampling: str
    threshold: str | None = None
    class_: str | None = Field(None, alias="class")
    slice: str | None = None
    level: str | None = None
    column: str | None = None
    rows: str | None = None  # "fresh" where it is about the latest rows, labelled or not
    against_highest: bool = False  # of a ratio or gap: no reference was named
    min_n: int | None = None
    judge: str = "interval"
    value: float | None  # with `versus`, the difference; or else the ratio or the gap asked for
    low: float | None
    high: float | None
    status: Status
    gate: int  # position in the config's list
    name: str | None = None
    waived: bool = False  # it keeps its status, and does not decide the verdict
    blocked_by: list[str] = []  # the findings and other premises that keep it from being settled
    requirement: str  # such as "recall ≥ 0.8"
    reason: str
    rows_needed: int | None = None
    positives_needed: int | None = None  # among those, or the rows of the gate's class
    bound_within_reach: float | None = None  # the `min`, `max` or `margin` that these could pass
    hangs_on: int | None = None  # the dropped rows that keep it from being settled
    skipped: list[str] = []
    caveat: str | None = None  # what to know even of a pass; `reason` ends with it

    @property
    def who(self) -> CandidateId:
        """The candidate that it is about."""
        return CandidateId(self.model, self.resampling)

    @property
    def is_of_a_model(self) -> bool:
        """False where it judges the data alone: its volume, or a column that is no model's."""
        is_of_the_data = self.metric == "volume" or self.column not in (None, self.model)
        return not (self.rows and is_of_the_data)


class WaiverResult(Record):
    """A waiver from the config, and what became of it."""

    finding: str | None = None
    gate: str | None = None
    model: str | None = None
    reason: str
    by: str | None = None
    until: str | None = None
    status: Literal["applied", "expired", "unused"]

    def covers_finding(self, code: str, model: str | None) -> bool:
        """Whether it is in force for this code and model. None stands for every model."""
        return self.status != "expired" and self.finding == code and self.model in (None, model)

    def covers_gate(self, result: GateResult) -> bool:
        """Whether it is in force for a result that did not pass."""
        is_own = self.model is None or (result.is_of_a_model and self.model == result.model)
        is_named = self.gate is not None and self.gate == result.name
        return self.status != "expired" and is_named and is_own and result.status != "pass"


class Recommendation(Record):
    """Which candidate to use. One is named only when the action is `switch` or `keep`."""

    action: Action
    model: str | None = None
    resampling: str | None = None
    threshold: str | None = None  # the name of its main threshold
    cutoff: float | None = None  # the one to deploy
    summary: str = ""  # how `reason` begins: the action and its main ground
    reason: str
    losses: list[str] = []  # metrics on which it is significantly worse than the champion there
    new_disparities: list[Disparity] = []  # its significant ones that the champion lacks
    front_runner: str  # the model that is recommended or, failing that, comes nearest


class PastRun(Record):
    """An earlier run's figures, restated in the terms of the current run."""

    id: str
    time: str
    date: str | None = None  # the data's; null where only the clock is known
    verdict: Status | None
    estimates: list[Estimate]
    unchanged: list[str] = []  # models with the same rows and predictions in the run judged
    carried_over: list[Key] = []  # the figures that are an earlier run's, as it had too few rows
    splits: list[MixSplit] = []  # of the gated figures' changes since this run


class UnfinishedRun(Record):
    """A run that gave no results, as the history keeps it."""

    id: str
    time: str
    as_of: str | None
    error: str  # holds nothing from the data


class Change(Record):
    """One difference between two runs, other than in their figures."""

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
    by_prevalence: bool = False  # the classes' shares moved, and that accounts for it


class Drift(Keyed):
    """The PSI of a candidate's output against the previous run."""

    psi: float


class History(Record):
    """This run beside the earlier ones."""

    trend: list[PastRun] = []  # earlier comparable runs, oldest first, headline metrics only
    previous: str | None = None  # id of the run that `changes`, `moves` and `drift` refer to
    previous_doubt: int = 0  # the `doubt` of that run
    first_look_rows: int | None = None  # where rows accumulate: those that gates first judged
    baseline: PastRun | None = None  # what `versus: previous` was judged against
    changes: list[Change] = []
    moves: list[Move] = []
    splits: list[MixSplit] = []
    prevalence: tuple[float, float] | None = None  # before and now
    drift: list[Drift] = []
    notes: list[str] = []  # why a run was not compared; damaged entries that were skipped
    not_compared: list[str] = []  # those of the notes that say why a run was not compared

    @property
    def is_repeat(self) -> bool:
        """Whether no metric and no score distribution has moved, but for rounding error."""
        shifts = [*(move.difference for move in self.moves), *(each.psi for each in self.drift)]
        return all(abs(shift) < 1e-12 for shift in shifts)
