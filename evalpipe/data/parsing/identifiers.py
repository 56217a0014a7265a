"""Columns that name a row instead of describing it."""

import re

import numpy as np
import polars as pl

MIN_ROWS = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|index|no|number)$)|[a-z](Id|ID)$")


def is_text(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum)


def looks_like_identifier(column: pl.Series) -> bool:
    """Text that hardly ever repeats, or distinct whole numbers that count rows or are so named."""
    present = len(column) - column.null_count()
    if present < max(MIN_ROWS, len(column) / 2):
        return False
    if is_text(column):
        return column.drop_nulls().n_unique() >= 0.9 * present
    if not column.dtype.is_numeric():
        return False
    numbers = column.cast(pl.Float64).to_numpy()
    numbers = numbers[~np.isnan(numbers)]
    if np.any(numbers % 1) or len(np.unique(numbers)) < present:
        return False
    return bool(np.ptp(numbers) < 1.25 * present or _ID_NAME.search(column.name))
