"""Items that were run several times: a row for each run, which together weigh what the item does.

All else works on one row for each item, so that an item is split, trained on and scored once.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import pairwise

import polars as pl

from evalpipe.data.model_files.items import START, ModelFile, item_column
from evalpipe.data.tables import (
    GROUP,
    ITEM_SHARE,
    ROW,
    RUN,
    WEIGHT,
    Partition,
    Predictions,
    runs_column,
)


@dataclass(frozen=True)
class EveryRun:
    """Turns a frame with one row for each item into one with a row for each run."""

    files: Sequence[ModelFile]  # those that have repeats
    coded: Sequence[pl.DataFrame]  # each one's output columns, row for row with its `values`

    def __call__(self, frame: pl.DataFrame) -> pl.DataFrame:
        counts = pl.DataFrame(
            x.runs_of(frame[item_column(x.model)]).alias(runs_column(x.model)) for x in self.files
        )
        picks = [f"__pick {file.model}" for file in self.files]
        layouts = pl.DataFrame(
            [
                (*each, at, *row)
                for each in counts.unique().rows()
                for at, row in enumerate(_layout(each))
            ],
            {
                **counts.schema,
                RUN: pl.UInt32,
                ITEM_SHARE: pl.Float64,
                **dict.fromkeys(picks, pl.UInt32),
            },
            orient="row",
        )
        frame = _as_single_runs(frame).drop(RUN, ITEM_SHARE).with_columns(counts)
        frame = frame.join(layouts, counts.columns, maintain_order="left_right")
        for file, coded, pick in zip(self.files, self.coded, picks, strict=True):
            places = file.items[START].gather(frame[item_column(file.model)]) + frame[pick]
            frame = frame.with_columns(
                each.gather(places).zip_with(places.is_not_null(), frame[each.name])
                for each in coded
            )
        return frame.drop(picks).with_columns(pl.col(WEIGHT) * pl.col(ITEM_SHARE))


def with_every_run(rows: Predictions) -> Predictions:
    """The predictions with a row for each run. The sample of unlabelled rows keeps one run each."""
    if not (expand := rows.dataset.every_run):
        return rows
    partitions = [partial(_expanded, expand, each) for each in rows.partitions]
    return replace(
        rows,
        partitions=rows.dataset.materialised(partitions),
        inner={name: _with_weights(frame) for name, frame in rows.inner.items()},
        unlabelled=None if rows.unlabelled is None else _as_single_runs(rows.unlabelled),
    )


def _expanded(expand: Callable[[pl.DataFrame], pl.DataFrame], items: Partition) -> pl.DataFrame:
    return expand(items())


def _layout(counts: Sequence[int]) -> list[tuple[float, ...]]:
    """An item's rows: each one's share of it, and which run of each model it holds.

    Every model's runs divide the item evenly, and a row lies between two neighbouring divisions.

    >>> _layout([1, 2])
    [(0.5, 0, 0), (0.5, 0, 1)]
    """
    cuts = sorted({Fraction(at, count) for count in counts for at in range(count + 1)})
    return [
        (float(high - low), *(int(low * each) for each in counts)) for low, high in pairwise(cuts)
    ]


def _as_single_runs(frame: pl.DataFrame) -> pl.DataFrame:
    """Items with the columns that runs have. Each is a group, unless it is in one already."""
    columns = {} if GROUP in frame else {GROUP: pl.col(ROW).cast(pl.UInt32)}
    columns |= {RUN: pl.lit(0, pl.UInt32), ITEM_SHARE: pl.lit(1.0)}
    return _with_weights(frame).with_columns(**columns)


def _with_weights(frame: pl.DataFrame) -> pl.DataFrame:
    return frame if WEIGHT in frame else frame.with_columns(pl.lit(1.0).alias(WEIGHT))
