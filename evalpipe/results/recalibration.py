"""The map that recalibrates a model's scores, and what it gains."""

from typing import Literal

from pydantic import Field

from evalpipe.results.record import Keyed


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
    outcome: Literal["better", "worse", "cannot tell apart"]
    # On log loss, if sampling by outcome would explain the gain: a question about that.
    note: str | None = None
