"""The rows with no label, beside the labelled rows and in their bootstrap buckets."""

from dataclasses import replace

import polars as pl

from evalpipe.data.tables import GROUP, LABEL, ROW, Held, Predictions
from evalpipe.measure.reduce.batches import UNIT
from evalpipe.measure.reduce.source import Source, in_batches


def with_every_row(source: Source, predictions: Predictions) -> Source:
    """The source with its unlabelled rows too. No labelled row changes its bucket.

    A group has one bucket whether its rows have labels or not, so the two kinds vary together.
    """
    if source.whole is None:
        return replace(source, keeps_unlabelled=True)
    known, others = source.whole(), predictions.partitions[0]().filter(pl.col(LABEL).is_null())
    if UNIT in known:
        shared = GROUP if GROUP in known else ROW
        new_unit = pl.col(shared).rank("dense") - 1 + source.design.units
        others = others.join(
            known.select(shared, UNIT).unique(), shared, "left", maintain_order="left"
        ).with_columns(pl.col(UNIT).fill_null(new_unit))
    parts = [(Held(each), known.height + at) for each, at in in_batches(others)]
    return replace(source, parts=[*source.parts, *parts], keeps_unlabelled=True)
