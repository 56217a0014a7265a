"""How a task is put into words, in findings and on the page."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from evalpipe import numbers
from evalpipe.metrics import Metric
from evalpipe.results.calibration import CalibrationTest
from evalpipe.results.document import Candidate
from evalpipe.results.figures import MajorityBaseline, WhyUndefined
from evalpipe.results.lookup import Lookup
from evalpipe.results.privacy import WHY_WITHHELD
from evalpipe.tasks.roles import is_imbalanced

_LEVELS_NAMED = 3
_SAYS_NOTHING = re.compile(r"(?i)[-+\d.]+|[ynft]|yes|no|true|false")
_CAUSES: dict[WhyUndefined, str] = {
    "needs-scores": "the model gives labels, not scores",
    "needs-probabilities": "the model's scores are not probabilities of {positive}",
    "like-labels": "the scores are all 0 or 1, so they look like labels, and have no log odds",
    "no-fold-has-both": "it is a mean over folds, and no fold has both {positive} and other rows",
    "withheld": WHY_WITHHELD,
}
_SPREAD: dict[str | None, str] = {
    "too extreme": " They are too extreme: the highest and the lowest should be closer together.",
    "too timid": " They are too timid: the highest and the lowest should be further apart.",
}
_FRACTIONS = {
    1 / 10: "a tenth",
    1 / 7: "a seventh",
    1 / 5: "a fifth",
    1 / 4: "a quarter",
    1 / 3: "a third",
    2 / 5: "two fifths",
}


def how_far_off(predicted: float, observed: float) -> str:
    """The direction and size of an error in a probability, relative to the observed rate.

    >>> how_far_off(0.2, 0.3), how_far_off(0.09, 0.03), how_far_off(0.97, 0.93)
    ('about a third too low', 'about 3 times too high', 'about 4 percentage points too high')
    """
    side = "too low" if predicted < observed else "too high"
    least, most = sorted((predicted, observed))
    if most > 20 * least:
        return f"far {side}"
    error = (most - least) / observed
    if error > 0.45:
        return f"about {round(most / least, int(most < 3 * least)):g} times {side}"
    if error < 0.085:
        points = numbers.counted(max(round((most - least) * 100), 1), "percentage point")
        return f"about {points} {side}"
    return f"about {_FRACTIONS[min(_FRACTIONS, key=lambda each: abs(each - error))]} {side}"


def _digits_to_tell_apart(observed: float, predicted: float) -> int:
    smallest = min(each for each in (observed, predicted, 1) if each > 0)
    return 2 if smallest < 0.005 else int(smallest < 0.1 or max(observed, predicted) > 0.99)


@dataclass(frozen=True)
class TaskWording(ABC):
    """A task's classes, and the words and sentences that differ with its kind."""

    classes: list[str]
    positive: str | None
    target: str = field(default="", kw_only=True)  # the column of labels

    noun: ClassVar[str] = "class"
    nouns: ClassVar[str] = "classes"
    class_layout: ClassVar[str] = "none singled out as positive"  # may name {first} and {last}
    # For a reader with no statistics. Each may name {positive}, {classes} and {nouns}.
    purpose: ClassVar[str] = "sorts rows into {classes} {nouns}"
    # What it achieves, by metric. The first follows the purpose, and any other is a sentence.
    achievements: ClassVar[Mapping[str, str]] = {"accuracy": "gets {share} of them right"}
    # What a model does, by the metric that measures it. Each may name {positive} and {negative}.
    rates_in_words: ClassVar[Mapping[str, str]] = {"accuracy": "is right in {share} of the cases"}
    score_name: ClassVar[str] = "Confidence"  # of the one figure that is shown for a row
    calibrated_units: ClassVar[str] = "rows"
    calibrated_scores: ClassVar[str] = "The probabilities of {who}"
    reliability_axes: ClassVar[tuple[str, str]]
    symbols: ClassVar[str]
    instead_of_accuracy: ClassVar[str]
    when_deciding: ClassVar[str]
    came_true: ClassVar[str]  # what a probability promises of a row; may name {positive}
    to_decide_better: ClassVar[str]

    @abstractmethod
    def class_sizes(self, counts: Sequence[int]) -> str:
        """Ends the sentence "So many rows were evaluated, …"."""

    @property
    def about(self) -> str:
        """Goes with whatever may be read apart from the page, such as an exported chart."""
        return f"Positive class: {self.positive}." if self.positive else ""

    @property
    def aside(self) -> str:
        """The same, for the middle of a sentence."""
        return f" (positive class: {self.positive})" if self.positive else ""

    def term(self, name: str | None) -> str:
        """One of two classes in quotes; with its column, as “churned = 1”, if it is a bare code."""
        is_bare = self.positive and self.target and _SAYS_NOTHING.fullmatch(str(name))
        return f"“{self.target} = {name}”" if is_bare else f"“{name}”"

    def rate_in_words(self, metric: Metric, share: str) -> str | None:
        """`finds 61% of the “ill” cases`; None for a metric that has no such plain reading."""
        words = self.rates_in_words.get(metric.id)
        positive, negative = self.term(self.positive), self._other_than(self.positive)
        return words and words.format(share=share, positive=positive, negative=negative)

    def contrast(
        self,
        metric: Metric,
        own: float,
        other: float,
        places: tuple[str, str] = ("", " elsewhere"),
        class_: str | None = None,
        rows: int | None = None,
    ) -> str:
        """A clause that sets a model's figure in one place against that in another."""
        here, there = metric.side_by_side(own, other)
        against = f"{places[0]}, against {there}{places[1]}"
        size = "" if rows is None else f"on {numbers.counted(rows, metric.counted_over)}"
        if not class_ and (plainly := self.rate_in_words(metric, here)):
            return f"it {plainly}{against} ({metric.name_in_list}{size and f', {size}'})"
        name = metric.name_in_list + (f" of “{class_}”" if class_ else "")
        return f"its {name} is {here}{size and f' {size}'}{against}"

    def baseline(self, majority: MajorityBaseline) -> str:
        """What doing without a model would give."""
        assert majority.accuracy is not None
        return (
            f"always answering “{majority.class_}” is {numbers.percent(majority.accuracy)} accurate"
        )

    def against_baseline(self, lookup: Lookup, majority: MajorityBaseline) -> str:
        """Sets the headline's decisions against a constant answer, after its name; may be empty."""
        # Where one class dominates, accuracy is not the figure to lead with.
        found = lookup.get("balanced_accuracy")
        if is_imbalanced(majority) and found and found.value is not None:
            chance = numbers.percent(1 / sum(count > 0 for count in majority.class_counts))
            return (
                f"is right in {numbers.share_with_interval(found)} of the cases if every class "
                f"counts equally (balanced accuracy), against {chance} for always giving one answer"
            )
        if not (found := lookup.get("accuracy")) or found.value is None:
            return ""
        digits = numbers.digits_for(found.low, found.high)
        # A model may be less accurate than that constant, and far more useful.
        misses_all = self.positive and majority.class_ != self.positive
        flaw = f", which would find no {self.term(self.positive)} case" if misses_all else ""
        return (
            f"is right in {numbers.share_with_interval(found)} of the cases, against "
            f"{numbers.share(majority.accuracy or 0, digits)} for always answering "
            f"“{majority.class_}”{flaw}"
        )

    def miscalibration(self, who: str, off: Sequence[CalibrationTest], of_labels: bool) -> str:
        """Says where the probabilities, or a confidence in labels, are off, and in which levels."""
        came_true = (
            "right" if of_labels else self.came_true.format(positive=self.term(self.positive))
        )
        rows = "answers" if of_labels else self.calibrated_units

        def evidence(observed: float, predicted: float, which: str = "the") -> str:
            digits = _digits_to_tell_apart(observed, predicted)
            return (
                f"{numbers.percent(observed, digits)} of {which} {rows} were {came_true}, "
                f"against a predicted {numbers.percent(predicted, digits)}"
            )

        def fault(test: CalibrationTest) -> tuple[str, str]:
            """Its direction and size, and the figures behind them."""
            observed, predicted = test.mean_observed, test.mean_predicted
            if test.on_average and observed is not None and predicted is not None:
                return f"{how_far_off(predicted, observed)} on average", evidence(
                    observed, predicted
                )
            size = how_far_off(test.predicted, test.observed)
            if test.share > 0.999:
                return size, evidence(test.observed, test.predicted)
            span = f"in the range {test.lowest * 100:g}% to {test.highest * 100:g}%"
            return f"{size} {span}", evidence(test.observed, test.predicted, "those")

        levels = sorted((test for test in off if test.slice), key=lambda test: test.p_adjusted)
        named = {numbers.condition(str(x.slice), str(x.level)): x for x in levels[:_LEVELS_NAMED]}
        more = f"; and {len(levels) - len(named):,} more" if len(levels) > len(named) else ""
        scores = TaskWording.calibrated_scores if of_labels else self.calibrated_scores
        lead = f"{scores.format(who=who)} are"
        if off[0].slice is None:
            said = f"{lead} {': '.join(fault(off[0]))}.{_SPREAD.get(off[0].spread, '')}"
            each = "; ".join(f"where {name} ({fault(test)[0]})" for name, test in named.items())
            return f"{said} They are also off {each}{more}." if levels else said
        faults = ((name, *fault(test)) for name, test in named.items())
        each = "; ".join(f"{size} where {name} ({figures})" for name, size, figures in faults)
        return f"{lead} {each}{more}."

    def unknown_answers(self, who: Candidate, rows: int) -> tuple[str, str]:
        """A message and advice about a candidate's answers that are no class."""
        share = numbers.percent(min(who.unknown_rows / rows, 1), 1)
        given = f"{numbers.counted(who.unknown_rows, 'answer')} ({share})"
        return (
            f"{who.model} gave {given} outside the data’s classes. They count as wrong.",
            "If they mean that it cannot tell, list them in its `abstain`, or set that to other.",
        )

    def notation(self, metric: Metric) -> str:
        """LaTeX for the metric's figure on all the rows."""
        return metric.latex

    def why_undefined(self, metric: Metric, why: WhyUndefined, class_: str | None) -> str:
        """Says why a metric has no value, naming the classes concerned."""
        name = class_ or self.positive
        return _CAUSES.get(why, metric.undefined).format(
            positive=f"each {self.noun}" if name is None else self.term(name),
            negative=self._other_than(name),
        )

    def _other_than(self, name: str | None) -> str:
        others = [other for other in self.classes if other != name]
        return self.term(others[0]) if len(others) == 1 else "of another class"
