"""Dates in their usual spellings. Day and month order is read from the values, never guessed."""

import json
from datetime import datetime, timedelta

import polars as pl

from evalpipe.data.parsing.spelling import Ambiguous, BadValue, Spelling, text, without_gaps

MOMENT = pl.Datetime("us")
LOOKS_LIKE_A_DATE = (
    r"^([0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}"
    r"|[0-9]{1,2}([-/.][0-9]{1,2}[-/.][0-9]{4}|/[0-9]{1,2}/[0-9]{2})"
    r"|[0-9]{1,2}(st|nd|rd|th|\.)?[- ]MONTH,?[- ][0-9]{2,4}"
    r"|MONTH [0-9]{1,2}(st|nd|rd|th)?,? [0-9]{4})([T, ]+[0-9]{1,2}:.*)?$"
).replace("MONTH", "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*")

_TWO_ORDERS = r"^([0-9]{1,2})[-/.]([0-9]{1,2})[-/.][0-9]{2,4}\b"
# Each shape's formats. The shape keeps a lenient parser from taking 01-02-03 for the year 1.
_DAYS = {
    r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}": ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"],
    r"[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}": ["{0}/{1}/%Y", "{0}-{1}-%Y", "{0}.{1}.%Y"],
    r"[0-9]{1,2}[/.][0-9]{1,2}[/.][0-9]{2}": ["{0}/{1}/%y", "{0}.{1}.%y"],
    r"[0-9]{1,2}[- ][A-Za-z]+[- ][0-9]{4}": ["%d %B %Y", "%d-%B-%Y"],
    r"[0-9]{1,2}[- ][A-Za-z]+[- ][0-9]{2}": ["%d %B %y", "%d-%B-%y"],
    r"[A-Za-z]+ [0-9]{1,2} [0-9]{4}": ["%B %d %Y"],
    r"(19|20)[0-9]{6}": ["%Y%m%d"],
}
_CLOCKS = [
    "",
    " %H:%M:%S%.f",
    " %H:%M",
    " %H:%M:%S%.f%#z",
    " %H:%M%#z",
    " %I:%M:%S %p",
    " %I:%M %p",
]
_WITHOUT_CLOCK = {r"^[0-9]{4}-[0-9]{2}$": "%Y-%m", r"^(19|20)[0-9]{2}$": "%Y"}
# Unix time from 2001 to 2033, in seconds, milliseconds, microseconds or nanoseconds.
_UNIX = r"^1[0-9]{9}([0-9]{3}){0,3}(\.[0-9]+)?$"
_FIRST, _LAST = datetime(1, 1, 1), datetime(9999, 12, 31, 23, 59, 59, 999_999)
_PERIODS = {"A": "y", "Y": "y", "Q": "q", "M": "mo", "D": "d", "H": "h", "h": "h", "min": "m"}
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


def dates(values: pl.Series, spelling: Spelling) -> pl.Series:
    """Datetimes as the clocks of the spelling's zone show them."""
    return wall_clock(instants(values, spelling), spelling.zone)


def instants(values: pl.Series, spelling: Spelling) -> pl.Series:
    """Datetimes in UTC. Raises BadValue on anything else."""
    parsed, unread = try_dates(values, spelling)
    if unread.any():
        raise BadValue(
            values,
            unread,
            "which is not a date in a known form. Correct it, or set read.date_format (such as "
            "'%d/%m/%Y', or 'excel' for a spreadsheet's day numbers).",
        )
    return parsed


def try_dates(values: pl.Series, spelling: Spelling) -> tuple[pl.Series, pl.Series]:
    """The values as datetimes in UTC, and a mask of those that are neither a date nor missing."""
    if values.dtype in (pl.Date, pl.Datetime) or not values.count():
        parsed = _in_range(in_utc(values, spelling.zone))
        return parsed, parsed.is_null() & values.is_not_null()
    distinct = values.unique(maintain_order=True)
    written = without_gaps(text(distinct, spelling))
    parsed = _in_range(_as_told(written, spelling.date_format, spelling.zone))
    rest = written.set(parsed.is_not_null(), None)
    day_first = spelling.day_first if spelling.day_first is not None else day_comes_first(rest)
    two_ways = rest.str.contains(_TWO_ORDERS)
    if spelling.date_format:
        rest = rest.set(two_ways, None)  # these had their chance: the other order is not tried
    elif day_first is None and two_ways.any():
        raise Ambiguous(
            values,
            text(values, spelling).str.contains(_TWO_ORDERS),
            "which may be day first or month first. Set read.date_format, such as '%d/%m/%Y' or "
            "'%m/%d/%Y'.",
        )
    order = ("%d", "%m") if day_first else ("%m", "%d")
    parsed = _in_range(parsed.fill_null(_usual(rest, order, spelling.zone)))
    unread = parsed.is_null() & written.is_not_null()
    index = pl.int_range(len(distinct), eager=True)
    position = values.replace_strict(distinct, index, return_dtype=pl.UInt32)
    return parsed.gather(position).alias(values.name), unread.gather(position)


def day_comes_first(written: pl.Series) -> bool | None:
    """Which field the day is, going by the first date with a field above 12."""
    fields = written.str.extract_groups(_TWO_ORDERS).struct.unnest().cast(pl.Int8)
    telling = fields.filter(pl.max_horizontal(pl.all()) > 12)
    return bool(telling.item(0, 0) > 12) if telling.height else None


def in_utc(moments: pl.Series, zone: str | None = None) -> pl.Series:
    """Dates or times as datetimes in UTC. Those with no zone are read in `zone`.

    Where clocks change, a time that occurs twice is the first, and one that is skipped is read
    by the clock before the change.
    """
    kind = moments.dtype
    if isinstance(kind, pl.Datetime) and kind.time_zone:  # it is stored in UTC
        return moments.to_physical().cast(pl.Datetime(kind.time_unit)).cast(MOMENT, strict=False)
    moments = moments.cast(MOMENT, strict=False)
    if not zone:
        return moments
    local, hour_later = (
        each.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        for each in (_in_range(moments), _in_range(moments) + timedelta(hours=1))
    )
    return in_utc(local.fill_null(hour_later)).fill_null(moments)


def in_zone(utc: pl.Series, zone: str) -> pl.Series:
    """Datetimes in UTC as datetimes that carry the zone."""
    return utc.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)


def wall_clock(utc: pl.Series, zone: str | None) -> pl.Series:
    """Datetimes in UTC as the zone's clocks show them."""
    return in_zone(utc, zone).dt.replace_time_zone(None) if zone else utc


def periods_as_dates(values: pl.Series, kind: pl.Extension) -> pl.Series:
    """The start of each of pandas' periods, which it stores as a count of them since 1970."""
    counts, frequency = values.ext.storage(), json.loads(kind.ext_metadata() or "{}").get("freq")
    start, unit = datetime(1970, 1, 1), _PERIODS.get(str(frequency).removesuffix("-DEC"))
    if frequency == "W-SUN":
        start, unit = datetime(1969, 12, 22), "w"
    if unit is None:
        return f"{frequency} " + counts.cast(pl.String)  # still a level, but no date
    starts = pl.lit(start).dt.offset_by(pl.lit(counts).cast(pl.String) + unit)
    return pl.select((starts if unit in "hm" else starts.dt.date()).alias(values.name)).to_series()


def _in_range(moments: pl.Series) -> pl.Series:
    """Null outside the years 1 to 9999, which Python cannot hold."""
    inside = moments.is_between(_FIRST, _LAST)
    return moments if inside.all() else moments.zip_with(inside, moments.clear(len(moments)))


def _parse(written: pl.Series, form: str, zone: str | None) -> pl.Series:
    return in_utc(written.str.to_datetime(form, strict=False, time_unit="us"), zone)


def _as_told(written: pl.Series, form: str | None, zone: str | None) -> pl.Series:
    if form is None:
        return written.clear(len(written)).cast(MOMENT)
    if form == "excel":
        seconds = (pl.lit(written).cast(pl.Float64, strict=False) * 86_400).round()
        seconds = seconds.clip(-1e12, 1e12).cast(int, strict=False)
        moments = pl.lit(_SPREADSHEET_EPOCH) + pl.duration(seconds=seconds)
        return in_utc(pl.select(moments).to_series(), zone)
    try:
        return _parse(written, form, zone)
    except pl.exceptions.PolarsError as error:
        complaint = f"and read.date_format cannot be applied: {str(error).splitlines()[0]}."
        raise BadValue(written, written.is_not_null(), complaint) from None


def _usual(written: pl.Series, order: tuple[str, str], zone: str | None) -> pl.Series:
    plain = (
        written.str.replace(r"([0-9])T([0-9])", "${1} ${2}")
        .str.replace(r"^([0-9]+)\.0$", "${1}")
        .str.replace(r"([0-9])(st|nd|rd|th|\.),? ", "${1} ")
        .str.replace_all(", ", " ", literal=True)
        .str.replace(r" ?(UTC|GMT)$", "Z")
    )
    forms = {shape: [form] for shape, form in _WITHOUT_CLOCK.items()}
    for shape, days in _DAYS.items():
        forms[f"^{shape}( |$)"] = [day.format(*order) + clock for day in days for clock in _CLOCKS]
    digits = plain.set(~plain.str.contains(_UNIX), None).str.replace(".", "", literal=True)
    parsed = digits.str.pad_end(16, "0").str.head(16).cast(pl.Int64).cast(MOMENT)
    for shape, candidates in forms.items():
        pending = plain.set(~plain.str.contains(shape), None)
        for form in candidates:
            if pending.null_count() == len(pending):
                break
            parsed = parsed.fill_null(_parse(pending, form, zone))
            pending = pending.set(parsed.is_not_null(), None)
    return parsed
