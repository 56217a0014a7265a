"""What the threshold explorer looks up. Figures are written here, so the page rounds nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evalpipe import numbers
from evalpipe.metrics import groups
from evalpipe.metrics.formula import COUNTS
from evalpipe.report.parts import Part
from evalpipe.report.text import joined
from evalpipe.report.view import View
from evalpipe.report.wording.sentences import (
    cases_of,
    counting,
    counts_note,
    not_on_curve,
    printed_at,
)
from evalpipe.results.curves import Curve


@dataclass(frozen=True)
class Explorer(Part):
    """The controls' starting values, and the data that the page's script reads."""

    kind = "explorer"
    metrics: Sequence[str]
    costs: Sequence[str]  # of a false alarm and of a miss
    note: str
    data: dict[str, Any]


def _entry(view: View, curve: Curve) -> dict[str, Any]:
    order = sorted(range(len(curve.cutoff)), key=curve.cutoff.__getitem__)

    def rising(values: Sequence[Any]) -> list[Any]:
        return [values[at] for at in order]

    threshold = view.threshold_of(curve)
    candidate = view.candidate(curve)
    bands = {metric: curve.metrics[metric] for metric in groups.EXPLORED}
    return {
        "label": view.label(curve),
        "colour": view.style(curve).colour,
        "drawn": candidate in view.drawn,
        "complete": curve.has_every_score,
        "rule": "<" if candidate.higher == "negative" else "≥",
        "start": threshold.cutoff if threshold else None,
        "cutoff": rising(curve.cutoff),
        "position": {metric: rising(curve.metrics[metric].value) for metric in groups.CURVE_AXES},
        "text": {"cutoff": [printed_at(curve, at) for at in order]}
        | {
            name: [numbers.count(count) for count in rising(getattr(curve, name))]
            for name in COUNTS
        }
        | {
            metric: rising(list(map(numbers.with_interval, band.value, band.low, band.high)))
            for metric, band in bands.items()
        },
        "positives": numbers.count(curve.tp[0] + curve.fn[0]),
        "prevalence": view.value("prevalence", curve),
    }


def explorer(view: View) -> Explorer:
    """Every curve's counts and figures at each of its cutoffs."""
    document = view.document
    data = {
        "positive": cases_of(view, view.positive).format("case"),
        "negative": cases_of(view, view.negative).format("case"),
        "lead": "".join(f"{clause}, " for clause in counting(view)),
        "curves": [_entry(view, curve) for curve in document.curves],
    }
    names = not_on_curve(view, view.score_thresholds)
    note = joined(
        counts_note(view),
        names
        and "Here one cutoff applies to every row, so the figures can differ from those reported "
        f"for {names}.",
    )
    return Explorer(groups.EXPLORED, [*map(numbers.exact, view.costs or (1, 1))], note, data)
