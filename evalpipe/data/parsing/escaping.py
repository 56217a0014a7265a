"""Keeping ids intact in a file that a spreadsheet opens and saves."""

import polars as pl

from evalpipe.data.parsing.dtypes import is_text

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
