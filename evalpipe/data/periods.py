"""The days, weeks or months into which `dataset.time` divides the rows."""

from collections.abc import Collection
from datetime import date, timedelta

import polars as pl

from evalpipe.config.schema import Period
from evalpipe.data.slicing import MOST_LEVELS
from evalpipe.data.tables import Slicing
from evalpipe.errors import InputError

# The longest spans that are shown by day and by week.
_BY_DAY, _BY_WEEK = timedelta(days=31), timedelta(weeks=26)


def find_periods(days: Collection[date], chosen: Period | None) -> Slicing | None:
    """None where there would be only one period, or where months would be too many to show."""
    if not days:
        return None
    span = max(days) - min(days)
    period = chosen or ("day" if span < _BY_DAY else "week" if span < _BY_WEEK else "month")
    starts = sorted({_start(day, period) for day in days})
    if chosen and len(starts) > MOST_LEVELS:
        raise InputError(
            f"The rows span {len(starts):,} {period}s; the limit is {MOST_LEVELS:,}. Choose a "
            "longer period, or set a window.",
            ("dataset", "period"),
        )
    if not 1 < len(starts) <= MOST_LEVELS:
        return None
    return Slicing(period, "__period", [start.isoformat() for start in starts])


def period_codes(times: pl.Series, periods: Slicing) -> pl.Series:
    later_starts = pl.Series(periods.levels[1:]).str.to_date().cast(times.dtype)
    return later_starts.search_sorted(times, side="right").cast(pl.UInt16).alias(periods.column)


def _start(day: date, period: Period) -> date:
    if period == "month":
        return day.replace(day=1)
    return day - timedelta(days=day.weekday()) if period == "week" else day
