"""The records of a slice whose levels are a sample of places."""

from pydantic import Field

from evalpipe.results.keys import CandidateId, Key
from evalpipe.results.record import Keyed, Record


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
