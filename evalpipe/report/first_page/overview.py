"""The first screen, and the first printed page."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from evalpipe import numbers
from evalpipe.metrics.groups import ANSWERING
from evalpipe.numbers import listed
from evalpipe.report.cells import difference_cell, figure_cell
from evalpipe.report.first_page import doubts
from evalpipe.report.first_page.banner import Banner, banner, status_in_words
from evalpipe.report.first_page.line import SummaryLine
from evalpipe.report.first_page.lines import LINES
from evalpipe.report.first_page.room import PAGE_HEIGHT, PrintedText, height
from evalpipe.report.first_page.terms import cutoff_meaning, metric_meanings
from evalpipe.report.first_page.topics import has_a_choice
from evalpipe.report.parts import Cell, Part, Row, Table
from evalpipe.report.text import capitalised, joined
from evalpipe.report.view import View
from evalpipe.report.wording.latest import fresh_sentence, lead_sentences, todays_news
from evalpipe.report.wording.mistakes import abstaining, errors_sentence
from evalpipe.report.wording.sentences import at_threshold, cost_sentence, cutoff_text
from evalpipe.report.wording.switching import paired_note
from evalpipe.results.document import Candidate
from evalpipe.results.figures import Estimate
from evalpipe.results.lookup import on_primary

_ANSWER_RATE, _ANSWERED_RIGHTLY = ANSWERING
_MOST_MODELS = 20
_LONGEST_OPINION = 660  # characters; more goes on the next page
# Tried in order until the page fits: the findings given in full, whether the lines take their
# brief wording, and the scale of the print in percent, for which the style sheet has a class.
_LAYOUTS = (
    *((6, False, 100), (3, False, 100), (3, False, 90)),
    *((3, True, 90), (2, True, 80), (1, True, 80), (1, True, 70), (0, True, 70), (0, True, 60)),
)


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
    lead: str
    after_lead: str
    has_caution: bool  # the lead opens with one, which the figures then point to
    subject: str
    banner: Banner | None
    class_layout: str
    cutoff_meaning: str
    tiles: Sequence[Tile]
    models: Table | None  # in place of the tiles, where there is a choice to make
    errors: str
    prices: str
    caveats: str  # for the page that is signed
    lines: Sequence[SummaryLine] = ()
    terms: str = ""  # the meanings of the page's technical words
    scale: int = 100

    @property
    def text(self) -> str:
        """Its sentences, but for the banner's."""
        return joined(self.lead, self.after_lead, self.errors, *(x.text for x in self.lines))


def _listed_candidates(view: View) -> list[Candidate]:
    """Each model, and any resampling that is recommended, was judged, or did better."""
    better = {each.who for each in on_primary(view.document) if each.outcome == "better"}
    notable = (x for x in view.candidates if x in view.leaders or x.status or x.who in better)
    shown = list({each.who: each for each in (view.headline, *notable)}.values())
    if view.champion in shown[_MOST_MODELS:]:
        shown.insert(1, shown.pop(shown.index(view.champion)))
    return shown


def _models(view: View) -> Table:
    compared = {each.who: each for each in on_primary(view.document)}
    metric, rows = view.primary or next(iter(view.leading), view.task.roles.ranking), list[Row]()
    # Measures stand beside quality, and quality beside a measure that decides.
    quality = view.leading[:1] if view.catalogue[metric].measure else []
    beside = [id for id in (*quality, *view.measured) if id != metric]
    candidates = _listed_candidates(view)
    for who in candidates[:_MOST_MODELS]:
        record, threshold = compared.get(who.who), view.threshold_of(who)
        cutoff = cutoff_text(threshold) if threshold and threshold.kind != "label" else ""
        row: list[Cell | str] = [view.model_cell(who, cutoff)]
        if view.document.verdict:
            style, word = status_in_words(view, who.status or "none", who)
            row.append(Cell(word, status=style))
        row.append(figure_cell(view.get(metric, who)))
        if record:
            row += [difference_cell(record), capitalised(str(record.outcome))]
        else:
            role = "Basis of comparison" if who is view.champion else "Not comparable"
            row += [Cell("", "figure"), role]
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
    prices = cost_sentence(view)
    caption = joined(
        f"Each range is a {view.confidence} interval: where the truth probably lies.",
        "" if prices and metric == "expected_cost" else view.meaning(metric),
        prices and f"{prices} Lower is better.",
        paired_note(view, list(compared.values())),
    )
    if rest := Counter(each.status or "no gate" for each in candidates[_MOST_MODELS:]):
        statuses = listed([f"{count} {status}" for status, count in rest.items()])
        caption += f" Not listed: {rest.total()} more ({statuses})."
    return Table(caption, columns, rows)


def _caveats(view: View) -> str:
    dataset, split = view.document.dataset, view.document.split
    first, last = dataset.first_time, dataset.last_time
    span = first and (f"of {first}" if first == last else f"from {first} to {last}")
    return joined(
        f"Data: {joined(dataset.source, span)}, hash {(view.document.run.data_hash or '')[:12]}.",
        split.description if split else "",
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
    data = f"{rows} of {document.dataset.source}"
    if weight := document.dataset.weight:
        data += f", weighted by “{weight}”"
    if has_a_choice(view):
        return f"On {data}."
    return f"{estimator}{at_threshold(view.threshold)}, on {data}."


class _Lead(NamedTuple):
    opening: str
    rest: str = ""
    introduced: Sequence[str] = ()  # the metrics that it explains


def _introduction(view: View) -> _Lead:
    """What the one model is for and how well it does it; and then how sure that is."""
    task = view.task
    positive = task.term(view.positive)
    names = {"positive": positive, "classes": f"{len(view.classes):,}", "nouns": task.nouns}
    aim = task.purpose.format(**names)
    purpose = f"The model “{view.label(view.headline)}” {aim}"
    achievements = task.achievements
    if (view.value(_ANSWER_RATE) or 1) < 1 and view.value(_ANSWERED_RIGHTLY) is not None:
        # Accuracy counts every abstention as wrong, and would seem to contradict a gate on answers.
        achievements = {
            _ANSWERED_RIGHTLY: "is right in {share} of the cases that it answers",
            _ANSWER_RATE: "It answers {share} of the cases",
        }
    # A metric that does not lead the report, as accuracy beside a rare class, would flatter.
    found = [view.get(id) if id in (*view.leading, *ANSWERING) else None for id in achievements]
    if not (first := found[0]) or first.value is None:
        return _Lead(f"{purpose}.")
    digits = view.digits(first.metric)
    main, *others = (
        achievements[each.metric].format(share=numbers.share(each.value, digits), **names)
        + f" (its {view.phrase(each.metric)})."
        for each in found
        if each and each.value is not None
    )
    sureness = ""
    if ends := first.interval:
        low, high = (numbers.share(end, digits) for end in (ends.low, ends.high))
        sureness = (
            f"That was measured on a sample, so the true share may differ: it is probably between "
            f"{low} and {high} (the {view.confidence} interval)."
        )
    introduced = [each.metric for each in found if each and each.value is not None]
    return _Lead(f"{purpose}, and {main}", joined(sureness, *others, abstaining(view)), introduced)


def _lead(view: View) -> _Lead:
    """Any change for the worse, and the recommendation; with neither, what the model does."""
    news, advice = lead_sentences(view), view.document.recommendation
    if advice and has_a_choice(view):
        rest = advice.reason.removeprefix(advice.summary).strip()
        return _Lead(joined(news, advice.summary), rest)
    return _Lead(news) if news or not view.document.has_labels else _introduction(view)


def _tile(view: View, estimate: Estimate) -> Tile:
    places = (estimate.low, estimate.value, estimate.high)
    gauge = [round(place * 100, 1) for place in places if place is not None]
    fits = view.catalogue[estimate.metric].range == (0, 1) and len(gauge) == len(places)
    figure = figure_cell(estimate)
    if figure.measured:
        figure = figure.to_digits(figure.measured.needs)
    if estimate.missing:
        figure = replace(figure, detail=f"{figure.detail}, {estimate.missing:,} missing")
    return Tile(estimate.metric, figure, gauge if fits else [])


def _blocks(view: View, page: Overview) -> Iterator[PrintedText]:
    """All that the page prints. A gap also stands for a part whose height is fixed."""
    document = view.document
    yield PrintedText(document.title, 26, gap=26)
    yield PrintedText(document.description or "", 12.5)
    yield PrintedText(page.lead, 15.5, gap=10)
    yield PrintedText(page.after_lead, 12.5, gap=6)
    yield PrintedText(view.label(view.headline) + page.subject, 12.5, gap=6)
    if verdict := page.banner:
        word = 185 if verdict.status == "waived" else 150
        yield PrintedText(joined(verdict.subject, verdict.reason), 12.5, indent=word, gap=42)
    positive = joined("Positive class:", view.positive, page.class_layout, page.prices)
    positive = joined(positive, page.cutoff_meaning)
    yield PrintedText(positive, 12.5, gap=25 if page.has_caution else 8)
    yield PrintedText("Tiles" if page.tiles else "", 12.5, gap=85)
    if table := page.models:
        heads = " ".join(each if isinstance(each, str) else each.text for each in table.columns)
        yield PrintedText(heads, 11, indent=350, gap=12)
        yield PrintedText(table.caption, 10, gap=6)
        indent = min(500, 90 * (len(table.columns) - 1))
        for name in (row[0] for row in table.rows if isinstance(row[0], Cell)):
            is_stacked = table.layout in ("wide", "dense")
            yield PrintedText(
                joined(name.text, name.detail), 11, indent, gap=19 if is_stacked else 6
            )
    yield PrintedText(page.errors, 16, gap=14)
    opinion = document.commentary.get("summary", "")[:_LONGEST_OPINION]
    yield PrintedText(opinion, 14, indent=15, gap=45)
    yield PrintedText(page.terms, 10, gap=12)
    yield from (PrintedText(each.text, 11, indent=85) for each in page.lines)
    yield PrintedText(
        joined(page.caveats, document.run.id), 10, gap=105
    )  # the digest and the signature


@lru_cache(maxsize=1)  # the sections that follow it ask what it says
def overview(view: View) -> Overview:
    """The first page, in the fullest wording that fits on one printed sheet."""
    is_choice, news, pressing = has_a_choice(view), todays_news(view), doubts.pressing(view)
    lead, after_lead, introduced = _lead(view)
    caution, where = doubts.caution(view), view.document.config["dataset"].get("where")
    page = Overview(
        lead=joined(caution, lead),
        after_lead=joined(where and f"This holds only for rows where {where}.", after_lead),
        has_caution=bool(caution),
        subject=_subject(view),
        banner=banner(view),
        class_layout=view.task.class_layout.format(first=view.classes[0], last=view.classes[-1]),
        cutoff_meaning=cutoff_meaning(view),
        tiles=[_tile(view, e) for e in view.headline_estimates() if not is_choice],
        models=_models(view) if is_choice else None,
        errors=joined(
            "" if is_choice else errors_sentence(view), "" if news else fresh_sentence(view)
        ),
        prices="" if is_choice else cost_sentence(view),
        caveats=_caveats(view),
    )
    topics = [*(line for write in LINES for line in write(view)), *doubts.waivers(view)]
    if not page.banner:
        topics.append(SummaryLine("Verdict", "No gates were set, so there is no verdict."))
    meanings = metric_meanings(view, [view.primary] if is_choice else introduced)
    for most, is_brief, scale in _LAYOUTS:
        quoted = [*news, *pressing[:most]]
        lines = [
            *map(doubts.finding_line, pressing[:most]),
            *(x if x.brief is None or not is_brief else replace(x, text=x.brief) for x in topics),
            SummaryLine("Checks", doubts.finding_tally(view, quoted, is_brief), "findings"),
        ]
        terms = joined(*meanings[: 1 if is_brief else None])
        page = replace(page, lines=[x for x in lines if x.text], terms=terms, scale=scale)
        if sum(height(block, scale / 100) for block in _blocks(view, page)) <= PAGE_HEIGHT:
            break
    return page


def not_yet_said(view: View, *sentences: str) -> str:
    """Those of the sentences that the summary, if the page has one, does not give word for word."""
    sections = view.document.config.get("report", {}).get("sections")
    said = overview(view).text.casefold() if not sections or "summary" in sections else ""
    return joined(*(each for each in sentences if each.casefold() not in said))
