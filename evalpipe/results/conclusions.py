"""The records behind the sections' lead sentences. A view words them, and tests nothing itself."""

from typing import Literal

from evalpipe.results.figures import Outcome
from evalpipe.results.record import Keyed, Record
from evalpipe.results.reviews import Disparity

CalibrationOutcome = Literal[
    "miscalibrated", "too high", "too low", "within tolerance", "inconclusive", "untested"
]


class CalibrationConclusion(Keyed):
    """Whether a candidate's probabilities can be taken at face value."""

    outcome: CalibrationOutcome


CaveatReason = Literal["paired", "many tried", "refitted", "cautious test"]


class IntervalCaveat(Keyed):
    """Why a paired test disagrees with what the overlap of the two intervals suggests."""

    metric: str
    reason: CaveatReason


class ClassRanking(Keyed):
    """The classes that have rows, by the upper end of a metric's interval, the weakest first."""

    metric: str
    classes: list[str]
    singled_out: int  # how many of the first are named as the weakest


class GradeMisses(Keyed):
    """The rows, or their weight, that were graded so many steps below and above their label."""

    steps: int
    too_low: float
    too_high: float


class NetBenefitConclusion(Keyed):
    """The net benefit at a fixed cutoff, against that of flagging every row and of none."""

    cutoff: float
    against_all: Outcome
    against_none: Outcome


class LeadingFeature(Record):
    """The features whose shuffling costs a model most, where that cost is significant."""

    model: str
    features: list[str]
    rivals: list[list[str]]  # others that matter, and whose intervals overlap theirs


class PeriodRange(Keyed):
    """A metric's lowest and highest period, where their intervals do not overlap."""

    metric: str
    lowest: str
    highest: str


class DriftOnset(Record):
    """The period from which a column has drifted in every period up to the latest."""

    kind: Literal["scores", "feature"]
    column: str
    since: str
    was_stable: bool  # in some earlier period


class TrackRecord(Record):
    """How an expected figure compares with the one measured once the labels had arrived."""

    model: str
    metric: str
    unit: str  # day, week, month or batch
    compared: int
    covered: int  # those whose interval held the measured figure
    mean_absolute_error: float


class AgainstRaters(Keyed):
    """A candidate's agreement with the raters, against theirs with each other."""

    outcome: Outcome


class Conclusions(Record):
    """All that the sections claim beyond the estimates, findings and gates."""

    calibration: list[CalibrationConclusion] = []
    class_rankings: list[ClassRanking] = []
    grade_misses: list[GradeMisses] = []
    net_benefit: list[NetBenefitConclusion] = []
    against_raters: list[AgainstRaters] = []
    raters_unreliable: bool = False  # the whole interval of their alpha is under 0.667
    interval_caveats: list[IntervalCaveat] = []
    leading_features: list[LeadingFeature] = []
    largest_disparities: list[Disparity] = []  # one for each candidate and column that differs
    protected_features: list[str] = []  # protected columns that are also features
    rising_grades: list[str] = []  # models under which the observed risk rises at every grade
    period_ranges: list[PeriodRange] = []
    drift_onsets: list[DriftOnset] = []
    track_records: list[TrackRecord] = []
