"""The page that lists a folder's reports. It is rebuilt on every run, so it draws no chart."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from evalpipe import numbers
from evalpipe.errors import shortened
from evalpipe.report.charts import plots
from evalpipe.report.formats import summary
from evalpipe.report.view import View
from evalpipe.report.wording import grounds
from evalpipe.report.wording.gates import gate_figure, outcome, worst_first
from evalpipe.results.document import Document, data_date
from evalpipe.results.judgement import PastRun, Status, UnfinishedRun
from evalpipe.results.lookup import grouped
from evalpipe.results.record import Record
from evalpipe.verdict.history.timeline import next_run_due

TREND_LENGTH = 30
# The styles of the marks, the worst first.
_STYLES = ("fail", "broken", "critical", "fallen", "inconclusive", "overdue", "warning", "waived")
# What a finding's mark says, where its severity alone would say too little.
_WORDS = {
    "metric-shifted": "Fallen",
    "metric-changed": "Fallen",
    "expected-drop": "Fall expected",
    "score-drift": "Drift",
    "feature-drift": "Drift",
    "stale-data": "Stale data",
    "empty-window": "Empty window",
    "broken-feature": "Broken feed",
    "immature-labels": "Labels pending",
    "missing-level": "Missing data",
}
_LONGEST_DETAIL = 220
_WIDTH, _HEIGHT, _MARGIN = 160, 40, 5


class TrendPoint(Record):
    """One run's verdict, and its figure for the metric that the index shows."""

    time: str  # the data's date, if it has one
    verdict: Status | None
    value: float | None
    low: float | None
    high: float | None


class Mark(Record):
    """Something about a report that needs a look."""

    style: str
    word: str
    detail: str


class IndexEntry(Record):
    """What the index needs of one report, cached so that no results file is read again."""

    name: str
    title: str
    time: str
    marks: list[Mark]
    verdict: Status | None = None
    positive: str | None = None
    zone: str | None = None  # that of `date`
    metric: str | None = None  # the headline metric's name
    trend: Sequence[TrendPoint] = ()  # oldest first; the last is the latest run
    date: str | None = None  # the data's
    whose: str | None = None  # the model that the metric is of, if there are several
    due: str | None = None  # when it will have missed a run, going by how often it has run
    last_change: str = ""  # of the history that it was made from

    def marks_at(self, now: str) -> list[Mark]:
        """The marks, the worst first, with one for a missed run."""
        marks = list(self.marks)
        if self.due is not None and self.due < now:
            detail = f"Its last run was on {numbers.moment(self.time)}."
            marks.append(Mark(style="overdue", word="Overdue", detail=detail))
        return sorted(marks, key=lambda mark: _STYLES.index(mark.style))


def index_entry(document: Document, past: Sequence[PastRun] | None = None) -> IndexEntry:
    """The entry for a run, with the trend of its first gated or leading metric.

    `past` takes the place of the trend that the run stored.
    """
    entry = IndexEntry(
        name=document.name,
        title=document.title,
        time=document.run.time,
        marks=list(_marks(document)),
        verdict=document.verdict,
        date=document.data_date,
        zone=document.zone,
    )
    if not document.has_rows:
        return entry
    view = View(document, in_config_order=True)  # a trend must stay that of one model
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
        if past is None:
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
    figures = {
        "positive": document.dataset.positive,
        "metric": view.name(latest.metric) if latest else None,
        "trend": trend[-TREND_LENGTH:],
        "whose": view.label(view.headline) if view.candidates[1:] else None,
        "due": next_run_due(document),
    }
    return entry.model_copy(update=figures)


def _marks(document: Document) -> Iterator[Mark]:
    """One for a verdict that is no pass, one for each kind of warning, and one for waivers."""
    if document.verdict in ("fail", "inconclusive"):
        word = document.verdict.capitalize()
        yield Mark(style=document.verdict, word=word, detail=_shortfall(document) or "")
    pressing = [each for each in document.findings if each.severity != "info" and not each.waived]
    kinds = grouped(pressing, lambda each: _WORDS.get(each.code, each.severity.capitalize()))
    for word, (first, *others) in kinds.items():
        style = "fallen" if word == "Fallen" and first.severity == "warning" else first.severity
        codes = list(dict.fromkeys(each.code for each in others if each.code != first.code))
        also = f" Also: {numbers.listed(codes)}." if codes else ""
        yield Mark(style=style, word=word, detail=shortened(first.message, _LONGEST_DETAIL) + also)
    for waiver in [each for each in document.waivers if each.status == "applied"][:1]:
        yield Mark(style="waived", word="Waived", detail=grounds.waiver_line(waiver))


def _shortfall(document: Document) -> str | None:
    for gate in worst_first(document.gates)[:1]:
        if outcome(gate) == document.verdict != "pass":
            found = f"{summary.gate_scope(gate)}: {gate_figure(gate)}"
            why = f". {gate.reason}" if gate.blocked_by else ""
            return f"{summary.gate_title(gate)}, for {found}{why}"
    return grounds.failed_findings(document) or grounds.unchecked(document) or None


def unfinished_entry(name: str, attempt: UnfinishedRun, last: IndexEntry | None) -> IndexEntry:
    """The entry of a report that could not run. It shows no figure, since none is current."""
    why = shortened(attempt.error.partition("\n")[0], _LONGEST_DETAIL)
    return IndexEntry(
        name=name,
        title=last.title if last else name,
        time=attempt.time,
        date=data_date(attempt.as_of),
        marks=[Mark(style="broken", word="Could not run", detail=why)],
        trend=last.trend if last else [],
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


def sparkline(trend: Sequence[TrendPoint]) -> list[Spark]:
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
        return next((_STYLES.index(mark.style) for mark in entry.marks_at(now)), len(_STYLES))

    latest_first = sorted(entries, key=lambda entry: (entry.time, entry.name), reverse=True)
    ordered = sorted(latest_first, key=urgency)
    marked = [(entry, entry.marks_at(now), sparkline(entry.trend)) for entry in ordered]
    return Templates().page("index.html", entries=marked, now=now)
