"""The record that declares a metric."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf
from typing import Literal

from evalpipe.metrics.formula import Formula
from evalpipe.metrics.sweep import Floats, Integers, Sweep

Counts = Mapping[str, Floats]
"""`tp`, `fp`, `fn` and `tn`; for three or more classes, one-vs-rest along the last axis."""

Kind = Literal["count", "confusion", "ranking", "probability"]
IntervalMethod = Literal[
    "none", "wilson", "wilson_f1", "delong", "percentile", "debiased", "normal", "student"
]


@dataclass(frozen=True, kw_only=True)
class Metric:
    """All that is known of one metric. Tables, guidance, gates, rules and docs read this."""

    id: str
    name: str
    synonyms: tuple[str, ...] = ()
    kind: Kind
    better: Literal["higher", "lower"] | None = "higher"
    range: tuple[float, float] = (0, 1)
    ideal: float | None = None  # for a metric that is best at a point inside its range
    interval: IntervalMethod = "percentile"

    # How it is computed for two classes: exactly one of these, unless it is an average.
    formula: Formula | None = None
    of_sweep: Callable[[Sweep], Floats] | None = None
    row_loss: Callable[[Floats, Integers], Floats] | None = None  # the metric is its mean
    notation: str = ""  # LaTeX, where there is no `formula` to typeset
    # The most that binned scores can move it, given which cells (1, else 0) mix several scores.
    bin_error: Callable[[Sweep, Floats], Floats] | None = None
    # Under cross-validation: the folds' mean, since their fits score on different scales.
    fold_mean: bool = False

    # For three or more classes: a form of its own, an average over classes, or a value a class.
    of_classes: Callable[[Counts], Floats] | None = None
    multiclass_latex: str | None = None
    averages: tuple[str, Literal["macro", "weighted", "pairs"]] | None = None
    per_class: bool = False

    undefined: str = "its formula divides by zero"  # why; may name {positive} and {negative}
    use: str
    misleads: str
    example: str

    @property
    def name_in_text(self) -> str:
        """The name for the middle of a sentence: abbreviations and surnames keep their capitals."""
        first = self.name.split()[0]
        keep = not first[1:].islower() or first in ("Brier", "Cohen's", "Gini", "Matthews")
        return self.name if keep else self.name[0].lower() + self.name[1:]

    @property
    def latex(self) -> str:
        return self.formula.latex() if self.formula else self.notation

    @property
    def needs_threshold(self) -> bool:
        return self.kind in ("count", "confusion") and self.id != "prevalence"

    @property
    def proportion(self) -> bool:
        """Whether it is a share of rows: so many out of so many."""
        return self.interval == "wilson"

    def filled(self, counts: Mapping[str, float]) -> str | None:
        """The formula with a run's counts (and cutoff or costs, if given) in place of names."""
        return self.formula.latex(counts) if self.formula else None


UNBOUNDED = (-inf, inf)
NON_NEGATIVE = (0, inf)
