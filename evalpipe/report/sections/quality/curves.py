"""ROC and precision-recall curves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from evalpipe import numbers
from evalpipe.report.charts import plots
from evalpipe.report.charts.plots import Axis, Line, LinePlot, Point, Polyline, Style
from evalpipe.report.parts import Figure, Figures, Part, Section, Swatch
from evalpipe.report.sections.quality.explorer import explorer
from evalpipe.report.text import joined
from evalpipe.report.view import View
from evalpipe.report.wording.sentences import (
    cutoff_text,
    not_on_curve,
    printed_at,
    ranking_sentence,
)
from evalpipe.results.curves import Band, Curve
from evalpipe.results.figures import Threshold
from evalpipe.results.lookup import grouped, of

_AUC = "The area below is the ROC AUC."
_AVERAGE_PRECISION = "The area below is the average precision."
_TIPS_A_LINE = 12
_NAMED_CLASSES = 6
_MOST_CLASSES = 50
_OTHER_CLASSES = Style(plots.FAINT, width=1)


@dataclass(frozen=True)
class _Plane:
    name: str
    title: str
    x: str
    y: str
    caption: str


_ROC = _Plane("roc", "ROC curve", "fpr", "recall", "Towards the top left is better.")
_PR = _Plane(
    "precision_recall",
    "Precision-recall curve",
    "recall",
    "precision",
    "Towards the top right is better.",
)


def threshold_style(view: View, threshold: Threshold, colour: str) -> Style:
    """A threshold keeps its shape in every chart. It is hollow, since a filled one is a model's."""
    names = list(dict.fromkeys(other.name for other in view.document.thresholds))
    return replace(plots.nth_style(names.index(threshold.name), colour), hollow=True)


def threshold_keys(view: View, thresholds: Sequence[Threshold]) -> list[Swatch]:
    """A legend's entry for each threshold, by name."""
    keys = []
    for name, same in grouped(thresholds, lambda each: each.name).items():
        cutoffs = {cutoff_text(threshold) for threshold in same}
        cutoff = cutoffs.pop() if len(cutoffs) == 1 else "each model’s own cutoff"
        label = cutoff if cutoff == f"cutoff {name}" else f"{name} ({cutoff})"
        style = threshold_style(view, same[0], plots.INK)
        keys.append(Swatch(label, style, line=False, marker=True))
    return keys


def off_the_curve(view: View, thresholds: Sequence[Threshold]) -> str:
    """Explains the markers that do not lie on their curves; empty if all do."""
    names = not_on_curve(view, thresholds)
    why = "where the cutoff varies by fold or splits a tie"
    return names and f"Markers for {names} can lie off the lines, {why}."


def _spaced(length: int) -> range:
    """The places along a line that get a tooltip."""
    return range(0, length, max(1, length // _TIPS_A_LINE))


def band_tips(xs: plots.Coordinates, band: Band, leads: Sequence[str]) -> list[Point]:
    """Tooltips along a line. `leads` has the words before the figure at each place."""
    return [
        Point(x, y, f"{leads[at]} {numbers.with_interval(*band.at(at))}")
        for at in _spaced(len(xs))
        if (x := xs[at]) is not None and (y := band.value[at]) is not None
    ]


def _path(plane: _Plane, xs: plots.Coordinates, ys: plots.Coordinates) -> Polyline:
    path = plots.trace(xs, ys)
    if plane is _ROC or not path:
        return path
    # Average precision is a sum of steps: each precision holds back to the recall before it.
    return plots.stepped([*path[::-1], (0, path[0][1])])


def _band(plane: _Plane, curve: Curve, style: Style) -> Line:
    x, y = curve.metrics[plane.x], curve.metrics[plane.y]
    left, right = (x.low, x.high) if plane is _ROC else (x.value, x.value)
    return plots.band(style, _path(plane, left, y.high), _path(plane, right, y.low))


def _tips(view: View, plane: _Plane, curve: Curve, label: str) -> list[Point]:
    xs, ys = curve.metrics[plane.x].value, curve.metrics[plane.y].value
    return [
        Point(
            x,
            y,
            f"{label} at cutoff {printed_at(curve, at)}: "
            f"{view.phrase(plane.y)} {numbers.number(y, 2)}, "
            f"{view.phrase(plane.x)} {numbers.number(x, 2)}",
        )
        for at in _spaced(len(xs))
        if (x := xs[at]) is not None and (y := ys[at]) is not None
    ]


def _figure(
    view: View,
    plane: _Plane,
    remark: str,
    named: Sequence[tuple[str, Style, Curve]],
    thresholds: Sequence[Threshold] = (),
) -> Figure:
    lines, points = [], _marks(view, plane, thresholds)
    for label, style, curve in named:
        path = _path(plane, curve.metrics[plane.x].value, curve.metrics[plane.y].value)
        lines.append(Line(label, style, path))
        if style is not _OTHER_CLASSES:
            points += _tips(view, plane, curve, label)
    if plane is _ROC:
        lines.append(Line("Chance", plots.REFERENCE, [(0, 0), (1, 1)]))
    elif (base := view.value("prevalence")) is not None:
        lines.append(Line("Chance: the prevalence", plots.REFERENCE, [(0, base), (1, base)]))
    _, first_style, first = named[0]
    areas = [_band(plane, first, first_style)]
    y = "Recall (true positive rate)" if plane is _ROC else view.name(plane.y)
    plot = LinePlot(Axis(view.name(plane.x)), Axis(y), lines, points, areas, 280)
    title = plane.title if first.class_ is None else f"{plane.title}s"
    return Figure(plane.name, title, f"{plane.caption} {remark}", plot)


def _marks(view: View, plane: _Plane, thresholds: Sequence[Threshold]) -> list[Point]:
    """From the estimates, not the curve: a fitted cutoff is judged on rows that did not pick it."""
    return [
        Point(
            x,
            y,
            f"{view.label(threshold)}, {threshold.name} ({cutoff_text(threshold)}): "
            f"{view.phrase(plane.y)} {view.written(plane.y, threshold)}, "
            f"{view.phrase(plane.x)} {view.written(plane.x, threshold)}",
            threshold_style(view, threshold, view.style(threshold).colour),
        )
        for threshold in thresholds
        if (x := view.value(plane.x, threshold)) is not None
        and (y := view.value(plane.y, threshold)) is not None
    ]


def _pooled(view: View) -> str:
    text = "Curves pool the folds, while ROC AUC and average precision are means over folds."
    return text if view.cross_validated else ""


def _two_classes(view: View, curves: Sequence[Curve]) -> Section:
    thresholds = view.of_drawn(view.score_thresholds)
    named = [(view.label(curve), view.style(curve), curve) for curve in curves]
    chance = f"The dashed line is chance: {view.spoken('prevalence')} of cases are positive."
    figures = [
        _figure(view, _ROC, f"The diagonal is chance. {_AUC}", named, thresholds),
        _figure(view, _PR, f"{chance} {_AVERAGE_PRECISION}", named, thresholds),
    ]
    first = curves[0]
    note = joined(_pooled(view), off_the_curve(view, thresholds))
    shading = view.shading_of(first, "at each cutoff")
    legend = [*view.legend(curves), *threshold_keys(view, thresholds), shading]
    parts: list[Part] = [Figures(figures, legend, note)]
    if view.document.config.get("report", {}).get("interactive", True):
        parts.append(explorer(view))
    auc, precision = view.written("roc_auc", first), view.written("average_precision", first)
    lead = f"{view.label(first)} has ROC AUC {auc} and average precision {precision}."
    # With no threshold, the summary gives the ranking.
    if view.threshold and (ranking := ranking_sentence(view)):
        lead = f"{ranking} That is its ROC AUC, {auc}. Its average precision is {precision}."
    return Section("Curves", lead, parts)


def _one_against_rest(view: View, curves: Sequence[Curve]) -> Section | None:
    own = of(curves[0], curves)
    rated = [
        (found.value, found, curve)
        for curve in own
        if (found := view.get("roc_auc", curve, class_=curve.class_)) and found.value is not None
    ]
    if not rated:
        return None
    rated.sort(key=lambda entry: entry[0])
    named = [
        (curve.class_ or "", plots.nth_style(at) if at < _NAMED_CLASSES else _OTHER_CLASSES, curve)
        for at, (_, _, curve) in enumerate(rated[:_MOST_CLASSES])
    ]
    chance = "Chance is each class’s share of the rows."
    figures = [
        _figure(view, _ROC, "The diagonal is chance.", named),
        _figure(view, _PR, f"{chance} {_AVERAGE_PRECISION}", named),
    ]
    legend = [Swatch(f"“{label}”", style) for label, style, _ in named[:_NAMED_CLASSES]]
    if others := len(named[_NAMED_CLASSES:]):
        which = "other" if len(named) == len(rated) else "next weakest"
        legend.append(
            Swatch(numbers.counted(others, f"{which} class", f"{which} classes"), _OTHER_CLASSES)
        )
    (lowest, weakest, _), (highest, _, _) = rated[0], rated[-1]
    legend.append(view.shading(f"“{weakest.class_}” at each cutoff", named[0][1].colour))
    note = f"Each {view.task.noun} against the rest, for {view.label(own[0])}, weakest first."
    conclusion = (
        f"Taking each {view.task.noun} against the rest, ROC AUC is lowest for "
        f"“{weakest.class_}”, at {numbers.estimate(weakest)}."
    )
    if lowest == highest:
        conclusion = (
            f"Every {view.task.noun} has ROC AUC {numbers.number(lowest, 2)} against the rest."
        )
    parts = [Figures(figures, legend, joined(note, _pooled(view)))]
    return Section("Curves", view.attributed(conclusion, own[0]), parts)


def curves(view: View) -> Section | None:
    """ROC and precision-recall curves: of each model, or of each class against the rest."""
    drawn = view.of_drawn(view.document.curves)
    if any(curve.class_ is not None for curve in drawn):
        return _one_against_rest(view, drawn)
    drawn = [curve for curve in drawn if view.value("roc_auc", curve) is not None]
    return _two_classes(view, drawn) if drawn else None
