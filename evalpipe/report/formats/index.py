"""The page that lists a folder's reports. It is rebuilt on every run, so it draws no chart."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from evalpipe import numbers
from evalpipe.report.charts import plots
from evalpipe.report.formats import summary
from evalpipe.report.view import View
from evalpipe.results.document import Document
from evalpipe.results.judgement import Status
from evalpipe.results.record import Record

TREND_LENGTH = 30
_FALLS = ("metric-shifted", "metric-changed", "expected-drop")
_WIDTH, _HEIGHT, _MARGIN = 160, 40, 5


class TrendPoint(Record):
    time: str  # the data's date, if it has one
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
    date: str | None = None  # the data's
    page: str | None = None  # where its page is, if not under its name; empty if it has none
    whose: str | None = None  # the model that the metric is of, if there are several
    shortfall: str | None = None  # the worst gate that did not pass, with its figure
    critical: str | None = None
    fall: str | None = None
    error: str | None = None  # why the last try gave no report
    due: str | None = None  # when it will have missed a run, going by how often it has run

    def marks(self, now: str) -> list[tuple[str, str, str]]:
        """What needs a look, the worst first: a style, a word, and the detail."""
        is_overdue = self.due is not None and self.due < now and not self.error
        marks = [
            ("fail", "Fail", self.verdict == "fail" and (self.shortfall or " ")),
            ("broken", "Could not run", self.error),
            ("critical", "Critical", self.critical),
            ("fallen", "Fallen", self.fall),
            (
                "inconclusive",
                "Inconclusive",
                self.verdict == "inconclusive" and (self.shortfall or " "),
            ),
            (
                "overdue",
                "Overdue",
                is_overdue and f"Its last run was on {numbers.moment(self.time)}.",
            ),
        ]
        return [(style, word, detail) for style, word, detail in marks if detail]


_URGENCY = ("fail", "broken", "critical", "fallen", "inconclusive", "overdue")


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
        runs = [(run.date or run.time, run.verdict, run.estimates) for run in past]
        trend = [
            TrendPoint(time=time, verdict=verdict, value=e.value, low=e.low, high=e.high)
            for time, verdict, estimates in [
                *runs,
                (document.data_date or document.run.time, document.verdict, [latest]),
            ]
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
        date=document.data_date,
        whose=view.label(view.headline) if view.candidates[1:] else None,
        shortfall=_shortfall(document),
        critical=next((f.message for f in document.findings if f.severity == "critical"), None),
        fall=next(
            (f.message for f in document.findings if f.code in _FALLS and f.severity != "info"),
            None,
        ),
        due=_due(document),
    )


def _shortfall(document: Document) -> str | None:
    for gate in summary.worst_first(document.gates)[:1]:
        if gate.status == document.verdict != "pass":
            return (
                f"{gate.requirement}, for {summary.gate_scope(gate)}: {summary.gate_figure(gate)}"
            )
    return summary.failed_findings(document) or None


def _due(document: Document) -> str | None:
    """One and a half of its usual steps from now. Runs minutes apart are not a schedule."""
    past = document.history.trend[-7:] if document.history else []
    dates = [*(run.date or run.time for run in past), document.date]
    moments = [datetime.fromisoformat(date).replace(tzinfo=None) for date in dates]
    steps = sorted(later - earlier for earlier, later in pairwise(moments))
    if len(steps) < 2 or (usual := steps[len(steps) // 2]) < timedelta(minutes=30):
        return None
    return (datetime.fromisoformat(document.run.time) + usual * 1.5).isoformat(timespec="seconds")


def backfilled(latest: IndexEntry, earlier: IndexEntry, page: str) -> IndexEntry:
    """The latest run's entry, with an earlier date's point in its trend."""
    added = earlier.trend[-1:] if earlier.metric == latest.metric else []
    points = {point.time: point for point in (*latest.trend, *added)}
    trend = [points[time] for time in sorted(points)][-TREND_LENGTH:]
    return latest.model_copy(update={"trend": trend, "page": page})


def failed_entry(name: str, error: str, last: IndexEntry | None) -> IndexEntry:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    blank = dict.fromkeys(["verdict", "positive", "metric"])
    last = last or IndexEntry(name=name, title=name, time=now, trend=[], page="", **blank)
    return last.model_copy(update={"error": error.partition("\n")[0][:300]})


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
    """The worst first; among equals, the latest run."""
    from evalpipe.report.templating import Templates

    now = datetime.now(UTC).isoformat(timespec="seconds")

    def urgency(entry: IndexEntry) -> int:
        return min((_URGENCY.index(mark[0]) for mark in entry.marks(now)), default=len(_URGENCY))

    latest_first = sorted(entries, key=lambda entry: (entry.time, entry.name), reverse=True)
    ordered = sorted(latest_first, key=urgency)
    return Templates().page(
        "index.html",
        entries=ordered,
        sparkline=sparkline,
        now=now,
        marks_of=lambda entry: entry.marks(now),
    )
