"""How a metric by people's labels varies with the same metric by a judge's, on the labelled rows.

A row's influence is the metric's derivative with respect to its weight. Sums of influences, unlike
bootstrap replicates, depend neither on the seed nor on the order of the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from evalpipe.metrics.answers import NON_ANSWERS
from evalpipe.metrics.arrays import Floats, Integers, divide, total_by
from evalpipe.metrics.engine import Form, Settings, one_vs_rest
from evalpipe.metrics.metric import Counts
from evalpipe.tasks import Task

_STEP = 1e-4  # of the derivative, as a share of a row's weight
_MOST_VALUES = 1_000_000  # patterns × classes at a time


@dataclass(frozen=True)
class Moments:
    """By [level, column of the form]. All but `human` count only what the pool can remove."""

    human: Floats  # the variance of the estimate from people's labels
    proxy: Floats  # that of the estimate from the judge's labels for the same rows
    covariance: Floats
    covariance_noise: Floats  # the variance of `covariance`, were the two unrelated
    highest: Floats  # the most that one row adds to the first estimate's error
    lowest: Floats


class _Matrix:
    """The confusion matrix of each of some patterns' levels, with more of that one pattern."""

    def __init__(self, side: "_Side", part: slice, step: float) -> None:
        self.side, self.part, self.added = side, part, step * (side.weight[part] > 0)
        self.level = side.level[part]

    @cached_property
    def counts(self) -> Counts:
        """By [pattern, class]."""
        side, rows, sums = self.side, np.arange(len(self.level)), []
        for base, (place, counted) in zip(side.margins, side.places, strict=True):
            own = base[self.level]
            own[rows, place[self.part]] += self.added * counted[self.part]
            sums.append(own[:, : side.classes])
        return one_vs_rest(*sums)

    def mean(self, values: Floats) -> Floats:
        """By [pattern, 1]: the level's mean of what each pattern is given."""
        side = self.side
        part, whole = (
            total_by(side.level, side.weight * each, side.levels)[self.level]
            + self.added * each[self.part]
            for each in (values, np.ones(len(values)))
        )
        return divide(part, whole)[:, None]

    def value(self, form: Form, task: Task, settings: Settings) -> Floats:
        """The metric, by [pattern, column]."""
        metric, label, answer = form.metric, self.side.label, self.side.answer
        if metric.penalty:
            mean = self.mean(metric.penalty(label, answer, self.side.classes) * (label != answer))
            if metric.of_answered:
                mean = divide(mean, mean + self.mean(1.0 * (label == answer)))
            return form.of_penalty(mean, self.counts)
        if metric.base:
            by_class = task.each_class(metric.base).of_counts(self.counts, settings)
            return form.average(by_class, self.counts["tp"] + self.counts["fn"])
        if metric.priced_by_costs and (prices := task.price_table()):
            return self.mean(np.array(prices)[label, answer])
        return form.of_counts(self.counts, settings)


class _Side:
    """The patterns under one kind of label. Those that lack it weigh nothing."""

    def __init__(self, patterns: pl.DataFrame, column: str, levels: int, classes: int) -> None:
        self.levels, self.classes = levels, classes
        self.level, self.label, self.answer = (
            patterns[name].fill_null(0).cast(int).to_numpy() for name in ("level", column, "answer")
        )
        self.weight = (patterns["weight"] * patterns[column].is_not_null()).to_numpy()
        wrong, width = 1.0 * (self.label != self.answer), classes + NON_ANSWERS
        # Where a pattern counts among the actual, the missed and the mistaken rows.
        self.places = (self.label, np.ones(len(wrong))), (self.label, wrong), (self.answer, wrong)
        self.margins = [
            total_by(self.level * width + place, self.weight * counted, levels, width)
            for place, counted in self.places
        ]


def moments_of(
    forms: Sequence[Form], patterns: pl.DataFrame, levels: int, task: Task, settings: Settings
) -> dict[Form, Moments]:
    """Each form's moments, from the labelled rows' patterns in one scope."""
    classes, weight = len(task.classes), patterns["weight"].to_numpy()
    sides = [_Side(patterns, column, levels, classes) for column in ("label", "proxy")]
    squares, spread, spread2 = (
        patterns[name].to_numpy()[:, None] for name in ("squares", "spread", "spread2")
    )
    step, size = _STEP * squares.sum() / weight.sum(), max(_MOST_VALUES // classes, 1)
    one_row = np.sqrt(np.nan_to_num(divide(spread2, spread)))
    found = {form: np.zeros((6, levels, len(form.classes) or 1)) for form in forms}
    for start in range(0, len(weight), size):
        part = slice(start, start + size)
        pairs = [(_Matrix(side, part, step), _Matrix(side, part, 0)) for side in sides]
        level: Integers = sides[0].level[part]
        for form, sums in found.items():
            human, proxy = (
                np.nan_to_num(more.value(form, task, settings) - same.value(form, task, settings))
                / step
                for more, same in pairs
            )
            np.add.at(sums[0], level, squares[part] * human**2)
            np.add.at(sums[1], level, spread[part] * proxy**2)
            np.add.at(sums[2], level, spread[part] * human * proxy)
            np.add.at(sums[3], level, spread2[part] * (human * proxy) ** 2)
            np.maximum.at(sums[4], level, one_row[part] * human)
            np.minimum.at(sums[5], level, one_row[part] * human)
    return {form: Moments(*sums) for form, sums in found.items()}
