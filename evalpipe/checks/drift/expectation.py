"""Performance estimation for rows that have no labels.

We fit P(event | score, features) on the reference, and let those probabilities stand in for the
labels. That allows for a shift in the covariates, and is blind to a change in P(event | features).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from evalpipe.checks.drift.bins import CategoryBins, as_numbers
from evalpipe.checks.drift.columns import Column
from evalpipe.checks.drift.trees import MOST_LEVELS, Probability, begin_trees
from evalpipe.data.tables import LABEL, labelled, pool_weights, weights_of
from evalpipe.helper import HELPER
from evalpipe.intervals.spread import deviation
from evalpipe.measure.decisions.decision import ByCutoff, Decision
from evalpipe.measure.outputs import ModelOutputs
from evalpipe.metrics import Catalogue
from evalpipe.metrics.arrays import Floats, Integers, divide, isotonic_fit, total_by
from evalpipe.metrics.formula import COUNTS
from evalpipe.metrics.sweep import Sweep
from evalpipe.models.context import Cache
from evalpipe.workers import Workers

FEWEST_OF_EACH = 30
_ROWS_FOR_TREES = 2000
_TREES_SHARE = 0.8  # of a row's probability; the rest is from its score alone, which is steadier
_QUANTILES = np.arange(100) / 100
_DRAWS = 200
_BY_OUTCOME = 3  # the ratio of the outcomes' weights that shows sampling by outcome
_ROWS_AT_ONCE = 2**15  # for a thread to put through the trees


@dataclass(frozen=True)
class Event(ABC):
    """What is predicted of each row, from which metrics follow."""

    outputs: ModelOutputs
    decision: Decision | None = None  # only `flagged` and `cutoffs` depend on it

    @abstractmethod
    def score(self, frame: pl.DataFrame) -> Floats:
        """A number that rises with the probability of the event."""

    @abstractmethod
    def flagged(self, frame: pl.DataFrame) -> Floats:
        """The share of each row for which the model claims the event."""

    @abstractmethod
    def happened(self, frame: pl.DataFrame) -> Floats:
        """The share of each labelled row for which it came true: 0 or 1, but for ties."""

    def cutoffs(self) -> list[float]:
        """The scores at which `flagged` changes. As edges, they keep each bin to one side."""
        return []


class IsPositive(Event):
    """The row is of the positive class."""

    def score(self, frame: pl.DataFrame) -> Floats:
        if scores := list(self.outputs.scores(frame).values()):
            return scores[0]
        return self.outputs.first_choices(frame).given(self.outputs.task.scored[0])

    def flagged(self, frame: pl.DataFrame) -> Floats:
        if self.decision is None:
            return np.zeros(frame.height)
        return self.decision.apply(frame).given(self.outputs.task.scored[0])

    def happened(self, frame: pl.DataFrame) -> Floats:
        return (frame[LABEL] == self.outputs.task.scored[0]).to_numpy().astype(float)

    def cutoffs(self) -> list[float]:
        if isinstance(self.decision, ByCutoff):
            return list(self.decision.cutoffs)
        return [1.0] if self.decision else []  # a label scores 0 or 1


class IsCorrect(Event):
    """The model's first choice is right. It claims that of every row, so only accuracy follows."""

    def score(self, frame: pl.DataFrame) -> Floats:
        who = self.outputs.candidate
        is_graded = who.has_confidence or who.output != "label"
        return self.outputs.confidence(frame) if is_graded else np.zeros(frame.height)

    def flagged(self, frame: pl.DataFrame) -> Floats:
        return np.ones(frame.height)

    def happened(self, frame: pl.DataFrame) -> Floats:
        return self.outputs.first_choices(frame).right(frame[LABEL].to_numpy())


class Forecast(NamedTuple):
    """A metric's expected value, and two standard errors."""

    value: float
    label_error: float  # from the labels still to come, and from those of the reference
    method_error: float  # half the gap between the estimates with and without features


@dataclass(frozen=True, eq=False)
class Expectation:
    """P(event | score, features), as fitted on the reference."""

    event: Event
    metrics: Sequence[str]
    edges: Floats  # of the score's bins, rising
    isotonic_fit: tuple[Floats, Floats]  # scores, and the probability at each
    features: Sequence[Column]
    trees: Probability | None
    reference: Floats  # its weight by [all or flagged or events, bin]
    reference_rows: int
    design_effects: Floats  # by bin: how many times its weights raise a fitted rate's variance
    odds_factor: float  # from the odds among the reference's rows to those of the population

    def terms(self, frame: pl.DataFrame, workers: Workers) -> tuple[Integers, list[Floats]]:
        """Each row's bin, and its terms of five sums.

        They are the weight, that flagged, the expected events, the variance of those, and the
        events expected from the score alone.
        """
        known = self.event.outputs.known(frame)
        score = np.where(known, self.event.score(frame), 0)
        weight = known * pool_weights(frame).to_numpy()
        least = 0.5 / self.reference_rows  # no reference can show that a thing never happens
        p = by_score = np.interp(score, *self.isotonic_fit).clip(least, 1 - least)
        if self.trees:
            matrix = _matrix(score, frame, self.features)
            parts = np.split(matrix, range(_ROWS_AT_ONCE, len(matrix), _ROWS_AT_ONCE))
            by_trees = np.concatenate(list(workers.map(self.trees, parts, "Monitoring")))
            p = _TREES_SHARE * by_trees + (1 - _TREES_SHARE) * by_score
        if (factor := self.odds_factor) != 1:
            p, by_score = (factor * x / (factor * x + 1 - x) for x in (p, by_score))
        flagged, variance = weight * self.event.flagged(frame), weight**2 * p * (1 - p)
        terms = [weight, flagged, weight * p, variance, weight * by_score]
        return np.searchsorted(self.edges, score, side="right"), terms

    def values(self, total: Floats, flagged: Floats, events: Floats) -> dict[str, Floats]:
        """The catalogue's metrics, from weights by [..., bin]."""
        others, share = total - events, np.nan_to_num(divide(flagged, total))
        counts = [(x * y).sum(-1) for y in (share, 1 - share) for x in (events, others)]
        sweep = Sweep(
            np.zeros(len(self.edges) + 1), events[..., ::-1], others[..., ::-1], np.zeros(1, int)
        )
        found = {}
        for metric in map(Catalogue().__getitem__, self.metrics):
            if metric.formula:
                found[metric.id] = metric.formula(dict(zip(COUNTS, counts, strict=True)))
            elif metric.of_sweep:
                found[metric.id] = metric.of_sweep(sweep)[..., 0]
        return found

    def forecasts(
        self, sums: Floats, rows: float, effective_ratio: float, seed: int
    ) -> dict[str, Forecast]:
        """Each metric's forecast from the sums by [bin, term].

        The label error is simulated, by adding normal noise to each bin's events.
        """
        total, flagged, events, variance, by_score = sums.T
        with_reference = 1 + rows / self.reference_rows
        # Where the reference was thinned, a few heavy rows settle the rate.
        binomial = np.nan_to_num(divide(events * (total - events), total)).clip(0)
        excess = binomial * total.sum() / self.reference_rows * (self.design_effects - 1).clip(0)
        variance = variance + excess / with_reference
        noise = np.sqrt(variance / effective_ratio) * _normal_draws(seed, len(total))
        value, simpler, relabelled = (
            self.values(total, flagged, each)
            for each in (events, by_score, np.clip(events + noise, 0, total))
        )
        return {
            id: Forecast(
                float(value[id]),
                float(deviation(relabelled[id]) * np.sqrt(with_reference)),
                float(abs(value[id] - simpler[id]) / 2),
            )
            for id in value
        }

    def sampling_errors(self, sums: Floats, effective_size: float, seed: int) -> dict[str, float]:
        """Each metric's standard error from which rows arrived, by a Bayesian bootstrap of bins."""
        total, flagged, events = sums.T[:3]
        shape, in_bin = (_DRAWS, len(total)), total / total.sum() * effective_size
        times = np.nan_to_num(divide(np.random.default_rng(seed).gamma(in_bin, size=shape), in_bin))
        resampled = self.values(total * times, flagged * times, events * times)
        return {id: float(deviation(each)) for id, each in resampled.items()}


@lru_cache(maxsize=1)
def _normal_draws(seed: int, bins: int) -> Floats:
    """The same for every period."""
    return np.random.default_rng(seed).standard_normal((_DRAWS, bins))


Fitted = Callable[[Decision | None], Expectation]
"""What waits for a fit, and gives its expectation at a threshold."""


def begin_fit(
    outputs: ModelOutputs,
    reference: pl.DataFrame,
    features: Sequence[Column],
    seed: int,
    cache: Cache | None,
) -> Fitted | None:
    """Fit by isotonic regression and boosted trees. None with tags, or with too few labels."""
    if (target := outputs.task.expected_event(outputs.candidate)) is None:
        return None
    event = {"positive": IsPositive, "correct": IsCorrect}[target.name](outputs)
    rows = labelled(reference.filter(outputs.known(reference)))
    score, happened, weight = event.score(rows), event.happened(rows), weights_of(rows)
    sides = happened > 0, happened < 1
    if min(side.sum() for side in sides) < FEWEST_OF_EACH:
        return None
    of_each = [
        np.quantile(score[side], _QUANTILES, weights=weight[side], method="inverted_cdf")
        for side in sides
    ]
    quantiles = np.unique(of_each)
    factor = _odds_factor(np.searchsorted(quantiles, score, side="right"), happened, weight)
    fitted_on, fitted_weight = [score, happened, weight], weight
    if factor != 1:
        fitted_weight = weight * (happened + factor * (1 - happened))
        # The fit would be certain beyond the last row of the outcome that was thinned, where
        # the population has many. So one more such row stands at that end.
        end = *((score.max(), 0) if factor < 1 else (score.min(), 1)), fitted_weight.mean()
        fitted_on = list(map(np.append, (score, happened, fitted_weight), end))
    by_score = HELPER.submit(isotonic_fit, *fitted_on)  # it has imported the optimiser
    trees = None
    if features and len(score) >= _ROWS_FOR_TREES:
        is_category = [False, *(isinstance(each.bins, CategoryBins) for each in features)]
        matrix = _matrix(score, rows, features)
        trees = begin_trees(matrix, happened, fitted_weight, is_category, seed, cache)

    def fitted(decision: Decision | None) -> Expectation:
        own = replace(event, decision=decision)
        edges = np.union1d(quantiles, own.cutoffs())
        bins = np.searchsorted(edges, score, side="right")

        def total(values: Floats) -> Floats:
            return total_by(bins, values, len(edges) + 1)

        sums = np.stack([total(weight * x) for x in (1, own.flagged(rows), happened)])
        relative = fitted_weight / fitted_weight.mean()
        effects = np.nan_to_num(divide(total(relative**2), total(relative)))
        metrics = [id for id in target.metrics if decision or not Catalogue()[id].needs_threshold]
        fits = by_score(), features, trees() if trees else None
        return Expectation(own, metrics, edges, *fits, sums, len(score), effects, factor)

    return fitted


def _odds_factor(bins: Integers, happened: Floats, weight: Floats) -> float:
    """An event's weight over another row's, if the rows were sampled by outcome, and otherwise 1.

    It is taken within bins, since sampling by score is not sampling by outcome.
    """
    count, sides = int(bins.max()) + 1, (happened * (weight > 0), (1 - happened) * (weight > 0))
    rows = np.stack([total_by(bins, side, count) for side in sides])
    weights = np.stack([total_by(bins, side * weight, count) for side in sides])
    if not (has_both := rows.all(axis=0)).any():  # the scores part the outcomes
        rows, weights = rows.sum(axis=1)[:, None], weights.sum(axis=1)[:, None]
        has_both = np.ones(1, bool)
    events, others = np.log(weights[:, has_both] / rows[:, has_both])
    log_ratio = np.average(events - others, weights=1 / (1 / rows[:, has_both]).sum(axis=0))
    return float(np.exp(log_ratio)) if abs(log_ratio) > np.log(_BY_OUTCOME) else 1.0


def _matrix(score: Floats, frame: pl.DataFrame, features: Sequence[Column]) -> Floats:
    matrix = np.empty((len(score), 1 + len(features)), order="F")
    matrix[:, 0] = score
    for at, column in enumerate(features, start=1):
        values, bins = column.read(frame), column.bins
        is_category = isinstance(bins, CategoryBins)
        matrix[:, at] = (
            bins.place(values).clip(0, MOST_LEVELS) if is_category else as_numbers(values)
        )
    return matrix
