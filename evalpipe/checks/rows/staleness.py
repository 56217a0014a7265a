"""Whether the rows have stopped arriving."""

from collections.abc import Iterator

from evalpipe import numbers
from evalpipe.checks.check import Check, Code, Need, Result
from evalpipe.config.schema import Config
from evalpipe.data.tables import Dataset
from evalpipe.data.windows import Arrivals
from evalpipe.results.judgement import Finding

STALE_DATA = Code("stale-data", "rows that have stopped arriving")


def stale_data(arrivals: Arrivals) -> Finding:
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
            f"{today.date()}. That is longer than this data usually rests."
        )
    return STALE_DATA.raised(
        severity="critical",
        message=message,
        advice="Find out why the rows stopped. If this is a study of old data, set `as_of` to the "
        "date that it is about.",
    )


def _run(given: tuple[Config, Dataset]) -> Iterator[Result]:
    arrivals = given[1].arrivals
    yield stale_data(arrivals) if arrivals and arrivals.is_overdue else STALE_DATA.clear()


_WINDOW = Need[tuple[Config, Dataset]](
    "window", lambda given: given[1].arrivals, "The config has no `dataset.window`."
)
CHECK = Check("stale data", _run, [_WINDOW], [STALE_DATA])
