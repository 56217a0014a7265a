"""Lasting falls in a metric, over a run's periods or from run to run."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from statistics import fmean
from typing import NamedTuple

import numpy as np

from evalpipe.compare.change_point import Fall, Points, find_falls, weekday_step
from evalpipe.intervals.spread import critical_z
from evalpipe.results.document import Candidate, Document
from evalpipe.results.judgement import History
from evalpipe.results.lookup import Lookup, grouped, look_in, of
from evalpipe.results.monitoring import LastingShift
from evalpipe.results.record import Keyed
from evalpipe.tasks import task_of
from evalpipe.verdict.history.causes import (
    hides_a_change_of_mix,
    is_by_prevalence,
    mix_splits,
    only_level_that_fell,
)
from evalpipe.verdict.history.changes import changes_between
from evalpipe.verdict.history.restating import new_names, overall_figures, restated_run
from evalpipe.verdict.history.timeline import ReadWhole

MOST_POINTS = 120
_FEWEST_POINTS, _WEEK = 3, 7


class Moment(NamedTuple):
    """One point of a series: a run, or a period of one."""

    date: str
    figures: Lookup
    run: Document  # the one that measured it
    is_period: bool = False


def series(current: Document, earlier: Sequence[Document], read_whole: ReadWhole) -> list[Moment]:
    """The points of the series, oldest first: runs if they share no rows, and else periods."""
    runs = [current]
    for run in earlier:
        start, end = runs[-1].dataset.first_time, run.dataset.last_time
        is_disjoint = end < start if start and end else run.run.data_hash != runs[-1].run.data_hash
        if is_disjoint:
            runs.append(run)
    has_few_runs = len(runs) <= len({each.level for each in current.periods})
    if current.dated_periods and (has_few_runs or len(runs) <= len(earlier) / 2):
        return _periods(current, earlier, {run.run.id for run in runs}, read_whole)
    days = [(run.dataset.first_time or run.date)[:10] for run in runs]
    dates = days if len({*days}) == len(days) else [run.date for run in runs]
    own = zip(dates, runs, strict=True)
    return [Moment(day, overall_figures(run, current), run) for day, run in own][::-1]


def _periods(
    current: Document, earlier: Sequence[Document], disjoint: set[str], read_whole: ReadWhole
) -> list[Moment]:
    """Each period as it was last measured by the models and cutoffs that were in use at the time.

    A new cutoff restates a whole rolling window, and that must not hide the fall that it caused.
    """
    moments = _own_periods(current, current)
    for later, run in zip([current, *earlier], earlier, strict=False):
        is_replaced = _scoring(run) != _scoring(later)
        if (is_replaced or run.run.id in disjoint) and (whole := read_whole(run)):
            newest = max(moments, default="")
            for day, moment in _own_periods(whole, current).items():
                if day not in moments or (is_replaced and day < newest):
                    moments[day] = moment
        if len(moments) >= MOST_POINTS and run.run.id in disjoint:
            break
    return [moments[day] for day in sorted(moments)]


def _own_periods(run: Document, current: Document) -> dict[str, Moment]:
    unit = current.periods[0].slice
    dated = [each for each in run.dated_periods if each.slice == unit]
    restated = restated_run(run, dated, current).estimates
    whole = {"slice": None, "level": None}
    return {
        day: Moment(day, look_in(current, [x.model_copy(update=whole) for x in own]), run, True)
        for day, own in grouped(restated, lambda each: str(each.level)).items()
    }


def _scoring(run: Document) -> list[object]:
    """All that turns a row into an answer."""
    models = [each.description for each in run.candidates]
    return [*models, *map(run.config.get, ("thresholds", "costs"))]


def points_of(
    moments: Sequence[Moment], metric: str, who: Keyed, confidence: float
) -> tuple[list[Moment], Points]:
    """The moments at which a metric has an interval, and its figures there."""
    known = [(each, at) for each in moments if (at := each.figures.interval(metric, who))]
    values, low, high = np.array([at for _, at in known[-MOST_POINTS:]]).reshape(-1, 3).T
    kept = [each for each, _ in known[-MOST_POINTS:]]
    errors = np.maximum(high - values, values - low) / critical_z(confidence)
    days = np.array([date.fromisoformat(each.date[:10]).toordinal() for each in kept])
    return kept, Points(values, errors, days)


def usual_step(moments: Sequence[Moment], metric: str, who: Keyed) -> float:
    """The move since the previous run that the two runs' weekdays alone would give."""
    if len(moments) <= _WEEK or moments[-1].is_period:
        return 0
    kept, points = points_of(moments, metric, who, moments[-1].run.confidence)
    return weekday_step(points) if len(kept) > _WEEK else 0


def standing_shifts(
    current: Document, newest: Moment, previous: Document, history: History
) -> list[LastingShift]:
    """The previous run's falls, and those that a new model or cutoff has caused since."""
    today = (current.dataset.last_time or newest.date)[:10] if newest.is_period else newest.date
    renamed, leaders = new_names(previous, current), look_in(current, []).leaders
    carried = [
        each.model_copy(update={"model": renamed.get(each.model, each.model)})
        for each in previous.shifts
    ]
    if _scoring(previous) == _scoring(current):
        return carried
    caused = [
        LastingShift(
            **move.model_dump(include={"model", "metric", "before", "after"}),
            since=today,
            before_until=(previous.dataset.last_time or previous.date)[:10],
            changes=_changes(previous, current),
        )
        for who in leaders
        for move in of(who, history.moves)
        if move.beyond_noise and move.difference < 0 and not move.by_prevalence
    ]
    return [*caused, *carried]


def find_shifts(
    current: Document,
    moments: Sequence[Moment],
    standing: Sequence[LastingShift],
    read_whole: ReadWhole,
    immature_from: str | None = None,
) -> dict[str, list[LastingShift]]:
    """The falls in the main metrics, ended or not, for each model that could be tested.

    `standing` may have begun before the series does. From `immature_from` on, positives are still
    to be confirmed, which leaves only recall unbiased.
    """
    lookup, roles = look_in(current), task_of(current.dataset).roles
    earlier = {(each.model, each.metric): each for each in standing}
    mature = moments
    if immature_from:
        mature = [each for each in moments if each.run is current and each.date < immature_from]
    found: dict[str, list[LastingShift]] = {}
    for who in lookup.leaders if current.has_labels and moments else ():
        main = lookup.threshold_of(who)
        is_chosen_anew = main and main.is_chosen and not moments[0].is_period
        for metric in roles.watched_if_cutoff_moves if is_chosen_anew else roles.watched:
            own = moments if metric == "recall" else mature
            kept, points = points_of(own, metric, who, current.confidence)
            old = earlier.get((who.model, metric))
            if old and immature_from and own is mature and not old.changes:
                old = None  # it may have been the labels, before there were periods enough to tell
            if len(kept) >= (1 if old else _FEWEST_POINTS):
                shifts = _shifts(who, metric, kept, points, old, read_whole)
                found.setdefault(who.model, []).extend(shifts)
    return {model: _without_reversals(shifts, moments) for model, shifts in found.items()}


def _without_reversals(shifts: list[LastingShift], moments: Sequence[Moment]) -> list[LastingShift]:
    """The falls, without any that is only a metric going back when a config edit is undone."""
    runs = {each.date: each.run for each in moments}
    undone = {
        each.ended
        for each in shifts
        if each.changes and each.ended in runs and each.before_until in runs
        if _scoring(runs[each.ended]) == _scoring(runs[each.before_until])
    }
    return [each for each in shifts if each.since not in undone or not each.changes]


def _shifts(
    who: Candidate,
    metric: str,
    moments: list[Moment],
    points: Points,
    old: LastingShift | None,
    read_whole: ReadWhole,
) -> Iterator[LastingShift]:
    dates, known = [each.date for each in moments], None
    if old:
        known = Fall(min(bisect_left(dates, old.since), len(dates) - 1), old.before, old.after)
    for fall in find_falls(points, known):
        shift = old
        if not shift or shift.before != fall.before:
            shift = _explained(who, metric, moments, fall, read_whole)
        ended = dates[fall.end] if fall.end else None
        yield shift.model_copy(update={"after": fall.after, "ended": ended})


def _changes(earlier: Document, later: Document) -> list[str]:
    return [
        f"{each.what}: {each.before or 'not set'} → {each.after or 'not set'}"
        for each in changes_between(earlier, later)
        if each.kind != "data"
    ]


def _explained(
    who: Candidate, metric: str, moments: list[Moment], fall: Fall, read_whole: ReadWhole
) -> LastingShift:
    def mean_over(some: Sequence[Moment]) -> Callable[[str], float | None]:
        def mean(id: str) -> float | None:
            values = [x for each in some if (x := each.figures.value(id, who)) is not None]
            return fmean(values) if values else None

        return mean

    before, after = mean_over(moments[: fall.at]), mean_over(moments[fall.at : fall.end])
    shares = before("prevalence"), after("prevalence")
    last, first = moments[fall.at - 1 : fall.at + 1]
    # Levels are known by run, so they are compared only across a run that ended before the fall.
    was = then = None
    for each in reversed(moments[: fall.at]):
        if not each.is_period or str(each.run.dataset.last_time)[:10] < first.date:
            was, then = read_whole(each.run), read_whole(first.run)
            break
    splits = mix_splits(was, then, who, [metric]) if was and then else iter(())
    # Other edits between the runs that measured two periods may be of any day in between.
    is_dated = not first.is_period or _scoring(last.run) != _scoring(first.run)
    return LastingShift(
        model=who.model,
        metric=metric,
        since=first.date,
        before=fall.before,
        after=fall.after,
        before_until=last.date,
        gradual=fall.is_gradual,
        within=only_level_that_fell(was, then, who, metric) if was and then else None,
        prevalence=shares
        if None not in shares and is_by_prevalence(metric, before, after)
        else None,
        changes=_changes(last.run, first.run) if is_dated and not fall.is_gradual else [],
        splits=list(filter(hides_a_change_of_mix, splits)),
    )
