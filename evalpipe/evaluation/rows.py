"""Batches of predictions as arrays, and passes that add up what each batch yields."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import polars as pl

from evalpipe.data.tables import GROUP, LABEL, ROW, WEIGHT, Partition, Predictions, output_column
from evalpipe.evaluation.design import BUCKETS, Design, Ranking, Scope
from evalpipe.metrics.sweep import Floats, Integers, divide
from evalpipe.workers import Workers

BATCH_ROWS = 2**19
UNIT = "__unit"

Sums = dict[tuple[Any, ...], Any]
"""What a batch yields. Values add with `+`, which is all that streaming and a cluster need."""


@dataclass(frozen=True)
class Batch:
    load: Partition
    offset: int  # tells its rows from other batches' rows


@dataclass(frozen=True)
class Source:
    """The labelled rows in batches and, unless they stream, whole."""

    batches: list[Batch]
    whole: Batch | None
    rows: int
    units: int


def open_source(predictions: Predictions) -> Source:
    summary = predictions.dataset.summary
    if predictions.dataset.streaming:
        # Any large odd step will do: it only keeps partitions from sharing a bucket order.
        batches = [Batch(load, i * 611_953) for i, load in enumerate(predictions.partitions)]
        return Source(batches, None, summary.rows, summary.groups or summary.rows)
    frame = _labelled(predictions.partitions[0]())
    rows = units = frame.height // (predictions.split.repeats if predictions.split else 1)
    if shared := next((name for name in (GROUP, ROW) if name in frame.columns), None):
        frame = frame.with_columns((pl.col(shared).rank("dense") - 1).alias(UNIT))
        units = frame[UNIT].n_unique()
    batches = [
        Batch(partial(pl.DataFrame.clone, frame.slice(start, BATCH_ROWS)), start)
        for start in range(0, frame.height, BATCH_ROWS)
    ]
    return Source(batches, Batch(partial(pl.DataFrame.clone, frame), 0), rows, units)


def _labelled(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.drop_nulls(LABEL) if frame[LABEL].null_count() else frame


@lru_cache(maxsize=2)
def _bucket_table(seed: int, units: int) -> Integers:
    return np.random.default_rng([seed, 0]).permutation(min(units, 2**20)) % BUCKETS


class Rows:
    """One batch's labelled rows."""

    def __init__(self, frame: pl.DataFrame, design: Design, offset: int = 0) -> None:
        self.frame, self.design, self.offset = _labelled(frame), design, offset
        self.label: Integers = self.frame[LABEL].to_numpy()
        self.weight: Floats | None = self.frame[WEIGHT].to_numpy() if design.weighted else None

    def __len__(self) -> int:
        return len(self.label)

    @cached_property
    def bucket(self) -> Integers:
        """Each unit (group or row) falls at random in one bucket, its own if units are few.

        The bootstrap resamples buckets. That keeps groups whole and models paired, at a cost that
        does not grow with the rows.
        """
        column = next((name for name in (UNIT, GROUP) if name in self.frame.columns), None)
        unit = self.frame[column].to_numpy() if column else np.arange(len(self)) + self.offset
        table = _bucket_table(self.design.seed, self.design.units)
        return table[unit % len(table)]

    def level(self, scope: Scope) -> Integers:
        if scope.role == "crossfit":
            return self.bucket % scope.size
        if scope.column is None:
            return np.zeros(len(self), dtype=np.uint16)
        return self.frame[scope.column].to_numpy()

    def slot(self, scope: Scope) -> Integers:
        """Each row's place in an array [bucket, level]."""
        if scope.size == 1 and scope.buckets == BUCKETS:
            return self.bucket
        return np.asarray((self.bucket & (scope.buckets - 1)) * scope.size + self.level(scope))

    def score(self, ranking: Ranking) -> Floats:
        score = self.frame[ranking.column].to_numpy()
        return -score if ranking.flipped else score

    def output(self, index: int) -> Any:
        """A candidate's labels or scores; [row, class] for scores of three or more classes."""
        rankings, candidate = self.design.rankings_of(index), self.design.candidates[index]
        if not rankings:
            return self.frame[output_column(candidate.model, candidate.resampling)].to_numpy()
        if self.design.positive is None:
            return np.column_stack([self.score(ranking) for ranking in rankings])
        return self.score(rankings[0])

    def weight_for(self, ranking: Ranking, scope: Scope, class_weights: Floats) -> Floats | None:
        """Row weights for a ranking. `class_weights` is the total by [level, class]."""
        if not ranking.balanced:
            return self.weight
        weight = 1.0 if self.weight is None else self.weight
        return divide(weight, class_weights[self.level(scope), self.label])


def total_by(index: Integers, weight: Floats | None, *shape: int) -> Floats:
    """The weight at each flat index, as an array of this shape."""
    totals = np.bincount(index, weight, minlength=int(np.prod(shape)))
    return totals.astype(float, copy=False).reshape(shape)


def sum_batches(
    summarise: Callable[[Rows], Sums], source: Source, design: Design, workers: Workers, label: str
) -> Sums:
    """One pass over the rows. Batches add in order, so the result is the same wherever they ran."""
    return _add(workers.map(partial(_summarise, summarise, design), source.batches, label))


def _summarise(summarise: Callable[[Rows], Sums], design: Design, batch: Batch) -> Sums:
    frame = batch.load()
    pieces = (
        Rows(frame.slice(start, BATCH_ROWS), design, batch.offset + start)
        for start in range(0, frame.height, BATCH_ROWS)
    )
    return _add(summarise(rows) for rows in pieces if len(rows))


def _add(parts: Iterable[Sums]) -> Sums:
    total: Sums = {}
    for part in parts:
        for key, value in part.items():
            total[key] = total[key] + value if key in total else value
    return total
