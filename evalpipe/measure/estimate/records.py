"""Measures as the records of the results document."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from evalpipe.measure.design import Design, Scope
from evalpipe.measure.estimate.measure import Measure
from evalpipe.metrics.arrays import Floats
from evalpipe.results.curves import Band
from evalpipe.results.figures import Column, Estimate
from evalpipe.results.keys import CandidateId, Key

_HUMAN_ALONE = "From human labels alone: the judge’s labels are not used for this metric."


def column(values: Floats | None, size: int = 0) -> Column:
    """Flat, with null for what is undefined."""
    if values is None:
        return [None] * size
    return [value if math.isfinite(value) else None for value in np.ravel(values).tolist()]


def band(measure: Measure) -> Band:
    """A measure's values and interval ends, as the columns of a curve."""
    value, low, high = (column(part) for part in (measure.value, *measure.ends()))
    return Band(value=value, low=low, high=high)


def keys(measure: Measure, who: CandidateId, scope: Scope, design: Design) -> list[Key]:
    """The key of each of a measure's values, in the order of its flattened arrays."""
    places = [(None, None)] if scope.role == "all" else [(scope.name, x) for x in scope.levels]
    return [
        Key(*who, measure.metric.id, measure.threshold_name, slice, level, name)
        for slice, level in places
        for name in (design.classes if measure.form.named else [None])
    ]


def estimates(
    measures: Iterable[Measure], who: CandidateId, scope: Scope, design: Design
) -> list[Estimate]:
    """A record for each level and class of each measure."""
    return [record for each in measures for record in _estimates(each, who, scope, design)]


def _estimates(
    measure: Measure, who: CandidateId, scope: Scope, design: Design
) -> Iterator[Estimate]:
    places, alone = keys(measure, who, scope, design), design.one_group.get(scope)
    width, size = measure.value.shape[1], measure.value.size
    figures = (column(part, size) for part in (measure.value, measure.se, *measure.ends()))
    as_counted, widening = column(measure.as_counted, size), measure.period_widening
    unwidened = (None, None) if widening is None else measure.ends(1 / widening)
    periods_low, periods_high = (column(end, size) for end in unwidened)
    rows = np.nan_to_num(measure.n).round().astype(int).ravel().tolist()
    for at, (key, n, value, se, low, high) in enumerate(zip(places, rows, *figures, strict=True)):
        why = "withheld" if at // width in measure.withheld else measure.undefined
        note, method = measure.notes.get(divmod(at, width)), measure.method
        if method and alone is not None and alone[at // width]:
            method = method.replace(" over groups", "") + ", on the rows of one group"
        if method and design.uses_proxy and not measure.metric.measure:
            is_powered = measure.proxied and measure.proxied.weight.flat[at] > 0
            method += ", prediction-powered" if is_powered else ", human labels alone"
            note = note or (None if measure.proxied or measure.metric.of_runs else _HUMAN_ALONE)
        if value is None:
            se = low = high = None
            cause = design.task.why_undefined(measure.metric, why, key.class_)
            note = f"{'Withheld' if why == 'withheld' else 'Undefined'}: {cause}."
        elif measure.method and (low is None or high is None):
            low = high = None
            where = " lie where the classes overlap" if measure.metric.interval == "student" else ""
            note = f"Too few rows{where} to give an interval."
        yield Estimate(
            **key._asdict(),
            cutoff=measure.threshold.cutoff if measure.threshold else None,
            value=value,
            se=se,
            low=low,
            high=high,
            periods_low=periods_low[at],
            periods_high=periods_high[at],
            method=None if low is None else method,
            n=n,
            note=note,
            as_counted=None if value is None else as_counted[at],
            undefined=why if value is None else None,
            **({} if value is None else _missing(measure, at)),
        )


def _missing(measure: Measure, level: int) -> dict[str, float | None]:
    if measure.missing_rows is None or not (rows := math.ceil(measure.missing_rows[level, 0])):
        return {}
    fall, rise = column(np.array(measure.if_missing)[:, level])
    return {"missing": rows, "missing_fall": fall, "missing_rise": rise}
