"""Every measure of one candidate in one scope: which metrics apply, and to what."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from evalpipe.evaluation.balance import log_odds_error, with_balance_error
from evalpipe.evaluation.bootstrap import Bootstrap, draw_multipliers
from evalpipe.evaluation.cells import cell_scores
from evalpipe.evaluation.count_measures import Confusion
from evalpipe.evaluation.design import Ranking, Scope
from evalpipe.evaluation.measure import (
    ALL_CLASSES,
    Measure,
    MeasureKey,
    averaged,
    widened_for_folds,
)
from evalpipe.evaluation.passes import Reduced
from evalpipe.evaluation.score_measures import Scored, loss_measure, sweep_measure
from evalpipe.metrics import Catalogue, Metric
from evalpipe.metrics.sweep import Floats, divide
from evalpipe.results.document import Threshold

Measures = dict[MeasureKey, Measure]

BY_NAMED_CLASS = ("precision", "recall", "f1")
"""With two classes, these are also given with each class in turn as the positive one."""

_NOT_POSSIBLE = {
    "label": "the model gives labels, not scores",
    "score": "the model's scores are not probabilities of {positive}",
}


def scope_bootstrap(reduced: Reduced, scope: Scope) -> Bootstrap:
    design = reduced.design
    multipliers = draw_multipliers(design, scope.buckets, scope.size * len(design.classes))
    # Of the folds only the values are used.
    multipliers = multipliers[:2] if scope.role == "fold" else multipliers
    return Bootstrap(design, reduced.actual[scope], multipliers)


def overall_measures(
    reduced: Reduced, catalogue: Catalogue, bootstrap: Bootstrap, index: int
) -> Measures:
    """A candidate's measures on all rows; under cross-validation they draw on each fold's."""
    by_fold = None
    if folds := reduced.design.scope("fold"):
        of_folds = scope_bootstrap(reduced, folds)
        by_fold = Measurer(reduced, catalogue, folds, of_folds, index).measures()
    return Measurer(
        reduced, catalogue, reduced.design.overall, bootstrap, index, by_fold
    ).measures()


class Measurer:
    def __init__(
        self,
        reduced: Reduced,
        catalogue: Catalogue,
        scope: Scope,
        bootstrap: Bootstrap,
        index: int,
        by_fold: Measures | None = None,
    ) -> None:
        self._reduced, self._scope, self._bootstrap = reduced, scope, bootstrap
        self._design, self._index = reduced.design, index
        self._metrics = list(catalogue.values())
        self._candidate = self._design.candidates[index]
        self._fold_values = {key: measure.value for key, measure in (by_fold or {}).items()}

    def measures(self) -> Measures:
        found = [*self._prevalence(), *self._at_thresholds(), *self._of_scores()]
        return {
            m.key: widened_for_folds(m, self._design, self._fold_values.get(m.key)) for m in found
        }

    def _prevalence(self) -> Iterator[Measure]:
        nothing = self._bootstrap.actual / np.inf
        confusion = Confusion(self._bootstrap, nothing, nothing, self._index)
        for metric in self._metrics:
            if metric.formula and not metric.needs_threshold:
                if self._design.positive is None:
                    yield confusion.by_class(metric, self._design.classes, replicate=False)
                else:
                    yield confusion.of_class(metric, self._design.positive)

    def _at_thresholds(self) -> Iterator[Measure]:
        metrics = [metric for metric in self._metrics if metric.needs_threshold]
        for decision in self._reduced.decisions[self._index]:
            confusion = self._confusion(decision.record)
            if self._design.positive is None:
                yield from self._many_classes(confusion, metrics)
            else:
                measures = self._two_classes(confusion, metrics, self._design.positive)
                yield from self._with_shared_error(measures, confusion, decision.record)

    def _with_shared_error(
        self, measures: Iterable[Measure], confusion: Confusion, threshold: Threshold
    ) -> Iterable[Measure]:
        """A rule's cutoff follows the fits' scores up or down; one set by hand does not."""
        refitted = self._candidate.kind == "trained" and self._design.folds > 1
        risk = self._candidate.output == "probability" and 0 < (threshold.cutoff or 0) < 1
        if not (refitted and risk and threshold.kind == "fixed") or self._scope.role == "fold":
            return measures
        tally = self._reduced.tallies[self._design.rankings_of(self._index)[0], self._scope]
        error = log_odds_error(self._reduced.actual[self._design.overall])
        return (with_balance_error(measure, confusion, tally, error) for measure in measures)

    def _confusion(self, threshold: Threshold) -> Confusion:
        key, sums = (self._scope, self._index, threshold.name), self._reduced.sums
        missed, bootstrap = sums["missed", *key], self._bootstrap
        cutoff = threshold.cutoff if self._candidate.output == "probability" else None
        settings = {"cutoff": cutoff if cutoff is not None and 0 <= cutoff < 1 else np.nan}
        if threshold.cost_fp is not None and threshold.cost_fn is not None:
            settings |= {"cost_fp": threshold.cost_fp, "cost_fn": threshold.cost_fn}
        scale: Floats | float = 1.0
        if self._scope.role == "fold":
            scale = divide(bootstrap.total.sum() / self._design.repeats, bootstrap.total)
        mistaken = sums.get(("mistaken", *key)) or missed.reversed()
        return Confusion(bootstrap, missed, mistaken, self._index, threshold, settings, scale)

    def _two_classes(
        self, confusion: Confusion, metrics: list[Metric], positive: int
    ) -> Iterator[Measure]:
        compared = bool(self._reduced.pairs)
        for metric in metrics:
            if metric.formula and set(metric.formula.settings) <= set(confusion.settings or {}):
                yield confusion.of_class(metric, positive, compared)
        for metric in metrics:
            if metric.id in BY_NAMED_CLASS:
                yield confusion.by_class(metric, self._design.classes, compared)

    def _many_classes(self, confusion: Confusion, metrics: list[Metric]) -> Iterator[Measure]:
        by_class: dict[str, Measure] = {}
        for metric in metrics:
            if metric.of_classes:
                yield confusion.across_classes(metric)
            elif metric.per_class:
                by_class[metric.id] = confusion.by_class(metric, self._design.classes, True)
                yield by_class[metric.id]
            elif metric.averages:
                yield averaged(metric, by_class[metric.averages[0]], self._bootstrap)

    def _of_scores(self) -> Iterator[Measure]:
        design, output = self._design, self._candidate.output
        scored, balanced = (
            [self._scored(ranking) for ranking in design.rankings_of(self._index, balanced)]
            for balanced in (False, True)
        )
        binary = design.positive is not None
        by_id: dict[str, Measure] = {}
        for metric in self._metrics:
            many = metric.per_class or metric.averages or metric.row_loss
            if metric.kind not in ("ranking", "probability") or not (
                not metric.averages if binary else many
            ):
                continue
            if output == "label" or (metric.kind == "probability" and output == "score"):
                if binary or not metric.per_class:
                    rows = self._bootstrap.rows
                    yield Measure(metric, rows * np.nan, rows, reason=_NOT_POSSIBLE[output])
            elif metric.row_loss:
                yield self._loss(metric)
            elif not metric.averages:
                folds = self._fold_values.get((metric.id, None, not binary))
                classes = ALL_CLASSES if binary else design.classes
                by_id[metric.id] = sweep_measure(metric, scored, classes, folds)
                yield by_id[metric.id]
            elif metric.averages[1] == "pairs":
                yield self._over_pairs(metric, by_id[metric.averages[0]].metric, balanced)
            else:
                yield averaged(metric, by_id[metric.averages[0]], self._bootstrap)

    def _over_pairs(self, metric: Metric, base: Metric, balanced: list[Scored]) -> Measure:
        by_class = sweep_measure(base, balanced, self._design.classes, None)
        folds = self._fold_values.get((metric.id, None, False))
        if folds is not None and by_class.replicates is not None and np.isfinite(folds).any():
            shift = np.nanmean(folds) - np.nanmean(by_class.value)
            by_class = replace(
                by_class, value=by_class.value + shift, replicates=by_class.replicates + shift
            )
        return averaged(metric, by_class, self._bootstrap)

    def _scored(self, ranking: Ranking) -> Scored:
        reduced, scope = self._reduced, self._scope
        buckets = reduced.sums["cells", scope, ranking][: self._design.units]
        scores = cell_scores(
            reduced.cells["cells", scope, ranking], reduced.tallies[ranking, scope]
        )
        return Scored(self._bootstrap, ranking, reduced.scores[ranking][scope], buckets, *scores)

    def _loss(self, metric: Metric) -> Measure:
        sums = self._reduced.sums
        total, rows = sums["mislabelled", self._index, metric.id]
        buckets = sums["loss", self._scope, self._index, metric.id]
        return loss_measure(metric, self._bootstrap, buckets, total / rows)
