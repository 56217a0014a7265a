"""The type of a column that has no role to give it one: a feature, or a column in `where`."""

from contextlib import suppress

import polars as pl

from evalpipe.data.parsing.dates import LOOKS_LIKE_A_DATE, dates
from evalpipe.data.parsing.numbers import try_numbers
from evalpipe.data.parsing.spelling import BadValue, Spelling, text, without_gaps

# A column is one of numbers with a few faults, not one of codes, when this share of it reads as
# numbers and they are too varied to be categories (unlike 0, 1, 2, 3+).
_MOSTLY = 0.95
_VARIED = 20
_WITH_UNIT = r"^[+-]?[0-9][0-9.,]* [^0-9\s]{1,6}$"


def typed(values: pl.Series, spelling: Spelling) -> pl.Series:
    """Numbers, booleans, dates or trimmed text, whichever fits every value."""
    kind = values.dtype
    if kind == pl.Datetime:
        return dates(values, spelling)
    if kind.is_integer() or kind.is_float():
        return values.set(try_numbers(values, spelling)[0].is_null(), None)
    if kind.is_numeric() or kind == pl.Null:
        return values.cast(pl.Float64)
    if kind == pl.Time:
        return values.cast(pl.Duration("us")).dt.total_microseconds() / 1e6
    if kind in (pl.Categorical, pl.Enum):
        return text(values, spelling)
    return _from_text(values, spelling) if kind == pl.String else values


def stray_word(column: pl.Series) -> str | None:
    """The first value that is not a number, in a column of text that is mostly numbers."""
    if column.dtype != pl.String:
        return None
    words = column.filter(column.cast(pl.Float64, strict=False).is_null()).drop_nulls()
    return words[0] if 0 < len(words) < column.count() / 2 else None


def _from_text(values: pl.Series, spelling: Spelling) -> pl.Series:
    written = text(values, spelling)
    filled = without_gaps(written)
    distinct = filled.drop_nulls().unique()
    if len(distinct) and distinct.str.to_lowercase().is_in(["true", "false"]).all():
        return filled.str.to_lowercase() == "true"
    if written.count() and not distinct.str.contains("[0-9]").any():
        return written
    if spelling.date_format and _fits(filled, spelling.date_format):
        return _dates(values, spelling)
    if len(distinct) and filled.str.contains(LOOKS_LIKE_A_DATE).sum() > filled.count() / 2:
        return _dates(values, spelling)
    if len(distinct) * 10 < len(filled) and _are_all_words(distinct, spelling):
        return written
    parsed, unread = try_numbers(filled, spelling)
    if not unread.any():
        whole = filled.cast(pl.Int64, strict=False).set(parsed.is_null(), None)
        return whole if 0 < whole.count() == parsed.count() else parsed
    numberlike = parsed.count() + filled.str.contains(_WITH_UNIT).sum()
    if numberlike >= _MOSTLY * filled.count() and len(distinct) > _VARIED:
        raise BadValue(
            values,
            unread,
            "which is not a plain number, in a column that looks numeric. Correct it or, if it "
            "means that the value is missing, add it to read.null_values.",
        )
    return written


def _are_all_words(distinct: pl.Series, spelling: Spelling) -> bool:
    """Whether no distinct value is a number, which spares parsing every row of codes like m12."""
    with suppress(BadValue):
        unread = try_numbers(distinct, spelling)[1]
        return unread.any() and unread.all() and not distinct.str.contains(_WITH_UNIT).any()
    return False


def _fits(filled: pl.Series, form: str) -> bool:
    """Whether the configured format reads the column. Plain numbers are never taken for dates."""
    sample = filled.drop_nulls().head(20)
    if sample.cast(pl.Float64, strict=False).count() or sample.is_empty():
        return False
    try:
        return not sample.str.to_datetime(form, strict=False).has_nulls()
    except pl.exceptions.PolarsError:
        return False


def _dates(values: pl.Series, spelling: Spelling) -> pl.Series:
    moments = dates(values, spelling)
    return moments.dt.date() if (moments == moments.dt.truncate("1d")).all() else moments
