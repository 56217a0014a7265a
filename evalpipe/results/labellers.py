"""The records about raters, and about a judge's labels."""

from pydantic import Field

from evalpipe.results.record import Keyed, Record

# Krippendorff's advice: rely on labels from the first, and draw no conclusion under the second.
RELIABLE_ALPHA, TENTATIVE_ALPHA = 0.8, 0.667


class Agreement(Record):
    """How far raters agree with each other or with a model, or a judge with people."""

    metric: str
    value: float | None
    low: float | None = None
    high: float | None = None
    rows: int
    rater: str | None = None
    model: str | None = None
    resampling: str | None = None
    class_: str | None = Field(None, alias="class")


class ProxyEstimate(Keyed):
    """What an estimate would be from people's labels alone, and from the judge's alone."""

    threshold: str | None = None
    class_: str | None = Field(None, alias="class")
    metric: str
    weight: float  # of the judge's labels in the reported estimate; 0 where they are not used
    worth: float | None  # how many times as many human labels would be as precise
    human: float | None
    human_low: float | None
    human_high: float | None
    judge: float | None
    judge_low: float | None
    judge_high: float | None
