"""The records of samples, of the latest rows, and of changes that last."""

from typing import Literal

from evalpipe.results.record import Keyed, Record


class SampleSummary(Record):
    """A sample's source, size and span."""

    name: str
    source: str
    rows: int  # labelled or not
    class_counts: dict[str, int]
    lost_most_rows: bool = False  # they were dropped, and no sampling is declared
    first_time: str | None = None
    last_time: str | None = None


class FreshShare(Record):
    """A share of the fresh rows: those that lack a column's value, or that a model flags."""

    metric: str
    column: str  # a feature, or a model's name
    kind: Literal["scores", "feature"]
    threshold: str | None = None
    value: float | None
    low: float | None
    high: float | None
    n: int
    reference: float | None = None


class Fresh(Record):
    """The latest rows, labelled or not."""

    rows: int
    first_time: str | None
    last_time: str | None
    reference: str | None  # a sample's name; null where it is the run's own labelled rows, or none
    reference_rows: int
    volume: dict[str, int] = {}  # by period
    unit: str | None = None  # of the periods
    shares: list[FreshShare] = []


class ColumnDrift(Record):
    """A column against the reference: in a sample, in a period, or else in the fresh rows."""

    sample: str | None
    period: str | None
    column: str
    kind: Literal["scores", "feature"] = "feature"
    psi: float | None
    low: float | None = None
    high: float | None = None
    p_adjusted: float | None = None
    drifted: bool
    ended: str | None = None  # of the fresh rows: the period from which it no longer drifts
    new_share: float = 0  # of rows with a category that the reference lacks, or with no number
    new_levels: list[str] = []  # only those that several rows share
    reason: str | None = None  # why there is no figure
    required: bool = True  # false for a date, identifier or prose that is watched only by default


class BrokenFeature(Record):
    """A feature that has turned null or constant, or piles up on one value."""

    column: str
    fault: Literal["missing", "constant", "piled up"]
    value: str | None  # only where the column's values may be quoted
    share: float  # of the rows while it lasted
    reference: float
    since: str | None  # a period; null with no `time`
    was_sound: bool  # in an earlier period, so `since` is its start
    ended: str | None = None  # the first period without it


class Distribution(Record):
    """A column's share of the rows in each bin."""

    column: str
    kind: Literal["scores", "feature"]
    bins: list[str]
    reference: list[float]
    fresh: list[float]


class Expected(Record):
    """A metric as estimated without labels, from the scores and features. It is no measurement."""

    model: str
    period: str | None
    metric: str
    value: float | None
    low: float | None
    high: float | None
    reference: float | None = None  # what was measured there
    dropped: bool = False
    ended: str | None = None  # of the fresh rows: the period from which no drop is expected


class MixSplit(Keyed):
    """A change in a share, split into a change in the mix of levels and one within them."""

    metric: str
    threshold: str | None = None
    slice: str
    mix: float
    rate: float
    rate_low: float
    rate_high: float
    rate_moved: bool


class LastingShift(Record):
    """A fall in a metric."""

    model: str
    metric: str
    since: str
    before: float
    after: float
    before_until: str | None = None  # the last date before it
    ended: str | None = None  # the first date on which it was back
    within: tuple[str, str] | None = None  # a slice, and its only level that fell
    gradual: bool = False  # a slow decline, so `since` is rough
    prevalence: tuple[float, float] | None = None  # before and after, where that explains it
    changes: list[str] = []  # in config and libraries, on that date
    splits: list[MixSplit] = []


class ImmatureLabels(Record):
    """The periods whose positives seem not all to be confirmed yet."""

    since: str
    lag_days: int  # to add to `window.lag`
