"""Every measure of one candidate in one scope."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from evalpipe.evaluation.decisions.decision import Decision
from evalpipe.evaluation.design import Ranking, Scope
from evalpipe.evaluation.estimate.bootstrap import Bootstrap, draw_multipliers
from evalpipe.evaluation.estimate.counts import Counted
from evalpipe.evaluation.estimate.folds import widened_for_folds, with_base_rate_error
from evalpipe.evaluation.estimate.measure import Measure, Measures, averaged
from evalpipe.evaluation.estimate.scores import Scored, loss_measure, sweep_measure
from evalpipe.evaluation.passes import Reduced
from evalpipe.evaluation.reduce.cells import cell_scores
from evalpipe.metrics.arrays import Floats, divide
from evalpipe.metrics.engine import Form
from evalpipe.results.document import WhyUndefined


class Measurer:
    """Measures any candidate in one scope."""

    def __init__(self, reduced: Reduced, forms: Sequence[Form], scope: Scope) -> None:
        self.reduced, self.forms, self.scope, self.design = reduced, forms, scope, reduced.design
        multipliers = draw_multipliers(self.design, scope)
        self.bootstrap = Bootstrap(self.design, reduced.actual[scope], multipliers)

    def measures(self, candidate: int) -> Measures:
        folds, by_fold = self.design.scope("fold"), {}
        if folds and self.scope.role == "all":
            of_folds = Measurer(self.reduced, self.forms, folds).measures(candidate)
            by_fold = {key: measure.value for key, measure in of_folds.items()}
        labels = Counted.of_labels(self.bootstrap)
        found = [labels.measure(form) for form in self.forms if form.metric.of_labels_alone]
        for decision in self.reduced.decisions_of(candidate):
            found += self._at_threshold(decision)
        found += self._of_scores(candidate, {form: x for (form, _), x in by_fold.items()})
        keys = [(measure.form, measure.threshold_name) for measure in found]
        return {
            key: widened_for_folds(measure, self.design, by_fold.get(key))
            for key, measure in zip(keys, found, strict=True)
        }

    def _at_threshold(self, decision: Decision) -> Iterator[Measure]:
        counted, averages = self._counted(decision), {form.metric.base for form in self.forms}
        done: dict[Form, Measure] = {}
        for form in self.forms:
            metric = form.metric
            if not metric.needs_threshold:
                continue
            if metric.base:
                yield averaged(form, done[self.design.task.each_class(metric.base)], self.bootstrap)
            elif not metric.formula or set(metric.formula.settings) <= set(counted.settings):
                done[form] = counted.measure(form, bool(self.reduced.pairs) or metric in averages)
                yield self._with_shared_error(done[form], counted, decision)

    def _counted(self, decision: Decision) -> Counted:
        threshold, errors = decision.record, self.reduced.errors[decision][self.scope]
        is_risk = self.design.candidates[decision.candidate].output == "probability"
        cutoff = threshold.cutoff if is_risk else None
        settings = {"cutoff": cutoff if cutoff is not None and 0 <= cutoff < 1 else np.nan}
        if threshold.cost_fp is not None and threshold.cost_fn is not None:
            settings |= {"cost_fp": threshold.cost_fp, "cost_fn": threshold.cost_fn}
        total, scale = self.bootstrap.total, np.ones(1)
        if self.scope.role == "fold":
            scale = divide(total.sum() / self.design.repeats, total)
        sums = errors.missed, errors.mistaken
        return Counted(self.bootstrap, *sums, decision.candidate, threshold, settings, scale)

    def _with_shared_error(self, measure: Measure, counted: Counted, decision: Decision) -> Measure:
        """Only for a fixed cutoff. One that a rule chose moves with the fits' base rate."""
        design, threshold = self.design, decision.record
        candidate = design.candidates[decision.candidate]
        refitted = candidate.kind == "trained" and design.folds > 1 and self.scope.role != "fold"
        is_risk = candidate.output == "probability" and 0 < (threshold.cutoff or 0) < 1
        if not (refitted and is_risk and threshold.kind == "fixed"):
            return measure
        tally = self.reduced.tallies[design.rankings_of(decision.candidate)[0]][self.scope]
        actual = self.reduced.actual[design.overall]
        return with_base_rate_error(measure, counted.settings, tally, actual)

    def _of_scores(self, candidate: int, by_fold: dict[Form, Floats]) -> Iterator[Measure]:
        design, rows = self.design, self.bootstrap.rows
        output = design.candidates[candidate].output
        scored, balanced = (
            [self._scored(ranking) for ranking in design.rankings_of(candidate, balanced)]
            for balanced in (False, True)
        )
        done: dict[Form, Measure] = {}
        for form in self.forms:
            metric = form.metric
            if metric.kind not in ("ranking", "probability"):
                continue
            if output == "label" or (metric.kind == "probability" and output == "score"):
                why: WhyUndefined = "needs-scores" if output == "label" else "needs-probabilities"
                if not form.named:
                    yield Measure(form, rows * np.nan, rows, undefined=why)
            elif metric.row_loss:
                losses = self.reduced.losses[candidate, metric.id][self.scope]
                yield loss_measure(form, self.bootstrap, losses)
            elif not metric.base:
                done[form] = sweep_measure(form, scored, by_fold.get(form))
                yield done[form]
            elif metric.averaging == "one-vs-one":
                by_class = sweep_measure(design.task.each_class(metric.base), balanced, None)
                yield averaged(
                    form, _moved_to_fold_mean(by_class, by_fold.get(form)), self.bootstrap
                )
            else:
                yield averaged(form, done[design.task.each_class(metric.base)], self.bootstrap)

    def _scored(self, ranking: Ranking) -> Scored:
        reduced, scope = self.reduced, self.scope
        buckets = reduced.cell_weights[ranking][scope][: self.design.units]
        scores = cell_scores(reduced.cells[ranking][scope], reduced.tallies[ranking][scope])
        return Scored(self.bootstrap, ranking, reduced.swept[ranking][scope], buckets, *scores)


def _moved_to_fold_mean(by_class: Measure, folds: Floats | None) -> Measure:
    if folds is None or by_class.replicates is None or not np.isfinite(folds).any():
        return by_class
    shift = np.nanmean(folds) - np.nanmean(by_class.value)
    return replace(by_class, value=by_class.value + shift, replicates=by_class.replicates + shift)
