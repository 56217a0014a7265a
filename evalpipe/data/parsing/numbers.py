"""Numbers as people and spreadsheets write them."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalpipe.data.parsing.spelling import Ambiguous, BadValue, Spelling, text, without_gaps

_END = r"([eE][+-]?[0-9]+)?$"
_WITH_POINT = r"^[+-]?([0-9]*|[1-9][0-9]{0,2}([, '][0-9]{3})+)(\.[0-9]*)?" + _END
_WITH_COMMA = r"^[+-]?([0-9]*|[1-9][0-9]{0,2}([. '][0-9]{3})+)(,[0-9]*)?" + _END
_POINT_OR_THOUSANDS = r"^\s*[+-]?[1-9][0-9]{0,2}\.[0-9]{3}\s*$"


def numbers(values: pl.Series, spelling: Spelling) -> pl.Series:
    """Float64, with null for NaN and for missing values. Raises BadValue on anything else."""
    if values.dtype == pl.Float64 and not spelling.missing and _is_all_finite(values):
        return values
    parsed, unread = try_numbers(values, spelling)
    if unread.any():
        mark = {True: " with a decimal comma", False: " with a decimal point", None: ""}
        raise BadValue(
            values,
            unread,
            f"which is not a number{mark[spelling.decimal_comma]}. Correct it or, if it means "
            "that the value is missing, add it to read.null_values.",
        )
    return parsed


def refuse_infinite(parsed: pl.Series, written: pl.Series) -> None:
    """Raises BadValue for the first infinite number, as it was written."""
    may_have_one = parsed.dtype.is_float() and not _is_all_finite(parsed)
    if may_have_one and (infinite := parsed.is_infinite()).any():
        raise BadValue(written, infinite, "which is infinite. Correct it or leave it empty.")


def try_numbers(values: pl.Series, spelling: Spelling) -> tuple[pl.Series, pl.Series]:
    """The values as Float64, and a mask of those that are neither a number nor missing."""
    unread = pl.repeat(False, len(values), eager=True)
    if values.dtype == pl.Float32:
        parsed = pl.Series(values.name, widened(values.to_numpy()))
    elif values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null):
        parsed = values.cast(pl.Float64)
    else:
        values = values.cast(pl.String)
        parsed = values.cast(pl.Float64, strict=False)
        failed = values.filter(parsed.is_null()).unique()
        doubted = (spelling.seen_comma or spelling.likely_comma) and may_be_thousands(parsed)
        doubted = doubted and values.str.contains(_POINT_OR_THOUSANDS).any()
        if spelling.decimal_comma or doubted or without_gaps(text(failed, spelling)).count():
            written = without_gaps(text(values, spelling))
            parsed = _parse(written, spelling)
            unread = parsed.is_null() & written.is_not_null()
    sentinels = pl.Series(spelling.missing, dtype=pl.String).cast(pl.Float64, strict=False)
    if sentinels.is_finite().any():
        parsed = parsed.set(parsed.is_in(sentinels.drop_nulls().to_list()), None)
    return (parsed.fill_nan(None) if parsed.is_nan().any() else parsed), unread


def uses_decimal_comma(cells: Iterable[str] | pl.Series) -> bool | None:
    """Whether the unambiguous cells have a decimal comma. None if they differ, or there is none."""
    bare = _bare(pl.Series(cells, dtype=pl.String))
    point, comma = bare.str.contains(_WITH_POINT), bare.str.contains(_WITH_COMMA)
    only_point, only_comma = (point & ~comma).any(), (comma & ~point).any()
    return None if only_point == only_comma else only_comma


def may_be_thousands(parsed: pl.Series) -> bool:
    """Whether numbers that were parsed with a decimal point could all have been written 1.234."""
    if not parsed.dtype.is_float():
        return False
    return not ((parsed != 0) & (parsed.abs() < 1)).any() and (parsed.round(3) == parsed).all()


def widened(values: NDArray[Any]) -> NDArray[np.float64]:
    """The numbers as Float64, where a Float32 of 0.7 becomes 0.7, and so meets that cutoff."""
    wide = values.astype(float, copy=False)
    if values.dtype == np.float32:
        short = wide.round(4)
        np.copyto(wide, short, where=short.astype(np.float32) == values)
    return wide


def _is_all_finite(values: pl.Series) -> bool:
    """Quick, and false at times when it need not be: a sum can overflow."""
    return math.isfinite(values.sum())


def _bare(written: pl.Series) -> pl.Series:
    plain = written.str.normalize("NFKC").str.replace("−", "-", literal=True)
    # Accounts write a negative amount as (5) or 5-.
    plain = plain.str.replace(r"^\((.*[0-9].*)\)$|^(.*[0-9])-$", "-${1}${2}")
    return plain.str.replace(r"^(-?)[$€£¥] ?| ?[$€£¥%]$", "${1}").str.strip_chars()


def _decimal_comma(written: pl.Series, either: pl.Series, spelling: Spelling) -> bool | None:
    """Whether to read a decimal comma: by the config, the column, or else the rest of the table."""
    if spelling.decimal_comma is not None:
        return spelling.decimal_comma
    if (own := uses_decimal_comma(written)) is not None:
        return own
    unsure = either & written.str.contains("[.,]" if spelling.seen_comma else ",")
    if spelling.likely_comma is None and unsure.any():
        mark = "comma" if "," in written.filter(unsure)[0] else "point"
        raise Ambiguous(
            written,
            unsure,
            f"where the {mark} may mark decimals or thousands. Set read.decimal_comma to true or "
            "false.",
        )
    return spelling.likely_comma


def _parse(written: pl.Series, spelling: Spelling) -> pl.Series:
    bare = _bare(written)
    point, comma = bare.str.contains(_WITH_POINT), bare.str.contains(_WITH_COMMA)
    decimal_comma = _decimal_comma(written, point & comma, spelling)
    if decimal_comma:
        fits, digits = comma, bare.str.replace_all(r"[. ']", "").str.replace(",", ".")
    else:
        fits, digits = point, bare.str.replace_all(r"[, ']", "")
    fits |= bare.str.contains(r"(?i)^[+-]?inf(inity)?$")
    percent = written.str.contains("[%\uff05]").fill_null(False)
    # Dividing by 100 would round twice, and could move 57% to the wrong side of 0.57.
    digits = (digits + "e-2").zip_with(percent, digits)
    return digits.set(~fits, None).cast(pl.Float64, strict=False)
