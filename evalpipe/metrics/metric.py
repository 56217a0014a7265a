"""The record that declares a metric."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf, isnan
from typing import Any, Literal

from evalpipe import numbers
from evalpipe.metrics.arrays import ByClass, Floats, Integers
from evalpipe.metrics.formula import COUNTS, Formula
from evalpipe.metrics.sweep import Sweep

Counts = Mapping[str, Floats]
"""`tp`, `fp`, `fn` and `tn` of each class against the rest. The class is the last axis."""

MetricKind = Literal["count", "confusion", "ranking", "probability", "measure"]
IntervalMethod = Literal[
    "none", "wilson", "wilson_f1", "delong", "percentile", "debiased", "normal", "student", "gaps"
]
Occasion = Literal["ordered", "abstaining", "top-k", "tags", "fresh rows", "repeats", "measures"]
Penalty = Callable[[Integers, Integers, int], Any]
"""What each mistake adds, from its true class, what it was taken for and the number of classes."""
_AVERAGES = {
    "macro": "The plain mean of each class's {}.",
    "weighted": "The mean of each class's {}, weighted by its rows.",
    "one-vs-one": "The mean {} over all pairs of classes.",
    "micro": "The {} of all pairs of a row and a tag.",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Metric:
    """All that is known of one metric. Tables, guidance, gates, rules and docs read this."""

    id: str
    name: str
    short_name: str | None = None  # for where there is little room
    is_surname: bool = False  # the name starts with one, so it keeps its capital in a sentence
    synonyms: tuple[str, ...] = ()
    kind: MetricKind
    better: Literal["higher", "lower"] | None = "higher"
    range: tuple[float, float] = (0, 1)
    ideal: float | None = None  # for a metric that is best at a point inside its range
    interval: IntervalMethod = "percentile"

    is_maximum: bool = False  # over all cutoffs, so that it runs high

    counted_over: str = "row"  # of a proportion: what its denominator counts
    paired_test: Literal["bootstrap", "mcnemar"] = "bootstrap"

    # How it is computed for one class against the rest: exactly one of these, or else `base`.
    formula: Formula | None = None
    of_sweep: Callable[[Sweep], Floats] | None = None
    row_loss: Callable[[ByClass, Integers], Floats] | None = None  # the metric is its mean
    of_log_odds: bool = False  # so probabilities that are all 0 or 1 leave it undefined
    of_gaps: Callable[[Floats], Floats] | None = None  # of observed less predicted, by risk bin
    definition: str = ""  # in words, where there is no `formula`
    plainly: str = ""  # for a reader with no statistics, to follow its name and a colon
    notation: str = ""  # LaTeX, where there is no `formula` to typeset
    # With two classes: what `formula` takes a row with no answer for.
    if_unanswered: Literal["wrong", "unflagged", "flagged"] = "wrong"
    of_labels_alone: bool = False  # the model's output plays no part in it
    # The most that binning can move it. The array is 1 for a bin that mixes several scores.
    bin_error: Callable[[Sweep, Floats], Floats] | None = None
    # Under cross-validation, report the folds' mean, because their fits score on different scales.
    fold_mean: bool = False

    # For three or more classes, `of_classes` or `row_loss` gives one figure for all of them.
    # Any other metric has a figure for each class and its averages, unless `for_many` says less.
    of_classes: Callable[[Counts], Floats] | None = None
    mean_of: str | None = None  # the id of a metric whose macro average `of_classes` equals
    multiclass_latex: str | None = None
    for_many: Literal["averaged", "per class", "not given"] = "averaged"
    base: "Metric | None" = None  # for an average over classes: the metric that is averaged
    pooled: "Metric | None" = None  # likewise, for one over all pairs of a row and a tag
    averaging: Literal["macro", "weighted", "one-vs-one", "micro"] | None = None

    # A metric that a run has only on some occasion is one figure for all the classes.
    only_for: Occasion | None = None
    penalty: Penalty | None = None  # its mean; for a proportion, the share of rows with none
    against_chance: bool = False  # in place of that mean: 1 less its ratio to that of guessing
    of_answered: bool = False  # abstentions are left out of it
    of_runs: bool = False  # it compares an item's runs with each other, and reads no label
    row_miss: Callable[[ByClass, Integers], Floats] | None = None  # the metric is 1 less its mean
    measure: str | None = None  # the name, under a model's `measures`, of what it summarises
    quantile: float | None = None  # of that measure; None for its mean

    undefined: str = "its formula divides by zero"  # why; may name {positive} and {negative}
    use: str
    misleads: str
    example: str

    @property
    def name_in_text(self) -> str:
        """The name for the middle of a sentence: abbreviations and surnames keep their capitals."""
        keep = self.is_surname or not self.name.split()[0][1:].islower()
        return self.name if keep else self.name[0].lower() + self.name[1:]

    @property
    def name_in_list(self) -> str:
        """Without the comma of "F1 score, macro", which would read as two items."""
        averaged = self.base or self.pooled
        return f"{self.averaging} {averaged.name_in_text}" if averaged else self.name_in_text

    @property
    def averaged_id(self) -> str | None:
        """The id of the metric whose values by class this one averages, if there is one."""
        return self.base.id if self.base else self.mean_of

    @property
    def latex(self) -> str:
        """Its definition, typeset."""
        return self.formula.latex() if self.formula else self.notation

    @property
    def in_words(self) -> str:
        """Empty where its formula says it all."""
        inner = self.base or self.pooled
        return (
            _AVERAGES[self.averaging].format(inner.name_in_text)
            if inner and self.averaging
            else self.definition
        )

    @property
    def needs_threshold(self) -> bool:
        """Whether it is computed from answers, and not from scores or labels alone."""
        return self.kind in ("count", "confusion") and not self.of_labels_alone

    @property
    def priced_by_cutoff(self) -> bool:
        """Whether it reads the cutoff as the price of a false alarm, as net benefit does."""
        return self.formula is not None and "cutoff" in self.formula.settings

    @property
    def priced_by_costs(self) -> bool:
        """Whether it reads the costs of a false positive and a false negative."""
        return self.formula is not None and "cost_fp" in self.formula.settings

    @property
    def needs_a_prediction(self) -> bool:
        """Whether it is undefined for a class that occurs and is never predicted."""
        never = dict(zip(COUNTS, (0, 0, 1, 1), strict=True))
        return self.formula is not None and isnan(self.formula(never))

    @property
    def covers_all_classes(self) -> bool:
        """Whether it is one figure for all the classes, and not one for each."""
        return bool(self.of_classes or self.row_loss or self.of_gaps or self.base or self.only_for)

    def spoken(self, value: float, digits: int = 2) -> str:
        """A value for a sentence, as exact as these decimals: a percentage, if it is a share."""
        return (numbers.share if self.proportion else numbers.number)(value, digits)

    def spoken_with_interval(self, record: numbers.Measured) -> str:
        """The same for an estimate: `94% (85% to 98%)`, or `0.94 (0.85–0.98)`."""
        return (numbers.share_with_interval if self.proportion else numbers.estimate)(record)

    def spoken_gap(self, gap: float, digits: int = 2, *, signed: bool = False) -> str:
        """A difference of two values for a sentence: in percentage points, if they are shares."""
        write = numbers.percentage_points if self.proportion else numbers.number
        return write(gap, digits, signed=signed)

    def spoken_gap_with_interval(self, record: numbers.Measured) -> str:
        """The same for an estimated gap, whose side the sentence gives."""
        if not self.proportion or record.value is None:
            return numbers.estimate(record)
        ends = record.low, record.high
        digits = numbers.digits_for(*ends)
        return numbers.points_with_interval(record.value, *ends, digits, signed=False)

    def spoken_range(self, low: float, high: float, *, is_gap: bool = False) -> str:
        """`58% to 87%`, `−2 to +5 percentage points` or `0.58 to 0.87`."""
        if not self.proportion:
            return numbers.from_to(low, high, signed=is_gap)
        digits = numbers.digits_for(low, high)
        if is_gap:
            first = numbers.points(low, digits, signed=True)
            return f"{first} to {self.spoken_gap(high, digits, signed=True)}"
        return f"{self.spoken(low, digits)} to {self.spoken(high, digits)}"

    def side_by_side(self, *values: float) -> list[str]:
        """Its values for a sentence that compares them."""
        is_small = self.proportion and max(values) < 0.1
        return [self.spoken(each, 3 if is_small else 2) for each in values]

    @property
    def proportion(self) -> bool:
        """Whether it is a share of rows: so many out of so many."""
        return self.interval == "wilson"

    def filled(self, counts: Mapping[str, float]) -> str | None:
        """The formula with a run's counts (and cutoff or costs, if given) in place of names."""
        return self.formula.latex(counts) if self.formula else None


UNBOUNDED = (-inf, inf)
NON_NEGATIVE = (0, inf)
