"""The records of what is made of the figures: findings, gates, and earlier runs."""

from typing import Literal

from pydantic import Field

from evalpipe.config.codes import Severity
from evalpipe.results.figures import Estimate
from evalpipe.results.keys import CandidateId
from evalpipe.results.monitoring import MixSplit
from evalpipe.results.record import Keyed, Record

Status = Literal["pass", "fail", "inconclusive"]
CheckStatus = Literal["raised", "clear", "skipped"]
WORST_FIRST: tuple[Status, ...] = ("fail", "inconclusive", "pass")
Action = Literal["switch", "keep", "undecided", "none"]


class Finding(Record):
    """A doubt about the evaluation or a model, which a check has raised."""

    code: str
    severity: Severity
    message: str  # the evidence, in numbers
    advice: str  # what to do next
    model: str | None = None  # null where it is about the whole run
    resampling: str | None = None  # null where it is about each of the model's candidates


class Skipped(Record):
    """An analysis that did not run."""

    analysis: str
    lacks: str  # the code of what it needs
    reason: str
    codes: list[str] = []  # the findings that it would have looked for


class CheckResult(Record):
    """What a check reported for one code, about one candidate, one model or the whole run."""

    code: str
    status: CheckStatus
    model: str | None = None  # null where it is about the whole run
    resampling: str | None = None  # null where it is about each of the model's candidates
    reason: str | None = None  # why it was skipped

    def covers(self, who: Keyed) -> bool:
        """Whether this result applies to a candidate. One that no result covers is unchecked."""
        return self.model in (None, who.model) and self.resampling in (None, who.resampling)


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
    min_n: int | None = None
    judge: str = "interval"
    value: float | None  # with `versus`, the difference; or else the ratio or the gap asked for
    low: float | None
    high: float | None
    status: Status
    gate: int  # position in the config's list
    requirement: str  # such as "recall ≥ 0.8"
    reason: str
    rows_needed: int | None = None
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


class Recommendation(Record):
    """Which candidate to use. One is named only when the action is `switch` or `keep`."""

    action: Action
    model: str | None = None
    resampling: str | None = None
    threshold: str | None = None  # the name of its main threshold
    cutoff: float | None = None  # the one to deploy
    reason: str
    losses: list[str] = []  # metrics on which it is significantly worse than the champion there
    front_runner: str  # the model that is recommended or, failing that, comes nearest


class PastRun(Record):
    id: str
    time: str
    date: str | None = None  # the data's; null where only the clock is known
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
    by_prevalence: bool = False  # the classes' shares moved, and that accounts for it


class Drift(Keyed):
    psi: float


class History(Record):
    """This run beside the earlier ones."""

    trend: list[PastRun] = []  # earlier comparable runs, oldest first, headline metrics only
    previous: str | None = None  # id of the run that `changes`, `moves` and `drift` refer to
    previous_doubt: int = 0  # the `doubt` of that run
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
