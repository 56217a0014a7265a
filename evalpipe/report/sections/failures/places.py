"""What to expect at a new site: a forest plot of each figure that is pooled over a slice."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalpipe import numbers
from evalpipe.checks.levels.pooling import level_figure
from evalpipe.compare.differences import Interval
from evalpipe.report.cells import count_cell, interval_cell
from evalpipe.report.charts.plots import SHAPES, Dot, DotPlot
from evalpipe.report.parts import Bullets, Cell, Figure, Figures, Part, Row, Section, Table
from evalpipe.report.text import capitalised, joined
from evalpipe.report.view import View
from evalpipe.report.wording.sentences import sampled_alike
from evalpipe.results.levels import Pooled
from evalpipe.results.lookup import Lookup, grouped, look_in, of

_MOST_DOTS = 40
_DIAMOND = SHAPES[3]


def _subject(view: View, record: Pooled) -> str:
    """The figure's name inside a sentence, without its model."""
    rival = record.baseline
    return joined(
        view.phrase(record.metric),
        record.class_ and f"on class “{record.class_}”",
        None if view.is_main(record, record.threshold) else f"at “{record.threshold}”",
        rival and f"less that of {rival.label}",
    )


def _range(record: Pooled) -> str:
    ends = record.prediction
    return numbers.from_to(*ends, signed=bool(record.baseline)) if ends else ""


def _lead(view: View, record: Pooled) -> str:
    subject = f"The {_subject(view, record)} of {view.label(record)}"
    if record.value is None:
        return f"{subject} cannot be pooled by {record.slice}: fewer than two levels have one."
    metric, is_gap = view.catalogue[record.metric], bool(record.baseline)
    digits = numbers.digits_for(*record.prediction or (0, 1))
    mean = metric.spoken(record.value, digits)
    if is_gap:
        mean = metric.spoken_gap(record.value, digits, signed=True)
    names = [each.level for each in record.left_out]
    without = f"That leaves out {numbers.listed(names)}." if names else ""
    if record.prediction is None:
        lack = f"There is no forecast for a new {record.slice}."
        return joined(f"{subject} is {mean} on average.", without, lack, record.note)
    average = f"{subject} is {mean} on average when each {record.slice} is measured apart."
    forecast = metric.spoken_range(*record.prediction, is_gap=is_gap)
    return joined(average, f"The forecast for a new {record.slice} is {forecast}.", without)


def forecasts(view: View) -> Iterator[str]:
    """For each pooled slice, a sentence on the headline's first figure."""
    own = of(view.headline, view.document.pooled) or view.document.pooled
    for first, *_ in grouped(own, lambda each: each.slice).values():
        yield _lead(view, first)


def _forest(view: View, lookup: Lookup, records: Sequence[Pooled], place: int) -> Figure:
    """One figure of each model, level by level, over the mean and the prediction."""
    first, metric = records[0], view.catalogue[records[0].metric]
    by_level: dict[str, list[Dot]] = {}
    means, predictions = [], []
    for record in records:
        style, who = view.style(record), view.label(record)
        for level in record.levels:
            key = record.key._replace(slice=record.slice, level=level)
            if found := level_figure(lookup, key, record.baseline)[0]:
                dot = Dot.of(found, f"{who}, {level}", style, record.value)
                by_level.setdefault(level, []).append(dot)
        summary = replace(style, shape=_DIAMOND) if len(records) == 1 else style
        means.append(Dot.of(record, f"{who}, on average", summary, None))
        if record.value is not None and record.prediction:
            ahead = Interval(record.value, *record.prediction)
            dot = Dot.of(ahead, f"{who}, at a new level", replace(summary, hollow=True), None)
            predictions.append(replace(dot, text=_range(record)))
    groups, caption = list(by_level.items()), ""
    if len(groups) > (room := max(_MOST_DOTS // len(records), 8) // 2 * 2):
        groups.sort(key=lambda group: group[1][0].value)
        caption = f"The {room // 2} lowest and highest of {len(groups):,} levels are shown."
        groups = groups[: room // 2] + groups[-room // 2 :]
    totals = [
        ("On average", means),
        *([(f"New {first.slice}", predictions)] if predictions else []),
    ]
    title = capitalised(_subject(view, first))
    plot = DotPlot.spanning(metric.name, groups + totals, None if first.baseline else metric.range)
    best = f"{capitalised(metric.better)} is better." if metric.better else ""
    best = best if metric.ideal is None else f"The ideal is {metric.ideal:g}."
    plot = replace(plot, totals=len(totals))
    return Figure(f"forest_{place}", f"{title} by {first.slice}", joined(best, caption), plot)


def _row(view: View, record: Pooled) -> Row:
    who = view.label(record) if len(view.candidates) > 1 else ""
    mean = interval_cell(record.value, record.low, record.high, signed=bool(record.baseline))
    return [
        Cell(capitalised(_subject(view, record)), detail=who, metric=record.metric),
        mean,
        Cell(_range(record) or "–", "figure", note=record.note),
        Cell("–" if record.i2 is None else numbers.percent(record.i2), "count"),
        count_cell(len(record.levels)),
    ]


def _left_out(view: View, records: Sequence[Pooled]) -> list[Part]:
    """Every level that a figure lacks, once for each reason."""
    pairs = [(each, _subject(view, record)) for record in records for each in record.left_out]
    said = []
    for reason, own in grouped(pairs, lambda pair: pair[0].reason).items():
        by_level = grouped(own, lambda pair: pair[0].level)
        figures = {x: tuple(dict.fromkeys(name for _, name in by_level[x])) for x in by_level}
        said += [
            f"Left out of {numbers.listed(names, 9)}: {numbers.listed(levels, len(levels))} "
            f"({reason})."
            for names, levels in grouped(figures, figures.__getitem__).items()
        ]
    return [Bullets(said)] if said else []


def pooled(view: View) -> Section | None:
    """For each pooled slice: forest plots, the means and predictions, and the levels left out."""
    by_slice = grouped(view.document.pooled, lambda each: each.slice)
    if not by_slice:
        return None
    lookup, drawn = look_in(view.document), 0
    parts: list[Part] = []
    for name, records in by_slice.items():
        shown = [each for each in view.of_drawn(records) if each.value is not None]
        alike = grouped(shown, lambda each: _subject(view, each)).values()
        figures = [_forest(view, lookup, own, at) for at, own in enumerate(alike, drawn + 1)]
        drawn += len(figures)
        note = view.caption(f"Each level of {name}", "The upright line is the average.")
        legend = view.legend(view.drawn, line=False, marker=True)
        parts += [Figures(figures, legend, note)] if figures else []
        caption = (
            f"Pooled over {name} by random effects, with {view.confidence} intervals. The range at "
            f"a new {name} is for its true figure, if it resembles these; a small sample from it "
            "varies more. I² is the share of the differences between levels that is beyond chance."
        )
        columns = ["Figure", "On average", f"At a new {name}", "I²", "Levels"]
        parts.append(Table(caption, columns, [_row(view, each) for each in records]))
        parts += _left_out(view, records)
    lead = joined(*forecasts(view), sampled_alike(view, by_slice))
    return Section(f"At a new {' or '.join(by_slice)}", lead, parts)
