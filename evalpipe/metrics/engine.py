"""From counts, sweeps and losses to a metric's value. The report, rules and search all use it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from evalpipe.metrics.arrays import (
    Floats,
    Integers,
    defined_mean,
    divide,
    highest,
    over_classes,
    top_classes,
    total_by,
)
from evalpipe.metrics.formula import COUNTS
from evalpipe.metrics.metric import Counts, Metric
from evalpipe.metrics.reliability import RISK_BINS, in_tenths, risk_bins
from evalpipe.metrics.sweep import sweep_of_rows

Settings = Mapping[str, Floats | float]
"""The cutoff and the costs, for formulas that name them."""
_OF_THE_OTHER = dict(zip(COUNTS, COUNTS[::-1], strict=True))


def one_vs_rest(
    actual: Floats, missed: Floats, mistaken: Floats, total: Floats | None = None
) -> Counts:
    """The four counts of each class, from its weight, its misses, and others taken for it.

    `total` is the weight of all the rows, where that is not the sum over the classes.
    """
    total = over_classes(actual) if total is None else total
    counts = actual - missed, mistaken, missed, total - actual - mistaken
    # A difference that is only rounding must be 0, or an undefined metric would get a value.
    return {
        name: np.where(count > 1e-12 * total, count, 0.0)
        for name, count in zip(COUNTS, counts, strict=True)
    }


@dataclass(frozen=True)
class Form:
    """A metric as a task computes it. Values have a last axis, with a column for each of `classes`.

    Each of those classes is set against the rest. With none, one column covers all the classes.
    """

    metric: Metric
    classes: range = range(0)
    named: bool = False  # whether its records say which class they are about
    unanswered: bool = False  # it is about one of two classes, and some rows are given neither

    def own_counts(self, counts: Counts) -> Counts:
        """The four counts that its formula reads, from those of every class."""
        if self.unanswered and self.metric.if_unanswered != "unflagged":
            # The other class's hits and misses are this one's negatives.
            other = {name: counts[twin][..., ::-1] for name, twin in _OF_THE_OTHER.items()}
            kept = ("tp", "fn") if self.metric.if_unanswered == "wrong" else ()
            counts = other | {name: counts[name] for name in kept}
        if self.classes:
            return {
                name: x[..., self.classes.start : self.classes.stop] for name, x in counts.items()
            }
        # Over all the classes, a row is just right or wrong.
        tp, fn = (counts[name].sum(axis=-1, keepdims=True) for name in ("tp", "fn"))
        return {"tp": tp, "fn": fn, "fp": tp * 0, "tn": tp * 0}

    def of_counts(self, counts: Counts, settings: Settings | None = None) -> Floats:
        """The metric's value, from each class's counts."""
        if not self.classes:
            assert self.metric.of_classes
            return self.metric.of_classes(counts)[..., None]
        assert self.metric.formula
        return self.metric.formula({**self.own_counts(counts), **(settings or {})})

    def row_losses(self, scores: Mapping[int, Floats], label: Integers) -> Floats:
        """`scores` has the probabilities of each class that the form needs.

        With several tags to a row, `label` is by [row, tag], and a row's loss is its tags' mean.
        """
        assert self.metric.row_loss
        if label.ndim == 2:
            each = (self.metric.row_loss([score], label[:, k]) for k, score in scores.items())
            return np.asarray(sum(each) / len(scores))
        if self.classes:
            return self.metric.row_loss([scores[self.classes[0]]], label == self.classes[0])
        return self.metric.row_loss(scores.values(), label)

    def risks(self, scores: Mapping[int, Floats], label: Integers) -> tuple[Floats, Floats]:
        """Each row's probability of the class, or of its top class, and whether that came true."""
        if self.classes:
            return scores[self.classes[0]], np.asarray(label == self.classes[0])
        rows, chosen, share = top_classes(scores.values())
        came_true = total_by(rows, share * (chosen == label[rows]), len(label))
        return highest(scores.values()), came_true

    def average(self, by_class: Floats, class_weight: Floats) -> Floats:
        """The mean over the classes that occur, and for which the value is defined."""
        weights = class_weight if self.metric.averaging == "weighted" else class_weight > 0
        return defined_mean(by_class, weights, axis=-1)[..., None]

    def of_rows(self, scores: Floats, label: Integers, weight: Floats) -> Floats:
        """From scores by [row, class] that are all at hand. The top-scoring class is predicted."""
        if self.metric.row_miss:
            return np.array([1 - np.average(self.metric.row_miss(scores.T, label), weights=weight)])
        if self.metric.row_loss:
            losses = self.row_losses(dict(enumerate(scores.T)), label)
            return np.array([np.average(losses, weights=weight)])
        if self.metric.of_gaps:
            risk, came_true = self.risks(dict(enumerate(scores.T)), label)
            gaps = total_by(risk_bins(risk), weight * (came_true - risk), 1, RISK_BINS)
            return self.metric.of_gaps(in_tenths(gaps) / weight.sum())
        if of_sweep := self.metric.of_sweep:
            sweeps = (sweep_of_rows(scores[:, k], label == k, weight) for k in self.classes)
            return np.concatenate([of_sweep(sweep) for sweep in sweeps])
        (rows, predicted, share), classes = top_classes(scores.T), scores.shape[1]
        wrong = weight[rows] * share * (predicted != label[rows])
        sums = (label, weight), (label[rows], wrong), (predicted, wrong)
        counts = one_vs_rest(*(total_by(*each, classes) for each in sums))
        if self.metric.penalty:
            penalty = wrong @ self.metric.penalty(label[rows], predicted, classes)
            return self.of_penalty(np.array([penalty / weight.sum()]), counts)
        return self.of_counts(counts)

    def of_penalty(self, mean: Floats, counts: Counts) -> Floats:
        """From the mean penalty of a row, by [..., 1]."""
        if self.metric.against_chance:
            return 1 - divide(mean, self.penalty_by_chance(counts))
        return 1 - mean if self.metric.proportion else mean

    def penalty_by_chance(self, counts: Counts) -> Floats:
        """Its mean if the same answers were dealt out to the rows at random."""
        assert self.metric.penalty
        actual, given = counts["tp"] + counts["fn"], counts["tp"] + counts["fp"]
        total, classes = actual.sum(-1, keepdims=True), actual.shape[-1]
        rest = total - given.sum(-1, keepdims=True)
        given = np.concatenate([given, np.where(rest > 1e-9 * total, rest, 0)], axis=-1)
        true, answer = np.indices((classes, classes + 1))
        table = self.metric.penalty(true, answer, classes)
        return divide(((actual @ table) * given).sum(-1, keepdims=True), total**2)
