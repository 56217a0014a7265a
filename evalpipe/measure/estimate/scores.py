"""Measures of the scores themselves: ranking, calibration and loss."""

from dataclasses import replace

import numpy as np

from evalpipe.intervals.auc import auc_ends
from evalpipe.intervals.spread import Ends, deviation, t_over_z
from evalpipe.measure.estimate.bootstrap import Bootstrap
from evalpipe.measure.estimate.measure import Measure, binned_notes, with_bootstrap_interval
from evalpipe.measure.estimate.rankings import Rankings
from evalpipe.measure.reduce.losses import LossSums
from evalpipe.metrics import Metric
from evalpipe.metrics.arrays import Floats, defined_mean, divide
from evalpipe.metrics.engine import Form

_NOTED_EXCESS = 0.1  # as a share of the value


def sweep_measure(form: Form, rankings: Rankings, fold_values: Floats | None) -> Measure:
    """A column for each ranking. Given the folds' values, some metrics are their mean."""
    bootstrap, metric = rankings.bootstrap, form.metric
    value = rankings.values(metric.id)
    errors = [each.bin_errors[metric.id] for each in rankings.swept if metric.id in each.bin_errors]
    error = np.column_stack(errors) if errors else np.zeros_like(value)
    rows = np.broadcast_to(bootstrap.rows, value.shape)
    measure = Measure(form, value, rows, notes=binned_notes(error), bin_error=error)
    if fold_values is not None and metric.fold_mean:
        measure = _as_fold_mean(measure, fold_values)
    if not rankings.has_intervals:
        return measure
    if metric.id in rankings.deviations:
        deviations, at_mean = rankings.deviations[metric.id]
        curvature = np.nan_to_num(defined_mean(deviations) - at_mean)
        measure = replace(measure, replicates=measure.value + deviations, curvature=curvature)
    if rankings.is_balanced:  # only their average is shown
        return measure
    if metric.interval == "delong":
        return _with_delong_interval(measure, rankings)
    measure = with_bootstrap_interval(measure, bootstrap)
    wider = t_over_z(_degrees(metric, rankings), bootstrap.design.confidence)
    # A maximum is taken at the top of a step, which is half a row too high on average.
    rarer = rankings.effective_rows.min(axis=0)
    excess = measure.excess + np.nan_to_num(divide(metric.is_maximum / 2, rarer))
    if bootstrap.design.class_rows and metric.interval == "debiased" and not metric.is_maximum:
        excess = excess + rankings.fall_from_unseen_negative(metric)
    return replace(measure, stretch=measure.stretch * wider, excess=excess)


def _as_fold_mean(pooled: Measure, fold_values: Floats) -> Measure:
    value, undefined = defined_mean(fold_values)[None], np.isnan(fold_values).sum(axis=0)
    # The mean keeps the bias of one small fold, however many rows there are in all.
    excess = np.fmax(value - pooled.value, 0) * (pooled.metric.interval == "debiased")
    notes = {}
    for column, left_out in enumerate(undefined):
        said = []
        if left_out:
            said.append(f"Leaves out {left_out} of {len(fold_values)} folds that lack a class.")
        if excess[0, column] > _NOTED_EXCESS * value[0, column]:
            said.append(
                f"A mean over small folds runs high: pooled, it is {pooled.value[0, column]:.2g}."
            )
        if said:
            notes[0, column] = " ".join(said)
    return replace(pooled, value=value, excess=excess, notes=notes, undefined="no-fold-has-both")


def _degrees(metric: Metric, rankings: Rankings) -> Floats:
    """Degrees of freedom, from the rarer class's rows. With groups, `Bootstrap` supplies them."""
    rarer = rankings.effective_rows.min(axis=0)
    exempt = rankings.bootstrap.clustered | (metric.interval == "percentile")
    degrees: Floats = np.where(exempt, np.inf, rarer - 1)
    if metric.interval == "student":
        # A slope's error rests on the rows where the classes overlap, which may be fewer still.
        auc = rankings.values("roc_auc")
        degrees = np.fmin(degrees, 2 + 4 * rarer * np.minimum(auc, 1 - auc))
    return degrees


def _with_delong_interval(measure: Measure, rankings: Rankings) -> Measure:
    """For ROC AUC, and for Gini, which is ROC AUC on another scale."""
    bootstrap = rankings.bootstrap
    design, (least, most) = bootstrap.design, measure.metric.range
    auc, span = (measure.value - least) / (most - least), most - least
    variance = np.stack([np.asarray(each.delong_variance) for each in rankings.swept], axis=-1)
    (neg, pos), draws = rankings.cautious_rows, rankings.stray_draws
    method = "DeLong, weighted" if design.weighted else "DeLong"
    stretch: Floats | float = 1.0
    if design.grouped:
        assert measure.replicates is not None
        clustered = (deviation(measure.replicates) * bootstrap.inflation / span) ** 2
        variance = np.where(bootstrap.clustered, np.fmax(variance, clustered), variance)
        stretch = bootstrap.stretch / bootstrap.inflation
        method = "Bayesian bootstrap over groups"

    def ends_at(stretch: Floats) -> Ends:
        low, high = auc_ends(auc, variance, pos, neg, design.z * stretch, draws)
        if design.picked:
            # One heavy row can be all of the variance, which Newcombe's model then understates.
            high = np.fmax(high, auc + design.z * stretch * np.sqrt(variance))
        return least + span * low, least + span * high

    return replace(
        measure,
        method=f"{method} (score interval)",
        se=np.sqrt(variance) * span,
        ends_at=ends_at,
        stretch=stretch,
    )


def loss_measure(form: Form, bootstrap: Bootstrap, losses: LossSums) -> Measure:
    """A mean loss. A pseudo-row has the loss of a wrong label; candidates share its draws."""
    buckets, mislabelled = losses.buckets, losses.mislabelled[0] / losses.mislabelled[1]
    classes = len(bootstrap.design.classes)
    typical = bootstrap.typical_unit[:, 0]
    wrong, right = (bootstrap.pseudo_rows(0, 2, 1) * typical * classes / 2).swapaxes(0, 1)
    replicates = divide(
        bootstrap.reweight(buckets) + wrong * mislabelled,
        bootstrap.total_replicates[..., 0] + wrong + right,
    )
    value = divide(buckets.sum(axis=0)[:, None], bootstrap.total)
    measure = Measure(form, value, bootstrap.rows, replicates=replicates[..., None])
    return with_bootstrap_interval(measure, bootstrap)
