"""Metrics over time: by period within this run, and from run to run."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from itertools import pairwise

from evalpipe import numbers
from evalpipe.numbers import listed
from evalpipe.report.cells import difference_cell, figure_cell, number_cell
from evalpipe.report.charts import plots
from evalpipe.report.charts.axes import upright_axis
from evalpipe.report.charts.plots import Axis, Line, LinePlot, Point, Style
from evalpipe.report.parts import (
    Cell,
    Figure,
    Figures,
    Folded,
    Paragraph,
    Part,
    Row,
    Section,
    Table,
    folded_after,
)
from evalpipe.report.text import capitalised, joined
from evalpipe.report.view import View
from evalpipe.results.figures import Estimate
from evalpipe.results.judgement import History, PastRun
from evalpipe.results.lookup import look_in, of
from evalpipe.results.record import Keyed
from evalpipe.verdict.history.causes import in_words

Moment = tuple[float, str]  # a place on the axis, and its name
Series = tuple[str, Style, Sequence[Estimate | None]]
Finder = Callable[[str, Keyed], Estimate | None]  # a metric's estimate at one moment
_MOST_MARKERS = 40
_FAR_FEWER = 0.75  # times the previous run's rows


def _figure(
    name: str, title: str, x: Axis, moments: Sequence[Moment], series: Sequence[Series]
) -> Figure:
    lines, points = [], []
    areas: list[Line] = []
    for label, style, estimates in series:
        known = [
            (place, when, estimate, estimate.value)
            for (place, when), estimate in zip(moments, estimates, strict=True)
            if estimate and estimate.value is not None
        ]
        xs = [place for place, *_ in known]
        lines.append(Line(label, style, [(place, value) for place, _, _, value in known]))
        lows, highs = [e.low for _, _, e, _ in known], [e.high for _, _, e, _ in known]
        if not areas:
            areas.append(plots.band(style, plots.trace(xs, highs), plots.trace(xs, lows)))
        points += [
            Point(
                place,
                value,
                f"{label}, {when}: {numbers.estimate(estimate)}",
                style if len(known) <= _MOST_MARKERS else None,
            )
            for place, when, estimate, value in known[:: len(known) // 120 + 1]
        ]
    y = upright_axis(title, [y for line in [*lines, *areas] for _, y in line.path])
    return Figure(name, title, "", LinePlot(x, y, lines, points, areas, height=220))


def _charts(view: View, figures: Sequence[Figure]) -> Figures:
    legend = view.legend(view.leaders, marker=True)
    return Figures(figures, [*legend, view.shading_of(view.headline)])


def day_moment(day: str) -> Moment:
    """An ISO date's place on an axis of days."""
    return float(date.fromisoformat(day[:10]).toordinal()), day[:10]


def date_axis(title: str, moments: Sequence[Moment], ticks: int) -> Axis:
    """An axis over these moments, with about this many of them named."""
    chosen = moments[len(moments) // (2 * ticks) :: -(-len(moments) // ticks)]
    room = (moments[-1][0] - moments[0][0]) * (0.12 if len(moments) < 2 * ticks else 0.01)
    return Axis(title, (moments[0][0] - room, moments[-1][0] + room), dict(chosen))


def _over_time(
    view: View, name: str, x: Axis, moments: Sequence[Moment], results: Sequence[Finder]
) -> tuple[list[Figure], list[str], list[list[Cell]]]:
    """Charts of the headline metrics, then those metrics and their columns for a table."""

    def along(metric: str, who: Keyed = view.headline) -> list[Estimate | None]:
        return [find(metric, who) for find in results]

    def known(estimates: Sequence[Estimate | None]) -> int:
        return sum(e is not None and e.value is not None for e in estimates)

    metrics = [metric for metric in (*view.leading, *view.measured) if known(along(metric)) > 1]
    ranking = [metric for metric in metrics if metric == view.task.roles.ranking]
    figures, charted = [], list(dict.fromkeys([*metrics[:2], *ranking, *metrics]))[:4]
    for metric in dict.fromkeys([*charted, *(id for id in view.measured if id in metrics)]):
        series = [
            (view.label(who), view.style(who), estimates)
            for who in view.leaders
            if known(estimates := along(metric, who))
        ]
        figures.append(_figure(f"{metric}_by_{name}", view.name(metric), x, moments, series))
    return figures, metrics, [list(map(figure_cell, along(metric))) for metric in metrics]


def periods(view: View) -> Section | None:
    """The leading metrics for each day, week or month of this run's rows."""
    dates = sorted({str(each.level) for each in view.document.dated_periods})
    if len(dates) < 2:
        return None
    unit = view.document.periods[0].slice or "period"
    moments = list(map(day_moment, dates))
    x = date_axis(f"First day of the {unit}" if unit != "day" else "Day", moments, 3)
    lookup = look_in(view.document, view.document.periods)
    by_date = [partial(lookup.get, within=(unit, day)) for day in dates]
    figures, metrics, columns = _over_time(view, "period", x, moments, by_date)
    if not figures:
        return None
    rows: list[Row] = list(zip(dates, *columns, strict=True))
    caption = view.caption(f"Metrics of {view.label(view.headline)} by {unit}")
    table = Table(caption, [capitalised(unit), *map(view.metric_cell, metrics)], rows)
    found = {each.level: each for find in by_date if (each := find(metrics[0]))}
    conclusion = _lasting(view) or _period_conclusion(view, unit, metrics[0], found)
    parts = [_charts(view, figures), Folded(f"Every {unit}", [table])]
    return Section("Over time", conclusion, parts)


def _lasting(view: View) -> str:
    """The labels that are not final, the fall that stands, and the latest that has ended."""
    messages = {each.code: each.message for each in reversed(view.document.findings)}
    said = [messages.get("immature-labels", ""), messages.get("metric-shifted", "")]
    ended = sorted(view.document.ended_shifts, key=lambda x: (x.ended, x.before - x.after))
    for fall in ended[-1:]:
        before, after = view.catalogue[fall.metric].side_by_side(fall.before, fall.after)
        since, back = (numbers.moment(str(x), view.document.zone) for x in (fall.since, fall.ended))
        said.append(
            f"A fall has ended: the {view.phrase(fall.metric)} of {fall.model} went from {before} "
            f"to {after} on {since}, and was back on {back}."
        )
    return joined(*said)


def _period_conclusion(
    view: View, unit: str, metric: str, found: dict[str | None, Estimate]
) -> str:
    figure = f"the {view.phrase(metric)} of {view.label(view.headline)}"
    subject = f"Over {numbers.counted(len(found), unit)}, {figure}"
    is_clear = view.document.status_of("metric-shifted") == "clear"
    for each in of(view.headline, view.conclusions.period_ranges):
        if each.metric == metric:
            when = "on" if unit == "day" else f"in the {unit} from"
            lowest, highest = (
                f"{view.spoken_with_interval(found[day])} {when} {day}"
                for day in (each.lowest, each.highest)
            )
            return joined(
                f"{subject} ranged from {lowest} to {highest}.",
                "There is no sign of a lasting fall." if is_clear else "",
            )
    return f"{subject} varied no more than chance could explain."


def _trend(view: View, past: Sequence[PastRun]) -> list[Part]:
    document = view.document
    run, verdict = document.run, document.verdict
    now = PastRun(id=run.id, time=run.time, date=document.data_date, verdict=verdict, estimates=[])
    runs = [*past, now]
    moments = [
        (float(at - len(past)), numbers.moment(run.date or run.time, run.date and document.zone))
        for at, run in enumerate(runs)
    ]
    ticks = {-float(ago): str(ago or "this run") for ago in range(0, len(runs), len(runs) // 6 + 1)}
    x = Axis("Runs ago", (-len(past) * 1.03, len(past) * 0.05), ticks)
    if all(run.date for run in runs):
        x = date_axis("Date of the data", [(place, when[:10]) for place, when in moments], 3)
    by_run = [*(look_in(document, run.estimates).get for run in past), view.get]
    figures, metrics, columns = _over_time(view, "run", x, moments, by_run)
    if not figures:
        return []
    rows: list[Row] = [
        [
            Cell(when, run=None if run is now else run.id),
            Cell(capitalised(run.verdict or "–"), status=run.verdict),
            *cells,
        ]
        for (_, when), run, *cells in zip(moments, runs, *columns, strict=True)
    ]
    caption = view.caption(f"Every comparable run of {view.label(view.headline)}, latest first")
    table = Table(caption, ["Run", "Verdict", *map(view.metric_cell, metrics)], rows[::-1])
    listing = Folded("Every run", [table])
    # Repeats of one run would draw nothing but level lines.
    level = all(
        len({y for _, y in line.path}) == 1
        for figure in figures
        if isinstance(figure.plot, LinePlot)
        for line in figure.plot.lines
    )
    cutoffs = [
        (when, e.cutoff)
        for (_, when), find in zip(moments, by_run, strict=True)
        if (e := find("recall", view.headline))
    ]
    edits = [
        f"from {numbers.cutoff(was)} to {numbers.cutoff(now)} on {when}"
        for (_, was), (when, now) in pairwise(cutoffs)
        if was is not None and now is not None and was != now
    ]
    marks = []
    if edits and view.threshold and view.threshold.kind == "fixed":
        marks.append(Paragraph(f"The cutoff was changed {listed(edits[-3:])}.", aside=True))
    return [listing] if level else [_charts(view, figures), *marks, listing]


def _moves(view: View, history: History) -> list[Part]:
    rows: list[Row] = []
    several = len({move.who for move in history.moves}) > 1
    for move in sorted(history.moves, key=lambda move: not move.beyond_noise):
        digits = numbers.digits_for(move.low, move.high)
        sides = [number_cell(value, digits) for value in (move.before, move.after)]
        beyond = "By prevalence" if move.by_prevalence else Cell("Yes", status="warning")
        name = view.metric_cell(move.metric, view.label(move) if several else "")
        rows.append([name, *sides, difference_cell(move), beyond if move.beyond_noise else "No"])
    strict = (
        "“Beyond chance” is stricter than the interval: it allows for all the metrics compared."
    )
    whose = listed(list(dict.fromkeys(map(view.label, history.moves))))
    caption = view.caption(joined(whose, "against the previous run"), strict)
    table = Table(caption, ["Metric", "Before", "Now", "Change", "Beyond chance"], rows)
    return folded_after(table, 8)


def _history_conclusion(view: View, history: History) -> str:
    if history.previous is None:
        return "No earlier run could be compared with this one."
    shifted = [view.phrase(m.metric) for m in history.moves if m.beyond_noise and m.by_prevalence]
    causes = list(map(in_words, sorted(history.splits, key=lambda each: not each.rate_moved)[:1]))
    if shifted:
        shares = " to ".join(numbers.percent(share, 1) for share in history.prevalence or ())
        why = f"Prevalence went from {shares}" if shares else "The mix of classes changed"
        causes.append(
            f"{why}, which accounts for a move in {listed(list(dict.fromkeys(shifted)))}."
        )
    return joined(_lasting(view), _since_previous(view, history), *causes, _lost_rows(history))


def _lost_rows(history: History) -> str:
    """Says if far fewer rows were evaluated than before, which steady figures would not show."""
    for change in history.changes:
        if (change.kind, change.what) == ("data", "rows"):
            before, now = int(change.before or 0), int(change.after or 0)
            if now <= _FAR_FEWER * before:
                return f"This run has only {now:,} rows, where the previous one had {before:,}."
    return ""


def _since_previous(view: View, history: History) -> str:
    moved: dict[tuple[str, str], list[str]] = {}
    for move in history.moves:
        if move.beyond_noise and not move.by_prevalence:
            direction = "rose" if move.difference > 0 else "fell"
            moved.setdefault((view.label(move), direction), []).append(view.phrase(move.metric))
    if moved:
        clauses = [f"{listed(names, 6)} {how} for {who}" for (who, how), names in moved.items()]
        others = ", among other moves" if clauses[2:] else ""
        moves = ", and ".join(clauses[:2])
        return f"Since the previous run, {moves}, by more than chance would explain{others}."
    if not history.moves:
        return "The previous run has no metric in common with this one."
    steady = dict.fromkeys(view.phrase(m.metric) for m in history.moves if not m.beyond_noise)
    change = "no change" if history.is_repeat else "no change beyond chance"
    compared = list(dict.fromkeys(x.model for x in view.candidates if of(x, history.moves)))
    whose = f", for {listed(compared, conjunction='or')}" if view.whose else ""
    return f"Since the previous run there is {change} in {listed(list(steady), 12, 'or')}{whose}."


def history(view: View) -> Section | None:
    """The trend over earlier runs, and what has changed since the previous one."""
    past = view.document.history
    if past is None or not (past.trend or past.previous or past.notes):
        return None
    parts: list[Part] = [Paragraph(note) for note in past.notes]
    parts += _trend(view, past.trend) if past.trend else []
    parts += [] if past.is_repeat else _moves(view, past)
    if past.drift and not past.is_repeat:
        drifts = [f"{numbers.number(drift.psi, 2)} for {view.label(drift)}" for drift in past.drift]
        text = (
            "The population stability index (PSI), which measures how far the scores have "
            f"shifted, is {listed(drifts, 8)}. "
            "Under 0.1 is usually read as stable, and over 0.25 as a large shift."
        )
        parts.append(Paragraph(text))
    rows: list[Row] = [
        [f"{capitalised(c.kind)}: {c.what}", *(Cell(x or "–", "code") for x in (c.before, c.after))]
        for c in past.changes
    ]
    if rows:
        table = Table("What changed since the previous run", ["What", "Before", "Now"], rows)
        parts += folded_after(table, 8)
    elif past.previous:
        parts.append(Paragraph("The config, the data and the library versions are unchanged."))
    return Section("History", _history_conclusion(view, past), parts)
