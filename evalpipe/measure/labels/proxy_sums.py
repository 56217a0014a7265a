"""The sums for prediction-powered inference: the usual ones, by the judge's labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from evalpipe.data.tables import (
    GROUP,
    INCLUSION,
    LABEL,
    PROXY,
    WEIGHT,
    Predictions,
    pool_weights,
    weights_of,
)
from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.design import Design, Scope
from evalpipe.measure.labels.every_row import with_every_row
from evalpipe.measure.reduce.accumulator import Accumulator, Total, Totals
from evalpipe.measure.reduce.batches import UNIT, Batch
from evalpipe.measure.reduce.classes import ActualClasses, ClassSums, class_sums
from evalpipe.measure.reduce.source import Source
from evalpipe.metrics.arrays import Integers

_PATTERN = ("level", "label", "proxy", "answer")


@dataclass(frozen=True)
class ByProxy:
    """Sums over some rows, with the judge's label in place of people's."""

    actual: Mapping[Scope, ClassSums]
    totals: Totals


@dataclass(frozen=True)
class ProxySums:
    """All that the estimates need of `dataset.proxy`."""

    sample: ByProxy  # the labelled rows
    pool: ByProxy  # every row
    patterns: Mapping[Decision | None, Mapping[Scope, pl.DataFrame]]
    errors: tuple[ClassSums, ...]  # the judge's own: the rows that it missed, and that it mistook


def sum_by_proxy(
    source: Source,
    predictions: Predictions,
    decisions: Sequence[Decision],
    sums: Sequence[Accumulator[Any]],
) -> ProxySums:
    """`sums` are the accumulators of the decisions' mistakes. It takes two passes."""
    summary, classes = predictions.dataset.summary, ActualClasses()
    share = summary.rows / (summary.pool or summary.rows)
    sample, pool = (
        {each: _Relabelled(each, view) for each in [classes, *sums]}
        for view in (_sample_by_proxy, _pool_by_proxy)
    )
    patterns = {each: _Patterns(each, share) for each in [None, *decisions]}
    errors = _JudgeErrors()
    own: list[Accumulator[Any]] = [errors, *patterns.values(), *sample.values()]
    first = source.accumulate(own, "Comparing the judge with people")
    second = with_every_row(source, predictions).accumulate([*pool.values()], "Counting the pool")
    both = Totals(first.each(sample)), Totals(second.each(pool))
    by_proxy = (ByProxy(totals[classes], totals) for totals in both)
    return ProxySums(next(by_proxy), next(by_proxy), first.each(patterns), first[errors])


def _judged(frame: pl.DataFrame, batch: Batch) -> Batch:
    """The rows that have a proxy, with it as their label. Each keeps the bucket of its position."""
    if UNIT not in frame and GROUP not in frame:
        frame = frame.with_row_index(UNIT, batch.offset % 2**31)
    return Batch(frame.with_columns(pl.col(PROXY).alias(LABEL)), batch.design, batch.offset)


def _sample_by_proxy(batch: Batch) -> Batch:
    return _judged(batch.frame, batch)


def _pool_by_proxy(batch: Batch) -> Batch:
    # The labelled rows come first, and so have the positions that they have without the others.
    frame = batch.frame.sort(pl.col(LABEL).is_null(), maintain_order=True)
    return _judged(frame.with_columns(pool_weights(frame).alias(WEIGHT)), batch)


@dataclass(frozen=True)
class _Relabelled(Accumulator[Total]):
    inner: Accumulator[Total]
    view: Callable[[Batch], Batch]

    def add(self, batch: Batch) -> Total:
        return self.inner.add(batch.once(self.view))

    def merge(self, first: Total, second: Total) -> Total:
        return self.inner.merge(first, second)


class _JudgeErrors(Accumulator[tuple[ClassSums, ...]]):
    def add(self, batch: Batch) -> tuple[ClassSums, ...]:
        classes, overall = len(batch.design.classes), batch.design.overall
        proxy = batch.frame[PROXY].fill_null(classes).to_numpy()
        wrong = np.flatnonzero(proxy != batch.label)
        return tuple(
            class_sums(batch, overall, classes + 1, side[wrong], wrong).first(classes)
            for side in (batch.label, proxy)
        )

    def merge(
        self, first: tuple[ClassSums, ...], second: tuple[ClassSums, ...]
    ) -> tuple[ClassSums, ...]:
        return tuple(one + other for one, other in zip(first, second, strict=True))


@dataclass(frozen=True)
class _Patterns(Accumulator[dict[Scope, pl.DataFrame]]):
    """The labelled rows, summed for each combination of level, label, proxy and answer.

    `spread` is w²(1 − inclusion): a row's part in the variance that the pool can remove.
    """

    decision: Decision | None  # None for metrics of the labels alone
    labelled_share: float  # every row's inclusion, where no column gives it

    def add(self, batch: Batch) -> dict[Scope, pl.DataFrame]:
        frame = batch.frame
        rows: Integers = np.arange(len(batch))
        answers, weight = np.zeros_like(batch.label), weights_of(frame)
        if self.decision:
            given = self.decision.apply(frame).as_choices()
            rows, answers = given.rows, given.answers
            weight = weight[rows] * (1 if given.share is None else given.share)
        inclusion = frame[INCLUSION].to_numpy()[rows] if INCLUSION in frame else self.labelled_share
        part = 1 if batch.item_share is None else batch.item_share[rows]  # runs vary as one item
        squares = weight**2 / part
        spread = squares * (1 - inclusion)
        sums = {"weight": weight, "squares": squares, "spread": spread, "spread2": spread**2 / part}
        table = frame.select(label=LABEL, proxy=PROXY)[rows].with_columns(
            answer=answers.astype(int), **sums
        )
        return {
            scope: _summed(table.with_columns(level=batch.level(scope)[rows]))
            for scope in batch.design.measured_scopes
        }

    def merge(
        self, first: dict[Scope, pl.DataFrame], second: dict[Scope, pl.DataFrame]
    ) -> dict[Scope, pl.DataFrame]:
        return {scope: _summed(pl.concat([own, second[scope]])) for scope, own in first.items()}

    def result(self, total: dict[Scope, pl.DataFrame], design: Design) -> dict[Scope, pl.DataFrame]:
        return {scope: each.sort(_PATTERN) for scope, each in total.items()}


def _summed(table: pl.DataFrame) -> pl.DataFrame:
    return table.group_by(_PATTERN).sum()
