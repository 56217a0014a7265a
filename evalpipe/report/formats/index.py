"""The page that lists a folder's reports. It is rebuilt on every run, so it draws no chart."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from evalpipe import numbers
from evalpipe.report.charts import plots
from evalpipe.report.formats import summary
from evalpipe.report.view import View
from evalpipe.results.document import Document
from evalpipe.results.judgement import Status
from evalpipe.results.record import Record
from evalpipe.verdict.history.timeline import next_run_due

TREND_LENGTH = 30
_FALLS = ("metric-shifted", "metric-changed", "expected-drop")
_MARKS = {
    "fail": "Fail",
    "broken": "Could not run",
    "critical": "Critical",
    "fallen": "Fallen",
    "inconclusive": "Inconclusive",
    "overdue": "Overdue",
    "waived": "Waived",
}
_WIDTH, _HEIGHT, _MARGIN = 160, 40, 5


class TrendPoint(Record):
    """One run's verdict, and its figure for the metric that the index shows."""

    time: str  # the data's date, if it has one
    verdict: Status | None
    value: float | None
    low: float | None
    high: float | None


class IndexEntry(Record):
    """What the index needs of one report, stored so that no results file is read again."""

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
    waived: str | None = None  # the first waiver that was applied
    error: str | None = None  # why the last try gave no report
    due: str | None = None  # when it will have missed a run, going by how often it has run

    def marks(self, now: str) -> list[tuple[str, str, str]]:
        """What needs a look, the worst first: a style, a word, and the detail."""
        marks = {
            "broken": self.error,
            "critical": self.critical,
            "fallen": self.fall,
            "waived": self.waived,
            str(self.verdict): self.shortfall or " ",
        }
        if self.due is not None and self.due < now and not self.error:
            marks["overdue"] = f"Its last run was on {numbers.moment(self.time)}."
        return [(style, word, text) for style, word in _MARKS.items() if (text := marks.get(style))]


def index_entry(document: Document) -> IndexEntry:
    """The entry for a run, with the trend of its first gated or leading metric."""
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
    standing = [f for f in document.findings if not f.waived]
    applied = (each for each in document.waivers if each.status == "applied")
    falls = (f.message for f in standing if f.code in _FALLS and f.severity != "info")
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
        critical=next((f.message for f in standing if f.severity == "critical"), None),
        fall=next(falls, None),
        waived=next(map(summary.waiver_line, applied), None),
        due=next_run_due(document),
    )


def _shortfall(document: Document) -> str | None:
    for gate in summary.worst_first(document.gates)[:1]:
        if summary.outcome(gate) == document.verdict != "pass":
            found = f"{summary.gate_scope(gate)}: {summary.gate_figure(gate)}"
            why = f". {gate.reason}" if gate.blocked_by else ""
            return f"{summary.gate_title(gate)}, for {found}{why}"
    return summary.failed_findings(document) or summary.unchecked(document) or None


def backfilled(latest: IndexEntry, earlier: IndexEntry, page: str) -> IndexEntry:
    """The latest run's entry, with an earlier date's point in its trend."""
    added = earlier.trend[-1:] if earlier.metric == latest.metric else []
    points = {point.time: point for point in (*latest.trend, *added)}
    trend = [points[time] for time in sorted(points)][-TREND_LENGTH:]
    return latest.model_copy(update={"trend": trend, "page": page})


def failed_entry(name: str, error: str, last: IndexEntry | None) -> IndexEntry:
    """The report's last entry, or a blank one, marked with why this run gave no report."""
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
    """The place of each run that has a value."""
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
    """The index page: the worst report first and, among equals, the latest."""
    from evalpipe.report.templating import Templates

    now = datetime.now(UTC).isoformat(timespec="seconds")

    def urgency(entry: IndexEntry) -> int:
        return next((list(_MARKS).index(style) for style, _, _ in entry.marks(now)), len(_MARKS))

    latest_first = sorted(entries, key=lambda entry: (entry.time, entry.name), reverse=True)
    ordered = sorted(latest_first, key=urgency)
    marked = [(entry, entry.marks(now), sparkline(entry.trend)) for entry in ordered]
    return Templates().page("index.html", entries=marked, now=now)
