"""Allowing for the selection bias of a cutoff that the measured rows chose themselves."""

from dataclasses import replace

import numpy as np

from evalpipe import numbers
from evalpipe.measure.decisions.selection import CutoffBias
from evalpipe.measure.estimate.counts import Counted
from evalpipe.measure.estimate.measure import Measure
from evalpipe.metrics.answers import NON_ANSWERS
from evalpipe.metrics.arrays import Floats, divide, total_by
from evalpipe.metrics.engine import one_vs_rest
from evalpipe.metrics.groups import FLAGGED
from evalpipe.metrics.metric import Counts


class OnNewRows:
    """The counts that are expected of as many new rows, for every level of a scope."""

    def __init__(self, counted: Counted, bias: CutoffBias, confusion: Floats) -> None:
        self._counted, self._bias, self._task = counted, bias, counted.bootstrap.design.task
        self._further = actual, taken_for, rate = bias.further_errors(confusion)
        weight, total = counted.bootstrap.weight, counted.bootstrap.total
        self._classes = classes = weight.shape[1]
        # A tag can be wrongly given only to the rows that lack it.
        exposed = np.where(actual < classes, actual, classes + taken_for)
        self._added = rate * np.hstack([weight, total - weight])[:, exposed]  # by [level, kind]
        missed, mistaken = (
            np.array([total_by(side, x, classes + NON_ANSWERS)[:classes] for x in self._added])
            for side in (actual, taken_for)
        )
        missed = np.clip(counted.missed.weight + missed, 0, weight)
        mistaken = np.clip(counted.mistaken.weight + mistaken, 0, total - weight)
        self._counts = one_vs_rest(weight, missed, mistaken, total)

    def corrected(self, measure: Measure, is_overall: bool) -> Measure:
        """The measure with its interval moved by the bias, and its value too if it is the goal."""
        shift = np.nan_to_num(self._expected(measure) - measure.value)
        measure = replace(measure, shift=shift, only_widens=self._bias.only_widens)
        if self._bias.goal is None:
            return replace(measure, possible_bias=np.abs(shift))
        is_goal = measure.metric.id == self._bias.goal and is_overall and not measure.form.named
        if not (is_goal and shift.any() and measure.ends_at):
            return measure
        counted = numbers.number(measure.value.item(), 4)
        return replace(
            measure,
            value=measure.value + shift,
            as_counted=measure.value,
            replicates=None if measure.replicates is None else measure.replicates + shift,
            notes={(0, 0): f"Corrected for choosing the cutoff here: the counts give {counted}."},
        )

    def _expected(self, measure: Measure) -> Floats:
        form, metric, counted = measure.form, measure.metric, self._counted
        actual, taken_for, _ = self._further
        if metric.penalty:
            return self._with_penalties(measure, metric.penalty(actual, taken_for, self._classes))
        if metric.base:
            by_class = self._task.each_class(metric.base).of_counts(self._counts, counted.settings)
            return form.average(by_class, counted.bootstrap.weight)
        if metric.priced_by_costs and (prices := self._task.price_table()):
            return measure.value + self._per_row(np.array(prices)[actual, taken_for])
        return form.of_counts(self._counts, counted.settings)

    def _with_penalties(self, measure: Measure, penalty: Floats) -> Floats:
        form, value, added = measure.form, measure.value, self._per_row(penalty)
        if form.metric.against_chance:
            mean = (1 - value) * form.penalty_by_chance(self._counted.weights)
            return form.of_penalty(mean + added, self._counts)
        if form.metric.of_answered:
            return value + _precision(self._counts) - _precision(self._counted.weights)
        if self._counted.bootstrap.overlaps:
            return value * np.exp(-added)  # only a row that had no wrong tag can be spoilt
        return value - added if form.metric.proportion else value + added

    def _per_row(self, size: Floats) -> Floats:
        return divide((self._added @ size)[:, None], self._counted.bootstrap.total)


def _precision(counts: Counts) -> Floats:
    """Over all the classes: the share of the answers naming a class that are right."""
    right, wrong = (counts[name].sum(axis=1, keepdims=True) for name in FLAGGED)
    return divide(right, right + wrong)
