"""How each model's file matched the rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from evalpipe.data.model_files.items import ANSWERED, FAILED, RUNS, ModelFile, item_column
from evalpipe.metrics.arrays import Integers
from evalpipe.results.document import ModelFileSummary


@dataclass(frozen=True)
class Matches:
    """What some of the rows found in one model's file. Those of two sets of rows add."""

    times: Integers  # for each item, the rows read that have its id, counted up to 2
    missing: int  # the labelled rows that were selected, and for which it has no output
    failed_runs: int  # of the other such rows

    @classmethod
    def of(cls, file: ModelFile, read: pl.DataFrame, labelled: pl.DataFrame) -> Self:
        """From all of a piece's rows, and from those that it would evaluate."""
        found = read[item_column(file.model)].drop_nulls().to_numpy()
        times = np.bincount(found, minlength=file.items.height).clip(max=2)
        missing = labelled.height - file.total(ANSWERED, labelled)
        return cls(times.astype(np.uint8), missing, file.total(FAILED, labelled))

    def __add__(self, other: Self) -> Self:
        times = (self.times + other.times).clip(max=2)
        return type(self)(times, self.missing + other.missing, self.failed_runs + other.failed_runs)

    def pairs_repeats_with_repeats(self, file: ModelFile) -> bool:
        """Whether an id repeats on both sides, so that no row can be told which run is its own."""
        return bool(((self.times > 1) & (file.items[RUNS].to_numpy() > 1)).any())

    def summary(self, file: ModelFile, runs: Mapping[int, int]) -> ModelFileSummary:
        """The stored record. `runs[n]` is how many of the usable rows were run n times."""
        return ModelFileSummary(
            source=file.description,
            missing=self.missing,
            unmatched=int(np.count_nonzero(self.times == 0)) + file.keyless,
            failed_runs=self.failed_runs,
            items_by_runs=[runs.get(times + 1, 0) for times in range(max(runs, default=1))],
        )
