"""Measures of the confusion matrix."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from evalpipe.intervals.effective_size import effective_count, effective_rows
from evalpipe.intervals.proportion import weighted_wilson, wilson
from evalpipe.intervals.spread import Ends, t_over_z
from evalpipe.intervals.unseen_rows import unseen_weights, with_half_a_row
from evalpipe.measure.estimate.bootstrap import Bootstrap
from evalpipe.measure.estimate.measure import Measure, with_bootstrap_interval
from evalpipe.measure.reduce.classes import ClassSums
from evalpipe.metrics.arrays import Floats, Mask, defined_mean, divide, over_classes
from evalpipe.metrics.engine import Form, Settings, one_vs_rest
from evalpipe.metrics.formula import Formula
from evalpipe.metrics.groups import BY_ACTUAL_CLASS
from evalpipe.metrics.metric import Counts
from evalpipe.results.figures import Threshold
from evalpipe.workers import cached_property

# F1 is 2J / (1 + J), and J is a plain proportion.
_JACCARD = Formula("tp / (tp + fp + fn)")
_LEAST_EFFECT = 0.001


@dataclass(frozen=True)
class Counted:
    """One candidate's errors at one threshold, for every level."""

    bootstrap: Bootstrap
    missed: ClassSums
    mistaken: ClassSums
    candidate: int
    threshold: Threshold | None = None
    settings: Settings = field(default_factory=dict)
    scale: Floats | float = 1.0  # puts a fold's or a period's totals on the scale of all the rows
    # The least that an unseen row weighs, by [given the class or not, level, class].
    least_unseen: Floats = field(default_factory=lambda: np.zeros((2, 1, 1)))
    cuts_a_stratum: Mask | bool = False  # a heavy row may then be unseen on either side

    @staticmethod
    def of_labels(bootstrap: Bootstrap) -> "Counted":
        """With no errors, for a metric of the labels alone."""
        nothing = bootstrap.actual / np.inf
        return Counted(bootstrap, nothing, nothing, 0)

    def _counts(self, part: Callable[[ClassSums], Floats]) -> Counts:
        sums = self.bootstrap.actual, self.missed, self.mistaken, self.bootstrap.whole
        return one_vs_rest(*map(part, sums))

    @cached_property
    def weights(self) -> Counts:
        """The four counts as sums of weights, by [level, class]."""
        return self._counts(lambda sums: sums.weight * self.scale)

    @cached_property
    def rows(self) -> Counts:
        """The four counts as numbers of rows."""
        return self._counts(lambda sums: sums.rows)

    @cached_property
    def squares(self) -> Counts:
        """The four counts as sums of squared weights."""
        return self._counts(lambda sums: sums.squares)

    @cached_property
    def buckets(self) -> Counts:
        """The four weighted counts, by [bucket, level, class]."""
        return self._counts(lambda sums: sums.buckets)

    @cached_property
    def typical_row(self) -> Counts:
        """The weight of one more row in each count."""
        names = [name for pair in BY_ACTUAL_CLASS for name in pair]
        weights = self._counts(lambda sums: sums.weight)
        if not self.bootstrap.design.weighted:
            return dict.fromkeys(names, np.ones_like(weights["tp"]))
        by_class_and_answer = (
            np.array([[each[name] for name in pair] for pair in BY_ACTUAL_CLASS])
            for each in (weights, self.squares)
        )
        unseen = unseen_weights(*by_class_and_answer, by_outcome=not self.bootstrap.design.picked)
        unseen = np.where(self.cuts_a_stratum, unseen.max(axis=1, keepdims=True), unseen)
        return dict(zip(names, np.concatenate(np.fmax(unseen, self.least_unseen)), strict=True))

    @cached_property
    def typical_unit(self) -> Counts:
        """The same, for one more independent row: it is larger where labels cluster."""
        design_effect = self.bootstrap.unit_weight / self.bootstrap.row_weight
        return {name: weight * design_effect for name, weight in self.typical_row.items()}

    @cached_property
    def replicates(self) -> Counts:
        """The four counts in each bootstrap replicate, with pseudo-rows added."""
        bootstrap, classes = self.bootstrap, self.bootstrap.weight.shape[1]
        present = bootstrap.weight > 0
        if bootstrap.overlaps:
            return self._replicates_of_tags()
        # Absent classes get no pseudo-rows, unless one class is alone: its precision needs them.
        padded = present | (present.sum(axis=1, keepdims=True) < 2)
        units = np.stack([self.typical_unit["tp"], self.typical_unit["fn"]]) * padded
        drawn = bootstrap.pseudo_rows(self.candidate, 2, 1, classes)
        actual, wrong = (np.multiply(drawn[:, at], units[at], order="F") for at in (0, 1))
        del drawn
        # These are worked on in place: of many classes, fresh memory costs more than the sums.
        actual += bootstrap.class_replicates
        actual += wrong
        missed = bootstrap.reweight(self.missed.buckets)
        missed += wrong
        # A wrong pseudo-row is taken for each other class in part, and weighs as that one's do.
        wrong /= self.typical_row["fn"]
        mistaken = np.subtract(over_classes(wrong), wrong, out=wrong)
        mistaken /= classes - 1
        mistaken *= self.typical_row["fp"]
        mistaken += bootstrap.reweight(self.mistaken.buckets)
        # Scale each replicate to the sample's size, or a total such as a profit varies too much.
        size = divide(bootstrap.total, over_classes(actual))
        for count in (actual, missed, mistaken):
            count *= size
        return one_vs_rest(actual, missed, mistaken)

    def _replicates_of_tags(self) -> Counts:
        """A row's tags move together, since its bucket has one weight for all of them."""
        bootstrap = self.bootstrap
        drawn = self._counts(lambda sums: bootstrap.reweight(sums.buckets))
        extra = bootstrap.pseudo_rows(self.candidate, len(drawn), 1, bootstrap.weight.shape[1])
        extra = extra * np.stack([self.typical_unit[n] for n in drawn]) * (bootstrap.weight > 0)
        padded = {name: count + extra[:, at] for at, (name, count) in enumerate(drawn.items())}
        size = divide(bootstrap.total, sum(padded.values()))
        return {name: count * size for name, count in padded.items()}

    def measure(self, form: Form, replicate: bool = False) -> Measure:
        """Wilson's interval needs no replicates. `replicate` asks for them all the same."""
        value, interval = form.of_counts(self.weights, self.settings), form.metric.interval
        measure = Measure(
            form, value, np.broadcast_to(self.bootstrap.rows, value.shape), self.threshold
        )
        if interval == "none":
            return measure
        is_wilson = interval in ("wilson", "wilson_f1")
        if replicate or not is_wilson:
            replicates = form.of_counts(self.replicates, self.settings)
            centre = {name: count.mean(axis=0) for name, count in self.replicates.items()}
            curvature = defined_mean(replicates) - form.of_counts(centre, self.settings)
            measure = replace(measure, replicates=replicates, curvature=np.nan_to_num(curvature))
        if is_wilson:
            return self._with_wilson_interval(measure)
        return with_bootstrap_interval(measure, self.bootstrap)

    def _with_wilson_interval(self, measure: Measure) -> Measure:
        design, is_f1 = self.bootstrap.design, measure.metric.interval == "wilson_f1"
        formula = _JACCARD if is_f1 else measure.metric.formula
        assert formula

        def sides(counts: Counts) -> Floats:
            """What counts for the proportion and what against it, stacked."""
            yes, both = formula.fraction(measure.form.own_counts(counts))
            return np.stack([yes, np.maximum(both - yes, 0)])

        weights, rows = sides(self.weights) / self.scale, sides(self.rows).sum(axis=0)
        share, effective, method = divide(weights[0], weights.sum(axis=0)), rows, "Wilson"
        stretch: Floats | float = 1.0
        design_effect: Floats | float = 1.0
        if design.weighted:
            squares, unseen = sides(self.squares), self.typical_row
            typical = divide(sides({name: w**2 for name, w in unseen.items()}), sides(unseen))
            grown = with_half_a_row(weights, squares, typical)
            own = np.where((weights > 0) & (squares > 0), divide(squares, weights), grown)
            effective = effective_rows(weights, squares, typical)
            method = "Wilson, effective sample size"
        if design.grouped:
            buckets, clustered = sides(self.buckets), self.bootstrap.clustered
            groups = effective_count(buckets.sum(axis=0))
            design_effect = self._design_effect(buckets, share, effective, rows, groups)
            design_effect = np.where(clustered, design_effect, 1)
            effective = effective / design_effect
            # The degrees of freedom are those of the groups that hold the rarer outcome.
            holding = np.minimum(*map(effective_count, buckets))
            stretch = t_over_z(np.fmin(groups - 1, holding + 3), design.confidence)
            # At worst a group's rows are all alike, and each group is then one observation.
            at_worst = np.sqrt(np.fmax(divide(effective, groups), 1))
            stretch = np.where(clustered, np.minimum(stretch, at_worst), 1)
            method = "Wilson, effective sample size over groups"
        elif design.class_rows and not (measure.metric.of_labels_alone or measure.form.unanswered):
            design_effect = self._effect_of_strata(sides)
            effective, method = effective / design_effect, "Wilson, stratified by class"

        def ends_at(stretch: Floats) -> Ends:
            if design.weighted:
                scale = 1 / (design_effect * stretch**2)
                low, high = weighted_wilson(weights, own, grown, scale, design.z)
            else:
                low, high = wilson(share, effective / stretch**2, design.z)
            return (2 * low / (1 + low), 2 * high / (1 + high)) if is_f1 else (low, high)

        error = np.sqrt(divide(share * (1 - share), effective))
        return replace(
            measure,
            n=rows,
            method=method + (" (on the Jaccard index)" if is_f1 else ""),
            se=error * 2 / (1 + share) ** 2 if is_f1 else error,
            ends_at=ends_at,
            stretch=stretch,
            effective_rows=effective,
            denominator=weights.sum(axis=0),
        )

    def _effect_of_strata(self, sides: Callable[[Counts], Floats]) -> Floats:
        """What is left of a proportion's variance when each class's total weight is given.

        With u a row's influence on the proportion, a class of n rows takes (Σwu)² / n off Σ(wu)².
        Half a row is added to each count, so that an empty one leaves some doubt.
        """
        cells = BY_ACTUAL_CLASS[0]  # each class's right and wrong rows
        unseen = np.stack([self.typical_row[name] for name in cells])
        weight = np.stack([self.weights[name] for name in cells]) / self.scale + unseen / 2
        squares = np.stack([self.squares[name] for name in cells]) + unseen**2 / 2
        one = np.eye(2)
        # What one such row adds to each side, by [side, right or wrong, class, column].
        adds = np.stack([sides(one_vs_rest(one, one * x, one[::-1] * x)) for x in (0, 1)], axis=1)
        yes, no = np.einsum("wlc,swck->slk", weight, adds)
        influence = adds[0][:, :, None] * no - adds[1][:, :, None] * yes
        variance = np.einsum("wlc,wclk->lk", squares, influence**2)
        totals = np.einsum("wlc,wclk->lkc", weight, influence)
        between = (totals**2 / np.add(self.bootstrap.design.class_rows, 1)).sum(axis=-1)
        return np.nan_to_num(1 - divide(between, variance), nan=1).clip(_LEAST_EFFECT, 1)

    def _design_effect(
        self, buckets: Floats, share: Floats, effective: Floats, rows: Floats, groups: Floats
    ) -> Floats:
        """The design effect of the groups: Korn and Graubard (1998), Survey Methodology 24.

        When hardly any group has the rarer outcome, the data cannot show how it clusters, and each
        group counts as one observation.
        """
        both = buckets.sum(axis=0)
        variance = divide(((buckets[0] - share * both) ** 2).sum(axis=0), both.sum(axis=0) ** 2)
        variance = variance * divide(groups, groups - 1)
        measured = np.fmax(divide(variance * effective, share * (1 - share)), 1)
        complete = np.fmax(divide(effective, self.bootstrap.groups(both, rows)), 1)
        evidence = np.count_nonzero(buckets > 1e-12 * self.bootstrap.total, axis=1).min(axis=0)
        prior_share = 1 / (1 + evidence) ** 2
        return np.asarray(measured ** (1 - prior_share) * complete**prior_share)
