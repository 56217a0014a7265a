"""Measures of the scores themselves: ranking, calibration and loss."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalpipe.intervals.auc import auc_ends
from evalpipe.intervals.spread import Ends, deviation, t_over_z
from evalpipe.intervals.unseen_rows import unseen_weights, with_half_a_row
from evalpipe.measure.design import Ranking
from evalpipe.measure.estimate.bootstrap import Bootstrap
from evalpipe.measure.estimate.measure import Measure, with_bootstrap_interval
from evalpipe.measure.reduce.losses import LossSums
from evalpipe.measure.reduce.sweeps import SweepValues, sweep_metrics
from evalpipe.metrics import Metric
from evalpipe.metrics.arrays import Floats, defined_mean, divide
from evalpipe.metrics.engine import Form
from evalpipe.metrics.sweep import Sweep

_CHUNK_CELLS = 2**19
_HEAVIER = 2  # times a typical row; unequal weights give less than this by chance
_NOTED_EXCESS = 0.1  # as a share of the value


@dataclass(frozen=True)
class Scored:
    """One ranking in one scope."""

    bootstrap: Bootstrap
    ranking: Ranking
    swept: SweepValues
    buckets: Floats  # weight by [bucket, level, cell, NEG or POS]
    squares: Floats | None  # of the weights if there are any, by [level, cell, NEG or POS]
    score: Floats
    log_odds: Floats

    @cached_property
    def effective_rows(self) -> Floats:
        """The effective sample size, by [level, NEG or POS]."""
        sides = self.bootstrap.independent_others, self.bootstrap.independent_rows
        own = slice(None) if self.ranking.pooled else [self.ranking.class_index]
        return np.stack([side[:, own].sum(axis=1) for side in sides], axis=1)

    @cached_property
    def unseen_weight(self) -> Floats:
        """By [NEG or POS, level, cell]: one more row's weight, over its class's typical weight."""
        if self.squares is None:
            return np.ones((2, 1, 1))
        weights, squares = self.buckets.sum(axis=0).T, self.squares.T
        typical = divide(squares.sum(axis=1, keepdims=True), weights.sum(axis=1, keepdims=True))
        unseen = unseen_weights(weights, squares, by_outcome=not self.bootstrap.design.picked)
        return np.nan_to_num(unseen / typical, nan=1).swapaxes(1, 2)

    @cached_property
    def cautious_rows(self) -> Floats:
        """`effective_rows`, fewer where a class may have heavy rows among the other's scores."""
        if self.squares is None:
            return self.effective_rows
        unseen, rows = self._stray_weight, self.effective_rows
        return np.where(unseen > _HEAVIER, rows / with_half_a_row(rows, rows, unseen), rows)

    @cached_property
    def _stray_weight(self) -> Floats:
        """By [level, NEG or POS]: `unseen_weight` among the other class's scores."""
        others = self.buckets.sum(axis=0).transpose(2, 0, 1)[::-1]
        return defined_mean(self.unseen_weight, others, axis=2).T

    @cached_property
    def stray_draws(self) -> Floats:
        """By level: the sample size for a class's rows that score like the other's.

        A pick favours the rows that score like their class, so it may miss all the others. This
        many draws leave room for as many of them as Poisson's bound on a count of 0.
        """
        if not self.bootstrap.design.picked:
            return np.full(len(self.effective_rows), np.inf)
        return np.asarray(np.fmin.reduce(self.effective_rows / self._stray_weight + 2, 1))

    @cached_property
    def deviations(self) -> dict[str, tuple[Floats, Floats]]:
        """Each metric's replicates by [replicate, level], and its value at their mean weights.

        Both are less its value, and all three are from the cells.
        """
        bootstrap, ranking = self.bootstrap, self.ranking
        metrics = [m for m in sweep_metrics(bootstrap.design, ranking) if _replicated(m, bootstrap)]
        neg, pos = (np.ascontiguousarray(self.buckets[..., side]) for side in (0, 1))
        totals = neg.sum(axis=0), pos.sum(axis=0)
        sizes = np.stack([total.sum(axis=1) for total in totals], axis=1)
        unit = divide(sizes, self.effective_rows)
        unit = np.nan_to_num(np.where(sizes > 0, unit, unit[:, ::-1]))
        # A pseudo-row has one class's label and a score drawn from the other class.
        shapes = [
            np.nan_to_num(divide(totals[1 - side], sizes[:, [1 - side]]))
            * unit[:, [side]]
            * self.unseen_weight[side]
            for side in (0, 1)
        ]
        amounts = bootstrap.rows_for_rankings(ranking.candidate)
        amounts = amounts.sum(axis=1) / 2 if ranking.pooled else amounts[:, ranking.class_index]
        parts: dict[str, list[Floats]] = {metric.id: [] for metric in metrics}
        step = max(1, _CHUNK_CELLS // len(self.score))
        for start in range(0, len(amounts), step):
            chunk = slice(start, start + step)
            drawn = [bootstrap.reweight(side, chunk) for side in (neg, pos)]
            plain = self._sweep(*drawn)
            padded = self._sweep(*(drawn[s] + amounts[chunk, s] * shapes[s] for s in (0, 1)))
            for metric in metrics:
                assert metric.of_sweep
                # The slope gets no pseudo-rows: one with extreme log odds would dominate it.
                parts[metric.id].append(
                    metric.of_sweep(plain if metric.interval == "student" else padded)
                )
        centre, weights = self._sweep(*totals), bootstrap.multipliers.mean(axis=0)
        means = (np.tensordot(weights, side[: len(weights)], axes=1) for side in (neg, pos))
        mean = self._sweep(*(x + amounts[:, s].mean() * shapes[s] for s, x in enumerate(means)))
        return {
            metric.id: (np.concatenate(parts[metric.id]) - value, metric.of_sweep(mean) - value)
            for metric in metrics
            if metric.of_sweep
            for value in [metric.of_sweep(centre)]
        }

    def fall_from_unseen_negative(self, metric: Metric) -> Floats:
        """By level: what the metric loses if half a negative, at its extra weight, scored highest.

        Where each sampled negative stands for many, the top scores seem purer than they are.
        """
        assert metric.of_sweep
        neg, pos = np.moveaxis(self.buckets.sum(axis=0), -1, 0)
        typical = self.bootstrap.row_weight
        extra = typical[:, 1 - self.ranking.class_index] - typical[:, self.ranking.class_index]
        added = np.outer(extra.clip(0) / 2, np.arange(neg.shape[1]) == 0)
        seen, with_it = (metric.of_sweep(self._sweep(each, pos)) for each in (neg, neg + added))
        return np.nan_to_num(seen - with_it)

    def _sweep(self, neg: Floats, pos: Floats) -> Sweep:
        levels, cells = neg.shape[-2:]
        flat = (*neg.shape[:-2], levels * cells)
        starts = np.arange(levels) * cells
        return Sweep(self.score, pos.reshape(flat), neg.reshape(flat), starts, self.log_odds)


def _replicated(metric: Metric, bootstrap: Bootstrap) -> bool:
    """DeLong's interval needs no replicates, but groups, comparisons and averages do."""
    design = bootstrap.design
    alone = len(design.candidates) == len(design.rankings) == 1
    return metric.interval != "delong" or design.grouped or not alone


def sweep_measure(form: Form, scored: list[Scored], fold_values: Floats | None) -> Measure:
    """A column for each ranking. Given the folds' values, some metrics are their mean."""
    bootstrap, metric = scored[0].bootstrap, form.metric
    value = np.stack([one.swept.values[metric.id] for one in scored], axis=-1)
    notes = {
        (int(level), column): f"From binned scores: within {error[level]:.2g} of the exact value."
        for column, one in enumerate(scored)
        if (error := one.swept.bin_errors.get(metric.id)) is not None
        for level in np.flatnonzero(error > 0)
    }
    rows = np.broadcast_to(bootstrap.rows, value.shape)
    measure = Measure(form, value, rows, notes=notes)
    if fold_values is not None and metric.fold_mean:
        measure = _as_fold_mean(measure, fold_values)
    if _replicated(metric, bootstrap):
        parts = zip(*(one.deviations[metric.id] for one in scored), strict=True)
        deviations, at_mean = (np.stack(part, axis=-1) for part in parts)
        curvature = np.nan_to_num(defined_mean(deviations) - at_mean)
        measure = replace(measure, replicates=measure.value + deviations, curvature=curvature)
    if metric.interval == "delong":
        return _with_delong_interval(measure, scored)
    measure = with_bootstrap_interval(measure, bootstrap)
    wider = t_over_z(_degrees(metric, scored), bootstrap.design.confidence)
    rarer = np.stack([one.effective_rows.min(axis=1) for one in scored], axis=-1)
    # A maximum is taken at the top of a step, which is half a row too high on average.
    excess = measure.excess + np.nan_to_num(divide(metric.is_maximum / 2, rarer))
    if bootstrap.design.class_rows and metric.interval == "debiased" and not metric.is_maximum:
        excess = excess + scored[0].fall_from_unseen_negative(metric)[:, None]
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


def _degrees(metric: Metric, scored: list[Scored]) -> Floats:
    """Degrees of freedom, from the rarer class's rows. With groups, `Bootstrap` supplies them."""
    rarer = np.stack([one.effective_rows.min(axis=1) for one in scored], axis=-1)
    exempt = scored[0].bootstrap.clustered | (metric.interval == "percentile")
    degrees: Floats = np.where(exempt, np.inf, rarer - 1)
    if metric.interval == "student":
        # A slope's error rests on the rows where the classes overlap, which may be fewer still.
        auc = scored[0].swept.values["roc_auc"][:, None]
        degrees = np.fmin(degrees, 2 + 4 * rarer * np.minimum(auc, 1 - auc))
    return degrees


def _with_delong_interval(measure: Measure, scored: list[Scored]) -> Measure:
    """For ROC AUC, and for Gini, which is ROC AUC on another scale."""
    bootstrap = scored[0].bootstrap
    design, (least, most) = bootstrap.design, measure.metric.range
    auc, span = (measure.value - least) / (most - least), most - least
    variance = np.stack([np.asarray(one.swept.delong_variance) for one in scored], axis=-1)
    neg, pos = np.stack([one.cautious_rows.T for one in scored], axis=-1)
    draws = np.stack([one.stray_draws for one in scored], axis=-1)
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
