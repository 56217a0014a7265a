"""Metrics against the cutoff, and the configured thresholds side by side."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from evalpipe import numbers
from evalpipe.metrics import groups
from evalpipe.report.cells import cutoff_cell
from evalpipe.report.charts import plots
from evalpipe.report.charts.plots import Axis, Line, LinePlot, Point, Polyline, Style
from evalpipe.report.parts import (
    Cell,
    Figure,
    Figures,
    Folded,
    Part,
    Row,
    Section,
    Swatch,
    Table,
    folded,
    folded_after,
)
from evalpipe.report.sections.quality.curves import (
    band_tips,
    off_the_curve,
    threshold_keys,
    threshold_style,
)
from evalpipe.report.text import joined
from evalpipe.report.view import View
from evalpipe.report.wording.sentences import (
    counts_note,
    cutoff_text,
    printed,
    printed_at,
    threshold_text,
)
from evalpipe.results.curves import Curve
from evalpipe.results.figures import Threshold
from evalpipe.results.lookup import grouped, of
from evalpipe.results.record import Keyed

Trace = tuple[str, Style, Curve, str]  # label, style, curve, metric


def _own_costs(view: View, threshold: Threshold) -> str | None:
    """A warning, if this threshold prices errors differently from the rest of the report."""
    if threshold.cost_fp is None or (threshold.cost_fp, threshold.cost_fn) == view.costs:
        return None
    return (
        f"Its expected cost prices a false alarm at {numbers.amount(threshold.cost_fp)} and a "
        "miss at "
        f"{numbers.amount(threshold.cost_fn or 0)}, so it does not compare with the others."
    )


def _stops(curve: Curve) -> list[float]:
    """The cutoffs at which more rows are flagged than at the one before, rising."""
    flagged = [tp + fp for tp, fp in zip(curve.tp, curve.fp, strict=True)]
    steps = zip(curve.cutoff[1:], pairwise(flagged), strict=True)
    return sorted(cutoff for cutoff, (before, now) in steps if now > before)


def _cutoff_axis(view: View, curves: Sequence[Curve], marked: Sequence[float]) -> Axis:
    """Spans the scores, less any outliers, and every configured cutoff."""
    xs = [*marked, *(x for curve in curves for x in plots.without_outliers(_stops(curve)))]
    title = f"Cutoff (scores {_side(view, curves[0])} it are flagged)"
    if view.candidate(curves[0]).output != "probability":
        return Axis(title, plots.span(xs))
    low, high = plots.span(xs, within=(0, 1))
    low, high = 0 if low < high / 2 else low, 1 if high > 0.8 else high
    # Away from 0 there is nothing to stretch, and a rooted axis might hold none of its ticks.
    return Axis(title, (low, high), rooted=view.is_rare and low == 0)


def _figure(
    view: View, name: str, title: str, traces: Sequence[Trace], legend: list[Swatch]
) -> Figure:
    lines, points = [], []
    areas: list[Line] = []
    for label, style, curve, metric in traces:
        band = curve.metrics[metric]

        def path(values: plots.Coordinates, curve: Curve = curve) -> Polyline:
            # Whichever side is flagged, a cutoff's figures hold down to the next cutoff.
            traced = sorted(plots.trace(curve.cutoff, values), reverse=True)
            if curve.has_every_score or not traced:
                return plots.stepped(traced)
            return plots.stepped(traced, beyond=(traced[0][0] - traced[-1][0]) / 50)

        lines.append(Line(label, style, path(band.value)))
        if curve is traces[0][2] and len(areas) < 2:
            areas.append(plots.band(style, path(band.high), path(band.low)))
        leads = [f"{label} at cutoff {printed_at(curve, at)}:" for at in range(len(curve.cutoff))]
        points += band_tips(curve.cutoff, band, leads)
        points += [
            Point(
                threshold.cutoff,
                value,
                f"{label}, {threshold.name} ({cutoff_text(threshold)}): "
                + view.written(metric, threshold),
                threshold_style(view, threshold, style.colour),
            )
            for threshold in of(curve, view.score_thresholds)
            if threshold.cutoff is not None
            and (value := view.value(metric, threshold)) is not None
            and (metric != "expected_cost" or not _own_costs(view, threshold))
        ]
    metric = traces[0][3]
    curves = [curve for _, _, curve, _ in traces]
    x = _cutoff_axis(view, curves, [point.x for point in points if point.style])
    points = [point for point in points if x.domain[0] <= point.x <= x.domain[1]]
    is_cut = any(not x.domain[0] <= stop <= x.domain[1] for each in curves for stop in _stops(each))
    caption = "The axis leaves out the few most extreme scores." if is_cut else ""
    y = Axis(view.name(metric) if len({trace[3] for trace in traces}) == 1 else "Value")
    if metric == "expected_cost":
        heights = [y for line in lines for _, y in line.path] + [point.y for point in points]
        y = Axis("Expected cost per row", (0, plots.span(heights)[1]))
    return Figure(name, title, caption, LinePlot(x, y, lines, points, areas), legend)


def _figures(view: View, curves: Sequence[Curve]) -> list[Part]:
    """Cutoffs share an axis only if they share their units."""
    scales = {c.model: c.output == "probability" or c.model for c in view.candidates}
    shared = grouped(curves, lambda each: scales[each.model]).values()
    return [_on_one_scale(view, own, f"_{at + 1}" if at else "") for at, own in enumerate(shared)]


def _on_one_scale(view: View, rivals: Sequence[Curve], suffix: str) -> Figures:
    first = rivals[0]
    if len({curve.model for curve in rivals}) == 1:
        rivals = [first]

    def by_model(metric: str) -> Figure:
        traces = [(view.label(c), view.style(c), c, metric) for c in rivals if metric in c.metrics]
        title = f"{view.name(metric)} by cutoff"
        keys = [] if rivals[1:] else [view.shading_of(first)]  # rivals share one legend
        return _figure(view, f"{metric}_by_cutoff{suffix}", title, traces, keys)

    thresholds = [t for curve in rivals for t in of(curve, view.score_thresholds)]
    legend = threshold_keys(view, [t for t in thresholds if t.cutoff is not None])
    if len(rivals) > 1:
        figures = [by_model(metric) for metric in groups.COMPARED_BY_CUTOFF]
        legend = [*view.legend(rivals), *legend, view.shading_of(first)]
    else:
        traces = [
            (view.name(m), plots.nth_style(at), first, m)
            for at, m in enumerate(groups.TRADED_BY_CUTOFF)
        ]
        keys = [Swatch(label, style) for label, style, _, _ in traces]
        keys.append(view.shading("recall and precision", plots.GREY))
        title = f"Metrics by cutoff, for {view.label(first)}"
        figures = [_figure(view, f"metrics_by_cutoff{suffix}", title, traces, keys)]
    if "expected_cost" in first.metrics:
        figures.append(by_model("expected_cost"))
    elif len(rivals) > 1:
        figures.append(by_model("specificity"))
    # With rows of one class, recall or specificity is undefined at every cutoff.
    figures = [each for each in figures if isinstance(each.plot, LinePlot) and each.plot.points]
    notes = [off_the_curve(view, thresholds)]
    if "expected_cost" in first.metrics and view.costs:
        false_alarm, miss = map(numbers.amount, view.costs)
        notes.append(f"A false alarm costs {false_alarm} and a miss {miss}.")
    stretched = view.stretched if figures[0].plot.x.rooted else ""
    return Figures(figures, legend, joined(*notes, stretched))


def _side(view: View, who: Keyed) -> str:
    return "below" if view.candidate(who).higher == "negative" else "at or above"


def _table(view: View, thresholds: Sequence[Threshold], metrics: Sequence[str]) -> Table:
    several = len(view.candidates) > 1
    rows: list[Row] = []
    for at, threshold in enumerate(thresholds):
        if several and (at == 0 or thresholds[at - 1].name != threshold.name):
            rows.append([f"Threshold “{threshold.name}”"])
        head = view.model_cell(threshold) if several else threshold.name
        note = joined(threshold.note, _own_costs(view, threshold)) or None
        side = "flags below" if _side(view, threshold) == "below" else ""
        cutoff = "by tag" if threshold.class_cutoffs else printed(threshold)
        cell = replace(cutoff_cell(cutoff), detail=side, note=note)
        rows.append([head, cell, *view.cells(metrics, threshold)])
    heads = map(view.short_cell, metrics)
    counts = [
        view.value(name, threshold) or 0 for name in groups.ERRORS for threshold in thresholds
    ]
    caption = view.caption("The configured thresholds", counts_note(view, counts))
    return Table(caption, ["Model" if several else "Threshold", "Cutoff", *heads], rows)


def _rules(view: View, thresholds: Sequence[Threshold]) -> Table:
    """Cutoffs in full: a rounded one can fall on the wrong side of tied scores."""
    rows: list[Row] = [
        [
            Cell(threshold.name, detail=view.label(threshold)),
            Cell("–" if threshold.cutoff is None else repr(threshold.cutoff), "figure"),
            f"Scores {_side(view, threshold)} it",
            Cell(threshold.description, detail=folds and f"Fold by fold: {folds}"),
        ]
        for threshold in thresholds
        for folds in [", ".join(map(numbers.cutoff, threshold.fold_cutoffs[:25]))]
    ]
    columns = ["Threshold", "Cutoff to deploy", "Flags", "Rule"]
    return Table("How each cutoff was chosen", columns, rows)


def _conclusion(view: View, curve: Curve) -> str:
    own = of(curve, view.score_thresholds)
    if not own:
        return (
            f"No threshold is set for {view.label(curve)}; its chart shows what each cutoff would "
            "give."
        )

    def sentence(threshold: Threshold) -> str:
        clauses = []
        for id in view.defined(groups.TRADED_BY_CUTOFF, [threshold])[:2]:
            share, name = view.spoken(id, threshold), view.phrase(id)
            plainly = threshold is own[0] and view.task.rate_in_words(view.catalogue[id], share)
            clauses.append(f"{plainly} ({name})" if plainly else f"has {name} {share}")
        who = view.label(curve) if threshold is own[0] else "it"
        does = " and ".join(clauses).replace(" and has ", " and ", threshold is not own[0])
        return f"At {threshold_text(threshold)}, {who} {does}."

    return joined(*map(sentence, own[:2]))


def _cutoffs_by_tag(view: View, thresholds: Sequence[Threshold]) -> Table:
    rows: list[Row] = [
        [tag, *(Cell(repr(x.class_cutoffs.get(tag)), "figure") for x in thresholds)]
        for tag in thresholds[0].class_cutoffs
    ]
    rules = (f"“{each.name}”: {each.description}" for each in thresholds)
    caption = joined(f"The cutoffs to deploy for {view.label(thresholds[0])}.", *rules)
    return Table(caption, ["Tag", *(each.name for each in thresholds)], rows)


def _without_one_curve(view: View) -> Section | None:
    """Where each class has a score of its own: the thresholds side by side, and their cutoffs."""
    own = of(view.headline, view.score_thresholds)
    by_tag = [each for each in own if each.class_cutoffs]
    if not (own[1:] or by_tag):
        return None
    everyone = view.of_drawn(view.score_thresholds)
    metrics = [x for x in view.defined(view.leading, everyone) if view.catalogue[x].needs_threshold]
    names = [each.name for each in own]
    everyone.sort(key=lambda each: names.index(each.name) if each.name in names else len(names))
    parts: list[Part] = [_table(view, everyone, metrics)] if everyone[1:] else []
    if by_tag:
        parts += folded_after(_cutoffs_by_tag(view, by_tag), 12, "tags")
    figures = [
        f"{view.spoken(metric, each)} at {threshold_text(each)}"
        for metric in metrics[:1]
        for each in own
    ]
    lead = ""
    if figures:
        name = view.label(view.headline)
        lead = f"The {view.phrase(metrics[0])} of {name} is {numbers.listed(figures)}."
    return Section("Thresholds", lead, parts)


def thresholds(view: View) -> Section | None:
    """The metrics along the cutoffs of one score, and at each configured threshold."""
    document = view.document
    curves = [curve for curve in view.of_drawn(document.curves) if curve.class_ is None]
    if not curves:
        return _without_one_curve(view)
    names = list(dict.fromkeys(threshold.name for threshold in document.thresholds))
    others_last = sorted(view.score_thresholds, key=lambda x: x.model != view.headline.model)
    ordered = sorted(others_last, key=lambda threshold: names.index(threshold.name))
    parts = _figures(view, curves)
    if ordered:
        table = _table(view, ordered, view.defined(groups.AT_EACH_THRESHOLD, ordered))
        parts += [table] if len(table.rows) <= 6 else folded("The configured thresholds", table)
    if chosen := [threshold for threshold in ordered if threshold.is_chosen]:
        parts.append(Folded("Cutoffs to deploy, and how they were chosen", [_rules(view, chosen)]))
    return Section("Thresholds", _conclusion(view, curves[0]), parts)
