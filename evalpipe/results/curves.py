"""The records of figures along the range of cutoffs."""

from pydantic import Field

from evalpipe.results.figures import Column
from evalpipe.results.record import Keyed, Record


class Band(Record):
    """A curve's values with the ends of their intervals."""

    value: Column
    low: Column
    high: Column

    def at(self, place: int) -> tuple[float | None, float | None, float | None]:
        """The value and its two bounds at one place."""
        return self.value[place], self.low[place], self.high[place]


class Curve(Keyed):
    """About 200 cutoffs plus the configured ones, from flagging no row to flagging every row.

    Cutoffs are in the model's own units. `class` is set for one-vs-rest curves, which are thinner.
    `metrics` has recall, fpr and precision; for two classes also specificity, npv, accuracy, f1 and
    selection_rate, and expected_cost where costs are set.
    """

    class_: str | None = Field(None, alias="class")
    cutoff: list[float]
    printed: list[float] = []  # shorter ones that flag the same rows
    last_flagged: list[float] = []  # the last score that each flags; not for probabilities
    has_every_score: bool = False
    tp: list[float]
    fp: list[float]
    fn: list[float]
    tn: list[float]
    metrics: dict[str, Band]


class ConfidenceCurve(Keyed):
    """What answering only from each cutoff of confidence on would give, from the highest down."""

    cutoff: list[float]
    answer_rate: Band
    accuracy_answered: Band


class DecisionCurve(Keyed):
    """Net benefit by threshold probability. Treating no one has net benefit 0."""

    probability: list[float]
    net_benefit: Band
    treat_all: list[float]
    over_all: Band | None = None  # how much more it is than flagging every row


class Gains(Keyed):
    """Cumulative figures for the riskiest tenth of rows, the riskiest two tenths, and so on."""

    share: list[float]
    cutoff: list[float]
    printed: list[float] = []
    recall: Band
    precision: Band
    lift: Band
