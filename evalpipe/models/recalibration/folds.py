"""Which rows may fit the map that scores a row: never its own, its group's or later ones."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from evalpipe.data.tables import GROUP, LABEL, ROW, TIME, Predictions, labelled, one_run_each
from evalpipe.metrics.arrays import Integers, Mask

FOLDS, _BLOCKS = 10, 5
_FEWEST_OF_A_CLASS = 10  # in the first block of time, on which the second block's map rests
UNLABELLED = -1  # the cell of a row that fits no map


class PartitionRows(NamedTuple):
    """What the folds need to know of one partition's labelled rows."""

    rows: int
    units: Integers
    seconds: pl.DataFrame  # the rows of each class at each time


def unit_column(rows: Predictions) -> str | None:
    """The column whose rows stay together. Repeated cross-validation tests a row several times."""
    summary = rows.dataset.summary
    if summary.group or summary.has_repeats:
        return GROUP
    return ROW if rows.split and rows.split.repeats > 1 else None


def count(frame: pl.DataFrame, unit: str | None) -> PartitionRows:
    """The counts of one partition."""
    items = labelled(one_run_each(frame))
    return PartitionRows(
        len(items),
        items[unit].unique().to_numpy() if unit else np.zeros(0, int),
        items.select(LABEL).with_columns(_seconds(items)).group_by(TIME, LABEL).len(),
    )


def _seconds(frame: pl.DataFrame) -> pl.Series:
    """Each row's time in seconds. A row with none counts as the earliest."""
    if TIME not in frame:
        return pl.zeros(len(frame), pl.Int64, eager=True).alias(TIME)
    return frame[TIME].dt.epoch("s").fill_null(np.iinfo(np.int64).min)


@lru_cache(maxsize=4)
def _fold_assignment(seed: int, units: int) -> Integers:
    """A random fold for each unit. Beyond the table's length, the caller repeats it."""
    random = np.random.default_rng([seed, zlib.crc32(b"evalpipe recalibration")])
    return random.permutation(min(units, 2**20)) % FOLDS


@dataclass(frozen=True)
class Folds:
    """A cell is one fold of one block of time. With no time, all the rows are one block."""

    seed: int
    unit: str | None
    units: Integers  # its distinct values
    before: Integers  # the labelled rows before each partition, and last all of them
    starts: Integers  # the time at which each block but the first begins

    @staticmethod
    def of(parts: Sequence[PartitionRows], unit: str | None, seed: int) -> "Folds":
        """The folds of the partitions that have these counts."""
        before = np.cumsum([0, *(each.rows for each in parts)])
        units = np.unique(np.concatenate([each.units for each in parts]))
        return Folds(seed, unit, units, before, _block_starts([each.seconds for each in parts]))

    @property
    def count(self) -> int:
        """The number of cells."""
        return (len(self.starts) + 1) * FOLDS

    @property
    def method(self) -> Literal["rows", "groups", "time", "time and groups"]:
        """What keeps a row apart from those that fit its map."""
        if self.unit == GROUP:
            return "time and groups" if len(self.starts) else "groups"
        return "time" if len(self.starts) else "rows"

    def cells(self, frame: pl.DataFrame, part: int) -> Integers:
        """The cell of each row of this partition."""
        has_label = frame[LABEL].is_not_null().to_numpy()
        if self.unit:
            unit, units = np.searchsorted(self.units, frame[self.unit].to_numpy()), len(self.units)
        else:
            unit, units = self.before[part] + has_label.cumsum() - 1, int(self.before[-1])
        table = _fold_assignment(self.seed, units)
        block = np.searchsorted(self.starts, _seconds(frame).to_numpy(), side="right")
        return np.where(has_label, block * FOLDS + table[unit % len(table)], UNLABELLED)

    def training(self, cell: int) -> Mask:
        """The cells that fit this one's map. The first block has no past, and so fits its own."""
        (block, fold), (blocks, folds) = (
            divmod(cell, FOLDS),
            np.divmod(np.arange(self.count), FOLDS),
        )
        is_apart = (folds != fold) | (block > 0 and self.unit != GROUP)
        return np.asarray((blocks < max(block, 1)) & is_apart)


def _block_starts(parts: list[pl.DataFrame]) -> Integers:
    """Blocks of about equal size. The first grows until it has enough rows of two classes."""
    table = pl.concat(parts).sort(TIME)
    time, label, rows = (table[name].to_numpy() for name in (TIME, LABEL, "len"))
    moments, first = np.unique(time, return_index=True)
    earlier = (rows.cumsum() - rows)[first]
    at = np.unique(np.searchsorted(earlier, rows.sum() * np.arange(1, _BLOCKS) / _BLOCKS))
    starts = np.unique(moments[at.clip(max=len(moments) - 1)])

    def has_enough(start: int) -> bool:
        sizes = np.bincount(label[time < start], rows[time < start])
        return bool((sizes >= _FEWEST_OF_A_CLASS).sum() >= min(len(set(label)), 2))

    return starts[[has_enough(start) for start in starts]]
