"""Counting and recoding a column of few values, at the cost of its distinct values only."""

from collections.abc import Callable

import numpy as np
import polars as pl


def value_counts(values: pl.Series) -> pl.DataFrame:
    """Each `value` but null, as text, with its `len`."""
    if (slots := _slots(values)) is None:
        counts = values.alias("value").to_frame().group_by("value").len().drop_nulls()
    else:
        distinct, own_slots, every = slots
        lengths = np.bincount(every.drop_nulls().to_numpy())[own_slots.to_numpy()]
        counts = pl.DataFrame({"value": distinct, "len": lengths})
    return counts.cast({"value": pl.String})


def recode(values: pl.Series, code: Callable[[str], int | None]) -> pl.Series:
    """A UInt16 for each value, from its text. Null stays null."""
    slots = _slots(values)
    distinct = slots[0] if slots else values.unique().drop_nulls()
    codes = pl.Series(values.name, [code(each) for each in distinct.cast(pl.String)], pl.UInt16)
    if distinct.is_empty():
        return codes.clear(len(values))
    if slots:
        _, own_slots, every = slots
        return codes.clear(2**16).scatter(own_slots, codes).gather(every)
    return values.to_physical().replace_strict(distinct.to_physical(), codes, default=None)


def _slots(values: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series] | None:
    """The distinct values, a small number for each, and that number for every row.

    Integers, booleans and categories have one already, and indexing is far quicker than hashing.
    """
    if not (values.dtype.is_integer() or values.dtype in (pl.Boolean, pl.Categorical, pl.Enum)):
        return None
    distinct = values.unique().drop_nulls()
    own = distinct.to_physical().cast(pl.UInt16, strict=False)
    if own.has_nulls() or own.is_empty():
        return None
    return distinct, own, values.to_physical().cast(pl.UInt32)
