"""The reference rows that set the bins, and on which the expectations are fitted."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from evalpipe.data.memory import MOST_HELD_ROWS
from evalpipe.data.readers.columns import stacked
from evalpipe.data.tables import GROUP, ROW
from evalpipe.measure.reduce.accumulator import Accumulator
from evalpipe.measure.reduce.batches import UNIT, Batch
from evalpipe.measure.reduce.source import Source
from evalpipe.metrics.arrays import hash_uniform

SAMPLED_ROWS = 200_000
_HASH = "__hash"


def sample_rows(source: Source) -> pl.DataFrame:
    """All the rows or, of very many, a seeded sample.

    Rows are taken at even steps through the order of their values' hashes, so the order in which
    they came does not matter. Too many to hold a hash of each are drawn by position.
    """
    if not SAMPLED_ROWS < source.design.rows <= MOST_HELD_ROWS:
        drawn = _ByPosition()
        return stacked(source.accumulate([drawn], "Sampling")[drawn])
    every = _Hashes()
    hashes = pl.concat(source.accumulate([every], "Sampling")[every]).sort()
    chosen = hashes.gather(np.arange(SAMPLED_ROWS) * len(hashes) // SAMPLED_ROWS).to_frame()
    found = _ByHash(chosen)
    rows = stacked(source.accumulate([found], "Sampling")[found]).unique(_HASH)
    return chosen.join(rows, on=_HASH, maintain_order="left").drop(_HASH)


def _hashes(batch: Batch) -> pl.Series:
    values = batch.frame.drop(ROW, GROUP, UNIT, strict=False)  # these follow the rows' order
    return values.hash_rows(batch.design.seed).alias(_HASH)


class _Hashes(Accumulator[list[pl.Series]]):
    def add(self, batch: Batch) -> list[pl.Series]:
        return [_hashes(batch)]


@dataclass(frozen=True, eq=False)
class _ByHash(Accumulator[list[pl.DataFrame]]):
    chosen: pl.DataFrame

    def add(self, batch: Batch) -> list[pl.DataFrame]:
        rows = batch.frame.with_columns(_hashes(batch))
        return [rows.join(self.chosen, on=_HASH, how="semi").unique(_HASH)]


class _ByPosition(Accumulator[list[pl.DataFrame]]):
    def add(self, batch: Batch) -> list[pl.DataFrame]:
        draws = hash_uniform(np.arange(len(batch)) + batch.offset, batch.design.seed)
        return [batch.frame.filter(draws <= SAMPLED_ROWS / batch.design.rows)]
