"""Where the labels came from: how far raters agree, and what a judge's labels add."""

from evalpipe import numbers
from evalpipe.report.cells import count_cell, figure_cell, interval_cell
from evalpipe.report.parts import Cell, Paragraph, Part, Row, Section, Table, folded, folded_after
from evalpipe.report.text import joined
from evalpipe.report.view import View
from evalpipe.results.labellers import RELIABLE_ALPHA, TENTATIVE_ALPHA, Agreement, ProxyEstimate
from evalpipe.results.lookup import of

_AGAINST_RATERS = {"better": "significantly more", "worse": "significantly fewer"}


def _records(view: View, metric: str) -> list[Agreement]:
    return [x for x in view.document.agreement if x.metric == metric and x.value is not None]


def _of_headline(view: View, metric: str) -> Agreement | None:
    own = (x for x in _records(view, metric) if (x.model, x.resampling) == view.headline.who)
    return next(own, None)


def _cell(record: Agreement, signed: bool = False) -> Cell:
    return interval_cell(record.value, record.low, record.high, signed=signed)


def _percent(record: Agreement) -> str:
    return numbers.percent(record.value or 0)


def rater_sentence(view: View) -> str:
    """How often two raters agree, and how often the headline and a rater do."""
    if not (pairs := _records(view, "between_raters")):
        return "No row has votes from two raters, so their agreement is unknown."
    said = f"Two raters give the same label on {_percent(pairs[0])} of rows"
    if own := _of_headline(view, "model_with_raters"):
        said += f"; {view.label(view.headline)} and a rater do on {_percent(own)}"
        for each in of(view.headline, view.document.conclusions.against_raters):
            said += f", {_AGAINST_RATERS.get(each.outcome, 'which is not significantly different')}"
    return f"{said}."


def _alpha_sentence(view: View) -> str:
    for alpha in _records(view, "krippendorff_alpha"):
        return f"Krippendorff’s alpha is {numbers.estimate(alpha)}."
    return ""


def raters(view: View) -> Section | None:
    """The raters' agreement with each other, beside each model's with them."""
    data = view.document.dataset
    if not data.raters:
        return None
    parts: list[Part] = []
    for pairs in _records(view, "between_raters"):
        rows: list[Row] = [["Two raters", _cell(pairs), Cell("–", "figure")]]
        models = (_records(view, x) for x in ("model_with_raters", "model_less_raters"))
        rows += [
            [f"{view.label(who)} and a rater", _cell(own), _cell(gap, signed=True)]
            for own, gap in zip(*models, strict=True)
            for who in view.candidates
            if who.who == (own.model, own.resampling)
        ]
        rated = numbers.counted(pairs.rows, "row")
        caption = (
            f"How often two labels for a row are the same, with {view.confidence} intervals, on "
            f"the {rated} with two votes or more, ties included."
        )
        parts.append(Table(caption, ["Labels of", "Agreement", "Against two raters"], rows))
    each: list[Row] = [[str(x.rater), _cell(x)] for x in _records(view, "rater_with_others")]
    if each[2:]:
        caption = "Each rater beside the others, on the rows that they labelled."
        parts += folded_after(
            Table(caption, ["Rater", "Agreement with another"], each), 6, "raters"
        )
    near = "; near misses count in part" if view.document.config["dataset"].get("ordered") else ""
    ties = f"{numbers.counted(data.ties, 'row')} with a tie left out" if data.ties else ""
    note = (
        f"Alpha is 1 if raters always agree, and 0 if they agree only by chance{near}. By custom, "
        f"labels are reliable from {RELIABLE_ALPHA:g} and doubtful under {TENTATIVE_ALPHA:g}. "
        "Every other section takes the raters’ majority as the truth"
        f"{', with the ' if ties else ''}{ties}."
    )
    aside = Paragraph(joined(_alpha_sentence(view), note), aside=True)
    return Section("Raters", rater_sentence(view), [*parts, aside])


def _proxied(view: View) -> dict[str, ProxyEstimate]:
    """The headline's figures at its main threshold, the gated and leading metrics first."""
    found = {
        each.metric: each
        for each in of(view.headline, view.document.proxy_estimates)
        if each.class_ is None and each.human is not None
        if each.threshold is None or view.is_main(each, each.threshold)
    }
    plainest = [] if view.is_rare else ["accuracy"]
    first = [*(gate.metric for gate in view.document.gates), *plainest, *view.leading]
    return {id: found[id] for id in (*first, *found) if id in found}


def judge_sentence(view: View) -> str:
    """How often the judge agrees with people, and what trusting it would do; empty with none."""
    if not (agrees := next(iter(_records(view, "proxy_accuracy")), None)):
        return ""
    data = view.document.dataset
    pool = f", out of {data.pool:,}" if data.pool else ""
    said = (
        f"The judge “{data.proxy}” agrees with people on {_percent(agrees)} of the "
        f"{numbers.counted(data.rows, 'row')} that they labelled{pool}."
    )
    for id, each in _proxied(view).items():
        if each.judge is not None and view.catalogue[id].needs_threshold:
            trusted, found = view.catalogue[id].side_by_side(each.judge, view.value(id) or 0)
            return (
                f"{said} Trusting it would put the {view.phrase(id)} of "
                f"{view.label(view.headline)} at {trusted}; corrected by people’s labels, it is "
                f"{found}."
            )
    return said


def _three_ways(view: View, each: ProxyEstimate) -> Row:
    return [
        view.metric_cell(each.metric),
        figure_cell(view.get(each.metric)),
        interval_cell(each.human, each.human_low, each.human_high),
        interval_cell(each.judge, each.judge_low, each.judge_high),
        Cell(f"{numbers.number(each.worth, 1)}×" if each.weight else "Not used", "figure"),
    ]


def judge(view: View) -> Section | None:
    """The judge's agreement with people, and each figure with it, without it and by it alone."""
    if not (lead := judge_sentence(view)):
        return None
    caption = view.caption(
        f"Figures of {view.label(view.headline)}",
        "A worth of 2× means that the judge did as much as doubling the human labels would.",
    )
    columns = ["Metric", "Reported", "People alone", "Trusting the judge", "Worth"]
    figures = [_three_ways(view, each) for each in _proxied(view).values()]
    parts = folded_after(Table(caption, columns, figures), 4, "metrics")
    names = {"proxy_accuracy": "All labelled rows", "proxy_kappa": "Beyond chance (Cohen’s kappa)"}
    rows: list[Row] = [
        [names.get(x.metric, f"Rows that people call “{x.class_}”"), count_cell(x.rows), _cell(x)]
        for metric in ("proxy_accuracy", "proxy_recall", "proxy_kappa")
        for x in _records(view, metric)
    ]
    caption = view.caption("How often the judge gives people’s label")
    table = Table(caption, ["Of", "Rows", "Agreement"], rows)
    parts += folded("The judge’s agreement, class by class", table) if rows[8:] else [table]
    note = (
        "The reported figures use the judge’s labels for every row, and people’s labels to remove "
        "its bias (prediction-powered inference). A figure that the judge does not sharpen rests "
        "on human labels alone, as do all counts, curves, and metrics of scores such as ROC AUC."
    )
    return Section("The judge", lead, [*parts, Paragraph(note, aside=True)])
