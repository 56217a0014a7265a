"""What a number in a SAS, SPSS or Stata file stands for, going by its type and its format.

pyreadstat's own conversion leaves most formats of dates as numbers, and takes DTDATE for days.
"""

import re
from datetime import datetime

import polars as pl

_1960, _GREGORIAN = datetime(1960, 1, 1), datetime(1582, 10, 14)
_SAS_DATETIMES = r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|NLDATM[A-Z]*|EURDFDT"
_SAS_DATETIMES += r"|(B|E|IS)8601(D[NTXZ]|LX)"
_SAS_DATES = r"DATE|DAY|DOWNAME|JULDAY|JULIAN|MONNAME|MONTH|MONYY|YYMON|QTRR?|YEAR|MINGUO|NENGO"
_SAS_DATES += r"|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|(YY)?WEEK[UVW]|WEEKDAY"
_SAS_DATES += r"|(WEEK|WORD)DAT[EX]|(B|E|IS)8601DA|NLDATE[A-Z]*|EURDF[A-Z]+"
# For each program: a pattern of formats, and the moment that a number counts from, in what unit.
_Counting = dict[str, tuple[datetime, str]]
_SAS: _Counting = {
    rf"({_SAS_DATETIMES})[\d.]*": (_1960, "s"),
    rf"({_SAS_DATES})[\d.]*": (_1960, "d"),
}
_SPSS: _Counting = {
    r"(DATETIME|YMDHMS)[\d.]*": (_GREGORIAN, "s"),
    r"([AEJS]?DATE|QYR|MOYR|WKYR)[\d.]*": (_GREGORIAN, "s of a day"),
}
_STATA: _Counting = {
    r"%-?TC.*": (_1960, "ms"),
    r"%-?T?D.*": (_1960, "d"),
    r"%-?TW.*": (_1960, "week"),
    r"%-?TM.*": (_1960, "month"),
    r"%-?TQ.*": (_1960, "quarter"),
    r"%-?TH.*": (_1960, "half"),
}
_COUNTING = {".dta": _STATA, ".sas7bdat": _SAS, ".xpt": _SAS}
_MONTHS = {"month": 1, "quarter": 3, "half": 6}
_MICROSECONDS = {"ms": 1e3, "s": 1e6, "s of a day": 1e6, "d": 86_400e6}


def as_dates(values: pl.Series, kind: str, display: str) -> pl.Series:
    """Dates, if the `display` format shows the numbers so. A time of day stays in seconds."""
    for pattern, (start, unit) in _COUNTING.get(kind, _SPSS).items():
        if re.fullmatch(pattern, display.upper()):
            moments = _counted(pl.lit(values), start, unit)
            dated = moments if unit in ("ms", "s") else moments.dt.date()
            return pl.select(dated.alias(values.name)).to_series()
    return values


def _counted(counts: pl.Expr, start: datetime, unit: str) -> pl.Expr:
    if unit in _MICROSECONDS:
        elapsed = (counts * _MICROSECONDS[unit]).round().cast(pl.Int64)
        return pl.lit(start) + pl.duration(microseconds=elapsed)
    whole = counts.floor().cast(pl.Int64)
    if unit == "week":  # Stata's year has 52, and the first starts on 1 January
        return pl.datetime(start.year + whole // 52, 1, 1) + pl.duration(weeks=whole % 52)
    months = whole * _MONTHS[unit]
    return pl.datetime(start.year + months // 12, months % 12 + 1, 1)


def as_entered(values: pl.Series, kind: str, size: int) -> pl.Series:
    """Fractions that were stored in `size` bytes, and that pyreadstat has widened to eight.

    A stored 0.7 lies a little below 0.7, yet must meet that cutoff.
    """
    if not 4 <= size < 8 or (values == values.floor()).all():
        return values
    if kind == ".dta":
        return values.cast(pl.Float32)
    if _COUNTING.get(kind) is not _SAS:
        return values
    # SAS cuts bytes off the end, which leaves at least 8 × size − 12 bits of the fraction.
    short = values.round(4)
    lost = short.abs() - values.abs()
    return short.zip_with((lost >= 0) & (lost <= short.abs() * 2.0 ** (12 - 8 * size)), values)
