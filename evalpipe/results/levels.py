"""The records of slices: their levels, who is in them, their gaps, and their pooled figures."""

from typing import Literal

from pydantic import Field

from evalpipe import numbers
from evalpipe.results.keys import CandidateId, Key
from evalpipe.results.record import Keyed, Record

OTHER_LEVEL = "(other)"


class UnlabelledLevel(Record):
    """A level most of whose rows have no label. With no `level`: all that have none at all."""

    level: str | None
    rows: int  # with no label
    labelled: int

    def in_words(self, slice: str) -> str:
        """A sentence on it."""
        if self.level is None:
            return f"Levels of “{slice}” that hold {self.rows:,} of the rows have no label at all."
        total = numbers.counted(self.rows + self.labelled, "row")
        lack = numbers.counted(self.rows, "has", "have")
        return f"Of {total} where {slice} is “{self.level}”, {lack} no label."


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


class Characteristic(Record):
    """A level's share, or a number's quartiles: among all the rows, one class or one sample.

    Figures are weighted. Those of a small level or class are null.
    """

    column: str
    kind: Literal["slice", "feature"]
    level: str | None = None  # null for the rows that have a number
    class_: str | None = Field(None, alias="class")
    sample: str | None = None
    rows: float | None = None
    share: float | None = None
    lower_quartile: float | None = None
    median: float | None = None
    upper_quartile: float | None = None


class LevelLeftOut(Record):
    """A level that has no part in a pooled figure."""

    level: str
    reason: str


class Pooled(Keyed):
    """A figure's random-effects mean over a slice's levels, and its range at a new level."""

    slice: str
    metric: str
    threshold: str | None = None
    class_: str | None = Field(None, alias="class")
    # Set where the figure is a difference from this candidate.
    baseline_model: str | None = None
    baseline_resampling: str | None = None
    value: float | None = None  # null with fewer than two levels
    low: float | None = None
    high: float | None = None
    prediction_low: float | None = None
    prediction_high: float | None = None
    i2: float | None = None  # the share of the levels' variation that is beyond sampling error
    levels: list[str]
    left_out: list[LevelLeftOut] = []
    note: str | None = None  # why there is no prediction

    @property
    def key(self) -> Key:
        """The place of the same figure on all the rows."""
        return Key(*self.who, self.metric, self.threshold, class_=self.class_)

    @property
    def baseline(self) -> CandidateId | None:
        """The candidate whose figure is subtracted, if one is."""
        model, resampling = self.baseline_model, self.baseline_resampling
        return CandidateId(model, resampling) if model and resampling else None

    @property
    def prediction(self) -> tuple[float, float] | None:
        """The prediction interval."""
        low, high = self.prediction_low, self.prediction_high
        return None if low is None or high is None else (low, high)
