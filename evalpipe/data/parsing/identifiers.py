"""Columns that name a row instead of describing it, or that are prose."""

import re

import numpy as np
import polars as pl

from evalpipe.data.parsing.dtypes import is_text

MIN_ROWS = 20
_GLANCE, _MANY_WORDINGS, _WORDS = 5000, 50, 4
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|index|no|number)$)|[a-z](Id|ID)$")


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
    if np.any(numbers - np.floor(numbers)) or len(np.unique(numbers)) < present:
        return False
    return bool(np.ptp(numbers) < 1.25 * present or _ID_NAME.search(column.name))


def looks_like_prose(column: pl.Series) -> bool:
    """Text of several words, in more wordings than a set of categories would have."""
    if not is_text(column):
        return False
    distinct = column.drop_nulls().head(_GLANCE).unique().cast(pl.String)
    if len(distinct) < max(MIN_ROWS, min(column.count() / 4, _MANY_WORDINGS)):
        return False
    # In scripts with no spaces, a word is about two characters.
    words = distinct.str.count_matches(r"[\p{Han}\p{Hiragana}\p{Katakana}]{2}|\p{L}{2,}\S*")
    return bool((words >= _WORDS).sum() > len(distinct) / 2)
