"""From predictions to estimates, comparisons and curves. Read this first in the package."""

from dataclasses import dataclass, field

import numpy as np

from evalpipe.config.schema import Config
from evalpipe.data.tables import Predictions
from evalpipe.evaluation import slices
from evalpipe.evaluation.bootstrap import Bootstrap
from evalpipe.evaluation.comparisons import adjusted, compare
from evalpipe.evaluation.curves import Curves
from evalpipe.evaluation.design import Scope
from evalpipe.evaluation.measuring import Measurer, Measures, overall_measures, scope_bootstrap
from evalpipe.evaluation.passes import Reduced, reduce_rows
from evalpipe.evaluation.records import column, estimates
from evalpipe.evaluation.thresholds import report_costs
from evalpipe.metrics import Catalogue
from evalpipe.results.document import (
    Confusion,
    Evaluation,
    FoldValue,
    MajorityBaseline,
    SliceSummary,
)
from evalpipe.workers import Workers

KEY_METRICS = (
    *("prevalence", "selection_rate", "accuracy", "balanced_accuracy", "precision", "recall"),
    *("specificity", "fpr", "f1", "roc_auc", "average_precision", "brier"),
    *("f1_macro", "roc_auc_macro"),
)
"""Those kept for each period, and compared between models in each level of a slice."""


@dataclass(frozen=True)
class Assessment:
    """The evaluation, and the working that findings and the cross-check draw on."""

    evaluation: Evaluation
    reduced: Reduced
    bootstrap: Bootstrap  # of all rows
    split_method: str | None
    shortfalls: list[slices.Shortfall] = field(default_factory=list)
    slice_tests: list[int] = field(default_factory=list)


def evaluate(config: Config, predictions: Predictions, workers: Workers) -> Assessment:
    reduced = reduce_rows(config, predictions, workers)
    design, catalogue = reduced.design, Catalogue(config.metrics)
    bootstrap = scope_bootstrap(reduced, design.overall)
    evaluation = Evaluation(
        estimates=[],
        majority=_majority(bootstrap),
        thresholds=[decision.record for own in reduced.decisions for decision in own],
        confusions=_confusions(reduced),
        roc_auc_error_bound=_error_bound(reduced) if predictions.dataset.streaming else None,
    )
    split_method = predictions.split.method if predictions.split else None
    assessment = Assessment(evaluation, reduced, bootstrap, split_method)
    overall = _add_overall(assessment, catalogue, config)
    _add_curves(assessment, overall, config)
    for scope in design.scopes:
        if scope.role in ("slice", "period"):
            _add_levels(assessment, catalogue, config, scope)
    evaluation.comparisons[:] = adjusted(evaluation.comparisons, catalogue, design.confidence)
    return assessment


def _add_overall(assessment: Assessment, catalogue: Catalogue, config: Config) -> list[Measures]:
    reduced, bootstrap, evaluation = assessment.reduced, assessment.bootstrap, assessment.evaluation
    design, scope = reduced.design, reduced.design.overall
    overall = []
    for index, candidate in enumerate(design.candidates):
        overall.append(overall_measures(reduced, catalogue, bootstrap, index))
        evaluation.folds.extend(
            FoldValue(
                model=candidate.model,
                resampling=candidate.resampling,
                threshold=threshold,
                metric=id,
                values=column(measure.fold_values),
            )
            for (id, threshold, by_class), measure in overall[-1].items()
            if measure.fold_values is not None and not by_class
        )
        evaluation.estimates.extend(estimates(overall[-1].values(), scope, candidate, design))
    wanted = {(id, False) for id in catalogue} | _gated(config)
    if design.positive is None:
        wanted |= {(id, True) for id in ("precision", "recall", "f1", "roc_auc")}
    for one, other in reduced.pairs:
        evaluation.comparisons.extend(
            compare(reduced, scope, bootstrap, (one, other), overall[one], overall[other], wanted)
        )
    return overall


def _add_levels(assessment: Assessment, catalogue: Catalogue, config: Config, scope: Scope) -> None:
    reduced, evaluation, design = (
        assessment.reduced,
        assessment.evaluation,
        assessment.reduced.design,
    )
    bootstrap = scope_bootstrap(reduced, scope)

    def measure(index: int) -> Measures:
        return Measurer(reduced, catalogue, scope, bootstrap, index).measures()

    if scope.role == "period":
        for index, candidate in enumerate(design.candidates):
            kept = [
                m for (id, _, named), m in measure(index).items() if id in KEY_METRICS and not named
            ]
            evaluation.periods.extend(estimates(kept, scope, candidate, design))
        return

    rows = bootstrap.actual.rows.round().astype(int)
    evaluation.slices.append(
        SliceSummary(
            name=scope.name,
            levels=list(scope.levels),
            rows=rows.sum(axis=1).tolist(),
            positives=None if design.positive is None else rows[:, design.positive].tolist(),
        )
    )
    # Replicates by level are large, so only the baselines' are kept from one candidate to the next.
    baselines = {other: measure(other) for other in {other for _, other in reduced.pairs}}
    wanted = {(id, False) for id in KEY_METRICS} | _gated(config)
    for index, candidate in enumerate(design.candidates):
        measures = baselines.get(index) or measure(index)
        evaluation.estimates.extend(estimates(measures.values(), scope, candidate, design))
        evaluation.gaps.extend(slices.gaps(measures, scope, candidate, design))
        for pair in (pair for pair in reduced.pairs if pair[0] == index):
            evaluation.comparisons.extend(
                compare(reduced, scope, bootstrap, pair, measures, baselines[pair[1]], wanted)
            )
        if index == 0 or candidate.model != design.candidates[index - 1].model:
            found, tests = slices.shortfalls(measures, scope, candidate, design)
            assessment.shortfalls.extend(found)
            assessment.slice_tests.append(tests)


def _add_curves(assessment: Assessment, overall: list[Measures], config: Config) -> None:
    reduced, evaluation, design = (
        assessment.reduced,
        assessment.evaluation,
        assessment.reduced.design,
    )
    for ranking in reduced.curve_bins:
        curves = Curves(reduced, ranking, assessment.bootstrap.multipliers)
        evaluation.curves.append(curves.curve(report_costs(config)))
        if design.positive is None:
            continue
        evaluation.gains.append(curves.gains())
        if ranking.probability:
            evaluation.calibration.append(curves.calibration())
            evaluation.decision_curves.append(curves.decision_curve())
        plain = design.candidates[ranking.candidate]
        for index, other in enumerate(design.candidates):
            resampled = other.model == plain.model and other.resampling_method != "none"
            if resampled and plain.resampling_method == "none" and reduced.decisions[index]:
                threshold = reduced.decisions[index][0].record
                recall = overall[index]["recall", threshold.name, False].value.item()
                if np.isfinite(recall):
                    evaluation.moved_thresholds.extend(curves.at_recall(recall, threshold))


def _gated(config: Config) -> set[tuple[str, bool]]:
    """A gate that names the positive class reads the records that have no class."""
    return {(gate.metric, named) for gate in config.gates for named in (False, bool(gate.class_))}


def _majority(bootstrap: Bootstrap) -> MajorityBaseline:
    weight = bootstrap.weight[0]
    return MajorityBaseline(
        class_counts=bootstrap.actual.rows[0].round().astype(int).tolist(),
        class_=bootstrap.design.classes[weight.argmax()],
        accuracy=weight.max() / weight.sum(),
    )


def _confusions(reduced: Reduced) -> list[Confusion]:
    scope, matrices = reduced.design.overall, []
    for index, decisions in enumerate(reduced.decisions):
        for record in (decision.record for decision in decisions):
            missed = reduced.sums["missed", scope, index, record.name].weight[0]
            errors = reduced.sums.get(("confused", scope, index, record.name))
            errors = np.diag(missed)[:, ::-1] if errors is None else errors
            right = np.maximum(reduced.actual[scope].weight[0] - missed, 0)
            matrices.append(
                Confusion(
                    model=record.model,
                    resampling=record.resampling,
                    threshold=record.name,
                    counts=(errors + np.diag(right)).tolist(),
                )
            )
    return matrices


def _error_bound(reduced: Reduced) -> float:
    overall = [by_scope[reduced.design.overall] for by_scope in reduced.scores.values()]
    errors = [np.nan_to_num(summary.bin_errors["roc_auc"]).item() for summary in overall]
    return float(max(errors, default=0))
