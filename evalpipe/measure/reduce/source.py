"""The predictions as batches, and one pass over them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, TypeVar

import polars as pl

from evalpipe.data.tables import GROUP, ROW, RUN, Held, Partition, Predictions, labelled
from evalpipe.measure.design import Design, make_design
from evalpipe.measure.plan import MeasurementPlan
from evalpipe.measure.reduce.accumulator import Accumulator, Totals
from evalpipe.measure.reduce.batches import UNIT, Batch
from evalpipe.workers import Workers

BATCH_ROWS = 2**19
_ACCUMULATORS_AT_ONCE = 24
_MOST_SHARES = 64

_Accumulators = Sequence[Accumulator[Any]]
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Source:
    """A set of rows, ready for accumulators to pass over."""

    design: Design
    workers: Workers
    parts: list[tuple[Partition, int]]  # each with its offset
    whole: Partition | None  # every labelled row, unless they stream
    keeps_unlabelled: bool = False  # for accumulators that read no label

    @cached_property
    def _only_batch(self) -> Batch | None:
        """What it keeps of one pass serves the next."""
        if self.whole and len(self.parts) == 1:
            return Batch(self.whole(), self.design, keeps_unlabelled=self.keeps_unlabelled)
        return None

    def as_one_batch(self) -> Batch | None:
        """Every labelled row, unless they stream."""
        if self._only_batch:
            return self._only_batch.afresh()
        return Batch(self.whole(), self.design) if self.whole else None

    def accumulate(self, accumulators: _Accumulators, label: str, last: bool = False) -> Totals:
        """Parts are merged in order, so the totals are the same wherever the work ran.

        The `last` pass lets go of what earlier ones kept, as it goes.
        """
        if self._only_batch:
            # The rows are few, so the workers share out the accumulators.
            starts = range(0, len(accumulators), _ACCUMULATORS_AT_ONCE)
            shares = [accumulators[at : at + _ACCUMULATORS_AT_ONCE] for at in starts]
            added = self.workers.map(partial(_add, self._only_batch, last=last), shares, label)
            sums = [total for share in added for total in share]
        else:
            batch = partial(Batch, design=self.design, keeps_unlabelled=self.keeps_unlabelled)
            added = self.workers.map(partial(_add_part, accumulators, batch), self.parts, label)
            sums = _merged(accumulators, added)
        totals = zip(accumulators, sums, strict=True)
        return Totals({each: each.result(total, self.design) for each, total in totals})


def open_source(
    plan: MeasurementPlan,
    predictions: Predictions,
    workers: Workers,
    keeps_unlabelled: bool = False,
) -> Source:
    """The predictions, cut into parts for the workers, with the design for measuring them."""
    summary = predictions.dataset.summary
    if predictions.dataset.streaming:
        rows = predictions.dataset.size if keeps_unlabelled else summary.rows
        design = make_design(plan, predictions, rows, summary.groups or rows)
        # Partition sizes are not known yet. Any large odd step gives each another bucket order.
        parts = [(load, i * 611_953) for i, load in enumerate(predictions.partitions)]
        return Source(design, workers, parts, None, keeps_unlabelled)
    frame = predictions.partitions[0]()
    frame = frame if keeps_unlabelled else labelled(frame)
    items = (frame[RUN] == 0).sum() if RUN in frame else frame.height
    rows = units = int(items) // (predictions.split.repeats if predictions.split else 1)
    if shared := next((name for name in (GROUP, ROW) if name in frame.columns), None):
        codes, units = _unit_codes(frame[shared])
        frame = frame.with_columns(codes.alias(UNIT))
    parts = [(Held(each), at) for each, at in in_batches(frame)]
    return Source(
        make_design(plan, predictions, rows, units), workers, parts, Held(frame), keeps_unlabelled
    )


def _unit_codes(numbers: pl.Series) -> tuple[pl.Series, int]:
    """Each number's rank from 0, and how many differ. Rows mostly come in order, once each."""
    if not numbers.has_nulls() and (numbers[1:] > numbers[:-1]).all():
        return pl.int_range(len(numbers), dtype=pl.UInt32, eager=True), len(numbers)
    codes = numbers.rank("dense") - 1
    return codes, codes.n_unique()


def share_out(
    workers: Workers, function: Callable[[_Item], _Result], items: Sequence[_Item], label: str
) -> list[_Result]:
    """The function of each item. Of many classes or models, a worker takes several at once."""
    step = -(-len(items) // _MOST_SHARES) or 1
    shares = [items[at : at + step] for at in range(0, len(items), step)]
    return [
        each for share in workers.map(partial(_each, function), shares, label) for each in share
    ]


def _each(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    return list(map(function, items))


def _add(batch: Batch, accumulators: _Accumulators, last: bool = False) -> list[Any]:
    own = batch.afresh(last)  # so that what these accumulators share is let go after them
    return [each.add(own) for each in accumulators]


def _add_part(
    accumulators: _Accumulators, batch: Callable[..., Batch], part: tuple[Partition, int]
) -> list[Any]:
    frame, offset = part[0](), part[1]
    batches = (batch(each, offset=offset + at) for each, at in in_batches(frame))
    return _merged(accumulators, (_add(each, accumulators) for each in batches if each))


def in_batches(frame: pl.DataFrame) -> list[tuple[pl.DataFrame, int]]:
    """Runs of about BATCH_ROWS rows that keep each item's rows together, with where they start."""
    starts = list(range(0, frame.height, BATCH_ROWS))
    if RUN in frame:
        starts[1:] = [at - frame[RUN][at] for at in starts[1:]]
    ends = pairwise(dict.fromkeys([*starts, frame.height]))
    return [(frame.slice(start, end - start), start) for start, end in ends]


def _merged(accumulators: _Accumulators, parts: Iterable[list[Any]]) -> list[Any]:
    """A part with no labelled row is an empty list."""
    totals: list[Any] = []
    for part in filter(None, parts):
        for at, total in enumerate(totals):
            part[at] = accumulators[at].merge(total, part[at])
            totals[at] = None  # let go of it before the next is merged
        totals = part
    return totals
