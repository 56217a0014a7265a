"""The first screen, and the first printed page."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from evalpipe import numbers
from evalpipe.numbers import listed
from evalpipe.report.first_page.line import SummaryLine
from evalpipe.report.first_page.lines import LINES
from evalpipe.report.formats.summary import waiver_line, worst_first
from evalpipe.report.latest import fresh_sentence, lead_sentences, todays_news, verdict_dates
from evalpipe.report.mistakes import errors_sentence
from evalpipe.report.parts import (
    Cell,
    Part,
    Row,
    Section,
    Table,
)
from evalpipe.report.sections.decision.findings import by_code, by_severity
from evalpipe.report.sections.decision.gates import shortfall, verdict_reason
from evalpipe.report.sentences import at_threshold, capitalised, cost_sentence, cutoff_text
from evalpipe.report.view import (
    View,
    difference_cell,
    figure_cell,
    joined,
)
from evalpipe.results.figures import Estimate
from evalpipe.results.judgement import Finding
from evalpipe.results.lookup import on_primary
from evalpipe.verdict.standing import fits_not_methods, standing

_FINDINGS_UP_FRONT = 3


@dataclass(frozen=True)
class Tile:
    """One leading metric on the first screen."""

    metric: str
    figure: Cell
    gauge: Sequence[float]  # the interval and the value as percentages, if the scale is 0 to 1


@dataclass(frozen=True)
class Overview(Part):
    """Everything on the first screen."""

    kind = "overview"
    subject: str
    verdict_reason: str
    class_layout: str
    tiles: Sequence[Tile]
    errors: str
    prices: str
    findings: Sequence[Finding]
    other_findings: int
    waivers: Sequence[tuple[str, str]] = ()  # what became of each, and its terms
    lead: str = ""
    lines: Sequence[SummaryLine] = ()
    models: Table | None = None  # in place of the tiles, where there is a choice to make
    caveats: str = ""  # for the page that is signed


def _alternatives(view: View) -> str:
    others = view.candidates[1:]
    if len(others) > 3:
        return f"{len(others)} alternatives were evaluated too."
    if others and len(view.models) == 1 and view.headline.resampling == "none":
        return f"Also trained with resampling: {listed([other.resampling for other in others])}."
    return f"Also evaluated: {listed([view.label(other) for other in others])}." if others else ""


def _has_a_choice(view: View) -> bool:
    """Whether a verdict could be about another than the headline, whose figures are then hidden."""
    judged = {view.headline.who, *(gate.who for gate in view.document.gates)}
    return view.document.has_labels and len(view.models) + len(judged) > 2


def _models(view: View) -> Table:
    compared = {each.who: each for each in on_primary(view.document)}
    metric, rows = view.primary or next(iter(view.leading), view.task.roles.ranking), list[Row]()
    # Measures stand beside quality, and quality beside a measure that decides.
    quality = view.leading[:1] if view.catalogue[metric].measure else []
    beside = [id for id in (*quality, *view.measured) if id != metric]
    for who in view.candidates:
        status, record = who.status, compared.get(who.who)
        stands_out = status or (record and record.outcome == "better")
        if who not in view.leaders and not stands_out:
            continue
        threshold = view.threshold_of(who)
        cutoff = cutoff_text(threshold) if threshold and threshold.kind != "label" else ""
        row: list[Cell | str] = [view.model_cell(who, cutoff)]
        if view.document.verdict:
            is_waived = any(gate.waived and gate.who == who.who for gate in view.document.gates)
            word = "waived" if is_waived and status == "pass" else status
            row.append(Cell(capitalised(word or "no gate"), status=word or "none"))
        row.append(figure_cell(view.get(metric, who)))
        if record:
            row += [difference_cell(record), capitalised(str(record.outcome))]
        else:
            row += [Cell("", "figure"), "Champion" if who is view.champion else "Not comparable"]
        rows.append([*row, *view.cells(beside, who)])
    heads = ["Model", "Its gates"] if view.document.verdict else ["Model"]
    difference = f"Difference from {view.label(view.champion)}"
    columns: Row = [
        *heads,
        view.metric_cell(metric),
        difference,
        "Comparison",
        *map(view.metric_cell, beside),
    ]
    return Table(f"Ranges are {view.confidence} intervals.", columns, rows)


def _caveats(view: View) -> str:
    dataset, split = view.document.dataset, view.document.split
    span = f"from {dataset.first_time} to {dataset.last_time}" if dataset.first_time else ""
    return joined(
        f"Data: {joined(dataset.source, span)}, hash {(view.document.run.data_hash or '')[:12]}.",
        split.description if split else "",
        f"{numbers.counted(dataset.dropped, 'row')} could not be used." if dataset.dropped else "",
        "Intervals cover sampling error. They do not cover wrong labels, or rows that "
        "differ from those that the model will meet in use.",
    )


def _subject(view: View) -> str:
    """What follows the headline model's name."""
    document, kind, estimator = view.document, "row", ""
    if document.split:
        kind = "cross-validated row" if view.cross_validated else "held-out row"
    if name := view.headline.estimator:
        estimator = f" ({name})" if name != view.headline.model else ""
    rows = numbers.counted(view.rows, kind)
    if _has_a_choice(view):
        return f"On {rows} of {document.dataset.source}."
    text = f"{estimator}{at_threshold(view.threshold)}, on {rows} of {document.dataset.source}."
    is_compared = view.candidates[1:] and document.has_labels
    compared = [standing(view.document), fits_not_methods(view.document)] if is_compared else []
    return joined(text, _alternatives(view), *compared)


def _tile(view: View, estimate: Estimate) -> Tile:
    places = (estimate.low, estimate.value, estimate.high)
    gauge = [round(place * 100, 1) for place in places if place is not None]
    fits = view.catalogue[estimate.metric].range == (0, 1) and len(gauge) == len(places)
    figure = figure_cell(estimate)
    if estimate.missing:
        figure = replace(figure, detail=f"{figure.detail}, {estimate.missing:,} missing")
    return Tile(estimate.metric, figure, gauge if fits else [])


def _waivers(view: View) -> list[tuple[str, str]]:
    """Each waiver with what it accepts, so that a waived finding never leaves the first page."""
    document, lines = view.document, []
    for waiver in document.waivers:
        found = [x for x in document.findings if x.waived and x.code == waiver.finding]
        accepted = [
            f"{capitalised(x.severity)}: {x.message}"
            for x in found
            if waiver.model in (None, x.model)
        ]
        if gates := worst_first(filter(waiver.covers_gate, document.gates)):
            accepted = [f"{capitalised(gates[0].status)}. {shortfall(view, gates)}"]
        word = "Waived" if waiver.status == "applied" else capitalised(waiver.status)
        lines.append((word, joined(*accepted[:1], waiver_line(waiver))))
    return lines


def summary(view: View) -> Section:
    """The verdict, the recommendation or the main figures, and the most pressing findings."""
    findings = by_severity(view)
    # One of each kind, so that a fault shared by several models does not crowd out the others.
    standing_findings = [each for each in findings if not each.waived]
    pressing = [same[0] for same in by_code(standing_findings) if same[0].severity != "info"]
    news, is_choice = todays_news(view), _has_a_choice(view)
    pressing = [each for each in pressing if each not in news][:_FINDINGS_UP_FRONT]
    advice = view.document.recommendation
    overview = Overview(
        subject=_subject(view),
        verdict_reason=joined(verdict_reason(view), verdict_dates(view)),
        class_layout=view.task.class_layout.format(first=view.classes[0], last=view.classes[-1]),
        tiles=[_tile(view, e) for e in view.headline_estimates() if not is_choice],
        errors=joined(
            "" if is_choice else errors_sentence(view), "" if news else fresh_sentence(view)
        ),
        lead=joined(lead_sentences(view), advice.reason if advice and is_choice else ""),
        models=_models(view) if is_choice else None,
        caveats=_caveats(view),
        lines=[line for write in LINES for line in write(view)],
        prices=cost_sentence(view),
        findings=pressing,
        waivers=_waivers(view),
        other_findings=len(standing_findings) - len(pressing) - len(news),
    )
    return Section("Summary", "", [overview])
