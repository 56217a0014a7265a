"""The records of a review's further questions. Scripts rely on these fields."""

from evalpipe.results.record import Keyed, Record


class Swap(Keyed):
    """Rows, or their weight, that this model gets right and the baseline wrong, and the reverse."""

    baseline_model: str
    baseline_resampling: str
    threshold: str
    slice: str | None = None
    level: str | None = None
    fixed: float
    broken: float


class Segment(Record):
    model: str
    where: str
    rows: int
    metric: str
    value: float
    elsewhere: float
    p_adjusted: float


class Importance(Record):
    model: str
    features: list[str]
    metric: str
    value: float | None
    low: float | None
    high: float | None


class Disparity(Record):
    model: str
    slice: str
    level: str
    reference: str
    metric: str
    difference: float | None
    difference_low: float | None
    difference_high: float | None
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None


class Grade(Record):
    model: str
    grade: str
    rows: int
    events: float
    predicted: float | None
    observed: float | None
    p: float | None
