"""Columns that name a row instead of describing it."""

import re

import polars as pl

MIN_ROWS = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|index|no|number)$)|[a-z](Id|ID)$")


def is_text(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum)


def looks_like_identifier(column: pl.Series) -> bool:
    """Text that hardly ever repeats, or distinct whole numbers that count rows or are so named."""
    values = column.drop_nulls()
    if len(values) < max(MIN_ROWS, len(column) / 2):
        return False
    if is_text(values):
        return values.n_unique() >= 0.9 * len(values)
    if not values.dtype.is_numeric():
        return False
    numbers = values.cast(pl.Float64)
    if not (numbers == numbers.floor()).all() or values.n_unique() < len(values):
        return False
    span = numbers.to_numpy().max() - numbers.to_numpy().min()
    return bool(span < 1.25 * len(values) or _ID_NAME.search(column.name))
