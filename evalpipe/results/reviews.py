"""The records of model swaps, weak levels, segments, importance, fairness, grades and examples."""

from typing import Literal

from pydantic import Field

from evalpipe import numbers
from evalpipe.results.record import Keyed, Record

# Two groups are close when the whole intervals of their gap and their ratio are within these.
CLOSE_GAP, CLOSE_RATIO = 0.1, 0.8


class Swap(Keyed):
    """Items, or their weight, that only this model gets right, and that only the baseline does."""

    baseline_model: str
    baseline_resampling: str
    threshold: str
    slice: str | None = None
    level: str | None = None
    fixed: float
    broken: float


class SameVolume(Keyed):
    """A challenger at the cutoff that flags the nearest share of the rows to the champion's."""

    cutoff: float
    selection_rate: float
    recall: float | None = None
    precision: float | None = None


def is_like_volume(one: float, other: float) -> bool:
    """Whether two selection rates are within 10% of each other, and so are their complements."""
    sides = ((one, other), (1 - one, 1 - other))
    return all(max(pair) <= 1.1 * min(pair) + 1e-9 for pair in sides)


class FlipSide(Record):
    """One model's answer to an item."""

    answer: str  # of several runs, the right one if most are, and else the commonest mistake
    runs: int
    right: int  # of those runs


class Flip(Keyed):
    """One item that a switch from the baseline to this model fixes or breaks."""

    baseline_model: str
    change: Literal["fixed", "broken"]
    row: int
    columns: dict[str, str | None]  # `dataset.id` and `dataset.keep`
    label: str
    own: FlipSide
    baseline: FlipSide


class WeakLevel(Keyed):
    """A level of a slice on which a model does significantly worse than elsewhere."""

    slice: str
    level: str
    metric: str
    value: float
    elsewhere: float
    n: int


class WorstLevel(WeakLevel):
    """A level whose figure is worse than elsewhere, whether or not its mix of rows explains it."""

    significant: bool  # after allowing for all the models, levels and metrics


class Segment(Record):
    """Rows that do worse than their scores admit, measured on rows that did not find them."""

    model: str
    where: str  # as a slice takes it, which is among the rows that meet `dataset.where`
    words: str
    rows: int  # of all the evaluated rows; an estimate if they were sampled
    n: int  # those that it was measured on
    metric: str
    value: float
    low: float
    high: float
    expected: float  # of other rows with the same scores
    elsewhere: float
    p_adjusted: float
    has_scores: bool = True  # without any, rows that are merely hard cannot be told apart

    def event(self, positive: str) -> str:
        """What is counted. It completes "the rows that …"."""
        return "get a wrong answer" if self.metric == "error_rate" else f"are {positive}"

    def in_a_sentence(self, positive: str) -> str:
        """Where the model fails, and by how much. `positive` is the class as a sentence has it."""
        digits = int(min(self.value, self.expected) < 0.05)
        seen, usual = (numbers.percent(x, digits) for x in (self.value, self.expected))
        if not self.has_scores:
            return (
                f"Where {self.words}, {self.model} is wrong on {seen} of rows, against {usual} of "
                "all rows that got the same answers. It gives no scores, so these may just be hard "
                "rows."
            )
        return (
            f"{self.model} misjudges the rows where {self.words}: {seen} of them "
            f"{self.event(positive)}, though their scores suggest {usual}."
        )


class Importance(Record):
    """The permutation importance of a feature, or of a group of related ones."""

    model: str
    features: list[str]
    metric: str
    value: float | None  # how much worse it is when they are shuffled
    low: float | None
    high: float | None


class LabelDoubt(Record):
    """How often the labels contradict a model's most confident answers."""

    model: str
    n: int  # the rows that it is surest of, within each answer
    contradicted: float  # the share of those whose label says otherwise
    low: float
    high: float
    claimed: float | None  # the share that its scores allow
    less_sure: float  # the share contradicted among as many rows that come next


class Examined(Record):
    """The rows that a diagnosis looked at: all, or a seeded sample."""

    analysis: str
    model: str
    rows: int
    features: int = 0


class Disparity(Keyed):
    """One metric of a protected group against the reference group's."""

    slice: str
    level: str
    reference: str
    metric: str
    class_: str | None = Field(None, alias="class")
    threshold: str | None
    difference: float | None
    difference_low: float | None
    difference_high: float | None
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    outcome: Literal["differs", "close", "inconclusive", "undefined"]


class Grade(Record):
    """A rating grade's observed rate of events against its predicted rate."""

    model: str
    grade: str
    rows: int
    events: float | None  # null for a grade that shows only its size
    predicted: float | None = None
    observed: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None  # Jeffreys, one-sided: small if the risk is understated
    p_adjusted: float | None = None
    understated: bool = False  # after allowing for the number of grades
    out_of_order: bool = False  # significantly less risky than a supposedly safer grade


class Example(Record):
    """One row that the model got wrong."""

    model: str
    row: int
    columns: dict[str, str | None]  # `dataset.id` and `dataset.keep`
    label: str
    answer: str
    score: float | None  # of two classes, the model's own; otherwise how sure it was
