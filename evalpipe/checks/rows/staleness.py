"""Whether the rows have stopped arriving."""

from collections.abc import Iterator
from datetime import datetime

from evalpipe import numbers
from evalpipe.checks.check import Check, Code, Need, Result
from evalpipe.config.schema import Config
from evalpipe.data.tables import Dataset
from evalpipe.data.windows import Arrivals, Span
from evalpipe.results.judgement import Finding

STALE_DATA = Code("stale-data", "rows that have stopped arriving")
EMPTY_WINDOW = Code("empty-window", "a window with no rows")


def _stale_data(arrivals: Arrivals) -> Finding:
    """The finding for rows that are overdue."""
    newest, today = arrivals.newest, arrivals.today
    message = f"No row is dated on or before the run's date, {today.date()}."
    if newest:
        hours = int((today - newest).total_seconds() // 3600)
        since, age = str(newest.date()), numbers.counted((today.date() - newest.date()).days, "day")
        if hours < 48:
            since = numbers.moment(newest.isoformat(), arrivals.zone)
            age = numbers.counted(hours, "hour")
        message = (
            f"No row has arrived since {since}, which is {age} before the run's date, "
            f"{today.date()}. That is longer than the usual gap between rows."
        )
    if arrivals.strays:
        message += f" That passes over {numbers.counted(arrivals.strays, 'later row')}, as strays."
    return STALE_DATA.raised(
        severity="critical",
        message=message,
        advice="Find out why the rows stopped. If this is a study of old data, set `as_of` to the "
        "date that it is about.",
    )


def why_empty(arrivals: Arrivals, span: Span) -> Finding | None:
    """The finding for an empty window. None if it ends before the first row, which is a mistake."""
    if arrivals.is_overdue:
        return _stale_data(arrivals)
    if span.end < min(arrivals.times):
        return None
    start, end, newest = (
        numbers.moment(each.isoformat().removesuffix("T00:00:00"), arrivals.zone)
        for each in (span.start or datetime.min, span.end, arrivals.newest or datetime.min)
    )
    return EMPTY_WINDOW.raised(
        severity="warning",
        message=f"No row is dated after {start} and up to {end}, so nothing was measured. The feed "
        f"is not overdue: its newest row is of {newest}.",
        advice="If the feed rests on such days, lengthen `dataset.window.last` or skip them in the "
        "schedule. If the rows come after the job has run, set `dataset.window.lag`.",
    )


def _run(given: tuple[Config, Dataset]) -> Iterator[Result]:
    arrivals = given[1].arrivals
    yield _stale_data(arrivals) if arrivals and arrivals.is_overdue else STALE_DATA.clear()
    yield EMPTY_WINDOW.clear()


_WINDOW = Need[tuple[Config, Dataset]](
    "window", lambda given: given[1].arrivals, "The config has no `dataset.window`."
)
CHECK = Check("stale data", _run, [_WINDOW], [STALE_DATA, EMPTY_WINDOW])
