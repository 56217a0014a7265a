"""The span of time that a run reads, and the rhythm in which rows arrive.

A time with no zone is on the wall clock of `dataset.timezone`, unless it is said to be in UTC.
"""

import re
from calendar import monthrange
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np

from evalpipe.config.dataset import Window
from evalpipe.config.values import on_wall_clock
from evalpipe.errors import InputError, NoRows

_HOUR, _DAY, _WEEK = timedelta(hours=1), timedelta(days=1), timedelta(weeks=1)
_A_MONDAY = datetime(1, 1, 1)
_WEEKS_REMEMBERED = 14


@dataclass(frozen=True)
class Span:
    """Later than `start`, up to and including `end`."""

    start: datetime | None
    end: datetime
    as_of: datetime  # what they were counted back from
    zone: str | None
    is_window: bool = True  # else it only leaves out the rows after the run's date

    def in_utc(self, moment: datetime) -> datetime:
        """One of its moments in UTC, where no hour occurs twice."""
        return _in_utc(moment, self.zone)


def window_span(window: Window, as_of: datetime, zone: str | None) -> Span:
    """The window of a run. It starts where that of a run made `last` earlier ended."""
    end = _before(as_of, window.lag, zone)
    if end is None:
        raise InputError(
            "This reaches before the year 1. Shorten it.", ("dataset", "window", "lag")
        )
    earlier = _before(as_of, window.last, zone) if window.last else None
    return Span(earlier and _before(earlier, window.lag, zone), end, as_of, zone)


def _in_utc(moment: datetime, zone: str | None) -> datetime:
    return on_wall_clock(moment.replace(tzinfo=ZoneInfo(zone)), None) if zone else moment


def _before(moment: datetime, duration: str | None, zone: str | None) -> datetime | None:
    """The moment so long before, or None if that is before the year 1.

    Hours are elapsed time, and the other units follow the calendar. Months back from the last day
    of a month end on the last day of another.
    """
    count = dict.fromkeys(["h", "d", "w", "mo", "q", "y"], 0)
    for number, unit in re.findall(r"(\d+)(\D+)", duration or ""):
        count[unit] += int(number)
    try:
        if months := count["mo"] + 3 * count["q"] + 12 * count["y"]:
            year, month = divmod(moment.year * 12 + moment.month - 1 - months, 12)
            is_last = moment.day == monthrange(moment.year, moment.month)[1]
            day = min(31 if is_last else moment.day, monthrange(year, month + 1)[1])
            moment = moment.replace(year, month + 1, day)
        if days := count["d"] + 7 * count["w"]:
            moment -= days * _DAY
        return on_wall_clock((_in_utc(moment, zone) - count["h"] * _HOUR).replace(tzinfo=UTC), zone)
    except (OverflowError, ValueError):
        return None


@dataclass(frozen=True)
class Arrivals:
    """When the rows that meet `where` are dated, in the window or not, up to the run's date."""

    times: Collection[datetime]  # of each row, or a Counter of the rows by each hour's last time
    today: datetime  # `as_of`, or else the clock
    window: Window
    zone: str | None = None

    @cached_property
    def newest(self) -> datetime | None:
        """The time of the newest row that is no stray.

        Strays are the rows of the last steps, if each has at most a tenth of a quiet step's rows:
        those of the tenth percentile. A mistyped date, once it has come, is then no delivery.
        """
        rows = Counter[int]()
        for time, count in Counter(self.times).items():
            rows[self._step_of(time)] += count
        if not rows:
            return None
        recent = [rows[step] for step in sorted(rows)[-self._steps_remembered :]]
        quiet = np.quantile(recent, 0.1, method="higher")
        return max(time for time in self.times if 10 * rows[self._step_of(time)] > quiet)

    @property
    def strays(self) -> int:
        """The number of rows after the newest."""
        return sum(n for time, n in Counter(self.times).items() if time > (self.newest or time))

    @cached_property
    def _length(self) -> timedelta:
        start = _before(self.today, self.window.last or self.window.lag, None)
        return self.today - (start or datetime.min)

    @cached_property
    def _step(self) -> timedelta:
        return _HOUR if self.window.last and self._length < _DAY else _DAY

    @property
    def _steps_remembered(self) -> int:
        return _WEEKS_REMEMBERED * _WEEK // self._step

    def _step_of(self, time: datetime) -> int:
        return (time - _A_MONDAY) // self._step

    @property
    def is_overdue(self) -> bool:
        """Whether the newest row is older than the rhythm of the earlier ones allows.

        Time runs in steps of a day, or of an hour if the window is shorter than a day. A silence
        is the number of whole steps with no row, less those of the week at which the feed rests.
        With m the median of the recent silences and q their 95th percentile, the present one may
        last (m + 1) + m + 2(q − m): one late delivery, the usual silence, and room for a feed that
        is irregular. Rows of one step show no rhythm, and may be followed by a silence as
        long as the window, or of three steps.
        """
        if not (newest := self.newest):
            return True
        week, now = _WEEK // self._step, self._step_of(self.today)
        steps = np.unique([self._step_of(time) for time in self.times if time <= newest])
        steps = steps[-self._steps_remembered :]
        if len(steps) == 1:
            return bool(now - steps[0] - 1 > max(3, self._length // self._step))
        is_due, marks = _due_in_week(steps, week), np.append(steps, now)
        due_before = marks // week * is_due.sum() + (is_due.cumsum() - is_due)[marks % week]
        *past, present = np.diff(due_before) - 1
        usual, long = np.quantile(past, [0.5, 0.95], method="lower")
        if long > min(past):  # in an irregular feed, the longest of a few silences is no outage
            long = np.quantile(past, 0.95, method="higher")
        return bool(present > 2 * usual + 1 + 2 * (long - usual))


def _due_in_week(steps: np.ndarray, week: int) -> np.ndarray:
    """For each step of the week, whether rows are due. A sparse feed has no weekly pattern."""
    if np.median(np.diff(steps)) > 1:
        return np.ones(week, dtype=bool)
    slots = np.arange(week)
    is_untried = (slots - steps[0]) % week > steps[-1] - steps[0]
    is_weekday = slots < week // 7 * 5
    return np.asarray(np.isin(slots, steps % week) | (is_untried & is_weekday))


class EmptyWindow(NoRows):
    """No row is in the window."""

    arrivals: Arrivals
    span: Span
