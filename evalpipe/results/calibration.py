"""The records of how far probabilities hold, and of the map that recalibrates them."""

from typing import Literal

from pydantic import Field

from evalpipe.results.curves import Band
from evalpipe.results.figures import Outcome
from evalpipe.results.record import Keyed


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


class Recalibration(Keyed):
    """The map to deploy, fitted on all the evaluated rows. With many classes, each has one."""

    class_: str | None = Field(None, alias="class")
    method: Literal["sigmoid", "isotonic"]
    cross_fitted_by: Literal["rows", "groups", "time", "time and groups"] = "rows"
    # Sigmoid: 1 / (1 + exp(−(intercept + slope × x))). With a `clip`, x is the log odds of the
    # score once that is held between `clip` and 1 − `clip`. With none, x is the score.
    intercept: float | None = None
    slope: float | None = None
    clip: float | None = None
    # Isotonic: straight lines between these points, and level beyond the first and the last.
    scores: list[float] = []
    probabilities: list[float] = []
    normalised: bool = False  # a row's probabilities are then divided by their sum


class RecalibrationGain(Keyed):
    """A metric of a model's raw probabilities and of the cross-fitted ones, on the same rows."""

    metric: str
    cutoff: float | None = None
    raw: float
    recalibrated: float
    difference: float
    low: float
    high: float
    outcome: Outcome
    # On log loss, if sampling by outcome would explain the gain: a question about that.
    note: str | None = None
