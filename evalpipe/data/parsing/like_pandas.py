"""Text as pandas reads it, which is how the author of a model will have seen it."""

from collections.abc import Collection

import polars as pl

from evalpipe.data.parsing.spelling import Spelling

# The defaults of `read_csv` and `read_excel`. They are matched exactly.
MARKERS = (
    *("", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN"),
    *("<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"),
)


def with_gaps(values: pl.Series, spelling: Spelling, known: Collection[str] = ()) -> pl.Series:
    """Untrimmed text, with null where it is missing. A level that the model knows is not."""
    values, listed = values.cast(pl.String), spelling.null_values
    if spelling.medium == "text":
        values = values.fill_null("")
    usual = () if spelling.medium != "text" else MARKERS if listed is None else ("",)
    is_gap = values.is_in(list(usual))
    if listed:
        is_gap |= values.str.strip_chars().is_in([marker.strip() for marker in listed])
    return values.set(is_gap & ~values.is_in(list({*known} - {*(listed or ())})), None)


def inferred(values: pl.Series, distinct: pl.Series, spelling: Spelling) -> pl.Series:
    """Whole numbers, floats, booleans or text: the first that fits all of `distinct`.

    That holds the values of every row in the file, evaluated or not.
    """
    values, distinct = (with_gaps(each, spelling) for each in (values, distinct))
    if spelling.medium == "typed":
        return values
    comma = spelling.seen_comma if spelling.decimal_comma is None else spelling.decimal_comma

    def as_number(written: pl.Series, kind: type[pl.DataType]) -> pl.Series:
        written = written.str.strip_chars(" \t")
        if comma:
            written = written.str.replace_many([",", "."], [".", ","])
        return written.cast(kind, strict=False)

    if as_number(distinct, pl.Int64).count() == len(distinct):
        return as_number(values, pl.Int64)
    if as_number(distinct, pl.Float64).count() == distinct.count():
        return as_number(values, pl.Float64)
    if distinct.drop_nulls().str.to_lowercase().is_in(["true", "false"]).all():
        return values.str.to_lowercase() == "true"
    return values
