"""The performance to expect of rows that have no labels.

The reference teaches each row's chance of the event, from its score and its features. Those
chances stand in for the labels. So it sees a change in who is scored, and none in what follows.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from evalpipe.data.tables import LABEL, WEIGHT, confidence_column, watched_column
from evalpipe.intervals.spread import deviation
from evalpipe.metrics import Catalogue, groups
from evalpipe.metrics.arrays import Floats, Integers, divide, total_by
from evalpipe.metrics.formula import COUNTS
from evalpipe.metrics.sweep import Sweep
from evalpipe.monitoring.bins import CategoryBins, ColumnBins, as_numbers
from evalpipe.results.document import Candidate
from evalpipe.tasks import Task
from evalpipe.tasks.task import output_column

FEWEST_OF_EACH = 30
_ROWS_FOR_TREES = 2000
_TREES_SHARE = 0.8  # of a row's chance; the rest is from its score alone, which is steadier
_BINS, _DRAWS, _MOST_LEVELS = 200, 200, 250


@dataclass(frozen=True)
class Signal:
    """A higher `score` means the event: the positive class or, of many classes, a right answer."""

    score: pl.Expr
    event: pl.Expr
    cutoff: float | None  # from which a row is flagged
    metrics: tuple[str, ...]


def signal_of(who: Candidate, task: Task, cutoff: float | None) -> Signal | None:
    columns, given = list(task.score_columns(who.who).values()), pl.col(output_column(*who.who))
    if not task.exclusive:
        return None
    if task.takes_cutoffs and not (who.output == "label" and task.unanswered):
        event = pl.col(LABEL) == task.scored[0]
        if who.output == "label":
            return Signal((given == task.scored[0]).cast(float), event, 1.0, groups.EXPECTED[1:])
        metrics = groups.EXPECTED[:1] if cutoff is None else groups.EXPECTED
        if who.higher == "negative":
            return Signal(-given, event, cutoff and float(np.nextafter(-cutoff, np.inf)), metrics)
        return Signal(given, event, cutoff, metrics)
    sure = pl.col(confidence_column(who.model)).fill_null(0) if who.has_confidence else given * 0.0
    if who.output != "label":
        sure, given = pl.max_horizontal(columns), pl.concat_list(columns).list.arg_max()
    # Every answer counts as flagged, so its precision is the accuracy.
    return Signal(
        pl.when(given.is_not_null()).then(sure), given == pl.col(LABEL), None, ("accuracy",)
    )


@dataclass(frozen=True)
class Expectation:
    model: str
    signal: Signal
    edges: Floats  # rising; the cutoff is among them
    by_score: tuple[Floats, Floats]  # the chance at each of some scores
    features: Mapping[str, ColumnBins]
    trees: Any
    reference: Floats  # its weight by [bin, all or events]
    reference_rows: int

    @staticmethod
    def learn(
        model: str,
        signal: Signal,
        rows: pl.DataFrame,
        features: Mapping[str, ColumnBins],
        seed: int,
    ) -> "Expectation | None":
        """None if the reference has too few rows on either side."""
        from scipy.optimize import isotonic_regression

        rows = rows.filter(signal.score.is_not_null(), signal.event.is_not_null())
        score, event = (rows.select(x).to_series().to_numpy() for x in (signal.score, signal.event))
        if min(event.sum(), (~event).sum()) < FEWEST_OF_EACH:
            return None
        weight = rows[WEIGHT].to_numpy() if WEIGHT in rows else np.ones(len(score))
        distinct, place = np.unique(score, return_inverse=True)
        total, events = (total_by(place, x, len(distinct)) for x in (weight, weight * event))
        by_score = distinct, isotonic_regression(events / total, weights=total).x
        steps = np.arange(_BINS // 2) / (_BINS // 2)
        edges = [np.quantile(score[side], steps, method="inverted_cdf") for side in (event, ~event)]
        edges_ = np.unique(
            np.r_[edges[0], edges[1], [] if signal.cutoff is None else signal.cutoff]
        )
        bins, trees = np.searchsorted(edges_, score, side="right"), None
        sums = [total_by(bins, x, len(edges_) + 1) for x in (weight, weight * event)]
        if features and len(score) >= _ROWS_FOR_TREES:
            from sklearn.ensemble import HistGradientBoostingClassifier

            kinds = [False, *(isinstance(each, CategoryBins) for each in features.values())]
            trees = HistGradientBoostingClassifier(
                categorical_features=kinds if any(kinds) else None,
                early_stopping=True,
                min_samples_leaf=50,
                random_state=seed,
            ).fit(_matrix(score, rows, features), event, sample_weight=weight)
        return Expectation(
            model, signal, edges_, by_score, features, trees, np.stack(sums, 1), len(score)
        )

    @property
    def bins(self) -> int:
        return len(self.edges) + 1

    def terms(self, frame: pl.DataFrame, weight: Floats | None) -> tuple[Integers, list[Floats]]:
        """Each row's bin; and its weight, events, their variance, and events by score alone."""
        read = frame.select(self.signal.score).to_series().fill_nan(None)
        score, weight = (
            read.fill_null(0).to_numpy(),
            read.is_not_null().to_numpy() * (1.0 if weight is None else weight),
        )
        least = 0.5 / self.reference_rows  # no reference can show that a thing never happens
        chance = plain = np.interp(score, *self.by_score).clip(least, 1 - least)
        if self.trees:
            said = self.trees.predict_proba(_matrix(score, frame, self.features))[:, 1]
            chance = _TREES_SHARE * said + (1 - _TREES_SHARE) * plain
        parts = [weight, weight * chance, weight**2 * chance * (1 - chance), weight * plain]
        return np.searchsorted(self.edges, score, side="right"), parts

    def values(self, total: Floats, events: Floats) -> dict[str, Floats]:
        """From sums by [..., bin]."""
        catalogue, rest = Catalogue(), total - events
        if self.signal.metrics == ("accuracy",):
            return {"accuracy": divide(events.sum(-1), total.sum(-1))}
        found, flagged = {}, np.r_[-np.inf, self.edges] >= (self.signal.cutoff or 0)
        counts = events @ flagged, rest @ flagged, events @ ~flagged, rest @ ~flagged
        sweep = Sweep(np.zeros(self.bins), events[..., ::-1], rest[..., ::-1], np.zeros(1, int))
        for metric in map(catalogue.__getitem__, self.signal.metrics):
            if metric.formula:
                found[metric.id] = metric.formula(dict(zip(COUNTS, counts, strict=True)))
            elif metric.of_sweep:
                found[metric.id] = metric.of_sweep(sweep)[..., 0]
        return found

    def luck_of_arrival(self, sums: Floats, rows: float, seed: int) -> dict[str, float]:
        """How far each figure moves with which rows happen to come, of so many independent ones."""
        total, events = sums.T[:2]
        held = total / total.sum() * rows
        drawn = np.nan_to_num(
            divide(np.random.default_rng(seed).gamma(held, size=(_DRAWS, self.bins)), held)
        )
        return {
            id: float(deviation(x)) for id, x in self.values(total * drawn, events * drawn).items()
        }

    def expect(
        self, sums: Floats, rows: float, worth: float, seed: int
    ) -> dict[str, tuple[float, float, float]]:
        """Each metric's value; its error from these labels and the reference; and the method's."""
        total, events, variance, plain = sums.T
        noise = np.random.default_rng(seed).standard_normal((_DRAWS, self.bins)) * np.sqrt(
            variance / worth
        )
        value, other, drawn = (
            self.values(total, x) for x in (events, plain, np.clip(events + noise, 0, total))
        )
        wider = np.sqrt(1 + rows / self.reference_rows)
        return {
            id: (
                float(value[id]),
                float(deviation(drawn[id]) * wider),
                float(abs(value[id] - other[id]) / 2),
            )
            for id in value
        }


def _matrix(score: Floats, frame: pl.DataFrame, features: Mapping[str, ColumnBins]) -> Floats:
    matrix = np.full((len(score), 1 + len(features)), np.nan, order="F")
    matrix[:, 0] = score
    for at, (name, bins) in enumerate(features.items(), start=1):
        if (values := frame.get_column(watched_column(name), default=None)) is None:
            continue
        is_category = isinstance(bins, CategoryBins)
        matrix[:, at] = (
            bins.place(values).clip(0, _MOST_LEVELS) if is_category else as_numbers(values)
        )
    return matrix
