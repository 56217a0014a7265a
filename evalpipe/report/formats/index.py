"""The page that lists a folder's reports. It is rebuilt on every run, so it draws no chart."""

from collections.abc import Iterable
from dataclasses import dataclass

from evalpipe import numbers
from evalpipe.report.charts import plots
from evalpipe.report.view import View
from evalpipe.results.document import Document
from evalpipe.results.judgement import Status
from evalpipe.results.record import Record

TREND_LENGTH = 30
_WIDTH, _HEIGHT, _MARGIN = 160, 40, 5


class TrendPoint(Record):
    time: str
    verdict: Status | None
    value: float | None
    low: float | None
    high: float | None


class IndexEntry(Record):
    name: str
    title: str
    time: str
    verdict: Status | None
    positive: str | None
    metric: str | None  # the headline metric's name
    trend: list[TrendPoint]  # oldest first; the last is the latest run


def index_entry(document: Document) -> IndexEntry:
    view = View(document)
    leading = view.headline_estimates()
    # A gate on one level, class or rival would put its verdict beside a figure it did not judge.
    judged = {
        gate.metric
        for gate in document.gates
        if gate.slice is gate.class_ is None and gate.who == view.headline.who
    }
    gated = [e for e in leading if e.metric in judged]
    ranking = [e for e in leading if e.metric == view.task.roles.ranking]
    latest = next(iter(gated + ranking + leading), None)
    trend = []
    if latest:
        past = document.history.trend if document.history else []
        runs = [(run.time, run.verdict, run.estimates) for run in past]
        trend = [
            TrendPoint(time=time, verdict=verdict, value=e.value, low=e.low, high=e.high)
            for time, verdict, estimates in [*runs, (document.run.time, document.verdict, [latest])]
            for e in estimates
            if e.key == latest.key
        ]
    return IndexEntry(
        name=document.name,
        title=document.title,
        time=document.run.time,
        verdict=document.verdict,
        positive=document.dataset.positive,
        metric=view.name(latest.metric) if latest else None,
        trend=trend[-TREND_LENGTH:],
    )


@dataclass(frozen=True)
class Spark:
    """One run's place in a sparkline."""

    x: float
    y: float
    top: float
    bottom: float
    verdict: Status | None
    tip: str


def sparkline(trend: list[TrendPoint]) -> list[Spark]:
    low, high = plots.span([end for run in trend for end in (run.low, run.value, run.high)])

    def height(value: float) -> float:
        return round(_MARGIN + (high - value) / (high - low) * (_HEIGHT - 2 * _MARGIN), 1)

    step = min((_WIDTH - 2 * _MARGIN) / max(len(trend) - 1, 1), 24)
    return [
        Spark(
            x=round(_MARGIN + place * step, 1),
            y=height(run.value),
            top=height(run.value if run.high is None else run.high),
            bottom=height(run.value if run.low is None else run.low),
            verdict=run.verdict,
            tip=f"{numbers.moment(run.time)}: {numbers.estimate(run)}, {run.verdict or 'no gates'}",
        )
        for place, run in enumerate(trend)
        if run.value is not None
    ]


def render_index(entries: Iterable[IndexEntry]) -> str:
    """Reports that need attention come first; within a verdict, the latest run does."""
    from evalpipe.report.templating import Templates

    urgency = {"fail": 0, "inconclusive": 1}
    latest_first = sorted(entries, key=lambda entry: (entry.time, entry.name), reverse=True)
    ordered = sorted(latest_first, key=lambda entry: urgency.get(entry.verdict or "", 2))
    return Templates().page("index.html", entries=ordered, sparkline=sparkline)
