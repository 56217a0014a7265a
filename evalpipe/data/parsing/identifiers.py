"""Columns that name a row instead of describing it, or that are prose."""

import re

import numpy as np
import polars as pl

MIN_ROWS = 20
_GLANCE, _MANY_WORDINGS, _WORDS = 5000, 50, 4
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|index|no|number)$)|[a-z](Id|ID)$")


def is_text(column: pl.Series) -> bool:
    """Whether it holds strings or categories."""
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


# What a spreadsheet would run, or turn into a number, a date or a truth value.
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_REWRITTEN = (
    r"(?i)^(['=@+-]|(true|false)$|[\d.$(][\d\s.,:/+%$()etzapm-]*$"
    rf"|(\d+\W?{_MONTH}|{_MONTH}\W?\d)[\d\W]*$)"
)


def escape_ids(ids: pl.Series) -> pl.Series:
    """For a CSV file: with an apostrophe before each id that a spreadsheet would spoil.

    A join matches 007 to 7 where all ids are whole numbers, so those are left as they are.

    >>> escape_ids(pl.Series(["a1", "12", "007", "1e5", "3-4", "MAR1", "@me"])).to_list()
    ['a1', '12', "'007", "'1e5", "'3-4", "'MAR1", "'@me"]
    """
    if ids.str.contains(r"^-?\d{1,11}$").all():
        return ids
    is_spoilt = ids.str.contains(_REWRITTEN) & ~ids.str.contains(r"^(0|[1-9]\d{0,10})$")
    return ("'" + ids).zip_with(is_spoilt, ids).alias(ids.name)


def unescape_ids(ids: pl.Series) -> pl.Series:
    """The ids that `escape_ids` was given."""
    return ids.cast(pl.String).str.strip_prefix("'") if is_text(ids) else ids
