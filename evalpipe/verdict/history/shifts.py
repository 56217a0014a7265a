"""Falls that last, over a run's periods or from run to run. One stays until it ends."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from statistics import fmean
from typing import NamedTuple

import numpy as np

from evalpipe import numbers
from evalpipe.compare.change_point import Fall, has_ended, lasting_fall
from evalpipe.intervals.spread import critical_z
from evalpipe.metrics import Catalogue
from evalpipe.results.document import Candidate, Document
from evalpipe.results.figures import Estimate
from evalpipe.results.judgement import Finding
from evalpipe.results.lookup import Lookup, look_in
from evalpipe.results.monitoring import LastingShift
from evalpipe.tasks import task_of
from evalpipe.verdict.history.causes import (
    hides_a_change_of_mix,
    in_words,
    is_by_prevalence,
    mix_splits,
)
from evalpipe.verdict.history.changes import changes_between
from evalpipe.verdict.history.restating import overall_figures, restated_run

MOST_POINTS = 120
_METRICS = Catalogue()
_CHANGES_NAMED = 4

ReadWhole = Callable[[Document], Document | None]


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
) -> Iterator[LastingShift]:
    """Each model's lasting falls in its main metrics.

    `standing` are those of the previous run, which may have begun before the series does.
    """
    lookup, roles = look_in(current), task_of(current.dataset).roles
    z = critical_z(current.confidence)
    for who in lookup.leaders:
        main = lookup.threshold_of(who)
        is_chosen_anew = main and main.is_chosen and moments[0].run
        for metric in roles.watched_if_cutoff_moves if is_chosen_anew else roles.watched:
            known = [(each, at) for each in moments if (at := each.figures.interval(metric, who))]
            if not known:
                continue
            values = np.array([at.value for _, at in known])
            errors = np.array([max(at.high - at.value, at.value - at.low) / z for _, at in known])
            old = [x for x in standing if (x.model, x.metric) == (who.model, metric)]
            since = np.array([bool(old) and each.date >= old[0].since for each, _ in known])
            if since.any() and not has_ended(
                Fall(0, old[0].before, old[0].after), values[since], errors[since]
            ):
                recent = np.average(values[since][-7:], weights=errors[since][-7:] ** -2)
                if recent < old[0].before:
                    yield old[0].model_copy(
                        update={"after": min(float(recent), (old[0].before + old[0].after) / 2)}
                    )
                    continue
            if fall := lasting_fall(values, errors):
                yield _explained(
                    current, who, metric, [each for each, _ in known], fall, read_whole
                )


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


def describe(shifts: Sequence[LastingShift]) -> str:
    """One model's falls. What prevalence explains comes last."""
    first = min(shifts, key=lambda each: (bool(each.prevalence), each.since))
    moves = "; ".join(
        f"{_METRICS[each.metric].name_in_list} from {numbers.number(each.before, 2)} to "
        f"{numbers.number(each.after, 2)}"
        for each in sorted(shifts, key=lambda each: each is not first)[:3]
    )
    said = [f"Since {first.since.replace('T', ' ')[:16]}, {first.model} has stayed lower: {moves}."]
    if first.prevalence:
        was, now = (numbers.percent(share, 1) for share in first.prevalence)
        said.append(f"Prevalence went from {was} to {now}, which explains it.")
    said += map(in_words, first.splits[:1])
    if first.changes:
        more = "; and more" if len(first.changes) > _CHANGES_NAMED else ""
        said.append(f"Changed that day: {'; '.join(first.changes[:_CHANGES_NAMED])}{more}.")
    return " ".join(said)


def shift_findings(shifts: Sequence[LastingShift]) -> Iterator[Finding]:
    for model in dict.fromkeys(each.model for each in shifts):
        own = [each for each in shifts if each.model == model]
        yield Finding(
            code="metric-shifted",
            severity="info" if all(each.prevalence for each in own) else "warning",
            model=model,
            message=describe(own),
            advice="Look at what changed on that date in the model, the feed or the labelling. "
            "This "
            "stays until the figure is back.",
        )
