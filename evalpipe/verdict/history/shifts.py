"""Falls that last, over a run's periods or from run to run. One stays until it ends."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain
from statistics import fmean
from typing import NamedTuple

import numpy as np

from evalpipe.compare.change_point import Fall, has_ended, lasting_fall
from evalpipe.intervals.spread import critical_z
from evalpipe.metrics.arrays import Floats
from evalpipe.results.document import Candidate, Document
from evalpipe.results.figures import Estimate
from evalpipe.results.lookup import Lookup, look_in
from evalpipe.results.monitoring import LastingShift
from evalpipe.tasks import task_of
from evalpipe.verdict.history.causes import (
    hides_a_change_of_mix,
    is_by_prevalence,
    mix_splits,
)
from evalpipe.verdict.history.changes import changes_between
from evalpipe.verdict.history.restating import overall_figures, restated_run
from evalpipe.verdict.history.timeline import ReadWhole

MOST_POINTS = 120
_FEWEST_POINTS, _RECENT_POINTS = 3, 7


class Moment(NamedTuple):
    """One point of a series: a run, or a period of one."""

    date: str
    figures: Lookup
    run: Document | None = None  # if it is a whole run, and not a period


def series(current: Document, earlier: Sequence[Document], read_whole: ReadWhole) -> list[Moment]:
    """Oldest first, and no row twice: runs if they lie apart, and else their periods."""
    runs = [current]
    for run in earlier:
        start, end = runs[-1].dataset.first_time, run.dataset.last_time
        is_disjoint = end < start if start and end else run.run.data_hash != runs[-1].run.data_hash
        if is_disjoint:
            runs.append(run)
    has_few_runs = len(runs) <= len({each.level for each in current.periods})
    if not current.periods or not (has_few_runs or len(runs) <= len(earlier) / 2):
        return [Moment(run.date, overall_figures(run, current), run) for run in reversed(runs)]
    periods: dict[str, list[Estimate]] = {}
    for run in filter(None, chain([current], map(read_whole, runs[1:]))):
        same_unit = [e for e in run.periods if e.slice == current.periods[0].slice]
        own = defaultdict(list)
        for e in restated_run(run, same_unit, current).estimates:
            own[str(e.level)].append(e.model_copy(update={"slice": None, "level": None}))
        periods = own | periods
        if len(periods) >= MOST_POINTS:
            break
    return [Moment(day, look_in(current, periods[day])) for day in sorted(periods)]


def find_shifts(
    current: Document,
    moments: Sequence[Moment],
    standing: Sequence[LastingShift],
    read_whole: ReadWhole,
) -> dict[str, list[LastingShift]]:
    """The lasting falls in the main metrics, for each model that has enough points to be tested.

    `standing` are those of the previous run, which may have begun before the series does.
    """
    lookup, roles = look_in(current), task_of(current.dataset).roles
    z, earlier = critical_z(current.confidence), {(x.model, x.metric): x for x in standing}
    found: dict[str, list[LastingShift]] = {}
    for who in lookup.leaders if current.has_labels else ():
        main = lookup.threshold_of(who)
        is_chosen_anew = main and main.is_chosen and moments[0].run
        for metric in roles.watched_if_cutoff_moves if is_chosen_anew else roles.watched:
            known = [(each, at) for each in moments if (at := each.figures.interval(metric, who))]
            if len(known) < _FEWEST_POINTS:
                continue
            points, own = [each for each, _ in known], found.setdefault(who.model, [])
            values, low, high = np.array([at for _, at in known]).T
            errors = np.maximum(high - values, values - low) / z
            old = earlier.get((who.model, metric))
            if old and (shift := _continued(old, points, values, errors)):
                own.append(shift)
            elif fall := lasting_fall(values, errors):
                own.append(_explained(current, who, metric, points, fall, read_whole))
    return found


def _continued(
    shift: LastingShift, moments: Sequence[Moment], values: Floats, errors: Floats
) -> LastingShift | None:
    """A fall that was found before, at its recent level; None if it has ended."""
    since = np.array([each.date >= shift.since for each in moments])
    values, errors = values[since], errors[since]
    if not since.any() or has_ended(Fall(0, shift.before, shift.after), values, errors):
        return None
    recent = float(np.average(values[-_RECENT_POINTS:], weights=errors[-_RECENT_POINTS:] ** -2))
    after = min(recent, (shift.before + shift.after) / 2)
    return shift.model_copy(update={"after": after}) if recent < shift.before else None


def _explained(
    current: Document,
    who: Candidate,
    metric: str,
    moments: list[Moment],
    fall: Fall,
    read_whole: ReadWhole,
) -> LastingShift:
    def mean_over(some: Sequence[Moment]) -> Callable[[str], float | None]:
        def mean(id: str) -> float | None:
            values = [x for each in some if (x := each.figures.value(id, who)) is not None]
            return fmean(values) if values else None

        return mean

    before, after = mean_over(moments[: fall.at]), mean_over(moments[fall.at :])
    shares = before("prevalence"), after("prevalence")
    was, then = (
        x.run and (x.run if x.run is current else read_whole(x.run))
        for x in moments[fall.at - 1 : fall.at + 1]
    )
    changes = [c for c in changes_between(was, then) if c.kind != "data"] if was and then else []
    return LastingShift(
        model=who.model,
        metric=metric,
        since=moments[fall.at].date,
        before=fall.before,
        after=fall.after,
        before_until=moments[fall.at - 1].date,
        prevalence=shares
        if None not in shares and is_by_prevalence(metric, before, after)
        else None,
        changes=[f"{c.what}: {c.before or 'not set'} → {c.after or 'not set'}" for c in changes],
        splits=list(filter(hides_a_change_of_mix, mix_splits(was, then, who, [metric])))
        if was and then
        else [],
    )
