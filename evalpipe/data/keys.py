"""Identifiers, made comparable across files that store them as different types."""

import polars as pl

from evalpipe.data.spelling import Spelling, text


def identifiers(values: pl.Series, spelling: Spelling) -> pl.Series:
    """As text, where 7.0 is 7 and a date is the same with or without its midnight."""
    written = text(values, spelling)
    if values.dtype.is_integer():
        return written
    return written.str.replace(r"^(-?[0-9]+)\.0+$|^(\S+)[T ]00:00:00(\.0+)?$", "${1}${2}")


def whole_numbers(values: pl.Series, spelling: Spelling) -> pl.Series:
    """As Int64, so that 007 matches the 7 that a spreadsheet made of it; null where not one."""
    if values.dtype.is_integer():
        return values.cast(pl.Int64, strict=False)
    return identifiers(values, spelling).cast(pl.Int64, strict=False)
