"""A seeded sample of the evaluated rows, and shares of it with their uncertainty."""

import numpy as np
import polars as pl

from evalpipe.checks.check import Need
from evalpipe.data.tables import GROUP, ROW, labelled, one_run_each
from evalpipe.intervals.effective_size import effective_count
from evalpipe.intervals.proportion import Share
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.reduce.batches import Batch
from evalpipe.metrics.arrays import Floats, Integers, Mask, hash_uniform, total_by

MOST_ROWS = 100_000


def asked_for(name: str) -> Need[Evaluation]:
    """The need that the config lists this name under `diagnose`."""
    return Need("diagnose", lambda e: name in e.config.diagnose, f"`diagnose` has no `{name}`.")


def sample_of(evaluation: Evaluation) -> Batch:
    """Up to about `MOST_ROWS` labelled rows, each at most once, in random order."""
    design, parts = evaluation.design, []
    for load in evaluation.predictions.partitions:
        frame = one_run_each(labelled(load()))
        parts.append(frame.filter(hash_uniform(frame[ROW], design.seed) <= MOST_ROWS / design.rows))
    frame = pl.concat(parts, how="vertical_relaxed").unique(ROW, keep="first", maintain_order=True)
    return Batch(frame[np.argsort(hash_uniform(frame[ROW], design.seed))], design)


class SamplingUnits:
    """The weights and groups of a sample's rows."""

    def __init__(self, batch: Batch) -> None:
        self.weight = np.ones(len(batch)) if batch.weight is None else batch.weight
        self.numbers = batch.frame[GROUP if batch.design.grouped else ROW]
        self._codes: Integers = self.numbers.rank("dense").to_numpy()

    def mean(self, values: Floats, among: Mask) -> float:
        """The weighted mean over some of the rows."""
        return float(np.average(values[among], weights=self.weight[among]))

    def share(self, values: Floats, among: Mask, expected: Floats | float = 0.0) -> Share:
        """A weighted proportion, whose effective size is Kish's over the design effect.

        That effect is Σ (a group's sum of residuals)² / Σ residual², and at least 1. A residual is
        a row's weighted, centred difference from what is `expected` of it.
        """
        weight, residual = self.weight[among], (values - expected)[among]
        residual = weight * (residual - np.average(residual, weights=weight))
        together = (total_by(self._codes[among], residual, len(self._codes) + 1) ** 2).sum()
        design_effect = max(together / max((residual**2).sum(), 1e-300), 1)
        return Share(self.mean(values, among), float(effective_count(weight)) / design_effect)
