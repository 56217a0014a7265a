"""How far rows that have no prediction could move a proportion, were they all wrong or right."""

from itertools import product

import numpy as np

from evalpipe.metrics import Metric
from evalpipe.metrics.arrays import Floats, divide
from evalpipe.metrics.formula import COUNTS
from evalpipe.results.figures import Unpredicted
from evalpipe.results.keys import Key
from evalpipe.results.lookup import Lookup, of
from evalpipe.tasks import Task


class WorstCase:
    """The dropped rows beside one estimate. `known` and `dropped` are weights by class."""

    def __init__(self, lookup: Lookup, task: Task, key: Key, rows: Unpredicted) -> None:
        self.lookup, self.task, self.key = lookup, task, key
        self.known = task.sums_by_class([*rows.known, 0])
        self.dropped = task.sums_by_class(rows.weight)

    def shifts(self, metric: Metric) -> tuple[float, float] | None:
        """The most that the figure could fall (as a negative) and rise; None if that is not known.

        It is known for a proportion of rows, for ROC AUC, which is a proportion of pairs, and for
        any formula of one class's four counts.
        """
        form = self.task.form(metric)
        assert form
        if form.classes and len(self.known) > 1:
            is_recounted = form.unanswered and metric.if_unanswered != "wrong"
            if metric.formula and not is_recounted:
                return self._of_counts(metric)
            if metric.interval == "delong":
                return self._of_proportion(metric, float(np.prod(1 - self._dropped_shares())))
        if metric.proportion and (metric.counted_over == "row" or metric.of_answered):
            known = self.known.sum() * (self._value("answer_rate") if metric.of_answered else 1)
            return self._of_proportion(metric, known / (known + self.dropped.sum()))
        return None

    def dropped_share(self, metric: Metric) -> float:
        """The share of the weight that was dropped or, if more, its mean over the classes.

        A few rows can be most of a rare class. Only a mean loss weighs all rows alike.
        """
        share = self.dropped.sum() / (self.known.sum() + self.dropped.sum())
        if metric.row_loss:
            return float(share)
        by_class = divide(self.dropped, self.known + self.dropped)
        if self.key.class_ and len(self.known) > 1:
            by_class = self._dropped_shares()
        return float(max(share, np.nanmean(by_class)))

    def _of_proportion(self, metric: Metric, kept: float) -> tuple[float, float]:
        """`kept` is the share of the denominator that is known. The rest is all 0 or all 1."""
        value, (least, most) = self._value(metric.id, self.key.class_), metric.range
        return (least - value) * (1 - kept), (most - value) * (1 - kept)

    def _of_counts(self, metric: Metric) -> tuple[float, float] | None:
        """The class's dropped rows are all right or all wrong, and so are the others'."""
        assert metric.formula
        own, others = self._one_vs_rest(self.dropped)
        added = [(tp, fp, own - tp, others - fp) for tp, fp in product((0, own), (0, others))]
        cases = self._counts(metric) + np.array([(0, 0, 0, 0), *added])
        thresholds = of(self.lookup.candidate_of(*self.key[:2]), self.lookup.thresholds)
        threshold = next((each for each in thresholds if each.name == self.key.threshold), None)
        settings = {name: getattr(threshold, name) for name in metric.formula.settings}
        with np.errstate(all="ignore"):
            values = metric.formula(dict(zip(COUNTS, cases.T, strict=True)) | settings)
        moves = values - values[0]
        if np.isnan(moves[0]) or np.isinf(moves).any():
            return None
        return float(np.nanmin(moves)), float(np.nanmax(moves))

    def _counts(self, metric: Metric) -> Floats:
        """TP, FP, FN and TN. The second of two classes has none of its own, but mirrors them."""
        if metric.of_labels_alone:
            own, others = self._one_vs_rest(self.known)
            return np.array([own, 0, 0, others])
        if self.key._replace(metric="tp") in self.lookup.estimates:
            return np.array([self._value(count, self.key.class_) for count in COUNTS])
        return np.array([self._value(count) for count in reversed(COUNTS)])

    def _one_vs_rest(self, weights: Floats) -> Floats:
        own = weights[self.task.classes.index(self.key.class_ or self.task.positive or "")]
        return np.array([own, weights.sum() - own])

    def _dropped_shares(self) -> Floats:
        """Of the key's class, and of the rest."""
        known, dropped = self._one_vs_rest(self.known), self._one_vs_rest(self.dropped)
        return divide(dropped, known + dropped)

    def _value(self, metric: str, class_: str | None = None) -> float:
        found = self.lookup.estimates.get(self.key._replace(metric=metric, class_=class_))
        return np.nan if found is None or found.value is None else found.value
