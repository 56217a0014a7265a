"""Weights that give rows which were sampled by outcome the prevalence that they have in use."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from evalpipe.data.tables import LABEL, WEIGHT, Dataset, Held, Partition, labelled, weights_of
from evalpipe.errors import InputError

_AT = ("dataset", "prevalence")


def at_prevalence(dataset: Dataset, prevalence: float | None) -> Dataset:
    """The dataset, weighted so that this share of it is positive."""
    if prevalence is None or not dataset.summary.rows:
        return dataset
    if len(dataset.task.scored) != 1:
        raise InputError(
            "This is the share of the positive class, and needs exactly two classes. Give each "
            "row a weight under dataset.weight instead.",
            _AT,
        )
    left_out = dataset.left_out
    if left_out.unlabelled is not None:
        left_out = replace(left_out, unlabelled=_scaled([1, 1], Held(left_out.unlabelled)))
    summary = dataset.summary.model_copy(update={"prevalence": prevalence})
    dataset = replace(dataset, summary=summary, left_out=left_out)
    return replace(dataset, partitions=reweighted(dataset, dataset.partitions))


def reweighted(dataset: Dataset, partitions: Sequence[Partition]) -> Sequence[Partition]:
    """These rows of the dataset, with each class's weights scaled to reach its `prevalence`.

    The total weight is kept, and so is that of a row with no label.
    """
    summary = dataset.summary
    if summary.prevalence is None:
        return partitions
    totals = np.array(summary.class_counts, float)
    if summary.weight or not dataset.streaming:
        frames = (labelled(load()) for load in partitions)
        totals = np.sum([np.bincount(x[LABEL].to_numpy(), weights_of(x), 2) for x in frames], 0)
    if not totals.all():
        raise InputError.shareable(
            "The rows to evaluate are all of one class, so no weights give them this prevalence. "
            "Add rows of the other class, or remove this key.",
            _AT,
        )
    is_positive = np.array(summary.classes) == summary.positive
    shares = np.where(is_positive, summary.prevalence, 1 - summary.prevalence)
    factors = (shares * totals.sum() / totals).tolist()
    return dataset.materialised(partial(_scaled, factors, load) for load in partitions)


def _scaled(factors: Sequence[float], load: Partition) -> pl.DataFrame:
    frame = load()
    factor = pl.Series(factors, dtype=pl.Float64).gather(frame[LABEL]).fill_null(1)
    return frame.with_columns((factor * weights_of(frame)).alias(WEIGHT))
