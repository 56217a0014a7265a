"""Kinds of column, by their polars type."""

import polars as pl


def is_text(column: pl.Series) -> bool:
    """Whether it holds strings or categories."""
    return column.dtype in (pl.String, pl.Categorical, pl.Enum)


def is_plain(values: pl.Series) -> bool:
    """Whether it holds single values, and not lists, records or bytes."""
    return not (values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object))
