"""How far one level's figure is from other levels': the figure of `min_ratio` and `max_gap`."""

import math
from collections.abc import Sequence
from dataclasses import replace

from evalpipe.compare.differences import Interval, difference, ratio
from evalpipe.compare.multiplicity import bonferroni_z
from evalpipe.config.gates import Gate
from evalpipe.results.figures import Estimate
from evalpipe.verdict.gates.figures import Evidence, GateFigure


def disparity(
    evidence: Evidence, gate: Gate, own: Estimate, others: Sequence[Estimate], pairs: int
) -> GateFigure:
    """The level against whichever of the others is furthest from it. All have intervals.

    That level is picked from the data, so each end of the interval is the least favourable over
    all the others. The end on which a pass rests needs no correction, since the pair that is truly
    furthest apart is among them: this is an intersection-union test. The end on which a fail rests
    has Bonferroni's correction for the `pairs` of levels that could have been picked.
    """
    stretch = bonferroni_z((1 - evidence.document.confidence) / 2, pairs) / evidence.z
    is_share, is_gap = evidence.metrics[own.metric].proportion, gate.max_gap is not None
    apart, worst = (_gap, max) if is_gap else (_ratio, min)
    mine = own.interval
    assert mine
    theirs = [(x, x.interval) for x in others if x.interval and apart(mine, x.interval)]
    if not theirs:
        return GateFigure(note=f"The ratio is undefined: this level and “{others[0].level}” are 0.")
    plain = [found for _, each in theirs if (found := apart(mine, each))]
    wide = mine.widened(stretch, is_share)
    corrected = [x for _, each in theirs if (x := apart(wide, each.widened(stretch, is_share)))]
    value = worst(each.value for each in plain)
    other = theirs[[each.value for each in plain].index(value)][0]
    known = GateFigure(
        value,
        note=f"It is compared with “{other.level}”.",
        reference=other.level,
        nearer_levels=[each for each, _ in theirs if each is not other],
    )
    if is_gap:
        low, high = max(x.low for x in corrected), max(x.high for x in plain)
        return replace(known, low=low, high=high, se=math.hypot(own.se or 0, other.se or 0))
    smaller, larger = sorted((own, other), key=lambda each: each.value or 0)
    assert larger.value
    se = math.hypot(smaller.se or 0, value * (larger.se or 0)) / larger.value
    low, high = min(x.low for x in plain), min(x.high for x in corrected)
    return replace(known, low=low, high=high, se=se, slope=-1 / larger.value)


def _gap(a: Interval, b: Interval) -> Interval:
    """|a − b|, whichever of the two is truly the larger."""
    gap, low, high = difference(max(a, b), min(a, b))
    return Interval(gap, max(low, 0), max(high, -low))


def _ratio(a: Interval, b: Interval) -> Interval | None:
    """The smaller over the larger, whichever that truly is; None if both are 0."""
    found = ratio(min(a, b), max(a, b))
    return found and Interval(found.value, min(found.low, 1 / found.high), min(found.high, 1))
