"""A report's runs: which is the latest, which form a run's series, and which is its baseline.

The order follows the data's dates, so that a retry or a backfill finds its place.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice, pairwise
from typing import NamedTuple

from evalpipe.results.document import Document, data_date, is_ahead
from evalpipe.results.judgement import UnfinishedRun
from evalpipe.verdict.history.baseline import can_be_baseline, has_window, shares_rows
from evalpipe.verdict.history.identity import (
    gates_on_previous,
    overrides,
    population,
    retry_key,
    rows_key,
    why_not_comparable,
)

ReadWhole = Callable[[Document], Document | None]

_MOST_DAYS_AHEAD = 31  # a job may be dated by the end of its month


class Series(NamedTuple):
    """The runs that one run is compared with, latest first."""

    earlier: list[Document]  # without those that were retried
    points: list[Document]  # the first few, without those whose rows a later run has too
    remarks: list[str]  # why other runs were left out


class Timeline:
    """One report's runs, in the order in which they were made.

    They may be outlines, which `read_whole` completes or finds damaged. `notes` tell of damaged
    runs, and `read_whole` may add to them.
    """

    def __init__(
        self,
        runs: Iterable[Document] = (),
        read_whole: ReadWhole = lambda run: run,
        notes: list[str] | None = None,
    ) -> None:
        self.runs = list(runs)
        self._turns = {run.run.id: turn for turn, run in enumerate(self.runs)}
        self.read_whole, self.notes = read_whole, [] if notes is None else notes
        self._places, self._strays = _places(self.runs)

    def with_run(self, run: Document) -> "Timeline":
        """This timeline with a run that is whole. If that is new, it is the last to be made."""

        def read_whole(each: Document) -> Document | None:
            return run if each is run else self.read_whole(each)

        runs = {each.run.id: each for each in (*self.runs, run)}
        return Timeline(runs.values(), read_whole, self.notes)

    @property
    def latest(self) -> Document | None:
        """The run that the report's page shows: the last that is not out of turn."""
        current = (run for run in reversed(self.runs) if not self._is_out_of_turn(run))
        return next(filter(None, map(self.read_whole, current)), None)

    def standing(self, attempts: Iterable[UnfinishedRun]) -> UnfinishedRun | None:
        """Of the runs that gave no results, oldest first, the one that is the latest state."""
        found = None
        for attempt in filter(self._stands, attempts):
            if not (found and _is_before(data_date(attempt.as_of), data_date(found.as_of))):
                found = attempt
        return found

    def begins_after(self, as_of: str | None) -> bool:
        """Whether any run had rows, and all that did are of later dates than this."""
        places = [self._place(run) for run in self.runs if run.has_rows]
        return bool(places) and all(_is_before(data_date(as_of), each) for each in places)

    def is_beside_schedule(self, run: Document) -> bool:
        """Whether it is an experiment on a day that regular runs, of several days, have reached.

        Keys that were given on an earlier day too, with no regular run since, are the schedule's.
        """
        if not (keys := overrides(run)):
            return False
        before = [x for x in self.runs[: self._turns[run.run.id]] if x.run.id not in self._strays]
        regular = [x for x in before if not keys <= overrides(x)]
        if len({self._place(x)[:10] for x in regular if x.has_rows}) < 2:
            return False
        since = [x for x in before if self._turns[x.run.id] > self._turns[regular[-1].run.id]]
        is_new = all(x.run.time[:10] == run.run.time[:10] for x in since)
        return is_new and self._place(run)[:10] <= max(map(self._place, regular))[:10]

    def series(self, current: Document, most_points: int) -> Series:
        """The earlier runs of the same population and purpose as one of this timeline's."""
        earlier, left_out, is_stray = [], Counter[str](), current.run.id in self._strays
        own = population(current)
        for run in _not_retried([current, *self._by_date()])[1:]:
            is_later = _is_before(self._place(current), self._place(run))
            if is_later or not run.has_rows or (run.run.id in self._strays and not is_stray):
                continue
            if population(run) == own:
                earlier.append(run)
            else:
                left_out[str(why_not_comparable(run, current))] += 1
        keys = overrides(current)
        regular = _since_begun(earlier, lambda run: overrides(run) <= keys)
        left_out["other keys were given with --set"] = len(earlier) - len(regular)
        remarks = [
            f"{'1 earlier run is' if count == 1 else f'{count:,} earlier runs are'} not compared: "
            f"{reason}."
            for reason, count in (+left_out).items()
        ]
        points = islice(_unique([current, *regular], rows_key), 1, most_points + 1)
        return Series(regular, list(points), remarks)

    def baseline(self, current: Document, earlier: Sequence[Document]) -> Document | None:
        """The latest run of the series that is fit for the gates on `previous`, if there are any.

        A run that was not held to those gates cannot take over from one that was.
        """
        if not (gates := gates_on_previous(current)):
            return None
        judged = _since_begun(earlier, lambda run: gates <= gates_on_previous(run))
        fit = list(filter(can_be_baseline, judged))
        apart = [run for run in fit if not shares_rows(run, current)]
        wholes = map(self.read_whole, [*apart, *reversed(fit)])
        return next((run for run in wholes if run and can_be_baseline(run)), None)

    def counted(self) -> list[Document]:
        """Every run that was not retried, latest first."""
        return _not_retried(self._by_date())

    def kept(self, dates: int) -> set[str]:
        """The ids of the runs of the latest dates, and of the baselines that are still in use.

        A run with no date counts as a date, and one with no rows does not, so that an outage erases
        nothing. The latest run always stays.
        """
        runs = [run for run in self.counted() if run.has_rows]
        latest_dates = list(dict.fromkeys(run.data_date or run.run.id for run in runs))[:dates]
        kept = [run for run in runs if (run.data_date or run.run.id) in latest_dates]
        kept += filter(None, [self.latest])
        ids = {run.run.id for run in kept}
        heads = _unique(
            runs,
            lambda run: (*population(run).values(), overrides(run), gates_on_previous(run)),
        )
        for run in filter(None, map(self.read_whole, heads)):
            baseline = run.history and run.history.baseline
            if baseline and (has_window(run) or not can_be_baseline(run)):
                ids.add(baseline.id)
        return ids

    def _stands(self, attempt: UnfinishedRun) -> bool:
        """Whether it was no backfill and no stray, and no run has since taken its place."""
        date = data_date(attempt.as_of)
        for run in self.runs:
            if run.run.id > attempt.id:
                if not (self._is_out_of_turn(run) or _is_before(data_date(run.run.as_of), date)):
                    return False
            elif run.run.id not in self._strays and _is_before(date, self._place(run)):
                return False
        return not is_ahead(date, attempt.time, _MOST_DAYS_AHEAD)

    def _place(self, run: Document) -> str:
        return self._places[run.run.id]

    def _by_date(self) -> list[Document]:
        """Latest first, and strays last."""
        return sorted(
            self.runs,
            key=lambda run: (
                run.run.id not in self._strays,
                self._place(run),
                self._turns[run.run.id],
            ),
            reverse=True,
        )

    def _is_out_of_turn(self, run: Document) -> bool:
        """A stray, an experiment beside a schedule, or a backfill.

        Older rows are no backfill if the config now asks for others.
        """

        def asked(each: Document) -> object:
            return population(each), each.config["dataset"].get("window")

        if run.run.id in self._strays or self.is_beside_schedule(run):
            return True
        return any(
            _is_before(self._place(run), self._place(other))
            and other.run.id not in self._strays
            and (run.run.as_of or asked(other) == asked(run))
            for other in self.runs[: self._turns[run.run.id]]
        )


def _places(runs: Sequence[Document]) -> tuple[dict[str, str], set[str]]:
    """The date that orders each run, and the strays, which leap far ahead of the clock.

    A run with no date, or with one that is yet to come, stands beside the latest before it.
    """
    places, strays, days = dict[str, str](), set[str](), set[str]()
    latest, horizon, is_dated = "", "", False
    for run in runs:
        id, date, time = run.run.id, run.data_date, run.run.time
        if places and is_ahead(date, max(time, horizon), _MOST_DAYS_AHEAD):
            strays.add(id)
            places[id] = str(date)
            continue
        horizon = max(horizon, date or "")
        days.add(time[:10])
        if date and not is_ahead(date, time):
            places[id], is_dated = date, True
        else:
            # Undated runs on several days are a schedule, and the clock gives their dates.
            places[id] = time[:10] if len(days) > 1 and not is_dated else latest
        latest = max(latest, places[id])
    return places, strays


def _is_before(date: str | None, other: str | None) -> bool:
    """Whether both are known and the first is earlier. A bare date covers its whole day."""
    return bool(date and other and date[: len(other)] < other[: len(date)])


def _unique(runs: Iterable[Document], key: Callable[[Document], object]) -> Iterator[Document]:
    """The first run with each key."""
    seen = set()
    for run in runs:
        if (own := key(run)) not in seen:
            seen.add(own)
            yield run


def _not_retried(runs: Sequence[Document]) -> list[Document]:
    """Of runs that are latest first. The key is slow, and only runs of one date can share it."""
    dates = Counter(run.data_date for run in runs)
    return list(_unique(runs, lambda x: retry_key(x) if dates[x.data_date] > 1 else x.run.id))


def _since_begun(
    runs: Sequence[Document], is_regular: Callable[[Document], bool]
) -> list[Document]:
    """Of runs that are latest first: the regular ones, and any from before those began."""
    marks = list(map(is_regular, runs))
    oldest = max((at for at, mark in enumerate(marks) if mark), default=-1)
    return [run for at, run in enumerate(runs) if marks[at] or at > oldest]


def next_run_due(document: Document) -> str | None:
    """One and a half median steps after this run. Runs minutes apart are not a schedule."""
    past = document.history.trend[-7:] if document.history else []
    dates = [*(run.date or run.time for run in past), document.date]
    moments = [datetime.fromisoformat(date).replace(tzinfo=None) for date in dates]
    steps = sorted(later - earlier for earlier, later in pairwise(moments))
    if len(steps) < 2 or (usual := steps[len(steps) // 2]) < timedelta(minutes=30):
        return None
    return (datetime.fromisoformat(document.run.time) + usual * 1.5).isoformat(timespec="seconds")
