"""Numbers as people and spreadsheets write them."""

from collections.abc import Iterable

import polars as pl

from evalpipe.data.parsing.spelling import BadValue, Spelling, text, without_gaps

_END = r"([eE][+-]?[0-9]+)?$"
_WITH_POINT = r"^[+-]?([0-9]*|[1-9][0-9]{0,2}([, '][0-9]{3})+)(\.[0-9]*)?" + _END
_WITH_COMMA = r"^[+-]?([0-9]*|[1-9][0-9]{0,2}([. '][0-9]{3})+)(,[0-9]*)?" + _END


def numbers(values: pl.Series, spelling: Spelling) -> pl.Series:
    """Float64, with null for NaN and for missing values. Raises BadValue on anything else."""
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
    if parsed.dtype.is_float() and (infinite := parsed.is_infinite()).any():
        raise BadValue(written, infinite, "which is infinite. Correct it or leave it empty.")


def try_numbers(values: pl.Series, spelling: Spelling) -> tuple[pl.Series, pl.Series]:
    """The values as Float64, and a mask of those that are neither a number nor missing."""
    unread = pl.repeat(False, len(values), eager=True)
    if values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null):
        parsed = _widened(values)
    else:
        values = values.cast(pl.String)
        parsed = values.cast(pl.Float64, strict=False)
        failed = values.filter(parsed.is_null()).unique()
        if spelling.decimal_comma or without_gaps(text(failed, spelling)).count():
            written = without_gaps(text(values, spelling))
            parsed = _parse(written, spelling.decimal_comma)
            unread = parsed.is_null() & written.is_not_null()
    sentinels = pl.Series(spelling.missing, dtype=pl.String).cast(pl.Float64, strict=False)
    if sentinels.is_finite().any():
        parsed = parsed.set(parsed.is_in(sentinels.drop_nulls().to_list()), None)
    return (parsed.fill_nan(None) if parsed.is_nan().any() else parsed), unread


def uses_decimal_comma(cells: Iterable[str] | pl.Series) -> bool | None:
    """What the cells that can be read only one way say. None if there are none, or they differ."""
    bare = _bare(pl.Series(cells, dtype=pl.String))
    point, comma = bare.str.contains(_WITH_POINT), bare.str.contains(_WITH_COMMA)
    only_point, only_comma = (point & ~comma).any(), (comma & ~point).any()
    return None if only_point == only_comma else only_comma


def _widened(values: pl.Series) -> pl.Series:
    """As Float64. The Float32 nearest to 0.7 lies below it, yet must meet a cutoff of 0.7."""
    wide = values.cast(pl.Float64)
    if values.dtype != pl.Float32:
        return wide
    short = wide.round(4)
    return short.zip_with(short.cast(pl.Float32) == values, wide)


def _bare(written: pl.Series) -> pl.Series:
    plain = written.str.normalize("NFKC").str.replace("−", "-", literal=True)
    # Accounts write a negative amount as (5) or 5-.
    plain = plain.str.replace(r"^\((.*[0-9].*)\)$|^(.*[0-9])-$", "-${1}${2}")
    return plain.str.replace(r"^(-?)[$€£¥] ?| ?[$€£¥%]$", "${1}").str.strip_chars()


def _parse(written: pl.Series, decimal_comma: bool | None) -> pl.Series:
    bare = _bare(written)
    point, comma = bare.str.contains(_WITH_POINT), bare.str.contains(_WITH_COMMA)
    if decimal_comma is None:
        decimal_comma = uses_decimal_comma(written)
    if decimal_comma is None and (unsure := point & comma & bare.str.contains(",")).any():
        raise BadValue(
            written,
            unsure,
            "where the comma may mark decimals or thousands. Set read.decimal_comma to true or "
            "false.",
        )
    if decimal_comma:
        fits, digits = comma, bare.str.replace_all(r"[. ']", "").str.replace(",", ".")
    else:
        fits, digits = point, bare.str.replace_all(r"[, ']", "")
    fits |= bare.str.contains(r"(?i)^[+-]?inf(inity)?$")
    percent = written.str.contains("[%\uff05]").fill_null(False)
    # Dividing by 100 would round twice, and could move 57% to the wrong side of 0.57.
    digits = (digits + "e-2").zip_with(percent, digits)
    return digits.set(~fits, None).cast(pl.Float64, strict=False)
