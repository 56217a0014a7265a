"""The map that `calibrate` fitted, to deploy, and what it gains."""

from collections.abc import Sequence

from evalpipe import numbers
from evalpipe.report.cells import interval_cell, number_cell
from evalpipe.report.parts import (
    Cell,
    Heading,
    Listing,
    Paragraph,
    Part,
    Row,
    Section,
    Table,
    folded_after,
)
from evalpipe.report.text import joined
from evalpipe.report.view import View
from evalpipe.report.wording.sentences import fitted_at_the_same_places
from evalpipe.results.calibration import Recalibration, RecalibrationGain
from evalpipe.results.lookup import grouped, of

_CROSS_FITTED = {
    "rows": "on other rows",
    "groups": "on other groups",
    "time": "on earlier rows or, in the first part of the period, on its other rows",
    "time and groups": "on other groups and, after the first part of the period, on earlier rows",
}
_ROWS_SHOWN = 12


def _parameter(value: float | None) -> str:
    """With enough digits to deploy, and a minus sign that code can read."""
    return f"{value:.6g}"


def _formula(map: Recalibration) -> str:
    lines = ["x = score"]
    if map.clip:
        lines = [f"p = min(max(score, {map.clip:g}), 1 - {map.clip:g})", "x = log(p / (1 - p))"]
    if map.class_ is None:
        lines += [f"intercept = {_parameter(map.intercept)}", f"slope = {_parameter(map.slope)}"]
    return "\n".join([*lines, "probability = 1 / (1 + exp(-(intercept + slope * x)))"])


def _map(view: View, maps: Sequence[Recalibration]) -> list[Part]:
    first, is_one = maps[0], len(maps) == 1
    caption = f"The map of {first.model}."
    if first.normalised:
        caption += " Divide a row's probabilities by their sum."
    if first.method == "sigmoid" and is_one:
        return [Listing(_formula(first))]
    parts: list[Part] = []
    if first.method == "sigmoid":
        columns = ["Intercept", "Slope"]
        points = [(each.class_, each.intercept, each.slope) for each in maps]
        parts.append(Listing(_formula(first)))
    else:
        columns = ["Score", "Probability"]
        points = [
            (x.class_, *at) for x in maps for at in zip(x.scores, x.probabilities, strict=True)
        ]
        caption += " Interpolate between rows. Beyond the first or the last, use its probability."
    rows: list[Row] = [
        [*filter(None, [name]), *(Cell(_parameter(each), "figure") for each in values)]
        for name, *values in points
    ]
    heads = columns if is_one else [view.task.noun.capitalize(), *columns]
    return [*parts, *folded_after(Table(caption, heads, rows), _ROWS_SHOWN)]


def _digits(gain: RecalibrationGain) -> int:
    return max(numbers.digits_for(gain.low, gain.high), 3)


def _gain_row(view: View, gain: RecalibrationGain) -> Row:
    digits = _digits(gain)
    at = f"at cutoff {numbers.cutoff(gain.cutoff)}" if gain.cutoff else ""
    return [
        view.metric_cell(gain.metric, at),
        number_cell(gain.raw, digits),
        number_cell(gain.recalibrated, digits),
        interval_cell(gain.difference, gain.low, gain.high, signed=True),
        gain.outcome.capitalize(),
    ]


def _gain_sentence(view: View, map: Recalibration) -> str:
    """What the map does for log loss and, at the main cutoff, for net benefit."""
    gains = of(map, view.document.recalibration_gains)
    if not gains:
        return f"Recalibration turns the scores of {map.model} into probabilities."
    loss, digits = gains[0], _digits(gains[0])
    effects = {"better": "improves", "worse": "worsens"}
    effect = effects.get(loss.outcome, "does not clearly improve or worsen")
    said = (
        f"Recalibration {effect} the probabilities of {map.model}: {view.phrase(loss.metric)} goes "
        f"from {numbers.number(loss.raw, digits)} to {numbers.number(loss.recalibrated, digits)}."
    )
    if not (benefit := next((each for each in gains if each.cutoff), None)):
        return said
    at = f"At cutoff {numbers.cutoff(benefit.cutoff or 0)}"
    if benefit.outcome == "cannot tell apart":
        return f"{said} {at}, decisions are not clearly better or worse."
    cases = numbers.exact(float(f"{abs(benefit.difference) * 1000:.2g}"))
    side = "more" if benefit.outcome == "better" else "fewer"
    return (
        f"{said} {at}, it is worth {cases} {side} {view.task.term(view.positive)} cases found in "
        "1,000 rows, net of false alarms."
    )


def recalibration(view: View) -> Section | None:
    """For each model that was recalibrated on these rows: the gain, and the map to deploy."""
    if not view.document.recalibrations:
        return None
    by_model = grouped(view.document.recalibrations, lambda each: each.model)
    parts: list[Part] = []
    for model, maps in by_model.items():
        if parts:
            parts += [Heading(model), Paragraph(_gain_sentence(view, maps[0]))]
        if gains := of(maps[0], view.document.recalibration_gains):
            columns = ["Metric", "Raw", "Recalibrated", "Change", "Result"]
            rows = [_gain_row(view, each) for each in gains]
            parts.append(
                Table(view.caption(f"What recalibration changes for {model}"), columns, rows)
            )
        doubts = (
            f"{x.note.replace('`', '')} A map fitted at the wrong prevalence is wrong in use."
            for x in gains
            if x.note
        )
        how = (
            f"The figures of {model} in this report score each row with a map that was fitted "
            f"{_CROSS_FITTED[maps[0].cross_fitted_by]}. This one was fitted on all of them."
        )
        parts += [*map(Paragraph, doubts), Heading(f"The map to deploy for {model}")]
        parts += [Paragraph(how), *_map(view, maps)]
    if elsewhere := fitted_at_the_same_places(view):
        elsewhere += " To test that, name its column in dataset.group."
    lead = joined(_gain_sentence(view, view.document.recalibrations[0]), elsewhere)
    return Section("Recalibration", lead, parts)
